"""What nearly every operation needs: the store, one project, and the user's settings."""

import os
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from seasoned.base.errors import SeasonedError
from seasoned.base.project import Project, find_project
from seasoned.store.settings import Settings, load_settings
from seasoned.store.store import Store


@dataclass
class Scope:
    store: Store
    project: Project

    @classmethod
    def open(cls, folder: str | os.PathLike[str], store: Store | None = None) -> Self:
        if not os.path.isdir(folder):
            raise SeasonedError(f"The project {str(folder)[:200]!r} is not a folder. Give the path of your checkout.")
        scope = cls(store or Store(), find_project(folder))
        register_project(scope.store, scope.project.id, scope.project.root)
        return scope

    @cached_property
    def settings(self) -> Settings:
        return load_settings()


def register_project(store: Store, project: str, root: str) -> None:
    """Remember a checkout of the project for the worker, keeping the first one for as long as it exists."""
    known = store.value("SELECT root FROM projects WHERE id = ?", project)
    if known != root and (known is None or not os.path.isdir(known)):
        store.execute("REPLACE INTO projects VALUES (?, ?)", project, root)
