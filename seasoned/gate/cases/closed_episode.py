"""A closed episode, with the snapshots at which its work began and ended."""

from dataclasses import dataclass
from typing import Any, Self

from seasoned.base.snapshot import settled
from seasoned.checks.run import CheckRunner
from seasoned.checks.tampering import head_snapshot
from seasoned.gate.cases.authorship import changed_by_others
from seasoned.gate.cases.from_git import commit_before
from seasoned.gate.cases.manage import checkout
from seasoned.memory.store.cases import previous_end_snapshot
from seasoned.memory.store.records import Case, Episode, Step
from seasoned.memory.store.store import Scope


@dataclass
class ClosedEpisode:
    scope: Scope
    episode: Episode
    steps: list[Step]
    runner: CheckRunner
    starts: list[str]  # where the work may have begun, likeliest first. Only a snapshot taken at a prompt is certain
    end: str | None  # the files as the episode left them, if they are stored
    has_edited: bool | None  # by its snapshots, or else by its steps. None if it has neither

    @classmethod
    def load(cls, scope: Scope, episode: Episode, runner: CheckRunner | None = None) -> Self:
        steps = scope.store.steps(episode.id)
        runner = runner or CheckRunner(checkout(scope, episode.root), scope.settings)
        verified = [result.snapshot for result in reversed(episode.checks)]
        end = next(iter(_usable(runner, [episode.end_snapshot, *verified])), None)
        own = _usable(runner, [episode.start_snapshot])
        prompted = episode.source == "hook" or any(step.kind == "prompt" and step.snapshot for step in steps)
        guesses = [] if (own and prompted) or episode.source == "import" else _earlier_trees(scope, episode, runner)
        has_edited = any(step.kind == "edit" for step in steps) if steps else None
        if end and (own or guesses):
            has_edited = any(tree != end for tree in own + guesses[:1])
        starts = [tree for tree in dict.fromkeys(own + guesses) if tree != end] or own
        return cls(scope, episode, steps, runner, starts, end, has_edited)

    @property
    def start(self) -> str | None:
        return next(iter(self.starts), None)

    def note(self, **fields: Any) -> None:
        """Set fields of the episode, here and in the store."""
        for name, value in fields.items():
            setattr(self.episode, name, value)
        self.scope.store.episodes.update(self.episode.id, **fields)

    def case(self, **fields: Any) -> Case:
        episode = self.episode
        return Case(project=episode.project, root=episode.root, origin="episode", episode=episode.id, **fields)

    def changed_by_others(self, start: str, end: str) -> list[str]:
        return changed_by_others(self.scope.store, self.runner, self.episode, start, end)


def _earlier_trees(scope: Scope, episode: Episode, runner: CheckRunner) -> list[str]:
    """Other starts, for an episode whose first snapshot may have been taken after the work began."""
    # Git counts whole seconds, so a commit in the episode's first one may be its own.
    commits = dict.fromkeys(commit_before(runner.project, episode.created - margin) for margin in (0, 1))
    committed = (head_snapshot(runner, each) for each in commits if each)
    return _usable(runner, [previous_end_snapshot(scope.store, episode), *committed])


def _usable(runner: CheckRunner, references: list[str | None]) -> list[str]:
    trees = (settled(runner.project, reference) for reference in references if reference)
    return [tree for tree in trees if tree and runner.snapshots.exists(tree)]
