"""Writes the text of a lesson about a failure.

A tool's output is data. A few words of the error say when the lesson is due; the advice comes from the agent's calls.
"""

import re
from collections import Counter

from seasoned.base.display import one_line
from seasoned.checks.error_lines import (
    NO_TESTS,
    error_lines,
    exact_signature,
    is_setup_error,
    is_summary,
    signature,
    steady_fragment,
)
from seasoned.gate.planted_text import may_instruct
from seasoned.lessons.remedies import NO_GLOB_MATCH, CallChange, Failure, missing_program
from seasoned.lessons.shapes import ShapedCommand, as_typed, common_form

LONGEST_QUOTED = 90
NEARLY_ALL = 0.75


def subject_of(failure: Failure) -> str:
    """What fails. The shell's own errors are the same whichever command meets them."""
    if not failure.culprit:
        return failure.moment.tool if failure.moment.kind == "tool" else failure.moment.kind
    if NO_GLOB_MATCH in failure.error:
        return ""
    if missing := missing_program(failure.error):
        return missing
    if failure.culprit.only_looks:
        paths = (word for word in failure.culprit.bare[1:] if len(word) > 2 and word in failure.error)
        return next(paths, failure.culprit.program)
    return failure.culprit.program if is_setup_error(failure.error) else failure.culprit.shape


def failing_form(culprits: list[ShapedCommand], changes: list[CallChange]) -> str:
    """The command that failed, with only the words that matter to the lesson."""
    shape, count = Counter(each.shape for each in culprits).most_common(1)[0]
    if culprits[0].only_looks:
        return common_form([each for each in culprits if each.shape == shape])
    if changes[0].kind == "unsandbox":
        return shape if count > NEARLY_ALL * len(culprits) else culprits[0].program
    if changes[0].kind == "add" and culprits[0].program == shape:
        return common_form(culprits)
    words = Counter(word for each in culprits for word in each.prefix if word != "env")
    needed = [
        as_typed(word) for word in words if words[word] == len(culprits) and ("=" not in word or len(culprits) > 1)
    ]
    dropped = [each.words for each in changes if each.kind == "drop" and each.words not in needed]
    return " ".join([*needed, shape, *dropped])


def working_form(failing: str, changes: list[CallChange], helped: list[Failure]) -> str:
    """The command that worked, as the agent typed it. Where it ran other tests each time, only what changed is kept."""
    retries = [each.retry for each in helped if each.retry]
    if not retries:
        return ""
    if helped[0].error == NO_TESTS:
        kept = [
            word
            for word in failing.split()
            if not any(word in each.words.split() for each in changes if each.kind == "drop")
        ]
        working = " ".join([*kept, *(each.words for each in changes if each.kind == "add")])
    else:
        working = common_form([each for each in retries if each.shape in failing] or retries)
    for kind, words in changes:
        if kind in ("prepare", "directory"):
            working = f"{'cd ' if kind == 'directory' else ''}{words} && {working}"
        elif kind == "prefix" and words not in working:  # it was exported, or its value varied
            working = f"{words} {working}"
        elif kind == "program" and helped[0].error == NO_TESTS:
            working = words
    return working


def advice(failing: str, working: str, changes: list[CallChange], failures: list[Failure], fragment: str) -> str:
    change, missing = changes[0], missing_program(failures[0].error)
    said = f' with "{fragment}"' if is_quotable(fragment) else ""
    if change.kind == "quote":
        patterns = Counter(each.error.rpartition(": ")[2] for each in failures)
        example = next(
            (each for each, _ in patterns.most_common() if any(each in f.moment.text for f in failures)), "*.ext"
        )
        name, equals, value = example.rpartition("=")
        return (
            f"Quote glob patterns, as in `{name}{equals}'{value}'`. Unquoted, the shell (zsh) stops the command{said}."
        )
    if change.kind == "unsandbox":
        said = f' with "{quoted(failures)}"' if said else ""
        return f"Inside the sandbox `{failing}` fails{said}. It works outside, so ask for that permission at once."
    if change.kind == "advice":
        return f"When the {failing} tool fails{said}: {'; '.join(each.words for each in changes)}."
    if change == CallChange("directory", "."):
        return f"Run `{failing}` from the project's root. After a `cd` it fails{said}."
    if "is a directory" in fragment.lower():
        return f"`{subject_of(failures[0])}` is a directory, so `{failing.partition(' ')[0]}` fails on it."
    if missing and change == CallChange("drop", missing):
        return f"`{missing}` is not installed here. Run the command without it."
    if missing:
        launcher = (
            f"{change.words} {missing}" if change.kind == "prefix" else _common_start(missing, failures) or working
        )
        return f"`{missing}` is not on the PATH here. Use `{launcher}` instead."
    if failures[0].error == NO_TESTS:
        return f"`{failing}` often matches no tests here, and still passes. Use `{working}` instead."
    return (
        f"If `{failing}` fails{said}, run `{working}` instead."
        if said
        else f"`{failing}` fails here. Run `{working}` instead."
    )


def _common_start(missing: str, failures: list[Failure]) -> str:
    """What took a missing program's place, before the arguments that stayed."""
    for failure in failures:
        if failure.retry and failure.culprit and missing in failure.culprit.words:
            arguments = failure.culprit.words[failure.culprit.words.index(missing) + 1 :]
            if arguments and failure.retry.words[-len(arguments) :] == arguments:
                return " ".join(failure.retry.words[: -len(arguments)])
    return ""


def quoted(failures: list[Failure]) -> str:
    """More of the error than its fragment, for a lesson that a person reads before it is released."""
    usual = Counter(exact_signature(each.error) for each in failures).most_common(1)[0][0]
    message = re.sub(r"^(?:error|fatal|panic): | \(s\)$", "", usual.partition(" [")[0].replace('"', "'"))
    if len(message) > LONGEST_QUOTED or not any(message in each.error for each in failures):
        message = next((part for part in message.split(": ") if error_lines(part)), "")
    if not message or may_instruct(message.replace("`", "")):
        return error_fragment(failures)
    return one_line(message, LONGEST_QUOTED)


def error_fragment(failures: list[Failure]) -> str:
    """Words that most of the errors hold. Of several errors with one remedy, the most frequent gives them."""
    counts = Counter(
        key
        for key, _ in {(signature(each.error), each.conversation) for each in failures if not is_summary(each.error)}
    )
    usual = max(sorted(counts), key=lambda key: (counts[key], is_setup_error(key)), default=None)
    lines = [each.error for each in failures if signature(each.error) == usual and each.error != NO_TESTS]
    return steady_fragment(lines) if lines else ""


def is_quotable(fragment: str) -> bool:
    return " " in fragment and not may_instruct(fragment)
