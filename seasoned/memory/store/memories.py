"""Queries on releases that need more than a column's value."""

from seasoned.memory.store.records import Release
from seasoned.memory.store.store import Store


def release_position(store: Store, release: Release) -> int:
    """A number that grows with each release."""
    return int(store.value("SELECT rowid FROM releases WHERE id = ?", release.id))


def releases_between(store: Store, project: str, after: int, until: int) -> list[Release]:
    """A project's releases between two positions, oldest first."""
    return store.releases.find("project = ? AND rowid > ? AND rowid <= ?", project, after, until)


def releases_naming(store: Store, name: str) -> list[Release]:
    """The releases of all projects that change a memory of this name, oldest first."""
    return store.releases.find("instr(changes, ?)", f'"name": "{name}"')
