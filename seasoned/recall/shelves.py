"""Where skills are kept, and which of them a checkout sees."""

import os

from seasoned.base.project import EVERYWHERE

FOLDERS = (os.path.join(".agents", "skills"), os.path.join(".claude", "skills"))
OWN_SHELF = "skills"  # in the Seasoned home
COPIED_SHELF = "copied"  # what `copy_index` put into a replay arm's store

# A condition on `skills`, given the parameters from `visibility`.
_SHELVES = "(:s0, :s1, :s2, :s3, :s4, :s5, :s6, :s7)"
ON_A_SHELF = f"+skills.shelf IN {_SHELVES}"
VISIBLE = f"""{ON_A_SHELF} AND NOT EXISTS (
    SELECT 1 FROM skills AS rival WHERE rival.name = skills.name AND +rival.shelf IN {_SHELVES}
    AND (rival.precedence, rival.path) < (skills.precedence, skills.path))"""


def file_shelves(root: str) -> list[str]:
    """In order of precedence. The shelves outside the checkout have the same names in every process."""
    return [*(os.path.join(root, name) for name in FOLDERS), OWN_SHELF, *(os.path.join("~", name) for name in FOLDERS)]


def storable(path: str) -> str:
    """SQLite refuses the lone surrogates that stand for a path's undecodable bytes."""
    return path if path.isascii() else path.encode(errors="backslashreplace").decode()


def visibility(project_id: str, root: str) -> dict[str, str]:
    shelves = [project_id, EVERYWHERE, *file_shelves(storable(root)), COPIED_SHELF]
    return {f"s{number}": shelf for number, shelf in enumerate(shelves)}
