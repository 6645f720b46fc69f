"""The files bundled with a skill. Nothing outside its folder is ever named or read."""

import os
from collections.abc import Iterator
from pathlib import Path

from seasoned.base.errors import SeasonedError
from seasoned.base.paths import is_inside
from seasoned.memory.evidence_file import EVIDENCE_FILE
from seasoned.memory.skill_file import SKILL_FILE, read_text

MAX_PATH = 1024
OF_THE_SKILL = (SKILL_FILE.lower(), EVIDENCE_FILE)


def bundled_files(folder: Path) -> Iterator[str]:
    """Paths relative to the folder, apart from the skill itself, its evidence, and what is hidden or installed."""
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in ("node_modules", "__pycache__"))
        for name in sorted(files):
            path = os.path.join(parent, name)
            relative = path[len(str(folder)) + 1 :].replace(os.sep, "/")
            listed = name[0] != "." and relative.lower() not in OF_THE_SKILL and relative.isprintable()
            if listed and (not os.path.islink(path) or is_inside(path, str(folder))):
                yield relative


def read_bundled(folder: Path, file: str) -> str:
    if len(file) > MAX_PATH or not file.isprintable():
        raise SeasonedError(f"`file` must be a path of at most {MAX_PATH:,} printable characters.")
    path = os.path.join(folder, file)
    if not is_inside(path, str(folder)):
        raise SeasonedError(
            f"{file[:200]!r} is outside the skill's folder. Give one of the paths that the skill names."
        )
    if not os.path.lexists(path) or os.path.isdir(path):
        raise SeasonedError(f"{folder.name} has no file {file[:200]!r}. Load it without `file` to see its files.")
    return read_text(path)
