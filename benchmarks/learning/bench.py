"""The folder in which a run keeps everything, so that the same command resumes it."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import tomlkit

from benchmarks.learning.curriculum import Curriculum
from seasoned.base.errors import SeasonedError
from seasoned.base.paths import CONFIG
from seasoned.base.snapshot import take_snapshot
from seasoned.llm.model import Model
from seasoned.store.settings import Settings
from seasoned.store.store import Scope
from seasoned.workspace.workspace import Workspace, open_workspace


@dataclass
class Bench:
    folder: Path
    curriculum: Curriculum
    settings: Settings
    agent: Model
    writer: Model  # the critic, proposer and reviewer
    with_critic: bool

    @property
    def checkout(self) -> Path:
        """One path for all arms, so that it cannot tell their prompts apart."""
        return self.folder / "depot"

    @contextmanager
    def home(self, arm: str) -> Iterator[Scope]:
        """Make an arm's own Seasoned home the present one."""
        home = self.folder / arm / "home"
        home.mkdir(parents=True, exist_ok=True)
        (home / CONFIG).write_text(tomlkit.dumps(self.settings.model_dump(exclude_defaults=True)))
        with patch.dict(os.environ, SEASONED_HOME=str(home)):
            scope = Scope.open(self.checkout)
            with closing(scope.store):
                yield scope


@contextmanager
def sandboxed(scope: Scope) -> Iterator[tuple[Workspace, str]]:
    """A sandboxed copy of the checkout as it is now, and its snapshot."""
    if not (start := take_snapshot(scope.project)):
        raise SeasonedError(f"Cannot snapshot {scope.project.root}. Choose another folder for the run.")
    with open_workspace(scope.project, start, scope.settings) as workspace:
        yield workspace, start
