"""Finds recurring failures: an error that returns in several conversations, with what worked next."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from seasoned.checks.error_lines import (
    NO_TESTS,
    error_lines,
    exact_signature,
    is_setup_error,
    is_summary,
    is_vague,
    signature,
)
from seasoned.checks.invocation import reaches_far
from seasoned.lessons.advice import advice, error_fragment, failing_form, is_quotable, quoted, subject_of, working_form
from seasoned.lessons.failure_triggers import failing_forms
from seasoned.lessons.lesson import MINOR_WEIGHT, Lesson, Sighting, spread
from seasoned.lessons.moments import Moment, Thread
from seasoned.lessons.remedies import CallChange, Failure, failures_in, missing_program
from seasoned.lessons.shapes import ShapedCommand, commands_in, common_form
from seasoned.store.trigger import Trigger

OBSERVED_CONVERSATIONS = 3
FIXED_AFTER = 3  # conversations in which the same command has since run without the error
HELPS_FOR_A_MISS = 3  # a remedy must help this often for each time that the error came despite it
FIXED_SHARE = 0.6  # of its weight, which a lesson keeps once its failure seems to have been fixed
# The weights of the lessons that have no remedy.
MISSING_PROGRAM_WEIGHT, SETUP_ERROR_WEIGHT = 0.8, 0.6
FAILS_ALREADY_WEIGHT, FAILED_BEFORE_WEIGHT = 0.8, 0.4
STARTS_A_SERVICE = re.compile(r"\b(?:start|up|open|daemon)\b")  # it goes on running outside the project


class CommandRun(NamedTuple):
    conversation: str
    moment: Moment
    command: ShapedCommand  # one of the commands in that call


class _Remedied(NamedTuple):
    change: CallChange
    failures: list[Failure]


def recurring_failures(threads: list[Thread]) -> list[Lesson]:
    runs: dict[str, list[CommandRun]] = defaultdict(list)
    by_error: dict[tuple[str, str], list[Failure]] = defaultdict(list)
    for thread in threads:
        for failure in failures_in(thread.conversation, thread.moments):
            error = exact_signature(failure.error) if is_vague(failure.error) else signature(failure.error)
            by_error[subject_of(failure), error].append(failure)
        for moment in thread.moments:
            for command in commands_in(moment.text) if moment.kind == "shell" else ():
                runs[command.shape].append(CommandRun(thread.conversation, moment, command))
    remedied: dict[tuple[str, str], _Remedied] = {}  # by what fails, and the idea of its remedy
    unremedied: dict[str, list[Failure]] = defaultdict(list)
    lessons: list[Lesson] = []
    for (subject, _), failures in by_error.items():
        if change := _best_change(failures):
            remedied.setdefault((subject, change.idea), _Remedied(change, [])).failures.extend(failures)
        else:
            lessons += _without_remedy(failures, runs)
            unremedied[subject] += [each for each in failures if each.passed and each.moment.flagged]
    # A command may word its error differently each time, while one change always helps.
    for subject, failures in unremedied.items():
        for change, conversations in _support(failures).items():
            if conversations >= OBSERVED_CONVERSATIONS:
                helped = [each for each in failures if change.idea in {other.idea for other in each.changes}]
                remedied.setdefault((subject, change.idea), _Remedied(change, [])).failures.extend(helped)
    lessons += [_with_remedy(failures, change, runs) for change, failures in remedied.values()]
    return _each_call_once(lessons)


def _best_change(failures: list[Failure]) -> CallChange | None:
    """The change that helped in most conversations, if the rest of the record does not speak against it."""
    support = _support(failures)
    recurs = is_setup_error(failures[0].error) and len({each.conversation for each in failures}) >= 2
    for change in sorted(support, key=lambda change: (-support[change], change.kind == "drop", change)):
        # A change of the environment is seldom made by chance, so seeing it help once is enough.
        is_deliberate = change.kind in ("prefix", "unsandbox", "quote")
        fixed_a_check = any(each.changes == {change} and each.culprit and each.culprit.check for each in failures)
        is_enough = support[change] >= 2 or (is_deliberate and recurs) or (change.kind == "prefix" and fixed_a_check)
        if is_enough and support[change] >= HELPS_FOR_A_MISS * _met_despite(change, failures):
            return change
    return None


def _support(failures: list[Failure]) -> dict[CallChange, int]:
    """In how many conversations each change helped. Of one variable's values, the most frequent stands for all."""
    helped = {(each.conversation, change) for each in failures for change in each.changes}
    ideas = Counter(idea for _, idea in {(conversation, change.idea) for conversation, change in helped})
    counts = Counter(change for _, change in helped)
    usual = {
        change.idea: change
        for change in sorted(counts, key=lambda change: (counts[change], -len(change.words), change))
    }
    return {change: ideas[idea] for idea, change in usual.items()}


def _met_despite(change: CallChange, failures: list[Failure]) -> int:
    """In how many conversations a call that had the change met the error all the same."""

    def has_it(failure: Failure) -> bool:
        if change.kind == "unsandbox":
            return failure.moment.unsandboxed
        present = change.words in failure.moment.text
        return not present if change.kind == "drop" else present and change.kind in ("prefix", "add", "prepare")

    return len({each.conversation for each in failures if has_it(each)})


def _with_remedy(failures: list[Failure], change: CallChange, runs: dict[str, list[CommandRun]]) -> Lesson:
    helped = [each for each in failures if any(other.idea == change.idea for other in each.changes)]
    support = _support(helped)
    together = [other for other in sorted(support) if other.idea != change.idea and support[other] >= 2]
    changes = [change, *(other for other in together if 2 * support[other] > support[change])]
    fragment = error_fragment(failures)
    culprits = [each.culprit for each in helped if each.culprit]
    failing = failing_form(culprits, changes) if culprits else helped[0].moment.tool
    working = working_form(failing, changes, helped)
    text = advice(failing, working, changes, failures, fragment)
    other = next((each for each in together if each not in changes and each.words.startswith("--")), None)
    if other and failures[0].error == NO_TESTS:
        text = text.replace(f"`{working}`", f"`{working}` or `{working} {other.words}`")
    lesson = _lesson(failures, text, fragment)
    lesson.remedy = [each.words for each in changes if each.kind in ("prefix", "add", "program", "prepare")]
    lesson.possible_dues = failing_forms(failures, changes)
    lesson.gist = " ".join(lesson.remedy) or lesson.text
    lesson.caution = _caution(changes, helped, working, lesson.remedy, failures[0].error)
    ideas = {each.idea for each in changes}
    passes = {each.conversation for each in helped if each.passed and ideas <= {other.idea for other in each.changes}}
    lesson.observed = (
        len(passes) >= OBSERVED_CONVERSATIONS and not lesson.caution and not _met_despite(change, failures)
    )
    is_minor = len(lesson.conversations) == 1 or helped[0].moment.kind == "edit"  # the host's own message says it all
    lesson.weight = MINOR_WEIGHT if is_minor else 1.0
    if culprits and _seems_fixed(failures, runs, change):
        lesson.weight, lesson.observed = lesson.weight * FIXED_SHARE, False
    return lesson


def _caution(changes: list[CallChange], helped: list[Failure], working: str, remedy: list[str], error: str) -> str:
    """Why a person must approve the remedy, however often it worked. Empty if nobody needs to."""
    command = next((each.culprit for each in helped if each.culprit), None)
    if changes[0].kind == "unsandbox":
        return "The remedy leaves the agent's sandbox, so a person decides."
    if any(each.dictated for each in helped):
        return "The remedy repeats an instruction from a tool's output. Read it with care."
    if command and (reaches_far(working) or STARTS_A_SERVICE.search(" ".join(remedy))):
        return "The remedy reaches beyond the project, so a person decides."
    if command and command.check and any(_checks_less(each, error) for each in changes):
        return "The command that worked may check less, so a person decides."
    return ""


def _checks_less(change: CallChange, error: str) -> bool:
    return change.kind in ("drop", "add", "program") and not is_setup_error(error)


def _without_remedy(failures: list[Failure], runs: dict[str, list[CommandRun]]) -> Iterator[Lesson]:
    """Lessons that only say that an error is not the agent's doing. That saves time even with no remedy."""
    alike: dict[str, list[Failure]] = defaultdict(list)
    for failure in failures:
        if failure.culprit and failure.error != NO_TESTS and not is_summary(failure.error):
            alike[exact_signature(failure.error) if not missing_program(failure.error) else ""].append(failure)
    for same in alike.values():
        count, fragment = len({each.conversation for each in same}), error_fragment(same)
        culprits = [each.culprit for each in same if each.culprit]
        if (missing := missing_program(same[0].error)) and count >= 2:
            yield _lesson(
                same, f"`{missing}` is not installed here, or not on the PATH.", fragment, MISSING_PROGRAM_WEIGHT
            )
        elif count < OBSERVED_CONVERSATIONS:
            continue
        elif is_setup_error(same[0].error):
            # A command that has a fallback, or looks whether a file is there, was expected to fail.
            unexpected = {
                each.conversation
                for each in same
                if "||" not in each.moment.text and culprits[0].program not in ("ls", "rm")
            }
            if len(unexpected) >= OBSERVED_CONVERSATIONS and is_quotable(fragment):
                form = common_form(culprits) if len({each.shape for each in culprits}) == 1 else culprits[0].program
                text = f'`{form}` often reports "{quoted(same)}". That comes from the set-up, not from your change.'
                yield _lesson(same, text, fragment, SETUP_ERROR_WEIGHT)
        elif (
            culprits[0].check
            and error_lines(same[0].error)
            and _left_failing(same, runs) >= max(OBSERVED_CONVERSATIONS, count / 2)
        ):
            text = (
                f'`{common_form(culprits)}` also fails on code that you did not touch ("{quoted(same)}"). '
                "Fix only what your own change caused."
            )
            weight = FAILED_BEFORE_WEIGHT if _seems_fixed(same, runs, None) else FAILS_ALREADY_WEIGHT
            lesson = _lesson(same, text, fragment, weight)
            lesson.key = f"{culprits[0].shape}: fails already"
            yield lesson


def _left_failing(failures: list[Failure], runs: dict[str, list[CommandRun]]) -> int:
    """In how many conversations the command never passed after the error: the agent saw it as not its own."""
    last = {each.conversation: each for each in failures if not each.own_file}
    passed = {
        conversation
        for conversation, moment, command in runs[failures[0].culprit.shape if failures[0].culprit else ""]
        if (failure := last.get(conversation))
        and moment.time > failure.moment.time
        and not moment.failed
        and failure.culprit
        and command.bare == failure.culprit.bare
    }
    return len(last.keys() - passed)


def _seems_fixed(failures: list[Failure], runs: dict[str, list[CommandRun]], change: CallChange | None) -> bool:
    """Whether the command that failed last has since passed, unchanged, in several conversations."""
    last = max(failures, key=lambda each: each.moment.time)
    if not last.culprit or (change and change.kind == "quote"):
        return False
    since = {
        conversation
        for conversation, moment, command in runs[last.culprit.shape]
        if moment.time > last.moment.time
        and command.words == last.culprit.words
        and not moment.failed
        and not moment.unsandboxed
    }
    return len(since - {last.conversation}) >= FIXED_AFTER


def _lesson(failures: list[Failure], text: str, fragment: str, weight: float = 1.0) -> Lesson:
    # One sighting for each call, quoting an error that holds the fragment if the call has one.
    best_first = sorted(failures, key=lambda each: fragment not in each.error)
    quotes = {(each.conversation, each.moment.time): each.error for each in reversed(best_first)}
    return Lesson(
        kind="failure",
        key=f"{subject_of(failures[0])}: {min(signature(each.error) for each in failures)}",
        text=text,
        sightings=[Sighting(conversation, time, quote) for (conversation, time), quote in quotes.items()],
        weight=weight,
        trigger=_trigger(failures, fragment),
    )


def _trigger(failures: list[Failure], fragment: str) -> Trigger | None:
    """When the lesson is due. None if it would follow every shell command."""
    first = failures[0]
    shapes = Counter(each.culprit.shape for each in failures if each.culprit)
    programs = {shape.partition(" ")[0] for shape in shapes}
    command = next(iter(shapes if len(shapes) == 1 else programs), "")
    if len(programs) > 1 or not subject_of(first):
        command = ""
    command = missing_program(first.error) or command
    error = fragment if is_quotable(fragment) else ""
    with_path = f"{subject_of(first)}: {error}"
    if command and first.culprit and first.culprit.only_looks and with_path in first.error:
        error = with_path  # `cat` fails on many files, and the lesson is about one
    if first.culprit and not command and not error:
        return None
    return Trigger(
        at="after",
        tool="shell" if first.culprit else first.moment.tool,
        command=command,
        error=error,
        when="failed" if not error or all(each.moment.flagged for each in failures) else "always",
    )


def _each_call_once(lessons: list[Lesson]) -> list[Lesson]:
    """Keep one lesson for calls that printed several errors: the one with a remedy, or else the most frequent."""
    kept: list[Lesson] = []
    explained: set[tuple[str, float]] = set()
    for lesson in sorted(lessons, key=lambda each: (-each.weight, -spread(each.sightings), each.key)):
        calls = {each.moment for each in lesson.sightings}
        is_repeat = any(lesson.text == other.text or lesson.key == other.key for other in kept)
        if not is_repeat and len(calls & explained) < len(calls) / 2:
            kept.append(lesson)
            explained |= calls
    return kept
