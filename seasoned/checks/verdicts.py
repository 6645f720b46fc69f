"""One verdict from several checks."""

from seasoned.base.redact import redact
from seasoned.checks.weakening import unmasked
from seasoned.store.records.base import Verdict
from seasoned.store.records.checks import Check, CheckResult


def combined(results: list[CheckResult]) -> Verdict:
    """A failure outranks an unknown, which outranks a pass."""
    verdicts = {result.verdict for result in results}
    return "failed" if "failed" in verdicts else "passed" if verdicts == {"passed"} else "unknown"


def latest(earlier: list[CheckResult], later: list[CheckResult]) -> list[CheckResult]:
    return list({identity(result.check): result for result in [*earlier, *later]}.values())


def identity(check: Check) -> tuple[str, ...]:
    """The same for a check as given and as stored, and with or without a pipe that hides its status."""
    run = " ".join(word for word in (unmasked(check.run) or check.run).split() if word != "2>&1")
    cwd, file = (path.removeprefix("./").rstrip("/").removesuffix(".") for path in (check.cwd, check.file))
    return tuple(map(redact, (run, cwd, file, check.contains)))
