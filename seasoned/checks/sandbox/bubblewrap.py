"""Starts a command under bubblewrap, the sandbox of Linux."""

import functools
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from seasoned.checks.sandbox.mounts import Mount, View

ISOLATION = (
    *("--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"),
    *("--die-with-parent", "--new-session", "--cap-drop", "ALL"),
)
_NOBODY = "65534"
# The kernel lets a nested sandbox mount /proc only while a whole one is mounted. This one is covered at once.
_NESTING = ("--bind", "/proc", "/run/nesting/proc", "--tmpfs", "/run/nesting")


def bubblewrap_command(program: str, view: View, cwd: Path, memory_mb: int, *, agent: bool) -> list[str]:
    """The words to put before a command. An agent keeps the network, and may start a sandbox of its own."""
    words = [program, *ISOLATION, "--dev", "/dev", "--proc", "/proc", "--ro-bind", "/proc/sys", "/proc/sys"]
    if _can_limit_size(program):
        words += ["--size", str(memory_mb * 2**20)]  # an old bubblewrap lacks this, and then only sampling limits it
    words += ["--tmpfs", "/dev/shm"]
    words += _NESTING if agent else ["--unshare-net"]
    # Root without its capabilities may not make a user namespace.
    if sys.platform != "win32" and agent and os.getuid() == 0:
        words += ["--uid", _NOBODY, "--gid", _NOBODY]
    words += _view_words(view)
    # Otherwise a write to a hidden place would seem to work, and be lost without a word.
    hidden = [str(mount.path) for mount in view.ordered() if mount.kind == "hidden" and not mount.source]
    sealed = ["/"] if agent else ["/", *hidden]
    return [*words, *(word for path in sealed for word in ("--remount-ro", path)), "--chdir", str(cwd), "--"]


def folders_in_memory(*, agent: bool) -> list[str]:
    """The writable folders of a bubblewrap sandbox whose files take memory."""
    return ["/dev", "/dev/shm", *(["/tmp", "/var/tmp"] if agent else [])]


def can_mount(program: str, mounts: list[Mount], spare: Path) -> bool:
    """Whether these overlays work here: that depends on bubblewrap, the kernel and each folder's file system."""
    overlays = [replace(mount, path=spare / str(n)) for n, mount in enumerate(mounts) if mount.kind == "overlay"]
    words = [word for mount in overlays for word in _mount_words(mount)]
    return _accepts(program, "--tmpfs", str(spare), *words)


@functools.cache
def _can_limit_size(program: str) -> bool:
    return _accepts(program, "--size", "4096", "--tmpfs", "/dev")


def _accepts(program: str, *words: str) -> bool:
    trial = [program, *ISOLATION, "--ro-bind", "/", "/", *words, "/bin/sh", "-c", ":"]
    return subprocess.run(trial, stdin=subprocess.DEVNULL, capture_output=True).returncode == 0


def unconfined(program: str, overlays: list[Mount], place: Path) -> list[str]:
    """The words to put before a command of our own, which finds a project's overlays mounted at `place`."""
    view = View()
    for mount in overlays:
        view.add(replace(mount, path=place / mount.path.relative_to(overlays[0].path)))
    # With a PID namespace, bubblewrap returns without waiting for the unmount, which flushes the whole disk.
    namespaces = ("--unshare-user", "--unshare-pid", "--die-with-parent")
    return [program, *namespaces, "--dev-bind", "/", "/", "--proc", "/proc", *_view_words(view), "--"]


def _view_words(view: View) -> list[str]:
    words = []
    for mount in view.ordered():
        _clear_the_way(view, mount.path)
        words += _mount_words(mount)
    return words


def _mount_words(mount: Mount) -> list[str]:
    path, source = str(mount.path), str(mount.source)
    if mount.changes:
        work = mount.changes.with_suffix(".work")
        return ["--overlay-src", source, "--overlay", str(mount.changes), str(work), path]
    if mount.kind == "hidden":
        return ["--dev-bind", source, path] if mount.source else ["--tmpfs", path]
    return ["--bind" if mount.kind == "writable" else "--ro-bind", source, path]


def _clear_the_way(view: View, path: Path) -> None:
    """Remove a link that an earlier command left on the way to a mount point: bubblewrap would follow it."""
    outer = view.above(path.parent)
    if not outer or outer.kind not in ("writable", "overlay"):
        return
    place = outer.changes or outer.source
    if place == outer.path.resolve():  # a real folder of the caller's, not scratch
        return
    for part in path.relative_to(outer.path).parts:
        if place and (place := place / part).is_symlink():
            place.unlink()
