"""File checks, which stay inside the project and away from its secrets."""

import os
from pathlib import Path

from seasoned.base.left_out import Exclusions, is_secret_file
from seasoned.base.paths import is_inside
from seasoned.base.redact import redact
from seasoned.store.records.checks import Check, CheckResult

MAX_FILE_BYTES = 20_000_000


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
    """The evidence never quotes the file."""
    if data is None:
        return CheckResult(check=check, verdict="failed", evidence=f"{check.file} does not exist.")
    if check.contains.replace("\r\n", "\n") in data.decode("utf-8-sig", "replace").replace("\r\n", "\n"):
        return CheckResult(check=check, verdict="passed", evidence=f"{check}.")
    return CheckResult(check=check, verdict="failed", evidence=f"{check.file} does not contain {check.contains!r}.")
