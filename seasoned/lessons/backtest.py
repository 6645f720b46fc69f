"""Runs triggers over the recorded history, to see when they would have spoken. It costs nothing and runs nothing.

result = backtest(recorded_past(scope), memory.stopping, origins=[(session, time)], is_rule=True)
if result.passes: ...
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from seasoned.base.display import count, one_line
from seasoned.lessons.history import load_threads, read_episodes
from seasoned.lessons.moments import Moment
from seasoned.lessons.past import Past, PastTurn, edits_of
from seasoned.recall.due import (
    ShellRun,
    applies_at_finish,
    edits_named,
    has_passed,
    is_due_at_finish,
    is_due_before_command,
    verdicts_in,
)
from seasoned.recall.globs import matches_globs
from seasoned.store.record_base import Value
from seasoned.store.store import Scope
from seasoned.store.trigger import Trigger

Origin = tuple[str, float]  # a conversation, and the time of a call that went wrong or of what the user said about it

CAUGHT_SHARE = 0.25  # of a failure's occurrences. It may come in other forms, which no trigger could foretell
TURNS_TO_NOTICE = 3  # the user may object this many turns after the agent's mistake
NEEDLESS_SHARE = 0.01  # of the calls that went well, for a trigger that predicts a failure
RULE_SHARE, RULE_FINISH_SHARE = 0.1, 0.5  # a trigger that speaks more often says more than the user's rule does
FEW = 3  # so many needless warnings prove nothing in a short history
# The share of its warnings that trouble must have followed. Running a check is never wrong, only slow.
RIGHT_BEFORE_A_CALL, RIGHT_ABOUT_A_FILE, RIGHT_ABOUT_A_CHECK = 0.7, 0.5, 0.1
MOST_EXAMPLES, LONGEST_EXAMPLE = 3, 140
FAULTS = {
    "missed": "It would not have spoken at the moments that it came from.",
    "noisy": "It would have spoken too often on work that went well.",
}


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

    @property
    def objection(self) -> str:
        """Why it does not pass, or an empty text."""
        return FAULTS.get(self.fault, "")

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
    read_episodes(scope)
    return Past(load_threads(scope))


def backtest(past: Past, dues: Sequence[Trigger], origins: Iterable[Origin] = (), is_rule: bool = False) -> Backtest:
    """How a memory's triggers would have fared.

    `is_rule` says that they enforce the user's own rule. Such a trigger is right to stop a call that would have
    worked, so it only must not be sweeping. Any other must mostly be followed by trouble.
    """
    spoken = times_spoken(past, dues)
    spans = [span for origin in set(origins) if (span := _span_of(past, *origin))]
    within = [[each for each in spoken if each.conversation == at and a <= each.time <= b] for at, a, b in spans]
    objected = {each[:3] for found in within for each in found}
    needless = [each for each in spoken if not each.went_wrong and each[:3] not in objected]
    caught, fine = sum(map(bool, within)), {each[:3] for each in needless}
    is_missed = bool(spans) and (not caught if is_rule else caught < CAUGHT_SHARE * len(spans))
    is_noisy = any(_is_noisy(past, due, spoken, needless, is_rule) for due in dues if due.stops)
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


def times_spoken(past: Past, dues: Sequence[Trigger]) -> list[Spoken]:
    """Each time that one of the triggers was due, oldest first."""
    found = {each[:3]: each for due in reversed(dues) if due.stops for each in each_time_due(past, due)}
    return sorted(found.values(), key=lambda each: each.time)


def each_time_due(past: Past, due: Trigger) -> Iterator[Spoken]:
    return {"command": _before_commands, "edit": _before_edits, "finish": _before_finishing}[due.at](past, due)


def _before_commands(past: Past, due: Trigger) -> Iterator[Spoken]:
    word = _plain_word(due.command)
    for conversation, call in past.commands:
        if word in call.text and is_due_before_command(due, call.text, call.cwd, call.unsandboxed):
            yield Spoken(conversation, call.time, call.text, call.failed, due)


def _plain_word(pattern: str) -> str:
    """A word that any line with this command holds, so that most lines need no closer look."""
    return max((word for word in pattern.split() if word.isalpha() and word not in ("run", "cd")), key=len, default="")


def _before_edits(past: Past, due: Trigger) -> Iterator[Spoken]:
    for conversation, call in past.edits:
        if named := edits_named(due, edits_of(call)):
            subject = call.text if call.kind == "shell" else f"edit {_some([each.path for each in named])}"
            yield Spoken(conversation, call.time, subject, call.failed, due)


def _before_finishing(past: Past, due: Trigger) -> Iterator[Spoken]:
    for turn, changed in past.finishes:
        if is_due_at_finish(due, changed, []) if due.paths else _lacks_its_check(due, turn, changed):
            files = [path for path in changed if applies_at_finish(due, [path])]
            later = [each for each in past.turns[turn.conversation] if each.started > turn.started][:TURNS_TO_NOTICE]
            subject = f"finished after changing {_some(files)}"
            yield Spoken(turn.conversation, turn.calls[-1].time, subject, _was_put_right(due, later), due)


def _lacks_its_check(due: Trigger, turn: PastTurn, changed: list[str]) -> bool:
    if not applies_at_finish(due, changed):
        return False
    verdicts: dict[str, str] = {}
    for call in reversed(turn.calls):
        verdicts = _verdicts(due, call) | verdicts
        if not call.flagged and applies_at_finish(due, [each.path for each in edits_of(call)]):
            break
    return not has_passed(due, verdicts)


def _verdicts(due: Trigger, call: Moment) -> dict[str, str]:
    """Outputs are not kept, so a run counts as passed unless its status or its output showed a failure."""
    if call.kind != "shell" or ("&&" not in due.require and _plain_word(due.require) not in call.text):
        return {}
    ran = verdicts_in(due, ShellRun(call.text, None, "", call.cwd))
    return dict.fromkeys(ran, "failed" if call.failed else "passed")


def _was_put_right(due: Trigger, later: list[PastTurn]) -> bool:
    """Whether the missing file was changed soon after, or the missing check failed when it was next run."""
    if due.paths:
        return any(matches_globs(due.paths, path) for turn in later for path in turn.changed)
    for call in (call for turn in later for call in turn.calls):
        if verdicts := _verdicts(due, call):
            return "failed" in verdicts.values()
        if edits_of(call):
            break
    return False


def _span_of(past: Past, conversation: str, time: float) -> tuple[str, float, float] | None:
    """When a trigger had to speak to catch an origin. None if no work of that time is on record."""
    turns = [turn for turn in past.turns.get(conversation, []) if turn.calls[0].time <= time][-TURNS_TO_NOTICE:]
    if not turns:
        return None
    is_a_call = any(call.time == time for call in turns[-1].calls)
    return conversation, time if is_a_call else turns[0].started, time


def _is_noisy(past: Past, due: Trigger, spoken: list[Spoken], needless: list[Spoken], is_rule: bool) -> bool:
    times, wrong = (sum(each.due is due for each in found) for found in (spoken, needless))
    if due.at == "finish":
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
