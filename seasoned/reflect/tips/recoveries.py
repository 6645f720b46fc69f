"""Finds tips with no model: a command failed, and a later one worked with no change to the source in between.

A pair may give either kind of evidence. Its `rerun` has the commands that the gate can run again. Its `change` is set
where the two differ only in form, which the record can show with no run.
"""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from seasoned.base.error_lines import error_lines
from seasoned.base.output import MISSING_PROGRAM, is_transient, ran_no_tests, shows_failure
from seasoned.base.shell import commands, directory_of, leading_directories, without_filters
from seasoned.base.shell.invocation import (
    MAX_LINE,
    Invocation,
    edits_source,
    installs,
    only_looks,
    programs_of,
    read_line,
    resolve,
)
from seasoned.base.shell.launchers import program_of
from seasoned.base.shell.names import command_name
from seasoned.gate.risk import risks_in
from seasoned.gate.tips.same_work import changes_runner, is_same_call, why_no_tip
from seasoned.memory.store.records import Rerun, Step

PREPARING_COMMANDS = 4
PLAIN_WORD = re.compile(r"[\w*?.,/=@{}\[\]-]{1,40}")  # too short to hold a sentence


class FormChange(NamedTuple):
    """`folder` is None where the change is quoting, which is the same lesson for any command."""

    command: str = ""
    folder: str | None = None


@dataclass(eq=False)
class ExaminedStep:
    """A step, as far as it bears on a tip. Several failures may look at one, so each answer is kept."""

    step: Step
    root: str

    @cached_property
    def is_shortened(self) -> bool:
        return without_filters(self.step.input) != self.step.input

    @cached_property
    def failed(self) -> bool:
        """Behind `| tail`, as on hosts that give no exit status, only the text shows a failure."""
        step = self.step
        if step.kind != "shell" or step.failed or ran_no_tests(step.output):
            return step.kind == "shell"
        return (self.is_shortened or step.exit_code is None) and shows_failure(step.output)

    @cached_property
    def edits(self) -> bool:
        step = self.step
        return (step.kind == "edit" and not step.failed) or (step.kind == "shell" and edits_source(step.input))

    @cached_property
    def directory(self) -> str:
        """The one in which it began."""
        directory, line = resolve("", self.step.cwd), self.step.input.strip()
        if re.match(rf"cd {self._absolute}", line):
            return ""
        if (moved := leading_directories(line)) and not os.path.isdir(os.path.join(self.root, directory, moved[0])):
            # Some hosts report the directory in which a line ended.
            return f"/{directory}".removesuffix(f"/{posixpath.normpath(moved[0])}").lstrip("/")
        return directory

    @cached_property
    def commands(self) -> list[Invocation]:
        """Those that could be rerun, with no path that names this checkout. None of a look or an edit."""
        step = self.step
        if step.kind != "shell" or self.edits or only_looks(step.input) or self.directory.startswith(("..", "/")):
            return []
        line, up = without_filters(step.input[: MAX_LINE + 50]).strip(), posixpath.relpath("/", f"/{self.directory}")
        line = re.sub(self._absolute, lambda found: found[1] + up + "/" * found[0].endswith("/"), line)
        return read_line(line, self.directory)

    @cached_property
    def errors(self) -> set[str]:
        return set(error_lines(self.step.output))

    def is_among(self, others: list[Invocation]) -> bool:
        return any(is_same_call(own, other) for other in others for own in self.commands[-1:])

    @property
    def _absolute(self) -> str:
        return rf"""(["']?){re.escape(self.root)}(?![\w.-])/?"""


class Recovery(NamedTuple):
    failing: ExaminedStep
    between: tuple[ExaminedStep, ...]  # what passed meanwhile, and may have prepared the pass
    working: ExaminedStep

    def change(self) -> tuple[FormChange, str] | None:
        """How the same command was made to work, with an example."""
        failing, working = self.failing.step, self.working.step
        if failing.unsandboxed != working.unsandboxed:
            return None
        if example := _quoted(failing.input, working.input):
            return FormChange(), example
        moved = change_of_folder(failing.input, failing.cwd, working.input, working.cwd)
        return (moved, moved.command) if moved else None

    def rerun(self) -> Rerun | None:
        """None if the pass cannot stand in for the failure."""
        if not (self.failing.commands and self.working.commands):
            return None
        (*first, failing), (*leading, working) = self.failing.commands, self.working.commands
        cwd, output = self.failing.directory, self.failing.step.output
        passed = [command for each in self.between for command in each.commands]
        useful = [each for each in passed + leading if _may_prepare(each, failing)]
        preparing = list({(each.directory, each.text): each for each in useful}.values())[-PREPARING_COMMANDS:]
        tried = {each.text for each in first}
        if why_no_tip(failing, [each for each in preparing if each.text not in tried], working, output):
            return None
        if not all(_may_prepare(each, failing) or only_looks(each.text) for each in first):
            return None
        if MISSING_PROGRAM.search(output) and (preparing or failing.launcher == working.launcher):
            return None
        directories = [cwd, *(each.directory for each in first)]
        return Rerun(
            failing=" && ".join(map(Invocation.typed_from, self.failing.commands, directories)),
            working=working.typed_from(cwd),
            prepare="\n".join(
                each.text if each.directory == cwd else f"({each.typed_from(cwd)})" for each in preparing
            ),
            cwd=cwd,
            root=self.failing.root,
        )


def recoveries(failing: ExaminedStep, following: Iterable[ExaminedStep]) -> Iterator[Recovery]:
    """The failure with each later pass that may be its remedy, for as long as nothing else can have ended it."""
    if not failing.failed or is_transient(failing.step.output):
        return
    between: list[ExaminedStep] = []
    for later in following:
        if later.failed:
            if failing.is_among(later.commands[-1:]) and not is_transient(later.step.output):
                return  # the later failure is nearer to the remedy
        elif later.step.kind == "shell":
            # Behind a pipe a pass is read from the text, so the same errors must not be there again.
            if not (later.is_shortened and failing.errors & later.errors):
                yield Recovery(failing, tuple(between), later)
            if failing.is_among(later.commands) or _installs(later.step.input):
                return  # it went away by itself, or by an install: that is done once, and is no habit to learn
            between.append(later)
        if later.edits:
            return


def change_of_folder(failing: str, failed_in: str, working: str, worked_in: str) -> FormChange | None:
    """The change, if the working line is the failing one, run from another folder of the project."""
    before, after = directory_of(failing, failed_in), directory_of(working, worked_in)
    did, does = ([each.words for each in commands(line) if each.words[:1] != ["cd"]] for line in (failing, working))
    is_inside = not after or (PLAIN_WORD.fullmatch(after) and not after.startswith(("..", "/")))
    if before == after or did != does or not is_inside or not (name := command_name(failing)):
        return None
    is_risky = risks_in(working) or risks_in(after.replace("/", " "), only="effect")
    return None if is_risky else FormChange(name, after)


def _quoted(failing: str, working: str) -> str | None:
    """A program with a pattern that only the working line has in quotes."""
    unquoted = {word for each in commands(failing) for word in each.typed if "*" in word or "?" in word}
    for command in commands(working):
        for typed, word in zip(command.typed, command.words, strict=False):
            example = f"{program_of(command.words)[0]} {typed}"
            if typed != word and word in unquoted and PLAIN_WORD.fullmatch(word) and not risks_in(example):
                return example
    return None


def _installs(line: str) -> bool:
    return any(map(installs, programs_of(line)))


def _may_prepare(command: Invocation, failing: Invocation) -> bool:
    """Another go at the failing command, say on fewer tests, prepares nothing."""
    if only_looks(command.text) or risks_in(command.text, only="reach") or _installs(command.text):
        return False
    return changes_runner(failing, command)
