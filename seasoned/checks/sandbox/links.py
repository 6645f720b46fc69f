"""Finds what programs on the PATH need from elsewhere: the target of a link, or the interpreter of a script."""

import contextlib
import functools
import os
import re
from collections.abc import Iterator
from pathlib import Path

from seasoned.base.secret_files import is_secret_file
from seasoned.checks.sandbox.mounts import SYSTEM_FOLDERS, Resolver, installation, is_too_wide, lies_in

_MOST_LINKS = 10
_SYSTEM_PREFIXES = tuple(f"{folder}/" for folder in SYSTEM_FOLDERS)
_PACKAGED = ("/usr/bin", "/usr/sbin", "/bin", "/sbin")  # thousands of files, whose interpreters are the system's


def linked_tools(search_path: str, closed: list[Path], resolve: Resolver = Path.resolve) -> list[Path]:
    """No link leads out of a `closed` folder or into one, since a repository's link must not open the machine."""
    real_home = resolve(Path.home())

    def is_open(path: Path) -> bool:
        is_closed = any(lies_in(form, folder) for form in (path, resolve(path)) for folder in closed)
        return not is_closed and not is_too_wide(resolve(path), real_home)

    found: list[Path] = []
    for folder in map(Path, dict.fromkeys(search_path.split(os.pathsep))):
        if folder.is_absolute() and is_open(folder):
            with contextlib.suppress(OSError):
                found += _reached_from(str(resolve(folder)), folder.stat().st_mtime_ns)
    return [path for path in dict.fromkeys(found) if os.path.exists(path) and is_open(path)]


@functools.lru_cache(256)
def _reached_from(folder: str, _changed: int) -> list[Path]:
    found: list[Path] = []
    for entry in list(os.scandir(folder)):
        if (entry.is_symlink() or folder not in _PACKAGED) and _is_program(entry.path):
            places = list(_targets(entry.path))
            if folder not in _PACKAGED and (interpreter := _interpreter(entry.path)):
                places += [interpreter, *_targets(interpreter)]
            for place in places:
                found += [] if place.startswith(_SYSTEM_PREFIXES) else _needed_by(Path(place), entry.name)
    return list(dict.fromkeys(found))


def _is_program(file: str) -> bool:
    return os.path.isfile(file) and os.access(file, os.X_OK)


def _targets(file: str) -> Iterator[str]:
    """Each place on the way from a link to its file."""
    for _ in range(_MOST_LINKS):
        if not os.path.islink(file):
            return
        file = os.path.normpath(os.path.join(os.path.realpath(os.path.dirname(file)), os.readlink(file)))
        yield file


def _interpreter(script: str) -> str | None:
    with contextlib.suppress(OSError), open(script, "rb") as opened:
        if (named := re.match(rb"#! *(/[^\s\0]+)", opened.read(256))) and _is_program(file := os.fsdecode(named[1])):
            return file
    return None


def _needed_by(program: Path, command: str) -> list[Path]:
    """A program's folder may be anything, such as Downloads, so it is shown only if it looks like the program's own."""
    folder = program.parent
    if is_secret_file(str(folder), program.name):
        return []
    if folder.name == "bin" or "node_modules" in folder.parts:
        return list(installation(folder))
    is_its_own = re.match(rf"{re.escape(command)}(?![a-z])", folder.name, re.I)  # as zig-0.14/zig
    return [folder, program] if is_its_own else [program]
