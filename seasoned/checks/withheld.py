"""Tells when a check used something that this machine has and the sandbox withholds: a file, program or variable."""

import glob
import os
import re
import shlex
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from seasoned.base.error_lines import has_error_word, raised_lines
from seasoned.base.git import GitError
from seasoned.base.output import MISSING_FILE, MISSING_MODULE, MISSING_PROGRAM
from seasoned.base.paths import is_inside
from seasoned.base.secret_files import is_secret_file
from seasoned.base.shell import leading_directories, possible_paths, written_files
from seasoned.base.shell.invocation import programs_of
from seasoned.checks.recognise import named_paths
from seasoned.checks.sandbox.dependencies import ignored_among
from seasoned.checks.sandbox.stand_ins import StandIns
from seasoned.checks.sandbox.workspace import Workspace
from seasoned.memory.store.records import Check, CheckResult

MOST_SUSPECTS, MOST_NAMES = 50, 2000
_PATH = re.compile(r"[\w.*/@+-]{2,300}")
_QUOTED_PATH = re.compile(r"""['"`]([^'"`\n]{1,300})['"`]""")
_LACKS = re.compile(
    rf"{MISSING_FILE.pattern}|{MISSING_MODULE.pattern}|permission denied|unable to (?:access|find|open|read)"
    r"|could not (?:open|load)|invalid directory|is not a (?:file|directory)|not appear to be a git repo",
    re.I,
)
_NOT_FOUND = re.compile(r"(?<![\w./+-])([\w.+-]{1,60})\W?: (?:(?:command )?not found|No such file)")
_CANNOT_LOAD = re.compile(r"(/[^:\n]{1,300}): (?:cannot execute: required file|error while loading shared libraries)")
_UNSET = re.compile(r"(?i)\b(?:not (?:set|defined)|unset|unbound|undefined|must be set|is required)\b")
_VARIABLE = re.compile(r"(?a)\b[A-Z][A-Z0-9]*_[A-Z0-9_]+\b")
_SHOW_IT = "Add its folder to `sandbox.readable`."


def unlike_the_checkout(workspace: Workspace, stand_ins: StandIns, check: Check, result: CheckResult) -> str | None:
    """A sentence that names what the check used, and the checkout's likeness does not truly show."""
    if why := stand_ins.first_read():
        return f"It reads {why}"
    missing = "\n".join(filter(_LACKS.search, raised_lines(result.evidence))) if result.exit_code else ""
    reported = [os.path.join(check.cwd, name.removeprefix(f"{workspace.root}/")) for name in _names_in(missing)]
    if why := next(filter(None, map(workspace.lacks, map(os.path.normpath, [*named_paths(check), *reported]))), None):
        return f"It seems to need {why}"
    asks = {word for words in programs_of(check.run) if words[0] == "git" for word in words}
    asks |= {"config"} if ".git/config" in check.run else set()
    for key in stand_ins.settings:
        if "config" in asks or ("remote" in asks and key.startswith(("remote.", "url."))):
            return "It asks for git's settings, of which the sandbox withholds those that may hold secrets."
    errors = "\n".join(filter(has_error_word, raised_lines(result.evidence))) if result.exit_code else ""
    if workspace.root != workspace.project.root and workspace.project.root in f"{check.run}\n{errors}":
        return "It seems to need the checkout at its own path, and the sandbox has a copy at another."
    return None


def names_an_ignored_file(workspace: Workspace, check: Check) -> bool:
    """A script among the dependencies, such as `.venv/bin/pytest`, is no such file: every workspace has it."""
    lent = tuple(f"{path}/" for path in workspace.lent)
    inside = (path for path in named_paths(check) if not f"{path}/".startswith(("/", "../", "./", *lent)))
    try:
        return bool(ignored_among(workspace.project, list(inside)))
    except GitError:  # a path lies behind a link, or in a submodule that is not there
        return True


def withheld(workspace: Workspace, check: Check, output: str) -> str | None:
    """A sentence that names it. The sandbox itself is asked, so what it does show is never blamed."""
    found = dict(_named(workspace, check)) | dict(_suspects(workspace, raised_lines(output)))
    suspects = list(found.items())[:MOST_SUSPECTS]
    if not suspects:
        return None
    tests = (f"{test} >/dev/null 2>&1 || echo lacks-{number}" for number, (test, _) in enumerate(suspects))
    lacking = re.search(r"lacks-(\d+)", workspace.run("\n".join(tests)).output)
    return suspects[int(lacking[1])][1] if lacking else None


def _named(workspace: Workspace, check: Check) -> Iterator[tuple[str, str]]:
    """As `_suspects`, for what the line itself names. A test of a path or a variable fails without a word."""
    folders = (os.path.join(root, check.cwd) for root in (workspace.project.root, workspace.root))
    real_folder, folder = (os.path.join(each, *leading_directories(check.run)) for each in folders)
    for word in sorted(possible_paths(check.run) - set(written_files(check.run))):
        word = re.sub(r"^\$(?:HOME|\{HOME\})(?=/)", "~", word)
        path = os.path.normpath(os.path.join(real_folder, os.path.expanduser(word)))
        seen = workspace.home + word[1:] if word.startswith("~/") else os.path.normpath(os.path.join(folder, word))
        if _is_outside(workspace, path) and (match := next(glob.iglob(path), path if os.path.exists(path) else None)):
            test = f"compgen -G {shlex.quote(seen)}" if match != path else f"test -r {shlex.quote(seen)}"
            yield test, _hidden(path, match)
    named = re.findall(r"(?:\$\{?|printenv )([A-Z_][A-Z0-9_]*)", check.run)
    yield from _variables(name for name in named if f"{name}=" not in check.run)


def _suspects(workspace: Workspace, lines: list[str]) -> Iterator[tuple[str, str]]:
    """Pairs of a shell test that fails if the sandbox lacks a thing, and what to say then."""
    text = "\n".join(filter(_LACKS.search, lines))
    for name in _names_in(text):
        # A relocated workspace has its home elsewhere.
        path = str(Path.home()) + name.removeprefix(workspace.home) if name.startswith(f"{workspace.home}/") else name
        if _is_outside(workspace, path) and os.access(path, os.R_OK):
            yield f"test -r {shlex.quote(name)}", _hidden(path, path)
    for name in _NOT_FOUND.findall("\n".join(filter(MISSING_PROGRAM.search, lines))):
        if (program := shutil.which(name)) and _is_outside(workspace, real := os.path.realpath(program)):
            yield f"command -v -- {name}", f"It seems to need {real}, which the sandbox hides. {_SHOW_IT}"
    for program in _CANNOT_LOAD.findall(text):
        if _is_outside(workspace, program) and os.path.isfile(program):
            yield "false", f"{program} needs an interpreter or a library that the sandbox lacks. {_SHOW_IT}"
    errors = "\n".join(line for line in lines if has_error_word(line) or _UNSET.search(line))
    yield from _variables(sorted(set(_VARIABLE.findall(errors))))


def _hidden(path: str, file: str) -> str:
    remedy = "It may hold secrets." if is_secret_file("/", file) else _SHOW_IT
    return f"It seems to need {path}, which the sandbox hides. {remedy}"


def _variables(names: Iterable[str]) -> Iterator[tuple[str, str]]:
    for name in filter(os.environ.__contains__, names):
        yield f'test "${{{name}+set}}"', f"It seems to need the variable {name}, which the sandbox withholds."


def _names_in(text: str) -> list[str]:
    names = [*_QUOTED_PATH.findall(text), *(name.rstrip(".") for name in _PATH.findall(text))]
    return [name for name in dict.fromkeys(names) if name and "\0" not in name and not name.isalpha()][:MOST_NAMES]


def _is_outside(workspace: Workspace, path: str) -> bool:
    """Whether this is a path of the machine, beyond the project. `/home` alone is more likely part of a URL."""
    is_path = path.startswith("/") and len(Path(path).parts) > 2 and not path.startswith(("/proc/", "//"))
    return is_path and not any(is_inside(path, root) for root in (workspace.project.root, workspace.root))
