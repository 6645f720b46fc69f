"""The checks that an agent ran by itself, lifted out of the lines that it wrapped them in."""

import posixpath
import re
import shlex

from seasoned.base.redact import MARK
from seasoned.checks.commands import kind_of, launched, line_kind, script_of
from seasoned.checks.shell import ASSIGNMENT, pieces
from seasoned.store.records.checks import Check
from seasoned.store.records.episodes import Step

MAX_HARVESTED = 4
MAX_LINE = 4000
_SETS_UP = {"source", ".", "export", "unset"}
_SELECTS = {"-k", "-m", "-t", "-g", "-run", "--grep", "--filter", "--deselect", "--ignore", "--testNamePattern"}
_ONLY_SHAPES_OUTPUT = re.compile(r"-[qvxs]+|--(?:quiet|verbose|silent|no-header|tb=\w+|colou?r=\w+)")


def harvest(steps: list[Step], root: str) -> list[Check]:
    """The last few different checks, in the order in which they were last run, but builds first."""
    latest: dict[tuple[str, ...], Check] = {}
    for step in steps:
        for check in checks_in(step.input, step.cwd, root) if step.kind == "shell" else []:
            key = (check.cwd, *(word for word in check.run.split() if not _ONLY_SHAPES_OUTPUT.fullmatch(word)))
            latest.pop(key, None)
            latest[key] = check
    return sorted(list(latest.values())[-MAX_HARVESTED:], key=lambda check: line_kind(check.run) != "build")


def checks_in(line: str, cwd: str, root: str) -> list[Check]:
    """`cd sub && pytest -q 2>&1 | tail -20` holds the check `pytest -q`, in `sub`."""
    found: list[Check] = []
    setup: list[str] = []
    folder = began = posixpath.normpath(posixpath.join(root, cwd))
    previous = ""
    for piece in pieces(line) if len(line) <= MAX_LINE and MARK not in line else []:
        kind, program = kind_of(piece.words), piece.words[0]
        if program in ("cd", "pushd"):
            if len(piece.words) != 2 or re.search(r"^[-~]|\$", piece.words[1]):
                break
            folder, before = posixpath.normpath(posixpath.join(folder, piece.words[1])), folder
            if setup:
                setup.append(f"cd {shlex.quote(posixpath.relpath(folder, before))}")
            else:
                began = folder
        elif program in _SETS_UP or all(map(ASSIGNMENT.match, piece.words)):
            setup.append(piece.text)
        elif program == "git" and "stash" in piece.words:
            break  # what follows checks another state than the agent's own
        elif kind and previous != "|" and not any(_is_outside(each, root) for each in (folder, began)):
            relative = posixpath.relpath(began, root)
            # The root's own path is dropped, so that the check also holds in a relocated workspace.
            run = piece.text.replace(f" {folder}/", " ./")
            found.append(Check(run=" && ".join([*setup, run]), cwd="" if relative == "." else relative))
            if kind == "build":
                setup.append(run)
        previous = piece.then
    return found


def named_paths(check: Check) -> list[str]:
    """The words of a check that may be paths, relative to the project's root."""
    found, folder = [check.file] if check.file else [], check.cwd
    for piece in pieces(check.run):
        if piece.words[0] == "cd":
            folder = posixpath.join(folder, piece.words[-1])
        elif piece.words[0] not in _SETS_UP:
            words = [*filter(None, [script_of(piece.words)]), *launched(piece.words)[1:]]
            found += [posixpath.join(folder, word.partition("::")[0]) for word in words if not word.startswith("-")]
    return list(dict.fromkeys(map(posixpath.normpath, found)))


def selection(check: Check) -> set[str]:
    """The words with which a check picks some of the tests."""
    words = [word for piece in pieces(check.run)[-1:] for word in launched(piece.words)[1:]]
    scripts = {script_of(piece.words) for piece in pieces(check.run)}
    picks = {word for word in words if word.partition("=")[0] in _SELECTS or re.search(r"\w[/.]\w|::", word)}
    return picks - scripts


def _is_outside(folder: str, root: str) -> bool:
    return posixpath.relpath(folder, root).split("/")[0] == ".."
