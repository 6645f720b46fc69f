"""Makes a candidate of a change that the agent proposes to the rules, and checks that the user said what it rests on.

Only identical texts count as one rule here. The agent names the rule that it replaces or withdraws.
"""

import re
import time
from collections.abc import Sequence
from typing import NamedTuple

from seasoned.base.capture_enabled import is_only_paused
from seasoned.base.display import one_line
from seasoned.base.errors import SeasonedError
from seasoned.base.paths import EVERYWHERE
from seasoned.base.redact import has_secret
from seasoned.gate.backtest.run import backtest, recorded_past
from seasoned.gate.ruling import Ruling
from seasoned.gate.submit import submit
from seasoned.gate.wording import plain_form
from seasoned.memory.recall.lesson_text import SHORT, lesson_text, with_its_triggers
from seasoned.memory.releases import MAX_PRINCIPLES, live_memories
from seasoned.memory.store.episodes import prompts_since
from seasoned.memory.store.records import Candidate, LiveMemory, Memory
from seasoned.memory.store.store import Scope
from seasoned.memory.store.trigger import Trigger
from seasoned.memory.wording import memory_for

SHORTEST_QUOTE, LONGEST_QUOTE = 4, 160
HEARD_SECONDS = 86400
MOST_WAITING, MOST_LISTED = 10, 60
UNHEARD = "No recorded prompt holds the words that the agent gave as yours."
UNCHECKED = "Recording is off, so Seasoned cannot check that you said this."
ASK = Ruling("ask", "Your agent proposed this, so you decide.", "proposed")


class Proposal(NamedTuple):
    rule: str  # empty where the rule in `replaces` is withdrawn, or only gets another trigger or reach
    user_said: str
    triggers: list[Trigger]
    replaces: str = ""  # a lesson's name, or some of its words
    personal: bool = False


def propose_rule(scope: Scope, proposal: Proposal) -> Candidate:
    """Save the change for the user to decide. Only one with the code "proposed" may be put to them on the spot."""
    store, proposal = scope.store, proposal._replace(rule=one_line(proposal.rule))
    _require_usable(proposal)
    candidate = _change(scope, proposal)
    waiting = store.candidates.having(project=candidate.project, origin="correction", state=("review", "quarantined"))
    twins = [each.id for each in waiting if _subject(each) == _subject(candidate)]
    if len(waiting) - len(twins) >= MOST_WAITING:
        raise SeasonedError(f"{MOST_WAITING} rules wait already. Tell the user to run `seasoned review`.")
    episode = _episode_that_says(scope, proposal.user_said)
    doubt = UNCHECKED if is_only_paused(scope.project) else UNHEARD
    notes = [f"You said: “{one_line(proposal.user_said, LONGEST_QUOTE)}”" if episode else doubt]
    if proposal.triggers:
        notes.append(f"Its trigger {backtest(recorded_past(scope), proposal.triggers, is_rule=True)}.")
    candidate.rationale, candidate.episodes = " ".join(notes), [episode] if episode else []
    if candidate.memory:
        candidate.memory.sources = list(dict.fromkeys(candidate.memory.sources + candidate.episodes))
    saved = submit(scope, candidate, ASK)
    if saved.state == "rejected":
        raise SeasonedError(f"The rule was not saved. {saved.reason}")
    if objection := saved.reason.removesuffix(ASK.reason).strip():
        store.candidates.update(saved.id, rationale=f"{objection} {saved.rationale}")
    store.candidates.delete_having(id=twins, state=("review", "quarantined"))
    return saved


def _change(scope: Scope, proposal: Proposal) -> Candidate:
    live = live_memories(scope.store, scope.project.id)
    named = _lesson_meant(live, proposal.replaces) if proposal.replaces.strip() else None
    same = next((each for each in live if proposal.rule and plain_form(proposal.rule) in _texts(each)), None)
    candidate = Candidate(project=scope.project.id, origin="correction", everywhere=proposal.personal)
    candidate.replaces = list(dict.fromkeys(each.name for each in (same, named) if each))
    triggers = proposal.triggers or next((each.triggers for each in (same, named) if each and each.triggers), [])
    if named and not (proposal.rule or proposal.triggers or proposal.personal):
        candidate.action = "retire"
    elif staying := same or (None if proposal.rule else named):
        candidate.action, candidate.memory = "edit", staying.as_written()
        candidate.memory.triggers = triggers
        candidate.everywhere |= staying.project == EVERYWHERE
        has_its_reach = candidate.everywhere == (staying.project == EVERYWHERE)
        if has_its_reach and staying.says_the_same(candidate.memory) and not candidate.replaces[1:]:
            raise SeasonedError("That is remembered already. Follow it.")
    else:
        has_room = sum(each.kind == "principle" for each in live if each is not named) < MAX_PRINCIPLES
        candidate.memory = memory_for(proposal.rule, {each.name for each in live}, has_room)
        candidate.memory.triggers = triggers
        candidate.action = "rewrite" if named else "add"
        if named and named.project == EVERYWHERE and not proposal.personal:
            candidate.memory.name = named.name  # which hides the shared lesson here, and leaves it to other projects
    return candidate


def _texts(memory: Memory) -> set[str]:
    text = lesson_text(memory.description, memory.body)
    return set(map(plain_form, (memory.body, text, with_its_triggers(text, memory.triggers))))


def _subject(candidate: Candidate) -> str:
    return plain_form(candidate.memory.body) if candidate.memory else f"withdraw {candidate.subject}"


def _lesson_meant(live: Sequence[LiveMemory], words: str) -> LiveMemory:
    """The briefing gives lessons without their names, so the agent may quote one instead."""
    wanted = plain_form(words.strip().removeprefix("- "))
    found = [each for each in live if wanted == each.name or wanted in _texts(each)] or [
        each for each in live if any(wanted.replace("`", "") in text.replace("`", "") for text in _texts(each))
    ]
    if len(found) == 1:
        return found[0]
    if not live:
        raise SeasonedError("Seasoned has no lesson here to replace. That rule may stand in an instruction file.")
    lines = [f"{each.name}: {one_line(each.body, LONGEST_QUOTE)}" for each in (found or live)[-MOST_LISTED:]]
    fault = "Several lessons have" if found else "No lesson has"
    raise SeasonedError(
        "\n".join([f"{fault} the words in `replaces`. If you mean one of these, give its name:", *lines])
    )


def _require_usable(proposal: Proposal) -> None:
    if len(proposal.rule) > SHORT or not (proposal.rule or proposal.replaces.strip()):
        raise SeasonedError(f"`rule` must be a sentence or two, of at most {SHORT} characters.")
    if any(map(has_secret, [proposal.rule, *(text for each in proposal.triggers for text in each.texts())])):
        raise SeasonedError("The rule holds a secret, so it was not saved. Name the variable, and leave out its value.")


def _episode_that_says(scope: Scope, quote: str) -> str | None:
    """The latest episode in which the user typed these words, whatever the case and punctuation."""
    if len(wanted := _letters(quote)) < SHORTEST_QUOTE:
        return None
    prompts = prompts_since(scope.store, scope.project.id, time.time() - HEARD_SECONDS)
    return next((episode for episode, text in prompts if wanted in _letters(text)), None)


def _letters(text: str) -> str:
    return re.sub(r"\W", "", text.casefold())
