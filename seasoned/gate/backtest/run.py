"""Runs triggers over the recorded history, to see when they would have spoken. It costs nothing and runs nothing."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from seasoned.base.display import count, one_line
from seasoned.gate.backtest.past import Past, PastTurn, PastWork, as_call, checks_in, edits_of
from seasoned.history.importer import catch_up
from seasoned.history.moments import Moment
from seasoned.history.threads import load_threads
from seasoned.memory.recall.due import due_at_finish, due_before, edits_named, is_due_after
from seasoned.memory.recall.globs import matches_globs
from seasoned.memory.store.record_base import Value
from seasoned.memory.store.store import Scope
from seasoned.memory.store.trigger import Trigger

Incident = tuple[str, float]  # a conversation, and the time of a call that went wrong or of what the user said about it

CAUGHT_SHARE = 0.25  # of a failure's occurrences. It may come in other forms, which no trigger could foretell
TURNS_TO_NOTICE = 3  # the user may object this many turns after the agent's mistake
NEEDLESS_SHARE = 0.01  # of the calls that went well, for a trigger that predicts a failure
RULE_SHARE, RULE_FINISH_SHARE = 0.1, 0.5  # a trigger that speaks more often says more than the user's rule does
FEW = 3  # so many needless warnings prove nothing in a short history
# The share of its warnings that trouble must have followed. Running a check is never wrong, only slow.
RIGHT_BEFORE_A_CALL, RIGHT_ABOUT_A_FILE, RIGHT_ABOUT_A_CHECK = 0.7, 0.5, 0.1
MOST_EXAMPLES, LONGEST_EXAMPLE = 3, 140


class BacktestExample(Value):
    conversation: str
    time: float
    subject: str  # the command line, or the files
    went_well: bool  # nothing failed, and the user did not object


class Backtest(Value):
    spoke: int
    spoke_in: int  # conversations
    conversations: int  # all that are on record
    went_well: int  # of the times that it spoke
    origins: int  # the moments that it came from, as far as they are on record
    caught: int  # those of them at which it spoke
    fault: Literal["", "missed", "noisy"]
    examples: list[BacktestExample]

    @property
    def passes(self) -> bool:
        return not self.fault

    def __str__(self) -> str:
        among = count(self.conversations, "conversation")
        return (
            f"would have spoken {count(self.spoke, 'time')} in {among}" if self.spoke else f"was never due in {among}"
        )


class Spoken(NamedTuple):
    """One time that a trigger would have spoken."""

    conversation: str
    time: float
    subject: str
    went_wrong: bool  # the call failed, or the work had to be put right afterwards
    due: Trigger


def recorded_past(scope: Scope) -> Past:
    """The project's scanned, imported and live conversations, as far as they have been taken in."""
    catch_up(scope)
    return Past(load_threads(scope))


def backtest(
    past: Past, triggers: Sequence[Trigger], origins: Iterable[Incident] = (), is_rule: bool = False
) -> Backtest:
    """How a memory's triggers would have fared.

    `is_rule` says that they enforce the user's own rule. Such a trigger is right to stop a call that would have
    worked, so it only must not be sweeping. Any other that stops the agent must mostly be followed by trouble.
    """
    due = _times_due(past, triggers)
    spoken = _first_of_each(past, due)
    spans = [span for origin in set(origins) if (span := span_of(past, *origin))]
    within = [[each for each in due if each.conversation == at and a <= each.time <= b] for at, a, b in spans]
    objected = {each[:3] for found in within for each in found}
    fine = {each[:3] for each in due if not each.went_wrong} - objected
    needless, caught = [each for each in spoken if each[:3] in fine], sum(map(bool, within))
    is_missed = bool(spans) and (not caught if is_rule else caught < CAUGHT_SHARE * len(spans))
    is_noisy = any(_is_noisy(past, trigger, due, fine, is_rule) for trigger in triggers if trigger.stops)
    examples = [
        BacktestExample(
            conversation=each.conversation,
            time=each.time,
            subject=one_line(each.subject, LONGEST_EXAMPLE),
            went_well=each[:3] in fine,
        )
        for each in _examples(spoken, needless)
    ]
    return Backtest(
        spoke=len(spoken),
        spoke_in=len({each.conversation for each in spoken}),
        conversations=past.conversations,
        went_well=len(needless),
        origins=len(spans),
        caught=caught,
        fault="missed" if is_missed else "noisy" if is_noisy else "",
        examples=examples,
    )


def _times_due(past: Past, triggers: Sequence[Trigger]) -> list[Spoken]:
    found = {each[:3]: each for trigger in reversed(triggers) for each in _each_time_due(past, trigger)}
    return sorted(found.values(), key=lambda each: each.time)


def _first_of_each(past: Past, due: list[Spoken]) -> list[Spoken]:
    """A lesson is shown once in a conversation. It stops the agent once in a turn, or again after new changes."""
    starts = {name: [turn.started for turn in turns] for name, turns in past.turns.items()}
    firsts: dict[tuple[str, float], Spoken] = {}
    for each in due:
        turn = bisect_right(starts[each.conversation], each.time) if each.due.stops else -1
        firsts.setdefault((each.conversation, each.time if each.due.require else turn), each)
    return list(firsts.values())


def _each_time_due(past: Past, trigger: Trigger) -> Iterator[Spoken]:
    if trigger.at == "finish":
        return _before_finishing(past, trigger)
    if trigger.require:
        return _before_handing_over(past, trigger)
    return _before_calls(past, trigger) if trigger.stops else _after_calls(past, trigger)


def _after_calls(past: Past, trigger: Trigger) -> Iterator[Spoken]:
    for thread in past.threads:
        for call in (each for each in thread.moments if each.kind not in ("user", "reply")):
            if is_due_after(trigger, as_call(call)):
                subject = call.text if call.kind == "shell" else f"{call.tool} {call.text}"
                yield Spoken(thread.conversation, call.time, subject, call.failed, trigger)


def _before_calls(past: Past, trigger: Trigger) -> Iterator[Spoken]:
    for conversation, call in past.commands if trigger.at == "command" else past.edits:
        if due_before(trigger, as_call(call), PastWork()) is not None:
            named = [] if call.kind == "shell" else [each.path for each in edits_named(trigger, edits_of(call))]
            yield Spoken(conversation, call.time, f"edit {_some(named)}" if named else call.text, call.failed, trigger)


def _before_handing_over(past: Past, trigger: Trigger) -> Iterator[Spoken]:
    """After a refusal the agent is taken to run the check, so the same changes do not count again in a later turn."""
    for conversation, turns in past.turns.items():
        work = PastWork()
        for turn in turns:
            for call in turn.calls:
                if call.kind == "shell" and due_before(trigger, as_call(call), work) is not None:
                    yield Spoken(conversation, call.time, call.text, call.failed, trigger)
                    work.add(Moment("shell", call.time, trigger.require))
                work.add(call)


def _before_finishing(past: Past, trigger: Trigger) -> Iterator[Spoken]:
    for turn, changed in past.finishes:
        if due_at_finish(trigger, PastWork(turn.calls)):
            files = [path for path in changed if not trigger.if_changed or matches_globs(trigger.if_changed, path)]
            later = [each for each in past.turns[turn.conversation] if each.started > turn.started][:TURNS_TO_NOTICE]
            subject = f"finished after changing {_some(files)}"
            yield Spoken(turn.conversation, turn.calls[-1].time, subject, _was_put_right(trigger, later), trigger)


def _was_put_right(trigger: Trigger, later: list[PastTurn]) -> bool:
    """Whether the missing file was changed soon after, or the missing check failed when it was next run."""
    if trigger.paths:
        return any(matches_globs(trigger.paths, path) for turn in later for path in turn.changed)
    for call in (call for turn in later for call in turn.calls):
        if checks_in(trigger, call):
            return call.failed
        if edits_of(call):
            break
    return False


def span_of(past: Past, conversation: str, time: float) -> tuple[str, float, float] | None:
    """When a trigger had to speak to catch an origin. None if no work of that time is on record."""
    turns = [turn for turn in past.turns.get(conversation, []) if turn.calls[0].time <= time][-TURNS_TO_NOTICE:]
    if not turns:
        return None
    is_a_call = any(call.time == time for call in turns[-1].calls)
    return conversation, time if is_a_call else turns[0].started, time


def _is_noisy(past: Past, due: Trigger, found: list[Spoken], fine: set[tuple[str, float, str]], is_rule: bool) -> bool:
    times, wrong = sum(each.due is due for each in found), sum(each.due is due and each[:3] in fine for each in found)
    if due.at == "finish" or due.require:
        if is_rule:
            return bool(due.paths) and wrong > max(FEW, RULE_FINISH_SHARE * len(past.finishes))
        return times - wrong < times * (RIGHT_ABOUT_A_FILE if due.paths else RIGHT_ABOUT_A_CHECK)
    went_well = sum(not call.moment.failed for call in (past.commands if due.at == "command" else past.edits))
    if is_rule:
        return wrong > max(FEW, RULE_SHARE * went_well)
    return wrong > max(FEW, NEEDLESS_SHARE * went_well) or times - wrong < times * RIGHT_BEFORE_A_CALL


def _examples(spoken: list[Spoken], needless: list[Spoken]) -> list[Spoken]:
    """The latest times, from different conversations, with one on work that went well if there is any."""
    fine = {each[:3] for each in needless}
    right, wrong = (
        list({each.conversation: each for each in spoken if (each[:3] in fine) == is_fine}.values())[::-1]
        for is_fine in (False, True)
    )
    return (right[: MOST_EXAMPLES - bool(wrong)] + wrong)[:MOST_EXAMPLES]


def _some(paths: list[str]) -> str:
    return ", ".join(paths[:2]) + (f" and {len(paths) - 2} more" if len(paths) > 2 else "")
