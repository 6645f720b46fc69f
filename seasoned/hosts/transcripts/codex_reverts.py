"""Newer versions of Codex take turns back by starting another file, `…THREAD_FILE.jsonl`, and leave the old one whole.

The new file's `history_base` names an earlier file, and the record at which that one stops counting.
"""

import glob
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from seasoned.hosts.transcripts.reader import TranscriptRecord, UnreadableError
from seasoned.hosts.transcripts.records import records_in

ALWAYS = 1.0  # a time before any other


def reverted_since(path: Path, header: TranscriptRecord) -> float | None:
    """The time of the first record that this file replaces, if it replaces any."""
    thread, base = str(header["id"]), header.get("history_base")
    if not isinstance(base, dict) or base.get("thread_id") == header.get("forked_from_id"):
        return ALWAYS if f"{thread}_" in path.name else None
    for file in (each for each in _files_of(thread, path) if f"{base['thread_id']}.jsonl" in each.name):
        with suppress(UnreadableError, OSError):
            time = ""
            for record in filter(None, records_in(file)):
                time = record["timestamp"]
                if record.get("ordinal", -1) >= base["end_ordinal_exclusive"]:
                    return datetime.fromisoformat(time).timestamp()
            return datetime.fromisoformat(time).timestamp() + 0.001  # the cut is at its end, before a later file
    return None


def _files_of(thread: str, path: Path) -> Iterator[Path]:
    """Codex keeps them in a folder for each day, or in its archive."""
    pattern = f"*{glob.escape(thread)}*.jsonl*"
    yield from path.parent.glob(pattern)
    if home := next((each.parent for each in path.absolute().parents if each.name.endswith("sessions")), None):
        yield from home.glob(f"*sessions/**/{pattern}")
