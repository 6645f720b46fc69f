"""What a trigger is matched against: a call, and a shell line that ran."""

import os
from collections.abc import Callable, Sequence

TYPE_CHECKING = False
if TYPE_CHECKING:
    from seasoned.base.edits import FileEdit

MAX_LINE = 100_000  # the rest of a longer line is not read


class Call:
    """`tool` is "shell" or the host's name. Paths and `cwd` are from the project's root.

    `edits` and `files`, which names all that it read or edited, are functions because most triggers need neither.
    """

    __slots__ = ("cwd", "edits", "failed", "files", "is_elsewhere", "line", "output", "tool", "unsandboxed")

    def __init__(
        self,
        tool: str,
        line: str = "",
        cwd: str = "",
        *,
        unsandboxed: bool = False,
        edits: "Callable[[], Sequence[FileEdit]]" = tuple,
        files: Callable[[], Sequence[str]] = tuple,
        output: str = "",
        failed: bool | None = None,
    ) -> None:
        self.tool, self.line, self.cwd, self.unsandboxed = tool, line[:MAX_LINE], cwd, unsandboxed
        self.edits, self.files, self.output, self.failed = edits, files, output, failed
        self.is_elsewhere: Callable[[str], bool] = _leads_outside  # whether a folder is no part of the project


class ShellRun:
    """A shell line that ran. `exit_code` is None if the host did not say."""

    __slots__ = ("cwd", "exit_code", "line", "output")

    def __init__(self, line: str, exit_code: int | None, output: str, cwd: str = "") -> None:
        self.line, self.exit_code, self.output, self.cwd = line[:MAX_LINE], exit_code, output, cwd


def _leads_outside(folder: str) -> bool:
    return folder.startswith(("/", "~", ".."))


def is_in_folder(folder: str, parent: str) -> bool:
    parent = os.path.normpath(parent)
    return parent == "." or (os.path.normpath(folder) + os.sep).startswith(parent + os.sep)
