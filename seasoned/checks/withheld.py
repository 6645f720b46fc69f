"""Tells when a failure names something that this machine has and the sandbox withholds: a path, program or variable."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from seasoned.base.output import MISSING_FILE, MISSING_MODULE, MISSING_PROGRAM
from seasoned.base.paths import is_inside
from seasoned.base.secret_files import is_secret_file
from seasoned.checks.causes import names_in, variables_in
from seasoned.checks.error_lines import has_error_word, raised_lines
from seasoned.workspace.workspace import Workspace

MOST_SUSPECTS = 50
_LACKS = re.compile(
    rf"{MISSING_FILE.pattern}|{MISSING_MODULE.pattern}|permission denied|unable to (?:access|find|open|read)"
    r"|could not (?:open|load)|invalid directory|is not a (?:file|directory)",
    re.I,
)
_NOT_FOUND = re.compile(r"(?<![\w./+-])([\w.+-]{1,60})\W?: (?:(?:command )?not found|No such file)")
_CANNOT_LOAD = re.compile(r"(/[^:\n]{1,300}): (?:cannot execute: required file|error while loading shared libraries)")
_UNSET = re.compile(r"(?i)\b(?:not (?:set|defined)|unset|unbound|undefined|must be set|is required)\b")
_SHOW_IT = "Add its folder to `sandbox.readable`."


def withheld(workspace: Workspace, output: str) -> str | None:
    """A sentence that names it. The sandbox itself is asked, so what it does show is never blamed."""
    suspects = list(dict(_suspects(workspace, raised_lines(output))).items())[:MOST_SUSPECTS]
    if not suspects:
        return None
    tests = (f"{test} >/dev/null 2>&1 || echo lacks-{number}" for number, (test, _) in enumerate(suspects))
    lacking = re.search(r"lacks-(\d+)", workspace.run("\n".join(tests)).output)
    return suspects[int(lacking[1])][1] if lacking else None


def _suspects(workspace: Workspace, lines: list[str]) -> Iterator[tuple[str, str]]:
    """Pairs of a shell test that fails if the sandbox lacks a thing, and what to say then."""
    text = "\n".join(filter(_LACKS.search, lines))
    for name in names_in(text):
        # A relocated workspace has its home elsewhere.
        path = str(Path.home()) + name.removeprefix(workspace.home) if name.startswith(f"{workspace.home}/") else name
        if _is_outside(workspace, path) and os.access(path, os.R_OK):
            remedy = "It may hold secrets." if is_secret_file("/", path) else _SHOW_IT
            yield f"test -r {shlex.quote(name)}", f"It seems to need {path}, which the sandbox hides. {remedy}"
    for name in _NOT_FOUND.findall("\n".join(filter(MISSING_PROGRAM.search, lines))):
        if (program := shutil.which(name)) and _is_outside(workspace, real := os.path.realpath(program)):
            yield f"command -v -- {name}", f"It seems to need {real}, which the sandbox hides. {_SHOW_IT}"
    for program in _CANNOT_LOAD.findall(text):
        if _is_outside(workspace, program) and os.path.isfile(program):
            yield "false", f"{program} needs an interpreter or a library that the sandbox lacks. {_SHOW_IT}"
    for name in sorted(variables_in("\n".join(line for line in lines if has_error_word(line) or _UNSET.search(line)))):
        if name in os.environ:
            yield f'test "${{{name}+set}}"', f"It seems to need the variable {name}, which the sandbox withholds."


def _is_outside(workspace: Workspace, path: str) -> bool:
    """Whether this is a path of the machine, beyond the project. `/home` alone is more likely part of a URL."""
    is_path = path.startswith("/") and len(Path(path).parts) > 2 and not path.startswith(("/proc/", "//"))
    return is_path and not any(is_inside(path, root) for root in (workspace.project.root, workspace.root))
