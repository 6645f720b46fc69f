"""Makes a checkout part of another project, so that a copy or a second clone shares that project's memory."""

import os
from pathlib import Path

from seasoned.base.capture_enabled import is_switched_off
from seasoned.base.errors import SeasonedError
from seasoned.base.paths import Project, find_project, locations
from seasoned.checks.sandbox.files import remove
from seasoned.history.intake import take_in
from seasoned.memory.store.projects import (
    clashing_memories,
    merge_rows,
    project_roots,
    register_project,
    related_projects,
)
from seasoned.memory.store.store import Scope


def project_to_adopt(scope: Scope, named: str | None) -> str:
    """The id of the project with this folder or id, or else of the only one that this checkout is offered."""
    if not named:
        related = related_projects(scope.store, scope.project)
        if len(related) == 1:
            return related[0].id
        if not related:
            raise SeasonedError("No other project has more memory of this repository. To choose one, give its folder.")
        choices = ", ".join(f"{each.id} ({each.root})" for each in related)
        raise SeasonedError(f"Several projects may be this one. Give the id of one: {choices}.")
    roots, folder = project_roots(scope.store), os.path.realpath(os.path.expanduser(named))
    once_there = [project for project, root in roots.items() if root == folder and project != scope.project.id]
    there_now = find_project(folder).id if os.path.isdir(folder) else ""
    meant = [named, *once_there, there_now] if there_now == scope.project.id else [named, there_now, *once_there]
    if found := next((project for project in meant if project in roots), None):
        return found
    raise SeasonedError(f"Seasoned has stored nothing for {named[:200]!r}. `seasoned doctor` lists what it can offer.")


def adopt(scope: Scope, target: str) -> None:
    """Move all of this checkout's data to the project `target`. The caller holds the worker lock.

    The checkout's id changes last, so an attempt that was killed can be repeated.
    """
    store, project = scope.store, scope.project
    if is_switched_off(project):
        raise SeasonedError("Recording is off here, and adopting would turn it on. Run `seasoned resume --here` first.")
    if names := clashing_memories(store, project.id, target):
        raise SeasonedError(
            f"Both projects have a memory named {', '.join(names)}, with different texts. "
            "Retire or edit one of each pair, and run this again."
        )
    take_in(store)
    _move_snapshots(project, Project.absent(project.root, target))
    merge_rows(store, project.id, target)
    for location in locations().all():
        if location.id == project.id:
            locations().save(location._replace(id=target))
    register_project(store, target, project.root)
    remove(Path(project.in_state()))


def _move_snapshots(source: Project, target: Project) -> None:
    ours, theirs = Path(source.in_state("snapshots")), Path(target.in_state("snapshots"))
    if ours.is_dir() and not theirs.is_dir():
        os.renames(ours, theirs)
    # Git names each object and pack after its content. It finds a pack by its index, so the indexes go last.
    files = [*ours.glob("objects/??/*"), *ours.glob("objects/pack/pack-*"), *ours.glob("pending/*")]
    for file in sorted(files, key=lambda file: file.suffix == ".idx"):
        os.renames(file, theirs / file.relative_to(ours))
