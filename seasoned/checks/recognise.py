"""Extracts checks from the lines that an agent wrapped them in."""

import json
import posixpath
import re
import shlex
from dataclasses import dataclass, field, replace

from seasoned.base.redact import MARK
from seasoned.base.shell import (
    Command,
    Compound,
    Pipeline,
    commands,
    is_assignment,
    launched,
    parse,
    unwrapped,
    walk,
)
from seasoned.base.shell.check_kinds import kind_of, line_kind, script_of
from seasoned.memory.store.records import Check, Step

MAX_AGENT_CHECKS = 4
MAX_LINE = 4000
_SETS_UP = {"source", ".", "export", "unset"}
_SELECTS = {"-k", "-m", "-t", "-g", "-run", "--grep", "--filter", "--deselect", "--ignore", "--testNamePattern"}
_ONLY_SHAPES_OUTPUT = re.compile(r"-[qvxs]+|--(?:quiet|verbose|silent|no-header|tb=\w+|colou?r=\w+)")


def package_scripts(text: str) -> dict[str, str]:
    try:
        return {name: str(command) for name, command in json.loads(text)["scripts"].items()}
    except (ValueError, LookupError, TypeError, AttributeError):
        return {}


def checks_the_agent_ran(steps: list[Step], root: str) -> list[Check]:
    """The last few different checks, in the order in which they were last run, but builds first."""
    latest: dict[tuple[str, ...], Check] = {}
    for step in steps:
        for check in checks_in(step.input, step.cwd, root) if step.kind == "shell" else []:
            key = (check.cwd, *(word for word in check.run.split() if not _ONLY_SHAPES_OUTPUT.fullmatch(word)))
            latest.pop(key, None)
            latest[key] = check
    return sorted(list(latest.values())[-MAX_AGENT_CHECKS:], key=lambda check: line_kind(check.run) != "build")


def checks_in(line: str, cwd: str, root: str) -> list[Check]:
    """The checks in a line: `cd sub && pytest -q 2>&1 | tail -20` holds `pytest -q`, in `sub`."""
    if len(line) > MAX_LINE or MARK in line or parse(line).problem:
        return []
    folder = posixpath.normpath(posixpath.join(root, cwd))
    extractor = _Extractor(root, folder, folder)
    extractor.read(parse(line).pipelines)
    return extractor.found


@dataclass
class _Extractor:
    """Goes through a line as one shell would, and notes each check with what it needs from earlier commands."""

    root: str
    folder: str
    began: str  # the folder in which `setup` begins
    setup: list[str] = field(default_factory=list)
    found: list[Check] = field(default_factory=list)

    def read(self, pipelines: list[Pipeline]) -> bool:
        """False once the rest of the line runs in a folder or on a state that we cannot reproduce."""
        for node in (pipeline.commands[0] for pipeline in pipelines):  # later ones in a pipe need its input
            if not (self._compound(node) if isinstance(node, Compound) else self._command(node)):
                return False
        return True

    def _compound(self, node: Compound) -> bool:
        if node.kind == "(":
            return self._subshell([]).read(node.parts[0])
        if node.kind in ("{", "if"):
            return self.read(node.parts[0])
        return False

    def _subshell(self, variables: list[str]) -> "_Extractor":
        return replace(self, setup=[*self.setup, *(f"export {each}" for each in variables)])

    def _command(self, command: Command) -> bool:
        words, text = command.words, " ".join(command.typed)
        if command.script is not None:
            prefix = command.typed[: -len(launched(words))]
            if unwrapped(words) == launched(words):
                return self._subshell(list(filter(is_assignment, prefix))).read(command.script)
            if any(kind_of(each.words) for each in walk(command.script)):  # it needs its launcher, as in `uv run sh -c`
                self._note(text)
        elif words[:1] in (["cd"], ["pushd"]):
            return self._move(words)
        elif words and (words[0] in _SETS_UP or all(map(is_assignment, words))) and not kind_of(words):
            self.setup.append(text)
        elif words[:1] == ["popd"] or (words[:1] == ["git"] and "stash" in words):
            return False
        elif kind := kind_of(words):
            run = self._note(text)
            self.setup += [run] if run and kind == "build" else []
        return True

    def _move(self, words: list[str]) -> bool:
        if len(words) != 2 or re.search(r"^[-~]|[$`]", words[1]):
            return False
        self.folder, before = posixpath.normpath(posixpath.join(self.folder, words[1])), self.folder
        if self.setup:
            self.setup.append(f"cd {shlex.quote(posixpath.relpath(self.folder, before))}")
        else:
            self.began = self.folder
        return True

    def _note(self, text: str) -> str | None:
        if _is_outside(self.folder, self.root) or _is_outside(self.began, self.root):
            return None
        relative = posixpath.relpath(self.began, self.root)
        run = text.replace(f" {self.folder}/", " ./")  # so that the check also holds in a relocated workspace
        self.found.append(Check(run=" && ".join([*self.setup, run]), cwd="" if relative == "." else relative))
        return run


def named_paths(check: Check) -> list[str]:
    """The words of a check that may be paths, relative to the project's root."""
    found, folder = [check.file] if check.file else [], check.cwd
    for words in (command.words for command in commands(check.run)):
        if words[0] == "cd":
            folder = posixpath.join(folder, words[-1])
        elif words[0] not in _SETS_UP:
            named = [*filter(None, [script_of(words)]), *launched(words)[1:]]
            found += [posixpath.join(folder, word.partition("::")[0]) for word in named if not word.startswith("-")]
    return list(dict.fromkeys(map(posixpath.normpath, found)))


def selection(check: Check) -> set[str]:
    """The words with which a check picks some of the tests."""
    found = commands(check.run, substitutions=False)
    words = launched(found[-1].words)[1:] if found else []
    picks = {word for word in words if word.partition("=")[0] in _SELECTS or re.search(r"\w[/.]\w|::", word)}
    return picks - {script_of(command.words) for command in found}


def _is_outside(folder: str, root: str) -> bool:
    return posixpath.relpath(folder, root).split("/")[0] == ".."
