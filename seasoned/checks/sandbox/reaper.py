"""A process that runs one command, and ends all that it started once the command or Seasoned is gone."""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys

import psutil

from seasoned.checks.sandbox.process import CANNOT_START, kill_all
from seasoned.checks.sandbox.usage import descendants

_SET_CHILD_SUBREAPER = 36  # from <linux/prctl.h>: a daemon's new parent is then this process, not init


def run_and_reap(parent: int, argv: list[str]) -> int:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    told_to_end: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, _: told_to_end.append(number))
    try:
        command = subprocess.Popen(argv, start_new_session=True)
    except OSError as error:
        print(f"{argv[0]}: {'command not found' if isinstance(error, FileNotFoundError) else error}", file=sys.stderr)
        return CANNOT_START
    seen: set[psutil.Process] = set()  # other systems forget whose child a daemon was
    while command.poll() is None and not told_to_end and _is_alive(parent):
        seen = {process for process in seen if process.is_running()}.union(descendants(os.getpid()))
        with contextlib.suppress(subprocess.TimeoutExpired):
            command.wait(0.2)
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.killpg(command.pid, signal.SIGKILL)
    kill_all(list(seen))
    command.kill()
    status = command.wait()
    for _ in range(20):  # a dying process may have forked once more
        if not (left := descendants(os.getpid())):
            break
        kill_all(left)
        psutil.wait_procs(left, timeout=0.2)
    return status if status >= 0 else 128 - status


def _is_alive(parent: int) -> bool:
    return psutil.pid_exists(parent) if sys.platform == "win32" else os.getppid() == parent


if __name__ == "__main__":
    sys.exit(run_and_reap(int(sys.argv[1]), sys.argv[2:]))
