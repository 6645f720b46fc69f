"""The list of projects, each with the path of one checkout for the worker to use."""

import os

from seasoned.store.database import Database


def register_project(database: Database, project: str, root: str) -> None:
    """Note a checkout of the project. The first one is kept for as long as its folder exists."""
    known = project_root(database, project)
    if known != root and (known is None or not os.path.isdir(known)):
        database.execute("REPLACE INTO projects VALUES (?, ?)", project, root)


def project_root(database: Database, project: str) -> str | None:
    root: str | None = database.value("SELECT root FROM projects WHERE id = ?", project)
    return root


def project_roots(database: Database) -> dict[str, str]:
    """Each project's checkout, by the project's id."""
    return dict(database.execute("SELECT id, root FROM projects"))
