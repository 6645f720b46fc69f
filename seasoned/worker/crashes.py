"""Keeps the traceback of the worker's latest unexpected error, which `seasoned status` points to."""

import time
from pathlib import Path
from typing import Any

from seasoned.base.durations import DAY
from seasoned.base.paths import in_home
from seasoned.base.redact import redact
from seasoned.base.spool import ERROR_DAYS

CRASH_LOG = "worker-crash.log"


def note_crash() -> None:
    import traceback  # `seasoned status` only reads the log, and has to answer at once

    Path(in_home(CRASH_LOG)).write_text(redact(traceback.format_exc()), encoding="utf-8", errors="replace")


def clear_crash() -> None:
    Path(in_home(CRASH_LOG)).unlink(missing_ok=True)


def recent_crash() -> dict[str, Any] | None:
    log = Path(in_home(CRASH_LOG))
    if not log.is_file() or (moment := log.stat().st_mtime) < time.time() - ERROR_DAYS * DAY:
        return None
    cause = log.read_text(encoding="utf-8", errors="replace").strip().rpartition("\n")[2]
    return {"time": moment, "cause": cause, "log": str(log)}
