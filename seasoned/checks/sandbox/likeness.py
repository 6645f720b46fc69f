"""Makes a workspace show the checkout as it is: with its ignored files, modes, dates and repositories.

What commands must not read gets a stand-in, so that a verdict which rests on it can be withheld too.
"""

import contextlib
import os
import shutil
import stat
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from seasoned.base.git import Git, GitError, split_paths
from seasoned.base.paths import Project, find_checkout
from seasoned.base.redact import has_secret
from seasoned.base.secret_files import is_doubtful, is_secret, is_secret_file
from seasoned.base.snapshot import open_store
from seasoned.base.tree import HUGE_BYTES, Exclusions
from seasoned.checks.sandbox import repository
from seasoned.checks.sandbox.files import entries_under
from seasoned.checks.sandbox.layout import LENT, Layout
from seasoned.checks.sandbox.mounts import SYSTEM_FOLDERS, Mount, is_environment, toolchain_folders
from seasoned.checks.sandbox.stand_ins import MOST_IN_A_FOLDER, StandIns, make_opaque

MOST_COPIED_FILES, MOST_COPIED_BYTES = 20_000, 500 * 2**20  # of ignored and large files, where there is no overlay
FEW_FILES, SEARCHED_BYTES = 100, 64 * 2**10  # local settings are small, and lie alone or in a small folder
_SECRET = "{}, which may hold secrets."
_EXCLUDED = "{}, which `capture.exclude` covers."
_TOO_LARGE = "{}, which is too large to copy. Add it to `sandbox.lend`."
_HIDDEN_TARGET = "{}, a link to a place that the sandbox hides. Add that to `sandbox.readable`."


@dataclass
class Likeness:
    """Fills a layout. Under an overlay the checkout shows through, so only what differs is written."""

    project: Project
    layout: Layout
    lent: list[str]
    shown: list[Path]  # what commands see of the rest of the machine, besides the system and toolchains
    spare: Path  # for repositories and links' targets that lie outside the checkout
    stand_ins: StandIns = field(default_factory=StandIns)
    _ignored: set[str] = field(default_factory=set)
    _repositories: dict[str, tuple[Path, Path]] = field(default_factory=dict)  # each copy, and where it is seen
    _files_copied: int = 0
    _bytes_copied: int = 0

    def fill(self) -> StandIns:
        live, files = Path(self.project.root), self.layout.files
        if not self.project.git_dir:
            self._note_ignored(open_store(self.project), "")
        waiting, folders = [("", False, False)], []
        while waiting:
            folder, is_ignored, is_searched = waiting.pop()
            folders.append(folder)
            if self._copies:
                (files / folder).mkdir(exist_ok=True)
            for entry in self._entries(folder):
                path = f"{folder}/{entry.name}" if folder else entry.name
                with contextlib.suppress(FileNotFoundError):  # the agent is still at work
                    if below := self._place(entry, path, is_ignored, is_searched):
                        waiting.append((path, *below))
        for folder in reversed(folders):
            with contextlib.suppress(OSError):
                shutil.copystat(live / folder, files / folder)
        if self._copies:  # an overlay records reads on any disk
            self.stand_ins.distrust_unless_reads_show(self.spare)
        return self.stand_ins

    @cached_property
    def _copies(self) -> bool:
        return self.layout.mounts[0].kind != "overlay"

    @cached_property
    def _excluded(self) -> Exclusions:
        return Exclusions(self.project.root)

    @cached_property
    def _visible(self) -> list[Path]:
        folders = [*map(Path, SYSTEM_FOLDERS), Path("/dev"), *self.shown, *toolchain_folders(os.environ["PATH"], [])]
        return [folder.resolve() for folder in folders]

    def _entries(self, folder: str) -> list[os.DirEntry[str]]:
        """A repository comes first, since it says what is ignored beside it."""
        try:
            return sorted(os.scandir(os.path.join(self.project.root, folder)), key=lambda each: each.name != ".git")
        except OSError:
            return []

    def _place(
        self, entry: os.DirEntry[str], path: str, in_ignored: bool, is_searched: bool
    ) -> tuple[bool, bool] | None:
        """For a folder to go into: whether it is ignored, and whether its files are searched for secrets."""
        is_ignored = path in self._ignored
        if path in self.lent or entry.path in self._repositories:
            pass
        elif entry.name == ".git":
            self._place_repository(path, in_ignored)
        elif self._excluded.match(path):
            self._withhold(path, _EXCLUDED)
        elif entry.is_symlink():
            self._place_link(path, is_ignored or in_ignored)
        elif not entry.is_dir():
            self._place_file(entry, path, is_searched or is_ignored)
        elif not self._copies and in_ignored and (entry.name == "node_modules" or is_environment(Path(entry.path))):
            pass
        elif not is_ignored or in_ignored:
            return in_ignored, is_searched
        else:
            return self._enter_ignored(Path(entry.path), path)
        return None

    def _enter_ignored(self, folder: Path, path: str) -> tuple[bool, bool] | None:
        count = size = 0
        for status in entries_under(folder):
            count, size = count + 1, size + status.st_size
            if count > (MOST_COPIED_FILES if self._copies else FEW_FILES):
                break
        is_cache = os.path.exists(folder / "CACHEDIR.TAG")  # its tool makes it again, as cargo does `target`
        if self._copies and not self._has_room(count, size):
            self._withhold(path, _TOO_LARGE, 0 if is_cache else MOST_IN_A_FOLDER)
            return None
        return True, count <= FEW_FILES and not is_cache

    def _has_room(self, count: int, size: int) -> bool:
        count, size = count + self._files_copied, size + self._bytes_copied
        if fits := count <= MOST_COPIED_FILES and size <= MOST_COPIED_BYTES:
            self._files_copied, self._bytes_copied = count, size
        return fits

    def _place_file(self, entry: os.DirEntry[str], path: str, is_searched: bool) -> None:
        if not entry.is_file():  # a socket or a pipe leads to a process outside
            self._withhold(path, "{}, which leads out of the sandbox.")
        elif is_secret_file(self.project.root, path):
            self._withhold_secret(path)
        elif is_searched and _holds_a_secret(entry):
            self._withhold(path, _SECRET)
        elif entry.name.endswith(".pyc") and self._is_misleading(Path(entry.path)):
            self._target(path).touch()
        elif not self._copies:
            pass
        elif (size := entry.stat().st_size) > HUGE_BYTES and not self._has_room(1, size):
            self._withhold(path, _TOO_LARGE)
        elif os.access(entry.path, os.R_OK):
            shutil.copy2(entry.path, self.layout.files / path)
        else:
            self._withhold(path, "{}, which cannot be read.")

    def _is_misleading(self, bytecode: Path) -> bool:
        """Python misses an edit of the same size in the same second, and pytest's bytecode names the old path."""
        source = bytecode.parent.with_name(f"{bytecode.name.partition('.')[0]}.py")
        if bytecode.parent.name != "__pycache__" or not source.is_file():
            return False
        is_moved = self.layout.mirror is not None and "-pytest-" in bytecode.name
        return is_moved or source.stat().st_mtime_ns >= bytecode.stat().st_mtime_ns

    def _withhold_secret(self, path: str) -> None:
        """A package manager always reads its settings, and with no network it has no use for the token in them."""
        source = Path(self.project.root, path)
        if is_doubtful(path) and not is_secret(path) and path in self._ignored:
            lines = source.read_bytes().splitlines(keepends=True)
            self._target(path).write_bytes(b"".join(line for line in lines if not is_secret(path, line)))
        else:
            self._withhold(path, _SECRET)

    def _place_link(self, path: str, is_ignored: bool) -> None:
        live, source = Path(self.project.root), Path(self.project.root, path)
        text, real = os.readlink(source), Path(os.path.realpath(source))
        leaves = os.path.exists(real) and not real.is_relative_to(live)
        is_hidden = leaves and not any(map(real.is_relative_to, self._visible))
        # Test runners look at whatever lies in the project's folder, though they read none of these.
        if is_hidden and is_ignored and (real.is_file() or source.name.startswith(".")):
            twin = self._room_beside() / source.name
            self.stand_ins.withhold(real, twin, _HIDDEN_TARGET.format(path), 0)
            self._target(path).symlink_to(twin)
            return
        if self.layout.mirror:
            text = str(real) if leaves and not is_hidden and text.startswith("..") else self.layout.mirror.repoint(text)
        if self._copies or is_hidden:
            self._target(path).symlink_to(text)
        if is_hidden:
            self.stand_ins.watch(self.layout.files / path, _HIDDEN_TARGET.format(path))

    def _place_repository(self, path: str, in_ignored: bool) -> None:
        folder = os.path.dirname(path)
        owner = find_checkout(Path(self.project.root, folder))
        if (
            in_ignored
            or not owner.git_dir
            or not owner.common_dir
            or Path(owner.root) != Path(self.project.root, folder)
        ):
            self._withhold(path, _SECRET)
            return
        self._note_ignored(owner.git_dir, folder)
        if is_new := owner.common_dir not in self._repositories:
            self._repositories[owner.common_dir] = self._room_for(Path(owner.common_dir))
        place, seen_at = self._repositories[owner.common_dir]
        within = os.path.relpath(owner.git_dir, owner.common_dir)
        if is_new:
            repository.copy_repository(owner, place, self.stand_ins)
            try:
                repository.copy_settings(owner, place, place / within, seen_at, self.stand_ins)
                self._give_objects(owner, place, place / within)
            except GitError:  # a broken ref must not keep other checks from running
                repository.borrow_objects(place, [])
                self.stand_ins.watch(place / within / "HEAD", "git's history, which is damaged. `git fsck` says how.")
        if owner.git_dir != os.path.join(owner.root, ".git"):
            self._target(path).write_bytes(os.fsencode(f"gitdir: {seen_at / within}\n"))
        if within != os.curdir:  # a linked worktree
            (place / within / "commondir").write_text("../..\n")
            (place / within / "gitdir").write_bytes(os.fsencode(f"{self.layout.root / path}\n"))
        self.stand_ins.watch_repository(place / within / "HEAD")

    def _room_for(self, git_dir: Path) -> tuple[Path, Path]:
        if git_dir.is_relative_to(self.project.root):
            path = str(git_dir.relative_to(self.project.root))
            return self._empty_folder(path), self.layout.root / path
        return (place := self._room_beside()), place

    def _room_beside(self) -> Path:
        (place := self.spare / str(len(self.layout.beside))).mkdir(parents=True)
        self.layout.beside.append(Mount("writable", place, place))
        return place

    def _give_objects(self, owner: Project, place: Path, own: Path) -> None:
        if secret := repository.secret_objects(self.project, owner):
            repository.copy_objects_but(secret, owner, place, own, self.stand_ins)
            return
        mounts = [
            Mount(
                "readable",
                folder if self.layout.mirror else LENT / "objects" / f"{len(self._repositories)}-{n}",
                folder,
            )
            for n, folder in enumerate(repository.object_folders(owner))
        ]
        repository.borrow_objects(place, [mount.path for mount in mounts])
        self.layout.beside += mounts

    def _note_ignored(self, git_dir: str, folder: str) -> None:
        git = Git(git_dir, os.path.join(self.project.root, folder), own=False)
        listed = split_paths(git("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"))
        self._ignored.update(os.path.join(folder, name.rstrip("/")) for name in listed)

    def _withhold(self, path: str, why: str, most: int = MOST_IN_A_FOLDER) -> None:
        source = Path(self.project.root, path)
        target = self._empty_folder(path) if stat.S_ISDIR(source.lstat().st_mode) else self._target(path)
        self.stand_ins.withhold(source, target, why.format(path), most)

    def _empty_folder(self, path: str) -> Path:
        (target := self._target(path)).mkdir(exist_ok=True)
        if not self._copies:
            make_opaque(target)
        return target

    def _target(self, path: str) -> Path:
        (target := self.layout.files / path).parent.mkdir(parents=True, exist_ok=True)
        return target


def _holds_a_secret(entry: os.DirEntry[str]) -> bool:
    if entry.stat().st_size > SEARCHED_BYTES or not os.access(entry.path, os.R_OK):
        return False
    content = Path(entry.path).read_bytes()
    return b"\0" not in content and has_secret(content.decode(errors="replace"))
