"""Starts a command under Seatbelt, the sandbox of macOS. Its profile has not been run on macOS."""

import contextlib
import re
import subprocess
from collections.abc import Iterable
from pathlib import Path

import psutil

from seasoned.checks.sandbox.mounts import View

SANDBOX_EXEC = "/usr/bin/sandbox-exec"
_RULES = {
    "hidden": ["(deny file-read* file-write* {0})"],
    "readable": ["(allow file-read* file-map-executable {0})", "(deny file-write* {0})"],
    "writable": [
        "(allow file-read* file-map-executable file-write* file-ioctl {0})",
        "(allow network-bind network-inbound (local unix-socket {0}))",
        "(allow network-outbound (remote unix-socket {0}))",
    ],
}
# Resolving a path needs these for all above it. Not for files: a tool that finds a parent's settings must read them.
_WAYS = "(allow file-read-metadata (vnode-type DIRECTORY) (vnode-type SYMLINK))"


def seatbelt_command(program: str, view: View, cwd: Path, closed_ports: Iterable[int]) -> list[str]:
    """The words to put before a command. Paths go in as parameters, so that none is read as part of the profile."""
    profile = [(Path(__file__).parent / "templates" / "seatbelt.sb").read_text()]
    parameters = []
    for number, mount in enumerate(view.ordered()):
        profile += [rule.format(f'(subpath (param "PATH{number}"))') for rule in _RULES[mount.kind]]
        parameters += ["-D", f"PATH{number}={mount.path}"]
    for number, folder in enumerate(cwd.parents):  # getcwd, Bun and esbuild list each folder above the project
        profile.append(f'(allow file-read* (literal (param "ABOVE{number}")))')
        parameters += ["-D", f"ABOVE{number}={folder}"]
    profile += [_WAYS, *(f'(deny network-outbound (remote ip "localhost:{port}"))' for port in sorted(closed_ports))]
    return [program, *parameters, "-p", "\n".join(profile), "--"]


def seatbelt_variables(temporary: Path) -> dict[str, str]:
    """Apple's git, cc and python3 keep a cache in the account's own temporary folder, whatever TMPDIR says."""
    return {"xcrun_db": str(temporary / "xcrun_db")}


def listening_ports() -> set[int]:
    """The TCP ports of this machine's servers. Seatbelt has no private loopback, so these are closed one by one."""
    ports: set[int] = set()
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            ports |= {each.laddr.port for each in process.net_connections("tcp") if each.status == psutil.CONN_LISTEN}
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):  # only netstat shows those of other users
        command = ["/usr/sbin/netstat", "-an", "-p", "tcp"]
        table = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=10).stdout
        ports |= set(map(int, re.findall(rb"(?m)\.(\d+) +\*\.\* +LISTEN", table)))
    return ports
