"""Queries on releases and candidates that need more than a column's value."""

from typing import Any

from seasoned.memory.store.records import Candidate, Release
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


def candidates_about(store: Store, project: str, name: str) -> list[Candidate]:
    """The candidates that would write or retire the memory of this name."""
    about = "project = ? AND coalesce(json_extract(memory, '$.name'), json_extract(replaces, '$[0]')) = ?"
    return store.candidates.find(about, project, name)


def episode_briefs(store: Store, episodes: list[str]) -> list[dict[str, Any]]:
    """The `id`, `task`, `verdict` and `basis` of each of these episodes that is still stored."""
    sql = "SELECT id, task, verdict, basis FROM episodes WHERE id = ?"
    return [row for episode in episodes for row in store.query(sql, episode)]


def trial_briefs(store: Store, trials: list[str]) -> list[dict[str, Any]]:
    """The `id`, `passed`, `steps` and `case_id` of each trial, with its case's `task` if the case is still stored."""
    sql = "SELECT t.id, passed, steps, case_id, task FROM trials t LEFT JOIN cases c ON c.id = case_id WHERE t.id = ?"
    return [row for trial in trials for row in store.query(sql, trial)]
