"""Tells an episode's own changes from those that another agent, a person or `git pull` made in the same checkout."""

import posixpath

from seasoned.base.shell.check_kinds import kind_of
from seasoned.checks.invocation import edits_source, only_looks, programs_of
from seasoned.store.cases import overlapping_episodes
from seasoned.store.records import Episode, Step
from seasoned.store.store import Store

_BRINGS_IN_COMMITS = {"pull", "merge", "rebase"}


def changed_by_others(store: Store, episode: Episode, steps: list[Step], changed: list[str]) -> list[str]:
    """Of the paths that changed during an episode, those that it cannot be shown to have changed alone.

    With nobody else at work, a command that may write anywhere, such as a generator, accounts for every change.
    """
    theirs, has_company = [], False
    for other in overlapping_episodes(store, episode):
        recorded = store.steps(other.id)
        writing = [step for step in recorded if step.time >= episode.created and _may_write(step)]
        # A report with no steps may be this same agent's, if hooks saw its work but not its call to our tools.
        is_unseen_agent = not recorded and other.source == episode.source == "tool"
        has_company = has_company or bool(writing) or is_unseen_agent
        theirs += [step for step in writing if step.time <= episode.updated]
    own = list(filter(_may_write, steps))
    if not has_company and (not own or any(step.kind != "edit" for step in own)):
        return []  # with no writing step at all, the host did not report the edits
    return [
        path
        for path in changed
        if not any(_names(step, path) for step in own) or any(_edits(step, path) for step in theirs)
    ]


def named_by(steps: list[Step], paths: list[str]) -> list[str]:
    """The paths that some step may have written, as it names them."""
    writing = list(filter(_may_write, steps))
    return [path for path in paths if any(_names(step, path) for step in writing)]


def _may_write(step: Step) -> bool:
    if step.kind != "shell":
        return step.kind == "mcp" or (step.kind == "edit" and not step.failed)
    programs = programs_of(step.input)
    if any(words[0] == "git" and _BRINGS_IN_COMMITS.intersection(words[1:4]) for words in programs):
        return False
    is_harmless = all(kind_of(words) in ("test", "lint") or only_looks(words[0]) for words in programs)
    return edits_source(step.input) or not is_harmless


def _names(step: Step, path: str) -> bool:
    if step.kind == "edit":
        return any(
            f"/{edited}".endswith(f"/{path}") or path.endswith(f"/{edited}") for edited in step.input.split("\n")
        )
    return posixpath.basename(path) in step.input


def _edits(step: Step, path: str) -> bool:
    return _names(step, path) and (step.kind == "edit" or edits_source(step.input))
