"""Turns a hook's event into the call that triggers are matched against, with paths that hold in any checkout."""

import os
import re
from functools import cache

from seasoned.base.edits import FileEdit, may_edit, may_read, tool_edits
from seasoned.base.events import Event, relative
from seasoned.base.paths import Project, find_checkout
from seasoned.memory.recall.calls import MAX_LINE, Call

LARGEST_COMPARED = 2**20  # bytes of a file that is about to be overwritten


def call_of(event: Event, project: Project) -> Call:
    is_shell, cwd = event["kind"] == "shell", event["cwd"]
    line = portable_line(event["input"][:MAX_LINE], cwd, project.root) if is_shell else ""

    @cache
    def edits() -> list[FileEdit]:
        if is_shell:
            if not may_edit(line):
                return []
            from seasoned.memory.recall.shell_edits import shell_edits

            return _placed(shell_edits(line, cwd), project.root, project)
        return _placed(tool_edits(event["arguments"]), os.path.join(project.root, cwd), project)

    @cache
    def files() -> list[str]:
        paths = event["input"].splitlines() if event["kind"] in ("edit", "read") and not event["failed"] else []
        if is_shell and (may_read(line) or may_edit(line)):
            from seasoned.memory.recall.shell_edits import shell_files

            paths = shell_files(line, cwd)
        return [place[1] for path in paths if (place := in_checkout(os.path.join(project.root, path), project))]

    def is_elsewhere(folder: str) -> bool:
        path = os.path.join(project.root, os.path.expanduser(folder))
        return os.path.isdir(path) and not in_checkout(os.path.join(path, "any"), project)

    call = Call("shell" if is_shell else event["tool"], line, cwd, edits=edits, files=files)
    call.output, call.failed, call.unsandboxed = event["output"], event["failed"], event["unsandboxed"]
    call.is_elsewhere = is_elsewhere
    return call


def portable_line(line: str, cwd: str, root: str) -> str:
    """The line with the checkout's path made relative, since a memory holds in any checkout."""
    if root not in line:
        return line
    back = os.path.relpath(root, os.path.join(root, cwd))
    return re.sub(rf"{re.escape(root)}(?![\w.-])", lambda _: back, line)


def in_checkout(path: str, project: Project) -> tuple[str, str] | None:
    """The root of the project's checkout or other worktree that holds a path, and the path from there."""
    path = os.path.normpath(path.replace("\0", ""))
    around = find_checkout(os.path.dirname(path)) if project.git_dir else project
    root = around.root if around.common_dir == project.common_dir else project.root
    inside = relative(path, root).replace(os.sep, "/")
    return None if os.path.isabs(inside) or inside.startswith(".git/") else (root, inside)


def _placed(edits: list[FileEdit], folder: str, project: Project) -> list[FileEdit]:
    """The edits inside the project. Writing a whole file adds only what it did not hold before."""
    inside = []
    for edit in edits:
        if place := in_checkout(os.path.join(folder, edit.path), project):
            edit.path, path = place[1], os.path.join(*place)
            if edit.old is None and os.path.isfile(path) and os.access(path, os.R_OK):
                with open(path, encoding="utf-8", errors="replace") as file:
                    edit.replaced = file.read(LARGEST_COMPARED)
            inside.append(edit)
    return inside
