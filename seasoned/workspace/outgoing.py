"""Snapshots that leave the machine together. What they share is scanned once, and packed once."""

from collections.abc import Iterable

from seasoned.base.project import Project
from seasoned.workspace.snapshots import Snapshots


class Outgoing:
    def __init__(self, project: Project) -> None:
        self._snapshots = Snapshots(project)
        self._clean: list[str] = []

    def scan(self, tree: str) -> None:
        """Refuse a snapshot that holds a secret. Only files that differ from the last clean one are read."""
        if tree in self._clean:
            return
        snapshots, unread = self._snapshots, tree
        snapshots.keep(tree)
        if self._clean:
            differing = set(snapshots.changed(self._clean[-1], tree)).intersection(snapshots.files(tree))
            unread = snapshots.overlay(snapshots.empty(), tree, differing)
        snapshots.refuse_secrets(unread)
        self._clean.append(tree)

    def pack(self, trees: list[str], held: Iterable[str] = ()) -> bytes:
        for tree in trees:
            self.scan(tree)
        return pack_unscanned(self._snapshots, trees, held)


def pack_unscanned(snapshots: Snapshots, trees: list[str], held: Iterable[str] = ()) -> bytes:
    """What `Snapshots.unpack` takes, less whatever the receiver has in the trees `held`."""
    wanted = "".join(f"{name}\n" for name in [*trees, *(f"^{tree}" for tree in held)]).encode()
    return f"{trees[0]}\n".encode() + snapshots.git(
        "pack-objects", "-q", "--revs", "--threads=1", "--stdout", stdin=wanted
    )
