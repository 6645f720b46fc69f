"""Tells an episode's own changes from those that another agent, a person or `git pull` made in the same checkout."""

import posixpath
from contextlib import suppress

from seasoned.base.errors import SeasonedError
from seasoned.base.shell.check_kinds import kind_of
from seasoned.base.shell.invocation import edits_source, only_looks, programs_of
from seasoned.checks.run import CheckRunner
from seasoned.checks.sandbox.workspace import open_workspace
from seasoned.memory.store.cases import overlapping_episodes
from seasoned.memory.store.records import Episode, Step
from seasoned.memory.store.store import Store

MOST_RERUN, RERUN_SECONDS = 12, 60
_BRINGS_IN_COMMITS = {"pull", "merge", "rebase"}


def changed_by_others(store: Store, runner: CheckRunner, episode: Episode, start: str, end: str) -> list[str]:
    """Of the paths that changed during an episode, those that it cannot be shown to have changed alone."""
    theirs, has_company = [], False
    for other in overlapping_episodes(store, episode):
        recorded = store.steps(other.id)
        writing = [step for step in recorded if step.time >= episode.created and _may_write(step)]
        # A report with no steps may be this same agent's, if hooks saw its work but not its call to our tools.
        is_unseen_agent = not recorded and other.source == episode.source == "tool"
        has_company = has_company or bool(writing) or is_unseen_agent
        theirs += [step for step in writing if step.time <= episode.updated]
    steps, changed = store.steps(episode.id), runner.snapshots.changed(start, end)
    if not has_company and not any(map(_may_write, steps)):
        return []  # the host did not report the edits
    own = set(named_by(steps, changed))
    if len(own) < len(changed):
        generated = _generated(runner, steps, runner.snapshots.overlay(start, end, own))
        if generated is None and not has_company and not any(map(_brings_in_commits, steps)):
            return []  # its commands cannot be tried, and nothing points to anyone else
        own.update(generated or ())
    return [path for path in changed if path not in own or any(_edits(step, path) for step in theirs)]


def _generated(runner: CheckRunner, steps: list[Step], edited: str) -> list[str] | None:
    """The files that the agent's commands, such as a generator or a formatter, write. None if they cannot be rerun."""
    lines = dict.fromkeys((step.input, step.cwd) for step in steps if step.kind == "shell" and _may_write(step))
    if not lines:
        return []
    try:
        # These are any commands at all, so they never run without a sandbox.
        with open_workspace(runner.project, edited, runner.settings.without_waiver()) as workspace:
            for line, cwd in list(lines)[-MOST_RERUN:]:
                with suppress(SeasonedError):  # it ran outside the project
                    workspace.run(line, cwd, timeout=RERUN_SECONDS)
            return runner.snapshots.changed(edited, workspace.capture())
    except SeasonedError:
        return None


def named_by(steps: list[Step], paths: list[str]) -> list[str]:
    """The paths that some step may have written, as it names them."""
    writing = list(filter(_may_write, steps))
    return [path for path in paths if any(_names(step, path) for step in writing)]


def _may_write(step: Step) -> bool:
    if step.kind != "shell":
        return step.kind == "mcp" or (step.kind == "edit" and not step.failed)
    if _brings_in_commits(step):
        return False
    is_harmless = all(kind_of(words) in ("test", "lint") or only_looks(words[0]) for words in programs_of(step.input))
    return edits_source(step.input) or not is_harmless


def _brings_in_commits(step: Step) -> bool:
    programs = programs_of(step.input) if step.kind == "shell" else []
    return any(words[0] == "git" and _BRINGS_IN_COMMITS.intersection(words[1:4]) for words in programs)


def _names(step: Step, path: str) -> bool:
    if step.kind == "edit":
        return any(
            f"/{edited}".endswith(f"/{path}") or path.endswith(f"/{edited}") for edited in step.input.split("\n")
        )
    return posixpath.basename(path) in step.input


def _edits(step: Step, path: str) -> bool:
    return _names(step, path) and (step.kind == "edit" or edits_source(step.input))
