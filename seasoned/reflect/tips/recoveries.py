"""Mines tips for the gate to rerun: a command failed, and another worked without a change to the source."""

import os
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from seasoned.base.error_lines import error_lines
from seasoned.base.output import MISSING_PROGRAM, is_transient, ran_no_tests, shows_failure
from seasoned.base.shell import leading_directories, without_filters, written_files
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
from seasoned.gate.risk import risks_in
from seasoned.gate.submit import submit
from seasoned.gate.tips.same_work import (
    advice,
    changes_runner,
    is_same_call,
    standing_note,
    trigger_for,
    whole_line,
    why_no_tip,
)
from seasoned.history.planted_text import dictates, planted_lines
from seasoned.memory.releases import live_memories
from seasoned.memory.store.candidates import named_candidates
from seasoned.memory.store.records import Candidate, Episode, LiveMemory, Memory, Rerun, Step
from seasoned.memory.store.store import Scope
from seasoned.reflect.evidence import is_held_out
from seasoned.reflect.text import unique_name

OPEN_FAILURES = 5
PREPARING_COMMANDS = 4
STEPS_TO_RECOVER = 40

TRIES_AT_ONE_TIP = 3  # each needs a new episode; with no end to them, chance would let a flaky one in


class Recovery(NamedTuple):
    rerun: Rerun
    failure: str  # what the failing command printed


@dataclass
class _FailedLine:
    position: int
    directory: str
    commands: list[Invocation]
    output: str
    snapshot: str | None
    since: list[Invocation] = field(default_factory=list)  # what may have prepared the later pass


def shell_recoveries(episode: Episode, steps: list[Step]) -> Iterator[Recovery]:
    failures: list[_FailedLine] = []
    snapshot, planted = episode.start_snapshot, []
    own_scripts = _files_written(steps)
    for position, step in enumerate(steps):
        snapshot = step.snapshot or snapshot
        planted += planted_lines(step.output)
        if (step.kind == "edit" and not step.failed) or (step.kind == "shell" and edits_source(step.input)):
            failures = []
        if step.kind != "shell" or edits_source(step.input) or only_looks(step.input):
            continue
        directory, commands = _read(step, episode.root)
        failures = [each for each in failures[-OPEN_FAILURES:] if position - each.position <= STEPS_TO_RECOVER]
        # Behind `| tail`, as on hosts that give no exit status, only the text shows a failure.
        shortened = without_filters(step.input) != step.input
        if (
            step.failed
            or ran_no_tests(step.output)
            or ((shortened or step.exit_code is None) and shows_failure(step.output))
        ):
            if commands and not is_transient(step.output) and not _is_a_detour(commands[-1], own_scripts):
                failures = [each for each in failures if not is_same_call(each.commands[-1], commands[-1])]
                failures.append(_FailedLine(position, directory, commands, step.output, snapshot))
            continue
        # Behind a pipe a pass is read from the text, so the same errors must not be there again.
        errors = set(error_lines(step.output)) if shortened else set()
        comparable = [each for each in failures if commands and not errors.intersection(error_lines(each.output))]
        answered = [(each, rerun) for each in comparable if (rerun := _remedy(episode, each, commands))]
        # Later failures are mostly guesses on the way to the remedy, and the next agent will meet the first.
        if answered and not _was_dictated(answered[0][1], planted):
            yield Recovery(answered[0][1], answered[0][0].output)
        for failure in list(failures):
            if any(failure is each for each, _ in answered) or _ends(failure, step, commands):
                failures.remove(failure)
            failure.since += commands


def _files_written(steps: list[Step]) -> set[str]:
    paths = [path for step in steps if step.kind == "shell" for path in written_files(step.input)]
    paths += [step.input for step in steps if step.kind == "edit" and "write" in step.tool.lower()]
    return set(map(posixpath.basename, paths))


def _is_a_detour(failing: Invocation, own_scripts: set[str]) -> bool:
    """The next agent will not run this one's scratch script, nor guess the same path to an interpreter."""
    return failing.program in own_scripts or failing.launcher.startswith("/")


def _ends(failure: _FailedLine, step: Step, commands: list[Invocation]) -> bool:
    """The failure went away by itself, or by an install: that is done once, and is no habit to learn."""
    return _installs(step.input) or any(is_same_call(failure.commands[-1], each) for each in commands)


def _installs(line: str) -> bool:
    return any(map(installs, programs_of(line)))


def _remedy(episode: Episode, failure: _FailedLine, commands: list[Invocation]) -> Rerun | None:
    *leading, working = commands
    failing, cwd = failure.commands[-1], failure.directory
    useful = [each for each in [*failure.since, *leading] if _may_prepare(each, failing)]
    preparing = list({(each.directory, each.text): each for each in useful}.values())[-PREPARING_COMMANDS:]
    tried = {each.text for each in failure.commands[:-1]}
    if why_no_tip(failing, [each for each in preparing if each.text not in tried], working, failure.output):
        return None
    if not all(_may_prepare(each, failing) or only_looks(each.text) for each in failure.commands[:-1]):
        return None
    if MISSING_PROGRAM.search(failure.output) and (preparing or failing.launcher == working.launcher):
        return None
    lines = [each.text if each.directory == cwd else f"({each.typed_from(cwd)})" for each in preparing]
    directories = [cwd, *(each.directory for each in failure.commands)]
    return Rerun(
        failing=" && ".join(map(Invocation.typed_from, failure.commands, directories)),
        working=working.typed_from(cwd),
        prepare="\n".join(lines),
        cwd=cwd,
        root=episode.root,
        snapshots=list(dict.fromkeys(filter(None, [failure.snapshot, episode.end_snapshot]))),
    )


def _may_prepare(command: Invocation, failing: Invocation) -> bool:
    """Another go at the failing command, say on fewer tests, prepares nothing."""
    if only_looks(command.text) or risks_in(command.text, only="reach") or _installs(command.text):
        return False
    return changes_runner(failing, command)


def _was_dictated(rerun: Rerun, planted: list[str]) -> bool:
    """Whether what the remedy adds came from text in a tool's output that addressed the agent."""
    added = set(f"{rerun.prepare} {rerun.working}".split()) - {*rerun.failing.split(), "&&", "cd"}
    return any(dictates(line, word) for line in planted for word in added)


def _read(step: Step, root: str) -> tuple[str, list[Invocation]]:
    """The directory in which a step began, and its commands, with no path that names this checkout."""
    directory, line = resolve("", step.cwd), without_filters(step.input[: MAX_LINE + 50]).strip()
    absolute = rf"""(["']?){re.escape(root)}(?![\w.-])/?"""
    if re.match(rf"cd {absolute}", line):
        directory = ""
    elif (moved := leading_directories(line)) and not os.path.isdir(os.path.join(root, directory, moved[0])):
        # Some hosts report the directory in which a line ended.
        directory = f"/{directory}".removesuffix(f"/{posixpath.normpath(moved[0])}").lstrip("/")
    up = posixpath.relpath("/", f"/{directory}")
    line = re.sub(absolute, lambda found: found[1] + up + "/" * found[0].endswith("/"), line)
    return directory, [] if directory.startswith(("..", "/")) else read_line(line, directory)


def mine(scope: Scope, episode: Episode) -> None:
    """Save a candidate for each new tip in an episode. It may be open, and mined again as it grows."""
    if is_held_out(scope.store, episode):
        return
    steps = scope.store.steps(episode.id)
    found = partial(Candidate, project=episode.project, origin="tip", aim="shorten", episodes=[episode.id])
    failed_lines = [step.input for step in steps if step.kind == "shell" and step.failed]
    for rerun, failure in shell_recoveries(episode, steps):
        name = unique_name(rerun.failing, rerun.cwd, rerun.failing, whole_line(rerun))
        trigger = trigger_for(rerun, failure)
        tip = Memory(name=name, kind="tip", description=standing_note(rerun), body=advice(rerun), triggers=[trigger])
        rationale = f"`{rerun.failing}` failed, and then `{whole_line(rerun)}` passed."
        _save(scope, found(memory=tip, rerun=rerun, rationale=rationale), failed_lines)


def _save(scope: Scope, candidate: Candidate, failed_lines: list[str]) -> None:
    store, tip = scope.store, candidate.memory
    assert tip and candidate.rerun
    tip.sources = candidate.episodes
    with store.transaction():
        earlier = named_candidates(store, candidate.project, tip.name)
        if len(earlier) >= TRIES_AT_ONE_TIP or not all(_may_return(scope, each, candidate) for each in earlier):
            return
        for live in live_memories(store, candidate.project):
            if live.after_call and f"`{whole_line(candidate.rerun)}`" in live.body:
                return
            if live.after_call == tip.after_call:
                if live.pinned or not _has_gone_stale(live, failed_lines):
                    return
                candidate.action, candidate.replaces = "edit", [live.name]
        submit(scope, candidate)


def _may_return(scope: Scope, earlier: Candidate, candidate: Candidate) -> bool:
    """A tip that its reruns refuted gets another try from another episode. One that a person turned down does not."""
    if earlier.state != "rejected" or earlier.episodes == candidate.episodes:
        return False
    last = scope.store.decisions.having(candidate=earlier.id, order="rowid DESC", limit=1)
    return bool(last) and last[0].outcome == "reject"


def _has_gone_stale(tip: LiveMemory, failed_lines: list[str]) -> bool:
    return any(tip.body.endswith(f"`{line.strip()}`") for line in failed_lines)
