"""Proves a tip by running its failing command and its working command in the sandbox.

If a runner prints neither counts nor file names, a harmless-looking flag that skips tests goes unnoticed. A set-up
command that regenerates a tracked file looks like an edit of the source, so it makes no tip.
"""

import re
import shlex
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, NamedTuple

from seasoned.base.error_lines import fail_alike, steady_lines
from seasoned.base.errors import SeasonedError
from seasoned.base.git import GitError
from seasoned.base.output import (
    MISSING_PROGRAM,
    NEVER_STARTED,
    count_tests,
    is_transient,
    ran_no_tests,
)
from seasoned.base.paths import Project, find_project
from seasoned.base.shell.invocation import SOURCE_FILE, Invocation, is_test_path, read_line
from seasoned.base.snapshot import settled, take_snapshot
from seasoned.checks.causes import sandbox_fault
from seasoned.checks.sandbox.process import Ran
from seasoned.checks.sandbox.sandbox import sandbox_problem
from seasoned.checks.sandbox.snapshots import Snapshots
from seasoned.checks.sandbox.workspace import Workspace, open_workspace
from seasoned.gate.tips.same_work import (
    TEST_SCRIPT,
    advice,
    changes_directory,
    changes_runner,
    standing_note,
    whole_line,
    why_no_tip,
)
from seasoned.memory.store.records import Candidate, Rerun
from seasoned.memory.store.store import Scope

# A coin-flip test gets through two rounds once in 16 times and through six once in 4,096, so quick commands get six.
FEWEST_ROUNDS, MOST_ROUNDS, SECONDS_FOR_MORE_ROUNDS = 2, 6, 20
TEST_FILES_BROKEN, SOURCE_FILES_BROKEN = 3, 300
REMOVABLE_WORD = re.compile(r"""(?<!\S)(?:[A-Za-z_]\w*=|--[\w-]+=)(?:'[^']*'|"[^"]*"|[^\s'"])*\s*""")


class TipProof(NamedTuple):
    verdict: Literal["proven", "refuted", "unknown"]
    reason: str


def prove_tip(scope: Scope, candidate: Candidate) -> TipProof:
    """Rerun a tip. Commands and options that the reruns show to be needless are removed from the candidate."""
    if not (candidate.rerun and candidate.memory):
        return TipProof("unknown", "This tip has no commands to rerun.")
    if problem := sandbox_problem(scope.settings):
        return TipProof("unknown", problem)
    project = find_project(candidate.rerun.root)
    project = project if project.id == scope.project.id else scope.project
    proof = TipProof("unknown", "There is no snapshot of this project on which to rerun the commands.")
    try:
        for number, tree in enumerate(_trees(project, candidate.rerun)):
            trial = _TipTrial(scope, project, tree, candidate.rerun)
            outcome = trial.prove()
            if outcome.verdict == "proven":
                candidate.rerun = trial.rerun
                candidate.memory.body, candidate.memory.description = advice(trial.rerun), standing_note(trial.rerun)
                scope.store.candidates.update(candidate.id, rerun=candidate.rerun, memory=candidate.memory)
                return outcome
            if trial.conclusive:
                return outcome
            proof = proof if number else outcome
    except SeasonedError as error:
        return TipProof("unknown", str(error))
    return proof


def _trees(project: Project, rerun: Rerun) -> Iterator[str]:
    """The trees on which the failure may show. No snapshot is taken at a failure, so several are worth a try."""
    snapshots, seen = Snapshots(project), set()
    for reference in [*rerun.snapshots, None]:
        tree = settled(project, reference) if reference else take_snapshot(project)
        if tree and tree not in seen and snapshots.exists(tree):
            seen.add(tree)
            yield tree
    if rerun.prepare and project.git_dir:  # today's tree has been prepared already
        with suppress(GitError):  # there is no commit yet
            if (committed := snapshots.of_commit("HEAD")) not in seen:
                yield committed


@dataclass
class _TipTrial:
    """The reruns of one tip on one snapshot."""

    scope: Scope
    project: Project
    tree: str
    rerun: Rerun
    conclusive: bool = False  # the failure and the pass both showed here, so another tree has nothing to add

    def prove(self) -> TipProof:
        failing, working = (read_line(line, self.rerun.cwd) for line in (self.rerun.failing, whole_line(self.rerun)))
        if not (failing and read_line(self.rerun.working, self.rerun.cwd)):
            return TipProof("refuted", "Only plain commands make a tip: no pipe, redirection or ignored exit status.")
        with open_workspace(self.project, self.tree, self.scope.settings) as workspace:
            failure = workspace.run(self.rerun.failing, self.rerun.cwd)
            if proof := _not_reproduced(failure):
                return proof
            if reason := self._objection(self.rerun, failure):
                return (MISSING_PROGRAM.search(failure.output) and _only_here(failure)) or TipProof("refuted", reason)
            spoiled = self._rewritten(workspace.capture())
            success, rewritten = self._work(self.rerun)
            if proof := _not_remedied(success):
                return proof
            self.conclusive = True
            if edited := rewritten - spoiled:
                return TipProof("refuted", f"The commands edit the source ({min(edited)}).")
            self._trim(failure)
            repeated = self._repeat(workspace, failure)
        if repeated.verdict != "proven":
            return repeated
        return self._less_work(failing[-1], working[-1], failure, success) or _only_here(failure) or repeated

    def _repeat(self, workspace: Workspace, failure: Ran) -> TipProof:
        """Repeat both commands. The failing one keeps its workspace, so a test that passes on a retry is noticed."""
        rounds, deadline = 1, time.monotonic() + SECONDS_FOR_MORE_ROUNDS
        while rounds < FEWEST_ROUNDS or (rounds < MOST_ROUNDS and time.monotonic() < deadline):
            again = workspace.run(self.rerun.failing, self.rerun.cwd)
            if again.exit_code != failure.exit_code or not fail_alike(failure.output, again.output):
                return TipProof("refuted", "The first command does not always fail in the same way: it is flaky.")
            if self._work(self.rerun)[0].exit_code != 0:
                return TipProof("refuted", "The working command does not always pass: it is flaky.")
            rounds += 1
        counted = f"`{self.rerun.failing}` failed {rounds} times in the same way"
        return TipProof("proven", f"{counted}, and `{whole_line(self.rerun)}` passed {rounds} times.")

    def _less_work(self, failing: Invocation, working: Invocation, failure: Ran, success: Ran) -> TipProof | None:
        other_runner = changes_runner(failing, working)
        moved = other_runner or changes_directory(failing, working)
        if reason := _fewer_tests(failure, success, moved) or self._unwatched_test(failure, other_runner):
            return TipProof("refuted", reason)
        if failing.program != working.program and not self._can_fail(working.program):
            return TipProof("unknown", "Nothing shows that the working command checks this project's code.")
        return None

    def _objection(self, rerun: Rerun, failure: Ran) -> str | None:
        preparing = [each for line in rerun.prepare.splitlines() for each in read_line(line, rerun.cwd)]
        *leading, working = read_line(rerun.working, rerun.cwd)
        if len(preparing) < len(rerun.prepare.splitlines()):
            return "A preparing command is not plain."
        return why_no_tip(read_line(rerun.failing, rerun.cwd)[-1], preparing + leading, working, failure.output)

    def _work(self, rerun: Rerun, broken: Sequence[str] = ()) -> tuple[Ran, set[str]]:
        """Run the remedy on a fresh copy. Also gives the files of the snapshot that it changed."""
        with open_workspace(self.project, self.tree, self.scope.settings) as workspace:
            if broken:
                workspace.run(f"echo ')(' | tee -- {shlex.join(broken)}")  # a syntax error in any language
            ran = workspace.run(whole_line(rerun), rerun.cwd)
            return ran, set() if self.conclusive else self._rewritten(workspace.capture())

    def _rewritten(self, tree: str) -> set[str]:
        snapshots = Snapshots(self.project)
        return set(snapshots.changed(self.tree, tree)) & set(snapshots.files(self.tree))

    def _trim(self, failure: Ran) -> None:
        """Drop what the pass does not need, so that no unrelated command enters memory with a true remedy."""
        for simpler in _simpler(self.rerun):
            if not self._objection(simpler, failure) and self._work(simpler)[0].exit_code == 0:
                self.rerun = simpler
                self._trim(failure)
                return

    def _unwatched_test(self, failure: Ran, other_runner: bool) -> str | None:
        """Break the test files that the failure named. A command that does the same work must notice."""
        files = Snapshots(self.project).files(self.tree)
        tests = [path for path in files if is_test_path(path) and SOURCE_FILE.search(path)]
        words = set(re.findall(r"[\w-]+", failure.output))
        paths = {word.removeprefix("./") for word in re.findall(r"[\w./-]*\w", failure.output)}
        named = [path for path in tests if any(f"/{each}".endswith(f"/{path}") for each in paths)] or [
            path for path in tests if path.rpartition("/")[2].partition(".")[0] in words - {"test", "tests"}
        ]
        suite = [path for path in tests if other_runner and not TEST_SCRIPT.fullmatch(path.rpartition("/")[2])]
        for path in (named or suite)[-TEST_FILES_BROKEN:]:
            if self._work(self.rerun, broken=[path])[0].exit_code == 0:
                return f"The working command passes even when {path} is broken, so it does less."
        return None

    def _can_fail(self, script: str) -> bool:
        """Break the project's code, apart from the other runner itself. A true replacement must then fail."""
        files = filter(SOURCE_FILE.search, Snapshots(self.project).files(self.tree))
        code = sorted((path for path in files if path.rpartition("/")[2] not in (script, "Makefile")), key=is_test_path)
        return bool(code) and self._work(self.rerun, broken=code[-SOURCE_FILES_BROKEN:])[0].exit_code != 0


def _not_reproduced(failure: Ran) -> TipProof | None:
    if failure.exit_code == 0 and not ran_no_tests(failure.output):
        return TipProof("refuted", "The first command passed when it was rerun.")
    if failure.timed_out or is_transient(failure.output):
        return TipProof("refuted", "The first command met a transient failure, such as the network or a time limit.")
    return None


def _not_remedied(ran: Ran) -> TipProof | None:
    if ran.exit_code == 0:
        return None
    if MISSING_PROGRAM.search(ran.output):
        return TipProof("unknown", "The working command could not be rerun: a program that it needs is missing here.")
    if fault := "it timed out" if ran.timed_out else sandbox_fault(ran):
        return TipProof("unknown", f"The working command could not be rerun: {fault}.")
    return TipProof("refuted", "The working command failed when it was rerun.")


def _only_here(failure: Ran) -> TipProof | None:
    if MISSING_PROGRAM.search(failure.output):
        return TipProof(
            "unknown", "The rerun lacked a program, which may be true only of this machine, and only today."
        )
    if fault := sandbox_fault(failure):
        return TipProof("unknown", f"The first command may fail only in the sandbox: {fault}.")
    return None


def _simpler(rerun: Rerun) -> Iterator[Rerun]:
    lines = rerun.prepare.splitlines()
    for index in range(len(lines)):
        yield rerun.model_copy(update={"prepare": "\n".join(lines[:index] + lines[index + 1 :])})
    for word in REMOVABLE_WORD.finditer(rerun.working):
        working = (rerun.working[: word.start()] + rerun.working[word.end() :]).strip()
        if word[0].strip() not in rerun.failing and read_line(working, rerun.cwd):
            yield rerun.model_copy(update={"working": working})


def _fewer_tests(failure: Ran, success: Ran, moved: bool) -> str | None:
    before, after = count_tests(failure.output), count_tests(success.output)
    if (after and after.ran <= 0) or ran_no_tests(success.output):
        return "The working command runs no tests."
    if before and after and before.ran and (after.ran < before.ran or after.left_out > before.left_out):
        return "The working command runs fewer tests."
    passed = {line for line in steady_lines(success.output) if not line.startswith("make")}
    if moved and passed and passed <= set(steady_lines(failure.output)) and not NEVER_STARTED.search(failure.output):
        return "The working command does only a part of what the failing one did."
    return None
