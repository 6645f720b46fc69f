"""The hook's part in keeping a rule: nudges the agent at a prompt, asks the user at a stop, and reads their reply.

The question reaches only the user, and carries a number that the agent never sees.
"""

import json
import os
import sqlite3
import time

from seasoned.base.events import Event
from seasoned.base.injected import wrap
from seasoned.base.paths import Project, is_frozen
from seasoned.hook.replies import HookReply
from seasoned.hook.state import TurnLog
from seasoned.recall.rule_cues import may_hold_a_rule
from seasoned.recall.trigger import triggers_in
from seasoned.recall.triggered import proposal_text

NUDGE = (
    "If this message states a rule or a correction that should also hold for later tasks, call Seasoned's `remember` "
    "tool with it. Otherwise ignore this."
)
DECIDED = "That was the user's answer to Seasoned, which has {verb} the rule. It asks nothing of you."
VERBS = {"keep": "kept", "drop": "dropped"}
MOST_ASKED = 3


def answer_prompt(event: Event, project: Project) -> HookReply:
    """Also adds to the event what the user decided, if the prompt is their answer."""
    word, _, code = " ".join(event["input"][:40].lower().split()).strip("`\"'.! ").partition(" ")
    if word in VERBS:
        for entry in TurnLog(event["session"], project).entries("asked"):
            if asked := entry["rules"].get(code):
                event["decided"] = [word, *asked]
                return HookReply(wrap(DECIDED.format(verb=VERBS[word])), notice=f"Seasoned has {VERBS[word]} the rule.")
    return HookReply(wrap(NUDGE) if not is_frozen() and may_hold_a_rule(event["input"]) else "")


def ask_to_keep(connection: sqlite3.Connection, project: Project, log: TurnLog, since: float) -> list[str]:
    """A question for each rule that the agent proposed in this turn, and that nobody has decided on."""
    rows = connection.execute(
        "SELECT id, memory, rationale FROM candidates WHERE project = ? AND state = 'review' "
        "AND reason_code = 'proposed' AND created >= ? ORDER BY created DESC LIMIT ?",
        (project.id, since, MOST_ASKED),
    )
    rules, questions = {}, []
    for number, (candidate, stored, rationale) in enumerate(rows):
        memory, code = json.loads(stored), f"{number + 1}{int.from_bytes(os.urandom(2)) % 1000:03d}"
        text = proposal_text(memory["body"], triggers_in(memory["triggers"]))
        rules[code] = [candidate, text]
        questions.append(f"Seasoned: keep this rule?\n{text}\n{rationale}\nReply `keep {code}` or `drop {code}`.")
    if rules:
        log.add("asked", time.time(), rules=rules)
    return questions
