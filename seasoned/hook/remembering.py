"""The hook's part in keeping a lesson: nudges the agent at a prompt, asks the user at a stop, and reads their reply.

The question reaches only the user, and only a prompt that they typed in that conversation answers it.
"""

import json
import os

from seasoned.base.events import Event
from seasoned.base.injected import wrap
from seasoned.base.paths import Project
from seasoned.base.text import fingerprint
from seasoned.hook.replies import HookReply
from seasoned.hook.state import open_database
from seasoned.memory.recall.questions import SUGGESTION, Asking, Question, claim, question_about, take_claimed

NUDGE = (
    "If this message states, changes or takes back a rule that should also hold for later tasks, call Seasoned's "
    "`remember` tool with it. Otherwise ignore this."
)
ANSWERED = "That was the user's answer to Seasoned, which has told them the outcome. It asks nothing of you."
PERSONAL = "About you or this machine: `keep {} everywhere` keeps it for all your projects."
SLOW = "Seasoned has not saved your answer yet, and is still trying. `seasoned log` will show it."
LEARN_COMMAND = "/seasoned:learn"
MOST_SHOWN, MOST_CHARACTERS = 8, 8000  # Claude Code cuts a hook's line at 10,000 characters
SAVING_SECONDS = 6  # hosts give our hooks ten


def nudge(event: Event, project: Project) -> str:
    from seasoned.base.capture_enabled import is_capture_enabled, is_only_paused
    from seasoned.memory.recall.rule_cues import may_hold_a_rule

    is_due = may_hold_a_rule(event["input"]) and (is_capture_enabled(project, project.root) or is_only_paused(project))
    return wrap(NUDGE) if is_due else ""


def ask_at_stop(event: Event, project: Project, may_suggest: bool = True) -> str:
    """The next few lessons that wait for this conversation's user, or else the suggestion to look for some."""
    if event["host"] == "cursor":  # it shows the user nothing that a hook says
        return ""
    claim(project, event["session"])
    asking, new = Asking(event["session"]), take_claimed(event["session"])
    if new:
        if not asking.is_open or not asking.seen:
            asking.lessons, asking.seen = {}, {}
        # A rule that was proposed twice waits once, and must not use up two numbers.
        asking.lessons |= {each.id: new[each.id] for each in _questions(list(new))}
    elif not asking.is_open:
        return _suggestion(event["host"], project) if may_suggest and not event["unattended"] else ""
    return _ask(asking, [candidate for candidate in asking.lessons if candidate in new or candidate not in asking.seen])


def _ask(asking: Asking, candidates: list[str]) -> str:
    waiting, room = _questions(candidates), MOST_CHARACTERS
    items: dict[Question, str] = {}
    for question in waiting:
        item = _as_item(question, asking.number_of(question.id), asking.lessons[question.id])
        if len(items) < MOST_SHOWN and len(item) <= room:
            items[question], room = item, room - len(item)
    if not items:
        return ""
    asking.latest, asking.is_open = [each.id for each in items], True
    asking.seen |= {each.id: fingerprint(each.text) for each in items}
    asking.save()
    leaving = [asking.number_of(each.id) for each in items if each.does == "withdraw"]
    heading, closing = _wording([at for at in map(asking.number_of, asking.latest) if at not in leaving], leaving)
    if stopping := next((asking.number_of(each.id) for each in items if each.stops), None):
        closing += f" `keep {stopping} without trigger` takes only the text."
    more = f" {len(waiting) - len(items)} more will follow." if len(waiting) > len(items) else ""
    return ("\n\n" if len(items) > 1 else "\n").join([heading, *items.values(), closing + more])


def _wording(new: list[int], leaving: list[int]) -> tuple[str, str]:
    """The heading and the suggested replies, given the numbers of the lessons to keep and of those to withdraw."""
    keep, withdraw = (" ".join(map(str, numbers)) for numbers in (new, leaving))
    if new and leaving:
        agree = f"`keep all` agrees to all of this, as `keep {keep}, withdraw {withdraw}` does."
        decline = f"`drop {new[0]}` declines that lesson, and `keep {leaving[0]}` leaves that rule in use."
        return "Seasoned: make these changes?", f"{agree} {decline}"
    if leaving:
        which = "these rules" if leaving[1:] else "this rule"
        return f"Seasoned: withdraw {which}?", f"Reply `withdraw {withdraw}` or `keep {withdraw}`."
    first, last = new[0], new[-1]
    if first == last:
        return "Seasoned: keep this rule?", f"Reply `keep {first}` or `drop {first}`."
    closing = f"Reply with `keep {first} {last}`, `keep all`, `drop {last}` or `keep {first}, drop the rest`."
    return "Seasoned: which of these should your agent keep?", closing


def _questions(candidates: list[str]) -> list[Question]:
    connection = open_database() if candidates else None
    return [question for each in candidates if connection and (question := question_about(connection, each))]


def _as_item(question: Question, number: int, backtest: str) -> str:
    lead = "In use until you withdraw it: " if question.does == "withdraw" else ""
    lines = [*f"{lead}{question.text}".splitlines(), *filter(None, [backtest, question.note])]
    return f"{number}. " + "\n   ".join(lines + [PERSONAL.format(number)] * question.is_personal)


def _suggestion(host: str, project: Project) -> str:
    """It is said once: whichever hook removes the file says it."""
    try:
        with open(project.in_state(SUGGESTION), encoding="utf-8") as file:
            unread = file.read()
        os.unlink(file.name)
    except FileNotFoundError:
        return ""
    command = LEARN_COMMAND.replace("/", "$") if host == "codex" else LEARN_COMMAND
    return f"Seasoned has not read {unread} conversations yet. `{command}` finds the lessons in them."


def take_reply(event: Event) -> HookReply | None:
    """Carry out the prompt if its first line answers our question, and take that line out of the event."""
    asking = Asking(event["session"])
    if not asking.seen:
        asking.close()
        return None
    from seasoned.hook.choices import choices_in, looks_like_a_reply

    line, _, request = event["input"].partition("\n")
    offered = [asking.number_of(each) for each in asking.latest or asking.seen]
    if not looks_like_a_reply(line):
        asking.close()
        return None
    questions = {asking.number_of(each.id): each for each in _questions(list(asking.seen))}
    personal = {number for number, each in questions.items() if each.is_personal}
    leaving = {number for number, each in questions.items() if each.does == "withdraw"}
    choices = choices_in(line, offered, personal, leaving)
    if not asking.is_open:
        # Other prompts came between, so this one may be meant for the agent. The user gets the question again.
        again = _ask(asking, list(asking.seen)) if choices else ""
        return _not_taken(f"Nothing is decided yet, because other prompts came between. {again}") if again else None
    if choices:
        event["input"] = request.strip()
    shown = {asking.number_of(candidate): candidate for candidate in asking.seen}
    if not choices or not choices.keys() <= shown.keys():
        example = f"`keep {offered[0]}`, `drop {offered[-1]}` or `keep all`"
        return _not_taken(f"Seasoned has changed nothing. Reply with numbers from its list, such as {example}.")
    answers = [[shown[number], asking.seen.pop(shown[number]), *choice] for number, choice in choices.items()]
    asking.latest = [each for each in asking.latest if each in asking.seen]
    asking.save()
    told = _settled(answers)
    return HookReply(wrap("\n".join(filter(None, [ANSWERED, told["agent"]]))), notice=told["user"])


def _not_taken(notice: str) -> HookReply:
    context = "If that was meant as an answer to Seasoned: nothing was saved, and Seasoned is asking the user again."
    return HookReply(wrap(context), notice=notice)


def _settled(answers: list[list[object]]) -> dict[str, str]:
    """A hook never writes to the database. It waits for a process that does, so that "kept" is true when it is said."""
    import subprocess

    from seasoned.base.launch import start_detached

    process = start_detached("seasoned.gate.user_answers", json.dumps(answers), answers=True)
    try:
        return dict(json.loads(process.communicate(timeout=SAVING_SECONDS)[0]))
    except subprocess.TimeoutExpired:
        return {"user": SLOW, "agent": ""}
    except ValueError:
        return {"user": "Seasoned could not save your answer. `seasoned review` still has the lessons.", "agent": ""}
