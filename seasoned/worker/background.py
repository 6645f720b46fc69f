"""The background worker. It runs a round of learning for each wake-up, and then exits.

A file lock lets only one process learn at a time. The system frees the lock of one that dies.
"""

import os
import time
from contextlib import suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from seasoned.base.launch import WAKE
from seasoned.base.loading import loading
from seasoned.base.paths import folder_in_home, in_home, is_paused
from seasoned.worker.crashes import note_crash

NICENESS = 10
SETTLE_SECONDS = 0.5  # lets the hook that follows a tool call reach the spool, so both make one episode
IDLE_POLL_SECONDS = 15


def worker_lock() -> BaseFileLock:
    return FileLock(os.path.join(folder_in_home(), "worker.lock"))


def main() -> None:
    if hasattr(os, "nice"):
        os.nice(NICENESS)
    try:
        if _answer_wake_ups():
            _wait_until_the_user_is_idle()
    except Exception:
        note_crash()
        raise


def _answer_wake_ups() -> bool:
    """Run rounds until no wake-up is left. Returns whether some replays wait for the user to stop working."""
    wake, deferred = Path(in_home(WAKE)), False
    # The file is looked at again after the lock is let go, so a wake-up that came in between is not lost.
    with suppress(Timeout):
        while wake.exists() and not is_paused():
            with worker_lock().acquire(blocking=False):
                with loading():  # slow, so only the elected process imports it
                    from seasoned.worker.round import learn_everywhere

                time.sleep(SETTLE_SECONDS)
                wake.unlink(missing_ok=True)
                deferred = any(report.deferred for report in learn_everywhere().values())
    return deferred


def _wait_until_the_user_is_idle() -> None:
    """Run the deferred replays once the user is idle. No hook fires when someone walks away, so this polls."""
    from seasoned.base.spool import user_is_busy

    with suppress(Timeout), FileLock(in_home("waiting.lock"), blocking=False):
        while os.path.isdir(in_home()) and not is_paused():
            if user_is_busy():
                time.sleep(IDLE_POLL_SECONDS)
                continue
            Path(in_home(WAKE)).touch()
            if not _answer_wake_ups():
                return
