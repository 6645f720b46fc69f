"""Reads the instruction files of a project and its user, as the hosts load them. The texts are sent to a model."""

import os
import re
import stat
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from markdown_it import MarkdownIt

from seasoned.base.capture_enabled import excludes, is_excluded
from seasoned.base.git_files import commit_times, listed_files
from seasoned.base.known_secrets import watch_secrets
from seasoned.base.paths import Project, find_checkout, home, is_inside
from seasoned.base.redact import redact, safe_clip
from seasoned.base.secret_files import is_secret_file, list_folders
from seasoned.hosts.instruction_places import CLAUDE, COPILOT, CURSOR, GEMINI, HOST_FOLDERS, InstructionPlace, places
from seasoned.memory.agents_md import without_block
from seasoned.memory.skill_file import parse_skill

MOST_FILES, MOST_FOLDERS, MOST_IMPORTS = 200, 20_000, 200
LARGEST_BYTES, ALL_BYTES, LONGEST_TEXT = 500_000, 2_000_000, 100_000
SECONDS = 5.0  # for listing the project, and again for its history
IMPORT_DEPTH = {CLAUDE: 4, GEMINI: 5, COPILOT: 10}
IMPORT = re.compile(r"(?<!\S)@((?:\\ |[^\s#]){1,300})")
PASSED_OVER = frozenset({"node_modules", "vendor", *HOST_FOLDERS})


@dataclass(frozen=True)
class InstructionFile:
    name: str  # relative to the project, or starting with `~/`
    text: str  # redacted, and without the block that Seasoned exports
    hosts: frozenset[str]  # those that load it at the start, or when its files are touched
    applies_to: str  # globs or a folder; empty if it always applies
    personal: bool  # the user's own, or a host's memory
    changed: float


def instruction_files(root: str) -> list[InstructionFile]:
    """Most important first. A file that cannot be read, or must not be sent, is left out."""
    root = os.path.realpath(root)
    project = checkout if (checkout := find_checkout(root)).root == root else Project(root)
    if is_excluded(root, root, excludes()):
        return []
    watch_secrets(project)
    tracked, untracked = listed_files(project, SECONDS)
    reader, files = _FileGatherer(root), tracked + untracked
    for place in places(project, _subfolders(root, files), files):
        reader.load(place)
    found = [file for file in reader.files.values() if file.text.strip()]
    found.sort(key=lambda file: (bool(file.applies_to), not file.hosts))
    contents = {file.name: file.content for file in found}
    times = commit_times(project, {name: contents[name] for name in tracked if name in contents}, SECONDS)
    return [
        InstructionFile(
            name=_one_line(file.name),
            text=safe_clip(file.text, LONGEST_TEXT),
            hosts=file.hosts,
            applies_to=_one_line(redact(file.applies_to))[:500],
            personal=file.personal,
            changed=times.get(file.name, file.modified),
        )
        for file in found
    ]


def is_hidden_from(host: str, project: Project, path: Path) -> bool:
    """Whether a file at the project's root is there, and the host neither loads nor imports it."""
    reader = _FileGatherer(project.root)
    for place in places(project, [], []):
        reader.load(place)
    return (file := reader.open(path, None)) is not None and host not in file.hosts


@dataclass
class _File:
    name: str
    content: bytes
    text: str
    modified: float
    personal: bool
    loads: list[tuple[str, str]] = field(default_factory=list)  # a host, and what it loads the file for
    imports: list[str] | None = None
    followed: dict[tuple[str, bool], int] = field(default_factory=dict)  # the least depth so far, by host and scope

    @property
    def hosts(self) -> frozenset[str]:
        return frozenset(host for host, _ in self.loads if host)

    @property
    def applies_to(self) -> str:
        scopes = [scope for host, scope in self.loads if host or not self.hosts]
        return ", ".join(dict.fromkeys(scopes)) if all(scopes) else ""


class _FileGatherer:
    def __init__(self, root: str) -> None:
        self.files: dict[tuple[int, int], _File] = {}  # by inode, since links and other spellings are one file
        self._root, self._bytes_left = root, ALL_BYTES
        self._excluded = excludes() + ([] if is_inside(root, home()) else [home()])

    def load(self, place: InstructionPlace) -> None:
        if file := self.open(place.path, place.within):
            host, scope = _loading(place, file.text)
            file.loads.append((host, scope))
            file.personal |= place.within is None
            if place.imports:
                self._follow(file, place, scope, 0)

    def _follow(self, file: _File, place: InstructionPlace, scope: str, depth: int) -> None:
        if depth >= file.followed.get((place.host, bool(scope)), IMPORT_DEPTH[place.host]):
            return
        file.followed[place.host, bool(scope)] = depth
        if file.imports is None:
            file.imports = list(dict.fromkeys(_imports(file.text[:LONGEST_TEXT])))[:MOST_IMPORTS]
        real = Path(os.path.realpath(place.path))
        within = Path(self._root) if real.is_relative_to(self._root) else place.within
        for written in file.imports:
            name = written if place.host == GEMINI else written.rstrip(".,;:!?)")
            path = real.parent / (os.path.expanduser(name) if name.startswith("~/") else name)
            if imported := self.open(path, within):
                imported.loads.append((place.host, scope))
                self._follow(imported, place._replace(path=path, within=within), scope, depth + 1)

    def open(self, path: Path, within: Path | None) -> _File | None:
        try:
            status = os.stat(path)
            if not stat.S_ISREG(status.st_mode) or not self._may_send(path, within):
                return None
            if (key := (status.st_dev, status.st_ino)) in self.files:
                return self.files[key]
            if len(self.files) >= MOST_FILES or status.st_size > min(LARGEST_BYTES, self._bytes_left):
                return None
            with open(path, "rb") as opened:
                content = opened.read(status.st_size)
        except (OSError, ValueError):
            return None
        if b"\0" in content:
            return None
        self._bytes_left -= len(content)
        text = without_block(re.sub(r"\r\n?", "\n", content.decode("utf-8-sig", "replace")))
        real = Path(os.path.realpath(path))
        personal = not real.is_relative_to(self._root) or path.name.lower().endswith(".local.md")
        self.files[key] = _File(self._name(real), content, text, status.st_mtime, personal)
        return self.files[key]

    def _may_send(self, path: Path, within: Path | None) -> bool:
        if within and not is_inside(str(path), str(within)):
            return False
        lowered = [pattern.lower() for pattern in self._excluded]  # on a Mac, an import in any letter case opens a file
        return not any(
            ".git" in Path(each.lower()).parts
            or is_secret_file("", Path(each).as_posix())
            or is_excluded(each, self._root, self._excluded)
            or is_excluded(each.lower(), self._root, lowered)
            for each in {os.path.abspath(path), os.path.realpath(path)}
        )

    def _name(self, real: Path) -> str:
        users = os.path.realpath(Path.home())
        if real.is_relative_to(users) and not real.is_relative_to(self._root):
            return f"~/{real.relative_to(users).as_posix()}"
        return Path(os.path.relpath(real, self._root)).as_posix()


def _loading(place: InstructionPlace, text: str) -> tuple[str, str]:
    """The host that loads a file once its front matter is heeded, and the files that it is loaded for."""
    folder = place.folder and f"{place.folder}/"
    fields = parse_skill(text, "").front_matter if place.globs_key else {}
    value = fields.get(place.globs_key) or ""
    lines = map(str, value) if isinstance(value, list) else str(value).strip("[]").splitlines()
    parts = (part for line in lines for part in re.split(r",(?![^{}]{0,200}})", line.strip().removeprefix("- ")))
    globs = [glob for part in parts if (glob := part.strip(" \"'"))]
    if place.host == CURSOR and place.globs_key:
        if str(fields.get("alwaysapply")).lower() == "true":
            return CURSOR, folder
        if not globs:
            return "", folder  # the agent or the user has to ask for it
    if not globs or {"**", "**/*"}.intersection(globs):
        return place.host, folder
    return place.host, ", ".join(folder + glob for glob in globs)


def _imports(text: str) -> Iterator[str]:
    """Each `@path` in the prose. One in code or in a comment is no import."""
    for block in MarkdownIt().parse(text) if "@" in text else ():
        for token in block.children or ():
            if token.type == "text":
                yield from (name.replace("\\ ", " ") for name in IMPORT.findall(token.content))


def _subfolders(root: str, files: list[str]) -> list[str]:
    """Nearest first. Folders are taken from git, and not the files themselves, because local files are ignored."""
    folders: set[str] = set()
    for path in files or list_folders(root, {}, time.monotonic() + SECONDS):
        while (path := path.rpartition("/")[0]) and path not in folders:
            folders.add(path)
    own = (folder for folder in folders if PASSED_OVER.isdisjoint(folder.split("/")))
    return sorted(own, key=lambda folder: (folder.count("/"), folder))[:MOST_FOLDERS]


def _one_line(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)
