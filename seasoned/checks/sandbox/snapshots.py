"""Reads, compares and combines a project's snapshots, and packs those that leave the machine."""

import os
import re
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from seasoned.base.errors import SeasonedError
from seasoned.base.git import Git, GitError, as_lines, join_paths, split_paths
from seasoned.base.paths import Project, find_checkout
from seasoned.base.redact import has_secret
from seasoned.base.secret_files import is_doubtful, is_secret
from seasoned.base.snapshot import draft_index, mark_recent, open_store
from seasoned.base.tree import HUGE_BYTES, Exclusions
from seasoned.checks.sandbox.checkouts import GRACE_SECONDS, collect


class TreeEntry(NamedTuple):
    mode: str
    kind: str
    object_id: str
    size: int


class Snapshots:
    def __init__(self, project: Project) -> None:
        self.project = project

    @cached_property
    def git(self) -> Git:
        return Git(open_store(self.project))

    def exists(self, tree: str) -> bool:
        is_id = re.fullmatch("[0-9a-f]{40,64}", tree)
        return bool(is_id) and self.git.line("cat-file", "--batch-check=%(objecttype)", stdin=tree.encode()) == "tree"

    def keep(self, tree: str) -> None:
        """Spare a snapshot from the next collection. Raises if it is no longer stored."""
        if not self.exists(tree):
            raise SeasonedError(
                f"Snapshot {tree[:12]} is no longer stored. Raise storage.snapshot_mb to keep more of them."
            )
        mark_recent(self.project, tree)

    def files(self, tree: str) -> list[str]:
        return split_paths(self.git("ls-tree", "-r", "-z", "--name-only", tree))

    def read(self, tree: str, path: str) -> bytes | None:
        try:
            return self.git("cat-file", "blob", f"{tree}:{os.path.normpath(path)}")
        except (GitError, ValueError):
            return None

    def text(self, tree: str, path: str) -> str | None:
        data = self.read(tree, path)
        return None if data is None else data.decode("utf-8-sig", "replace").replace("\r\n", "\n")

    def changed(self, before: str, after: str) -> list[str]:
        return split_paths(self.git("diff-tree", "-r", "-z", "--name-only", before, after))

    def diff(self, before: str, after: str) -> str:
        return self.git("diff-tree", "-r", "-p", before, after).decode(errors="replace")

    def empty(self) -> str:
        return self.git.line("mktree")

    def overlay(self, base: str, source: str, paths: Iterable[str]) -> str:
        """`base`, with `paths` as they are in `source`. Those that `source` lacks are removed."""
        chosen = set(paths)
        laid = {path: entry for path, entry in _entries(self.git, source).items() if path in chosen}
        return self._write(laid, base, removed=sorted(chosen - laid.keys()))

    def with_files(self, base: str, files: dict[str, bytes]) -> str:
        """`base`, with these contents in plain files."""
        blobs = {path: self.git.line("hash-object", "-w", "--stdin", stdin=data) for path, data in files.items()}
        return self._write({path: TreeEntry("100644", "blob", blob, 0) for path, blob in blobs.items()}, base)

    def of_commit(self, revision: str) -> str:
        """A snapshot of one of the project's commits, with its submodules where those are checked out."""
        return self._write(self._import(self.project, revision, ""))

    def collect(
        self, needed: set[str], wanted: list[str], cap_bytes: int, grace: int = GRACE_SECONDS, *, force: bool = False
    ) -> None:
        """Remove all snapshots but the `needed`, those younger than `grace`, and the first `wanted` that fit."""
        collect(self.project, needed, wanted, cap_bytes, grace, force)

    def unpack(self, data: bytes) -> str:
        head, _, pack = data.partition(b"\n")
        self.git("index-pack", "--stdin", "--strict", stdin=pack)
        self.keep(tree := head.decode(errors="replace"))
        return tree

    def _import(self, source: Project, revision: str, prefix: str) -> dict[str, TreeEntry]:
        if not source.git_dir:
            raise SeasonedError(f"{source.root} is not a git repository, so it has no commits. Run `git init` there.")
        theirs, excluded = Git(source.git_dir, own=False), Exclusions(self.project.root)
        tree = theirs.line("rev-parse", "--verify", "--end-of-options", f"{revision}^{{tree}}")
        own: dict[str, TreeEntry] = {}
        nested: dict[str, TreeEntry] = {}
        for name, entry in _entries(theirs, tree).items():
            path = prefix + name
            if excluded.match(path) or entry.size > HUGE_BYTES:
                continue
            if entry.kind == "commit":
                nested |= self._import_submodule(path, entry.object_id)
            elif not is_secret(path, theirs("cat-file", "blob", entry.object_id) if is_doubtful(path) else b""):
                own[path] = entry
        # Copied, not borrowed through alternates: git touches what it borrows, and the user's gc may prune it.
        ids = as_lines({entry.object_id for entry in own.values()})
        if missing := re.findall(rb"(\w+) missing", self.git("cat-file", "--batch-check", "--buffer", stdin=ids)):
            pack = theirs("pack-objects", "-q", "--window=0", "--stdout", stdin=b"\n".join(missing) + b"\n")
            self.git("index-pack", "--stdin", stdin=pack)
        return own | nested

    def _import_submodule(self, path: str, commit: str) -> dict[str, TreeEntry]:
        folder = os.path.join(self.project.root, path)
        submodule = find_checkout(folder)
        try:
            return self._import(submodule, commit, f"{path}/") if submodule.git_dir and submodule.root == folder else {}
        except GitError:  # that commit was never fetched
            return {}

    def _write(self, entries: dict[str, TreeEntry], base: str = "--empty", removed: Iterable[str] = ()) -> str:
        with draft_index(self.project) as index:
            git = Git(self.git.git_dir, index=index)
            git("read-tree", base)
            lines = [f"0 {'0' * len(base)}\t{path}" for path in removed]
            lines += [f"{entry.mode} {entry.object_id}\t{path}" for path, entry in entries.items()]
            git("update-index", "-z", "--index-info", stdin=join_paths(lines))
            return mark_recent(self.project, git.line("write-tree"))


def _entries(git: Git, tree: str) -> dict[str, TreeEntry]:
    entries = {}
    for line in split_paths(git("ls-tree", "-r", "-z", "--long", "--full-tree", tree)):
        facts, _, path = line.partition("\t")
        mode, kind, object_id, size = facts.split()
        entries[path] = TreeEntry(mode, kind, object_id, int(size) if size.isdigit() else 0)
    return entries


class Outgoing:
    """Packs snapshots that leave the machine. What several of them share is searched for secrets once."""

    def __init__(self, project: Project) -> None:
        self._snapshots = Snapshots(project)
        self._clean: set[str] = set()  # ids of trees and of files

    def scan(self, tree: str) -> None:
        if tree in self._clean:
            return
        self._snapshots.keep(tree)
        git = self._snapshots.git
        unread = {path: entry for path, entry in _entries(git, tree).items() if entry.object_id not in self._clean}
        ids = [entry.object_id for entry in unread.values()]
        contents, position = git("cat-file", "--batch=", stdin=as_lines(ids)), 1
        for path, entry in unread.items():
            if has_secret(contents[position : position + entry.size].decode(errors="replace")):
                raise SeasonedError(f"{path} seems to hold a secret, so its snapshot stays here. Exclude that file.")
            position += entry.size + 2
        self._clean.update([tree, *ids])

    def pack(self, trees: list[str], held: Iterable[str] = ()) -> bytes:
        for tree in trees:
            self.scan(tree)
        return pack_unscanned(self._snapshots, trees, held)


def pack_unscanned(snapshots: Snapshots, trees: list[str], held: Iterable[str] = ()) -> bytes:
    """The bytes that `Snapshots.unpack` takes, without what the receiver has in the trees `held`."""
    wanted = as_lines([*trees, *(f"^{tree}" for tree in held)])
    return as_lines(trees[:1]) + snapshots.git("pack-objects", "-q", "--revs", "--threads=1", "--stdout", stdin=wanted)
