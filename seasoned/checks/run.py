"""Runs checks in a workspace, and reads a verdict from what happened.

File checks stay inside the project and away from its secrets.
"""

import os
import shlex
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from threading import Event

from seasoned.base.output import ran_no_tests, without_colour
from seasoned.base.paths import Project, is_inside
from seasoned.base.redact import redact
from seasoned.base.secret_files import is_secret_file
from seasoned.base.shell import plain_words
from seasoned.base.shell.check_kinds import is_check
from seasoned.base.text import clip
from seasoned.base.tree import Exclusions
from seasoned.checks.causes import exceeded_limit, sandbox_fault
from seasoned.checks.masking import CANNOT_FAIL, games_check, may_pass_by_failing, only_inspects, read_check
from seasoned.checks.sandbox.process import Ran
from seasoned.checks.sandbox.sandbox import SandboxError
from seasoned.checks.sandbox.snapshots import Snapshots
from seasoned.checks.sandbox.workspace import Workspace, open_workspace
from seasoned.checks.withheld import names_an_ignored_file, unlike_the_checkout, withheld
from seasoned.memory.store.records import Check, CheckResult, InconclusiveReason
from seasoned.memory.store.settings import Settings

MAX_FILE_BYTES = 20_000_000
EVIDENCE_CHARS = 2000


def is_off_limits(path: str, root: str) -> bool:
    """Whether a path, as given or once links are followed, is secret, excluded or git's own."""
    names = [Path(os.path.relpath(each, root)).as_posix() for each in (path, os.path.realpath(path))]
    excluded = Exclusions(root)
    return any(
        ".git" in name.lower().split("/") or excluded.match(name) or is_secret_file(root, name) for name in names
    )


def refusal(check: Check, root: str) -> str | None:
    """Why a check may not run. The answer never depends on whether a refused file exists."""
    if "\0" in check.run + check.cwd + check.file:
        return "The check holds a NUL character. Remove it."
    path = os.path.join(root, check.cwd, check.file)
    if not is_inside(path, root):
        return f"{'The file' if check.file else '`cwd`'} is outside the project. Give a path inside it."
    if check.file and is_off_limits(path, root):
        return "Checks never read files that are secret, excluded or git's own. Check the effect of that file instead."
    return None


def made_relative(check: Check, root: str) -> Check:
    """The same check with paths relative to the root, as a workspace needs them. It must not be a refused one."""
    relative = Path(os.path.relpath(os.path.realpath(os.path.join(root, check.cwd, check.file)), root)).as_posix()
    if check.file:
        return Check(file=relative, contains=check.contains)
    return Check(run=check.run, cwd="" if relative == "." else relative)


def check_live_file(check: Check, root: str, *, ignored: bool) -> CheckResult:
    path = Path(root, check.file)
    try:
        if path.is_dir() and not check.contains:
            return CheckResult(check=check, verdict="passed", evidence=f"{check}.", live=True)
        if not os.path.isfile(path):
            return check_content(check, None)
        if check.contains and path.stat().st_size > MAX_FILE_BYTES:
            raise OSError(f"it is larger than {MAX_FILE_BYTES:,} bytes")
        data = path.read_bytes() if check.contains else b""
    except OSError as error:
        evidence = f"Cannot read {check.file[:200]}: {error.strerror or error}. Use a `run` check."
        return CheckResult(check=check, verdict="unknown", evidence=evidence, doubt="refused")
    if ignored:  # local settings are often ignored, and repeated guesses must not spell out a secret in them
        data = redact(data.decode(errors="replace")).encode()
    return check_content(check, data).model_copy(update={"live": ignored})


def check_content(check: Check, data: bytes | None) -> CheckResult:
    """The result of a file check. Its evidence never quotes the file."""
    if data is None:
        return CheckResult(check=check, verdict="failed", evidence=f"{check.file} does not exist.")
    if check.contains.replace("\r\n", "\n") in data.decode("utf-8-sig", "replace").replace("\r\n", "\n"):
        return CheckResult(check=check, verdict="passed", evidence=f"{check}.")
    return CheckResult(check=check, verdict="failed", evidence=f"{check.file} does not contain {check.contains!r}.")


@dataclass
class CheckRunner:
    """Runs one project's checks on its snapshots."""

    project: Project
    settings: Settings
    stop: Event | None = None

    @cached_property
    def snapshots(self) -> Snapshots:
        return Snapshots(self.project)

    def run(self, snapshot: str, checks: list[Check], *, live: bool = False) -> list[CheckResult]:
        """Run the checks in order and in one fresh workspace, so that a test can follow a build.

        `live` says that the checkout is at this snapshot, and shows the checks all else that it holds.
        """
        if not checks:
            return []
        try:
            with open_workspace(self.project, snapshot, self.settings, live=live) as workspace:
                results = [run_in(workspace, check, self.stop) for check in checks]
        except SandboxError as error:
            results = [unknown(check, "no-sandbox", f"{error} {trust_remedy(check)}") for check in checks]
        return [result.model_copy(update={"snapshot": snapshot}) for result in results]

    def fails(self, snapshot: str, checks: list[Check]) -> bool:
        return any(map(shows_failure, self.run(snapshot, checks)))


def run_in(workspace: Workspace, check: Check, stop: Event | None = None) -> CheckResult:
    if not (stand_ins := workspace.stand_ins):
        return _run_in(workspace, check, stop)
    stand_ins.reset()
    result = _run_in(workspace, check, stop)
    result.live = stand_ins.was_git_read() or names_an_ignored_file(workspace, check)
    is_open = result.verdict != "unknown" or result.doubt in ("no-tests", "sandbox", "left-out")
    if is_open and (why := unlike_the_checkout(workspace, stand_ins, check, result)):
        return inconclusive(result, "left-out", f"{why} {trust_remedy(check)}")
    return result


def _run_in(workspace: Workspace, check: Check, stop: Event | None) -> CheckResult:
    if check.file:
        return check_content(check, workspace.read(check.file))
    line = check.run.replace("\r\n", "\n")
    reading = read_check(line)
    ran = workspace.run(reading.bare or line, check.cwd, stop=stop)
    result = result_of(check, ran, reading.bare or line)
    if reading.bare:
        warning = f"Its exit status is masked, so it was run as `{clip(reading.bare, 200)}`."
        # The line may have meant to allow that failure, so it is blamed only if it also fails as it was given.
        if result.verdict == "failed" and not reading.hides_only_checks:
            as_given = workspace.run(line, check.cwd, stop=stop)
            if as_given.exit_code == 0:
                return inconclusive(result, "masked", f"{warning} That fails, so the line as given proves nothing.")
            ran, result = as_given, result_of(check, as_given, line)
        else:
            result.warnings.insert(0, warning)
    # `! grep -q TODO file` passes when the file is missing, and `! curl localhost` when there is no network.
    if result.verdict == "unknown" or (result.verdict == "passed" and not may_pass_by_failing(line)):
        return result
    # Tests that pass may well have tried a server that is not there.
    if (ran.exit_code or not is_check(line)) and (fault := sandbox_fault(replace(ran, exit_code=1))):
        return inconclusive(result, "sandbox", f"The sandbox may have caused this: {fault}. {trust_remedy(check)}")
    if why := withheld(workspace, check, ran.output):
        return inconclusive(result, "left-out", f"{why} {trust_remedy(check)}")
    return result


def result_of(check: Check, ran: Ran, line: str) -> CheckResult:
    """The verdict on a check, for which `line` was run."""
    output = without_colour(ran.output)
    # Redacted before it is cut, since half a secret would not be recognised.
    evidence = redact(output).strip()[-EVIDENCE_CHARS:] or f"Exit status {ran.exit_code}, with no output."
    result = CheckResult(
        check=check,
        verdict="passed" if ran.exit_code == 0 else "failed",
        evidence=evidence,
        exit_code=ran.exit_code,
        seconds=round(ran.seconds, 2),
    )
    if ran.stopped:
        return inconclusive(result, "stopped", "The check was stopped before it finished.")
    if ran.timed_out:
        return inconclusive(result, "timeout", "It timed out. If it is slow and not stuck, raise `sandbox.timeout`.")
    if limit := exceeded_limit(ran):
        return inconclusive(result, "sandbox", f"The check was ended, because {limit}.")
    flaw = read_check(line).flaw if result.verdict == "passed" else None
    if flaw == CANNOT_FAIL:
        why = "This command cannot fail, or any failure in it is masked. It proves nothing, so give a real check."
        return inconclusive(result, "cannot-fail", why).model_copy(update={"vacuous": True})
    if not only_inspects(line) and ran_no_tests(output):
        return inconclusive(result, "no-tests", "It collected no tests, or skipped them all, so it proves nothing.")
    if flaw:
        return inconclusive(result, "masked", f"It proves nothing: {flaw}. Give the bare command.")
    if result.verdict == "passed" and (dodge := games_check(line)):
        result.warnings.append(f"It may prove less than it seems: {dodge}.")
    return result


def inconclusive(result: CheckResult, doubt: InconclusiveReason, why: str) -> CheckResult:
    evidence = f"{result.evidence}\n{why}".strip()
    return result.model_copy(
        update={"verdict": "unknown", "doubt": doubt, "evidence": evidence, "warnings": [*result.warnings, why]}
    )


def unknown(check: Check, doubt: InconclusiveReason, evidence: str) -> CheckResult:
    return CheckResult(check=check, verdict="unknown", evidence=evidence.strip(), doubt=doubt)


def shows_failure(result: CheckResult) -> bool:
    """Whether a check that is known to pass on finished work has failed. Hanging or running no test counts too."""
    if result.doubt in ("masked", "left-out"):
        return result.exit_code != 0
    return result.verdict == "failed" or result.doubt in ("timeout", "no-tests", "weakened")


def trust_remedy(check: Check) -> str:
    if check.file:
        return ""
    command = shlex.quote(check.run) if plain_words(check.run) and len(check.run) < 200 else '"COMMAND"'
    return f"To let it run in the live checkout, the user can run: seasoned trust {command}"
