"""The traceback of the latest unexpected error, which `seasoned status` points to."""

import traceback
from pathlib import Path

from seasoned.hook.paths import in_home
from seasoned.hook.redact import redact
from seasoned.worker.overview import CRASH_LOG


def note_crash() -> None:
    Path(in_home(CRASH_LOG)).write_text(redact(traceback.format_exc()), encoding="utf-8", errors="replace")


def clear_crash() -> None:
    Path(in_home(CRASH_LOG)).unlink(missing_ok=True)
