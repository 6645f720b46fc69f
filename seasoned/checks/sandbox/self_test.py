"""Tries a sandbox before its first use, so that a broken one is never taken for broken work."""

import contextlib
import functools
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from seasoned.checks.sandbox.bubblewrap import bubblewrap_command
from seasoned.checks.sandbox.mounts import SYSTEM_FOLDERS, Mount, View, installation
from seasoned.checks.sandbox.seatbelt import listening_ports, seatbelt_command, seatbelt_variables

_PROBE = Path(__file__).with_name("probe.py")
_MEMORY_MB = 64
_SECONDS = 60


@functools.cache
def bubblewrap_fault(program: str) -> str:
    return _fault(lambda view, cwd: bubblewrap_command(program, view, cwd, _MEMORY_MB, agent=False))


@functools.cache
def seatbelt_fault(program: str) -> str:
    return _fault(lambda view, cwd: seatbelt_command(program, view, cwd, listening_ports()))


def _fault(confine: Callable[[View, Path], list[str]]) -> str:
    """What is wrong with a sandbox, as a clause. Empty if nothing is."""
    python = Path(sys.executable).resolve()
    try:
        with tempfile.TemporaryDirectory(prefix="seasoned-") as name, socket.socket() as server:
            top = Path(name).resolve()
            (top / "hidden").touch()
            (inside := top / "inside").mkdir()
            with contextlib.suppress(OSError):  # a machine without loopback has no server to reach
                server.bind(("127.0.0.1", 0))
                server.listen()
            view = View()
            for path in [*map(Path, SYSTEM_FOLDERS), *installation(python.parent), _PROBE]:
                view.show(path)
            view.hide(top)
            view.add(Mount("writable", inside, inside))
            probe = [str(python), "-I", "-S", str(_PROBE), str(top / "hidden"), str(server.getsockname()[1])]
            faults = _run([*confine(view, inside), *probe], inside)
            if faults:  # what this machine cannot do at all is not the sandbox's fault
                anyway = [fault for fault in _run(probe, inside) if fault.startswith("cannot")]
                faults = [fault for fault in faults if fault not in anyway]
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"cannot start ({str(error)[-500:]})"
    return f"fails its self-test (a command {', '.join(faults)})" if faults else ""


def _run(argv: list[str], folder: Path) -> list[str]:
    env = {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ}
    env |= {"HOME": str(folder), "TMPDIR": str(folder)} | seatbelt_variables(folder)
    done = subprocess.run(argv, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS)
    lines = done.stdout.decode(errors="replace").splitlines()
    if lines[-1:] != ["done"]:
        raise OSError(done.stderr.decode(errors="replace").strip() or f"status {done.returncode}")
    return lines[:-1]
