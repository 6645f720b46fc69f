"""Makes a candidate of a rule that the agent restated, and checks that the user said what it rests on."""

import re
import time

from seasoned.base.display import one_line
from seasoned.base.errors import SeasonedError
from seasoned.base.redact import has_secret
from seasoned.gate.screen import screen
from seasoned.lessons.backtest import backtest, recorded_past
from seasoned.lessons.lesson import DAY, Lesson
from seasoned.lessons.stored import LONGEST_QUOTE, already_says, as_memory, is_contradicted, memory_name
from seasoned.memory.releases import MAX_PRINCIPLES, live_memories
from seasoned.recall.lesson_text import ANY_WORK, SHORT
from seasoned.store.episodes import prompts_since
from seasoned.store.records import Candidate
from seasoned.store.store import Scope
from seasoned.store.trigger import Trigger

LONGEST_RULE = SHORT - len(ANY_WORK) - 1
SHORTEST_QUOTE = 4  # letters
MOST_WAITING = 10
UNHEARD = "No recorded prompt holds the words that the agent gave as yours. Read it with care."


def propose_rule(scope: Scope, rule: str, user_said: str, dues: list[Trigger]) -> Candidate:
    """Save the rule for the user to decide. Only one with the code "proposed" may be put to them on the spot."""
    store, project, rule = scope.store, scope.project.id, one_line(rule)
    _require_usable(rule, dues)
    lesson, live = Lesson("rule", rule, rule, []), live_memories(store, project)
    waiting = store.candidates.having(project=project, origin="correction", state=("review", "quarantined"))
    twins = [each for each in waiting if each.memory and already_says(each.memory, lesson)]
    if sum(each.reason_code == "proposed" for each in waiting if each not in twins) >= MOST_WAITING:
        raise SeasonedError(f"{MOST_WAITING} rules wait already. Tell the user to run `seasoned review`.")
    old = next((each for each in live if already_says(each, lesson) or is_contradicted(each, lesson)), None)
    if old and already_says(old, lesson) and all(each in old.triggers for each in dues):
        raise SeasonedError(f"That is remembered already, as {old.name}. Follow it.")
    episode = _episode_that_says(scope, user_said)
    has_room = sum(each.kind == "principle" for each in live if each is not old) < MAX_PRINCIPLES
    sources = [episode] if episode else []
    memory = as_memory(lesson, old.name if old else memory_name(lesson), has_room, sources)
    memory.triggers = dues
    notes = [f"You said: “{one_line(user_said, LONGEST_QUOTE)}”" if episode else UNHEARD]
    notes += [f"It replaces: {one_line(old.body, LONGEST_QUOTE)}"] if old else []
    notes += [f"Its trigger {backtest(recorded_past(scope), dues, is_rule=True)}."] if dues else []
    candidate = Candidate(
        project=project,
        action="edit" if old else "add",
        memory=memory,
        replaces=[old.name] if old else [],
        origin="correction",
        rationale=" ".join(notes),
        episodes=sources,
        state="review",
        reason="Your agent proposed this. You decide whether to keep it.",
        reason_code="proposed",
    )
    if objection := screen(scope, candidate):
        if objection.outcome == "reject":
            raise SeasonedError(f"The rule was not saved. {objection.reason}")
        if objection.outcome == "quarantine":
            candidate.state, candidate.reason, candidate.reason_code = "quarantined", objection.reason, ""
        else:
            candidate.rationale += f" {objection.reason}"
    with store.transaction():
        store.candidates.delete_having(id=[each.id for each in twins if each.reason_code == "proposed"])
        return store.candidates.save(candidate)


def _require_usable(rule: str, dues: list[Trigger]) -> None:
    if not rule or len(rule) > LONGEST_RULE:
        raise SeasonedError(f"`rule` must be a sentence or two, of at most {LONGEST_RULE} characters.")
    if any(map(has_secret, [rule, *(text for each in dues for text in each.texts())])):
        raise SeasonedError("The rule holds a secret, so it was not saved. Name the variable, and leave out its value.")


def _episode_that_says(scope: Scope, quote: str) -> str | None:
    """The latest episode in which the user typed these words, whatever the case and punctuation."""
    if len(wanted := _letters(quote)) < SHORTEST_QUOTE:
        return None
    prompts = prompts_since(scope.store, scope.project.id, time.time() - DAY)
    return next((episode for episode, text in prompts if wanted in _letters(text)), None)


def _letters(text: str) -> str:
    return re.sub(r"\W", "", text.casefold())
