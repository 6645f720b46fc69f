"""Where hooks leave events for the worker: one small file each, so that no lock can stall a host."""

import json
import os
import time
from collections.abc import Iterator

from seasoned.base.events import Event
from seasoned.base.marks import fingerprint, write_whole
from seasoned.base.paths import folder_in_home

SPOOL = "spool"


def append(event: Event) -> None:
    write_whole(os.path.join(folder_in_home(SPOOL), f"{time.time_ns():020d}-{os.getpid()}.json"), json.dumps(event))


def spooled_files(home: str | os.PathLike[str]) -> list[str]:
    """Oldest first."""
    folder = os.path.join(home, SPOOL)
    names = os.listdir(folder) if os.path.isdir(folder) else []
    return [os.path.join(folder, name) for name in sorted(names) if name.endswith(".json")]


def read_event(path: str) -> Event | None:
    """None if the file is gone, or was damaged by a crash."""
    try:
        with open(path, "rb") as file:
            event = json.load(file)
    except (FileNotFoundError, ValueError):
        return None
    return event if isinstance(event, dict) and "moment" in event else None


def event_key(event: Event) -> str:
    """The same for two deliveries of one event, through whichever host's hook they came."""
    fields = ("session", "project", "moment", "id", "kind", "input", "output", "failed")
    return fingerprint(*(event[field] for field in fields))


def read_events(home: str | os.PathLike[str]) -> Iterator[Event]:
    """The events in a home's spool, each once. Nothing is removed."""
    keys = set()
    for event in filter(None, map(read_event, spooled_files(home))):
        key = event_key(event)
        if not event["id"] or key not in keys or event["shown"]:
            keys.add(key)
            yield event
