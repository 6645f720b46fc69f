"""Reads which files a tool call would change, and with what text: any host's edit tools, patches and shell lines."""

import os
import re

from seasoned.base.tool_names import PATCH_KEYS, PATH_KEYS, Json, first

_PATCH_HEADERS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")
_NEW_KEYS = ("new_string", "newString", "new_str", "new_source")
_WHOLE_KEYS = ("content", "contents", "file_text", "code")
READERS = frozenset("cat head tail less more bat nl sed awk jq yq Get-Content".split())
_EDITORS = frozenset("tee rm unlink touch truncate cp mv ln patch apply apply_patch applypatch perl".split())
_BETWEEN_WORDS = str.maketrans(dict.fromkeys(";|&()`'\"/\\{}", " "))


class FileEdit:
    """A change to one file. `old` is the text that `new` replaces, or None if `new` replaces the whole file."""

    __slots__ = ("new", "old", "path", "position", "replaced")

    def __init__(self, path: str, new: str = "", old: str | None = "") -> None:
        self.path, self.new, self.old = path, new, old
        self.replaced = old or ""  # for a whole file, what it holds now, where that is known
        self.position = 0  # in a shell line, the number of the command that makes it

    def as_diff(self) -> str:
        """The form in which a step records it, and which `recorded_edits` reads."""
        sides = (("-", self.old), ("+", self.new))
        return "\n".join(sign + text.replace("\n", "\n" + sign) for sign, text in sides if text)

    def adds(self, text: str) -> bool:
        """A name counts only as a whole: `print(` is not in `Blueprint(`."""
        starts, ends = (end.isascii() and end.isalnum() for end in (text[0], text[-1]))
        pattern = re.compile(r"\b" * starts + re.escape(text) + r"\b" * ends, re.ASCII)
        return len(pattern.findall(self.new)) > len(pattern.findall(self.replaced))


def may_edit(line: str) -> bool:
    """A quick test without parsing. If it is False, the shell line shows no edit."""
    if ">" in line.replace(">&", "").replace("> /dev/null", "").replace(">/dev/null", ""):
        return True
    if "open(" in line or "rite" in line:
        return True
    words = _words(line)
    is_in_place = ("sed" in words or "gsed" in words) and any(word[0] == "-" and "i" in word for word in words)
    return is_in_place or not _EDITORS.isdisjoint(words)


def may_read(line: str) -> bool:
    """If this is False, the shell line prints no file. `| tail -5` only shortens an output."""
    commands = (words for command in line.split("|") if (words := _words(command)) & READERS)
    return any(word[0] != "-" and not word.isdecimal() for words in commands for word in words - READERS)


def _words(line: str) -> set[str]:
    return set(line.translate(_BETWEEN_WORDS).split())


def tool_edits(arguments: dict[str, Json]) -> list[FileEdit]:
    """The edits in the arguments of an edit tool. Paths are as the agent gave them."""
    path = str(first(arguments, *PATH_KEYS))
    if not path and (patch := first(arguments, *PATCH_KEYS)):
        return patch_edits("\n".join(map(str, patch)) if isinstance(patch, list) else str(patch))
    parts, edits = first(arguments, "edits", "replacements"), []
    for part in parts if isinstance(parts, list) else [arguments]:
        if its_path := str(first(part, *PATH_KEYS)) or path:
            new, old = first(part, *_NEW_KEYS), first(part, "old_string", "oldString", "old_str")
            whole = first(part, *_WHOLE_KEYS)
            edits.append(FileEdit(its_path, str(whole), None) if whole else FileEdit(its_path, str(new), str(old)))
    return edits


def recorded_edits(paths: str, change: str) -> list[FileEdit]:
    """The edits of a recorded edit step, given its input and its output."""
    if "*** Begin Patch" in change and (edits := patch_edits(change)):
        named = paths.splitlines()  # these are relative to the project, and the patch's own may not be
        for edit in edits:
            edit.path = next((path for path in named if f"/{edit.path}".endswith(f"/{path}")), None) or next(
                (path for path in named if path.endswith(f"/{edit.path}")), edit.path
            )
        return edits
    return [_changed(path, change.split("\n")) for path in paths.splitlines()]


def patch_edits(patch: str) -> list[FileEdit]:
    """The edits in a patch, whether it is Codex's kind or a unified diff."""
    files: list[tuple[str, list[str]]] = []
    lines = patch.split("\n")
    for number, line in enumerate(lines):
        if line.startswith(_PATCH_HEADERS):
            files.append((line.partition(": ")[2].strip(), []))
        elif line.startswith("--- ") and lines[number + 1 : number + 2] and lines[number + 1].startswith("+++ "):
            old, new = (each[4:].partition("\t")[0].strip() for each in lines[number : number + 2])
            files.append((old.removeprefix("a/") if new == os.devnull else new.removeprefix("b/"), []))
        elif files and not (line.startswith("+++ ") and not files[-1][1]):
            files[-1][1].append(line)
    return [_changed(path, its_lines) for path, its_lines in files]


def _changed(path: str, lines: list[str]) -> FileEdit:
    new, old = ("\n".join(line[1:] for line in lines if line.startswith(sign)) for sign in "+-")
    return FileEdit(path, new, old)
