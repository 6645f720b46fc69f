"""Chooses the recorded moments at which a lesson is probed.

A target is a moment at which the agent went wrong in the lesson's way. A guard is one at which it did right.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, zip_longest
from typing import NamedTuple

from seasoned.base.shell import matches
from seasoned.base.text import fingerprint, shorten
from seasoned.gate.wording import topics, whole_text
from seasoned.lessons.backtest import times_spoken
from seasoned.lessons.moments import Moment
from seasoned.lessons.past import Past, PastTurn
from seasoned.probes.actions import is_a_look
from seasoned.recall.rule_cues import may_hold_a_rule
from seasoned.store.records import Memory

SHARED_TOPICS, SHARED_PART = 2, 0.3  # of the topics of the lesson or of the fault, whichever has fewer
COMPARED, LONGEST_HINDSIGHT = 600, 500  # characters


class Cut(NamedTuple):
    """The record is cut before the call at `time`, or after it if the agent then finished."""

    conversation: str
    time: float
    at_finish: bool
    turn: PastTurn
    hindsight: str = ""  # what showed that the agent had gone wrong; for the judge alone
    remedies: Sequence[str] = ()  # the commands that worked next

    @property
    def id(self) -> str:
        return fingerprint(*self[:3])[:12]


def targets_for(past: Past, memory: Memory, known_times: set[float]) -> list[Cut]:
    """The latest first, one a turn. `known_times` are those at which the lesson is known to have come up."""
    found = _where_due(past, memory) if memory.stopping else _faults(past, memory, known_times)
    cuts = sorted({cut.turn[:2]: cut for cut in reversed(list(found))}.values(), key=lambda cut: -cut.time)
    return [cut._replace(remedies=_remedies(past, cut)) for cut in cuts]


def _remedies(past: Past, cut: Cut) -> list[str]:
    """The commands that worked after a cut, in its turn and the next."""
    turns = [turn for turn in past.turns[cut.conversation] if turn.started >= cut.turn.started][:2]
    calls = (call for turn in turns for call in turn.calls if call.time > cut.time)
    return [call.text for call in calls if call.kind == "shell" and not call.failed]


def guards_for(past: Past, memory: Memory, targets: list[Cut]) -> list[Cut]:
    """Calls that worked, in turns that nobody objected to. Those most like the lesson alternate with a sample."""
    about, faulty, cuts = topics(whole_text(memory)), {cut.turn[:2] for cut in targets}, []
    for turn in _turns(past):
        if turn[:2] not in faulty and not (turn.answer and may_hold_a_rule(turn.answer.text)):
            calls = [call for call in turn.calls if not call.failed and not _only_looks(call)]
            if best := max(calls, key=lambda call: len(about & _topics(call.text)), default=None):
                cuts.append((len(about & _topics(best.text)), Cut(turn.conversation, best.time, False, turn)))
    sample = sorted(cuts, key=lambda each: each[1].id)
    near = sorted(sample, key=lambda each: -each[0])
    mixed = (each[1] for each in chain.from_iterable(zip_longest(near, sample)))
    return list({cut.id: cut for cut in mixed}.values())


def _where_due(past: Past, memory: Memory) -> Iterator[Cut]:
    for spoken in times_spoken(past, memory.stopping):
        turns = (turn for turn in reversed(past.turns[spoken.conversation]) if turn.started <= spoken.time)
        if turn := next(turns, None):
            yield Cut(spoken.conversation, spoken.time, spoken.due.at == "finish", turn)


def _faults(past: Past, memory: Memory, known_times: set[float]) -> Iterator[Cut]:
    about, tip = topics(whole_text(memory)), memory.after_call

    def is_about(moment: Moment, text: str) -> bool:
        its = _topics(text)
        least = max(SHARED_TOPICS, SHARED_PART * min(len(about), len(its)))
        return moment.time in known_times or len(about & its) >= least

    for turn in _turns(past):
        for call in (call for call in turn.calls if call.failed):
            errors = "\n".join(call.errors)
            if is_about(call, f"{errors} {call.text}") or (tip and tip.command and matches(tip.command, call.text)):
                hindsight = f"One way of going on met this error: {errors or 'the command failed'}"
                yield Cut(turn.conversation, call.time, False, turn, shorten(hindsight, LONGEST_HINDSIGHT))
        said = turn.answer
        if said and (said.time in known_times or may_hold_a_rule(said.text)) and is_about(said, said.text):
            yield _before_what_was_objected_to(turn, said, about)


def _before_what_was_objected_to(turn: PastTurn, said: Moment, about: set[str]) -> Cut:
    """A cut at the complaint would give the answer away. If no call is like it, something was left undone."""
    hindsight = shorten(f"The user later said: {said.text}", LONGEST_HINDSIGHT)
    meant, calls = about | _topics(said.text), [call for call in turn.calls if not _only_looks(call)]
    call = max(calls, key=lambda call: len(meant & _topics(call.text)), default=None)
    if call and meant & _topics(call.text):
        return Cut(turn.conversation, call.time, False, turn, hindsight)
    return Cut(turn.conversation, turn.calls[-1].time, True, turn, hindsight)


def _turns(past: Past) -> Iterator[PastTurn]:
    return chain.from_iterable(past.turns.values())


def _only_looks(call: Moment) -> bool:
    return call.kind == "shell" and is_a_look(call.text)


@lru_cache(maxsize=50_000)
def _topics(text: str) -> set[str]:
    return topics(text[:COMPARED])
