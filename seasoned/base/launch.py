"""Starting our own processes so that they outlive the hook or server that asked for them."""

import os
import sys
import time

from seasoned.base.paths import folder_in_home, is_frozen, is_paused

TYPE_CHECKING = False
if TYPE_CHECKING:
    from subprocess import Popen

WAKE = "wake"  # tells a running worker that there is more to do
STARTING_SECONDS = 3  # a wake-up this fresh has a process on its way, so a burst of reports starts only one


def start_worker() -> None:
    """Have the worker look at the queue. If one is running already, the new one leaves at once."""
    if is_frozen() or is_paused() or os.environ.get("SEASONED_NO_WORKER"):
        return
    wake = os.path.join(folder_in_home(), WAKE)
    try:
        if 0 <= time.time() - os.path.getmtime(wake) < STARTING_SECONDS:
            return
    except FileNotFoundError:
        pass
    open(wake, "w").close()
    start_detached("seasoned.worker")


def start_detached(module: str, *arguments: str, answers: bool = False) -> "Popen[bytes]":
    """Run one of our modules. If it `answers`, its stdout can be read."""
    import subprocess  # most hooks start nothing, and the import is slow

    # -P and the working directory keep a project's own files off our import path.
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        cwd=folder_in_home(),
        env=os.environ | {"SEASONED_HOME": folder_in_home()},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE if answers else subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
    )
