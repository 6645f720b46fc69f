"""Decides which project a hook's event belongs to, when its folder alone does not say.

That is so in a submodule, and in an editor window with several roots. There a prompt names no root, so it is held back
for each of them until a call shows where the work is.
"""

import json
import os
import time

from seasoned.base import spool
from seasoned.base.editor_window import note_window
from seasoned.base.events import Event, closes_episode
from seasoned.base.files import paths_in, read_start, remove, write_whole
from seasoned.base.paths import CONVERSATIONS, HELD, Project, find_checkout, find_project, in_home, is_inside
from seasoned.base.text import fingerprint

MOST_ROOTS = 8  # each costs a snapshot at every prompt
VISITED = "projects"  # the ids of the projects that a conversation has worked in, latest last
UNPLACED = "unplaced"  # exists from a prompt until the turn's first call that names a path


class Placement:
    def __init__(self, event: Event, given: str | None) -> None:
        """`given` is the folder from `--project`, which overrules the event."""
        roots = event.pop("roots")[:MOST_ROOTS]
        self._folder = in_home(CONVERSATIONS, fingerprint(event["session"]))
        self._visited = read_start(os.path.join(self._folder, VISITED)).split()
        self.others: list[Project] = []  # the window's other roots
        self.is_certain = True  # False if nothing in the event shows which root it is about
        if given:
            self.project = find_project(given)
            return
        if len(roots) > 1:
            self._choose_root(event, roots)
        else:
            self.project = self._project_of(event["folder"], event["opened"])
        try:
            self._note(is_editor=bool(roots))
            if self.others:
                self._note_turn(event)
        except OSError:
            return  # the event can be answered all the same, and recording it reports a full disk

    def must_hold(self, event: Event) -> bool:
        """Whether the event is a prompt or a later step of a turn that has not shown its root yet."""
        return event["moment"] == "step" and os.path.exists(os.path.join(self._folder, UNPLACED))

    def hold(self, recorded: Event, project: Project) -> None:
        folder = os.path.join(self._folder, HELD, project.id)
        os.makedirs(folder, exist_ok=True)
        write_whole(os.path.join(folder, f"{time.time_ns():020d}.json"), json.dumps(recorded))

    def release(self) -> None:
        """Record the events that were held for this root."""
        for path in self._held(self.project):
            if held := spool.read_event(path):
                spool.append(held)
            remove(path)

    def _note_turn(self, event: Event) -> None:
        """Note whether the turn has shown its root. At its end, drop what was held for the roots it did not use."""
        is_over, marker = event["moment"] in ("turn_end", "end"), os.path.join(self._folder, UNPLACED)
        if self.is_certain or is_over or closes_episode(event):
            remove(marker)
        elif event["kind"] == "prompt":
            write_whole(marker, "")
        for other in self.others if is_over else ():
            for path in self._held(other):
                remove(path)

    def _held(self, project: Project) -> list[str]:
        return paths_in(os.path.join(self._folder, HELD, project.id), ".json")

    def _project_of(self, folder: str, opened: str) -> Project:
        """The innermost checkout, unless the conversation came into it from a checkout around it."""
        project, top = find_project(folder), find_checkout(opened)
        if not project.git_dir:
            return find_project(opened) if is_inside(folder, opened) else project  # only the host knows the top
        if project.root == top.root and set(self._visited) <= {project.id}:
            return project
        chosen = inner = project
        while (outer := _checkout_around(inner)) and _is_part_of(inner, outer):
            if outer.root == top.root or outer.id in self._visited:
                chosen = outer
            inner = outer
        return chosen

    def _choose_root(self, event: Event, roots: list[str]) -> None:
        projects = {project.root: project for project in map(find_project, roots)}
        path = _path_of(event)
        around = [root for root in roots if path and is_inside(path, root)]
        if around:
            self.project = self._project_of(
                path if os.path.isdir(path) else os.path.dirname(path), max(around, key=len)
            )
        else:
            by_id = {project.id: project for project in reversed(projects.values())}
            latest = next((by_id[each] for each in reversed(self._visited) if each in by_id), None)
            self.project, self.is_certain = latest or next(iter(projects.values())), False
        self.others = [project for project in projects.values() if project.id != self.project.id]
        if not is_inside(event["folder"], self.project.root):
            if event["kind"] in ("edit", "read") and isinstance(event["input"], str):
                paths = (os.path.join(event["folder"], each) for each in event["input"].splitlines())
                event["input"] = "\n".join(paths)
            if event.get("workdir"):
                event["workdir"] = os.path.join(event["folder"], event["workdir"])
            event["folder"] = self.project.root

    def _note(self, is_editor: bool) -> None:
        if self._visited[-1:] != [self.project.id]:
            visited = [each for each in self._visited if each != self.project.id]
            os.makedirs(in_home(), mode=0o700, exist_ok=True)
            os.makedirs(self._folder, exist_ok=True)
            write_whole(os.path.join(self._folder, VISITED), " ".join([*visited, self.project.id]))
        if is_editor:
            note_window([project.root for project in (self.project, *self.others)])


def _path_of(event: Event) -> str:
    """The file or folder that the event is about. Empty if it names none but the host's default."""
    given, path = event["input"], event["folder"] if event["folder"] != event["opened"] else ""
    if event["kind"] in ("edit", "read") and isinstance(given, str) and given:
        path = os.path.join(event["folder"], given.partition("\n")[0])
    elif event["kind"] == "shell":
        entered = given[3:].partition("&&")[0].partition(";")[0].strip("\"' ") if given.startswith("cd ") else ""
        path = os.path.join(event["folder"], event.get("workdir", ""), os.path.expanduser(entered))
    return str(path).replace("\0", "").encode(errors="replace").decode()


def _checkout_around(inner: Project) -> Project | None:
    """The home folder does not count, even if it is a repository of dotfiles."""
    outer = find_project(os.path.dirname(inner.root))
    is_project = outer.git_dir and outer.root not in (inner.root, os.path.realpath(os.path.expanduser("~")))
    return outer if is_project else None


def _is_part_of(inner: Project, outer: Project) -> bool:
    """Whether `inner` is a submodule, or a nested clone that has never been a project itself. A worktree is neither."""
    if inner.common_dir == outer.common_dir:
        return False
    listed = f"path = {os.path.relpath(inner.root, outer.root)}"
    is_submodule = listed in map(str.strip, read_start(os.path.join(outer.root, ".gitmodules")).splitlines())
    return is_submodule or not (inner.location().seen or os.path.isdir(inner.in_state()))
