"""Combines the results of several checks into one verdict, and into a report of why the work failed or passed."""

import re

from seasoned.base.redact import redact
from seasoned.base.text import clip
from seasoned.memory.store.record_base import Value, Verdict
from seasoned.memory.store.records import Check, CheckResult, Step, StoredSubtask

DRAFT_STEPS = 8
DRAFT_CHARS = 1200
_CAUSES = {
    r"command not found|: not found|Missing script|No rule to make": "There is no such command here.",
    r"SyntaxError|IndentationError|error TS\d+|error\[E\d+|undefined: ": "The code does not compile or parse.",
    r"ModuleNotFoundError|ImportError|No module named|Cannot find (?:module|package)": (
        "An import fails: a wrong name, a missing dependency, or the wrong folder or interpreter."
    ),
    r"AssertionError|\bassert|[Ee]xpected": "The code runs, but its result is not what the test expects.",
    r"No such file|ENOENT|not found:": "A file that the check needs is not where it looks.",
    r"Traceback|Error\b|panic": "The code raises an error before the check can finish.",
}


def combined(results: list[CheckResult]) -> Verdict:
    """A failure outranks an unknown, which outranks a pass. A check that cannot fail, such as `echo ok`, is ignored."""
    verdicts = {result.verdict for result in results if not result.vacuous}
    return "failed" if "failed" in verdicts else "passed" if verdicts == {"passed"} else "unknown"


def latest(earlier: list[CheckResult], later: list[CheckResult]) -> list[CheckResult]:
    """The latest result of each check. A masked line is dropped once the checks in it are given without the mask."""
    given = {identity(result.check) for result in later if result.verdict != "unknown"}
    standing = [result for result in earlier if not (given and _hid_only(result, given))]
    return list({identity(result.check): result for result in [*standing, *later]}.values())


def _hid_only(result: CheckResult, given: set[tuple[str, ...]]) -> bool:
    from seasoned.checks.recognise import checks_in  # its patterns would slow the server's start

    if result.doubt != "masked" or result.exit_code != 0:
        return False
    return set(map(identity, checks_in(result.check.run, result.check.cwd, "/project"))) <= given


def identity(check: Check) -> tuple[str, ...]:
    """A key that is the same for a check as given and as stored, and with or without a pipe that hides its status."""
    from seasoned.checks.masking import unmasked  # its patterns would slow the server's start

    run = " ".join(word for word in (unmasked(check.run) or check.run).split() if word != "2>&1")
    cwd, file = (path.removeprefix("./").rstrip("/").removesuffix(".") for path in (check.cwd, check.file))
    return tuple(map(redact, (run, cwd, file, check.contains)))


class FailureReport(Value):
    checked: str
    found: str
    likely_cause: str


def failure_report(results: list[CheckResult]) -> FailureReport:
    failed = [result for result in results if result.verdict == "failed"]
    return FailureReport(
        checked="; ".join(clip(str(result.check), 200) for result in failed),
        found=clip("\n".join(map(_finding, failed)), 1200),
        likely_cause=" ".join(dict.fromkeys(map(_cause, failed))),
    )


def draft_of(subtask: StoredSubtask, procedure: str, actions: list[Step], results: list[CheckResult]) -> str:
    worked = [step for step in actions if step.kind != "read" and not step.failed and not step.exit_code]
    lines = dict.fromkeys(f"- {step.tool or step.kind}: {clip(step.input, 120)}" for step in worked)
    how = procedure.strip() or "\n".join(list(lines)[-DRAFT_STEPS:])
    proof = "Verified by " + "; ".join(str(result.check) for result in results)
    label = f"[draft: unproven, for this task only] {clip(subtask.description, 200)}"
    return "\n".join(filter(None, [label, clip(how, DRAFT_CHARS), clip(proof, 300)]))


def _finding(result: CheckResult) -> str:
    from seasoned.base.error_lines import is_error_line  # its patterns would slow the server's start

    lines = [line.strip() for line in result.evidence.splitlines() if line.strip()]
    telling = "\n".join((list(dict.fromkeys(filter(is_error_line, lines))) or lines)[-4:])
    return telling if result.exit_code is None else f"Exit status {result.exit_code}. {telling}".strip()


def _cause(result: CheckResult) -> str:
    if result.check.file:
        return "The file was not written, or was written elsewhere or with other text."
    known = (cause for pattern, cause in _CAUSES.items() if re.search(pattern, result.evidence))
    return next(known, "The goal is not met yet, or the check asks for something else.")
