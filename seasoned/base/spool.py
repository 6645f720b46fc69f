"""What hooks leave for other processes: their events, and each host's last capture and errors.

All are small files outside the database, so that no lock can stall a host and a broken database can be reported.
"""

import json
import os
import time
from collections.abc import Iterator

from seasoned.base.events import Event, Json
from seasoned.base.files import paths_in, read_lines, write_whole
from seasoned.base.paths import folder_in_home, in_home
from seasoned.base.text import fingerprint

SPOOL = "spool"

HEALTH = "health"
ERROR_DAYS = 7
IDLE_SECONDS = 10 * 60
LOG_BYTES = 200_000


def append(event: Event) -> None:
    write_whole(os.path.join(folder_in_home(SPOOL), f"{time.time_ns():020d}-{os.getpid()}.json"), json.dumps(event))


def spooled_files(home: str | os.PathLike[str]) -> list[str]:
    """Oldest first."""
    return paths_in(os.path.join(home, SPOOL), ".json")


def read_event(path: str) -> Event | None:
    """None if the file is gone, or was damaged by a crash."""
    try:
        with open(path, "rb") as file:
            event: Event | None = json.load(file)
    except (FileNotFoundError, ValueError):
        return None
    return event if isinstance(event, dict) and "moment" in event else None


def event_key(event: Event) -> str:
    """The same for two deliveries of one event, through whichever host's hook they came."""
    where = (event["session"], event["project"], event["moment"], event["id"])
    return fingerprint(*where, event["kind"], event["input"], event["output"], event["failed"])


def read_events(home: str | os.PathLike[str]) -> Iterator[Event]:
    """The events in a home's spool, each once. Nothing is removed."""
    keys = set()
    for event in filter(None, map(read_event, spooled_files(home))):
        key = event_key(event)
        if not event["id"] or key not in keys or event["shown"]:
            keys.add(key)
            yield event


def note_capture(host: str) -> None:
    path = os.path.join(folder_in_home(HEALTH), f"{host}.captured")
    with open(path, "a"):
        os.utime(path)


def note_error(host: str, cause: str) -> None:
    from seasoned.base.redact import safe_clip  # the hook before a call does not need it

    path = os.path.join(folder_in_home(HEALTH), f"{host}.errors")
    if os.path.exists(path) and os.path.getsize(path) > LOG_BYTES:
        os.replace(path, f"{path}.older")
    with open(path, "a", encoding="utf-8") as log:
        log.write(json.dumps([time.time(), safe_clip(cause, 400)]) + "\n")


def host_health() -> dict[str, dict[str, Json]]:
    """For each host that has run a hook: `last_capture` and `last_error_time` (epoch seconds, or None), the number
    of `errors` in the last week, and the `last_error` (or None)."""
    names = map(os.path.basename, paths_in(in_home(HEALTH)))
    health = {}
    for host in sorted({name.partition(".")[0] for name in names} - {""}):
        captured = in_home(HEALTH, f"{host}.captured")
        errors = _errors(in_home(HEALTH, f"{host}.errors.older")) + _errors(in_home(HEALTH, f"{host}.errors"))
        when, cause = errors[-1] if errors else (None, None)
        last_capture = os.path.getmtime(captured) if os.path.exists(captured) else None
        health[host] = {
            "last_capture": last_capture,
            "errors": len(errors),
            "last_error": cause,
            "last_error_time": when,
        }
    return health


def _errors(path: str) -> list[tuple[float, str]]:
    entries = (each for each in read_lines(path) if isinstance(each, list) and len(each) == 2)
    return [(when, cause) for when, cause in entries if when > time.time() - ERROR_DAYS * 86400]


def user_is_busy() -> bool:
    """Replays on a subscription draw on the limits that the user is working within."""
    return any(time.time() - (health["last_capture"] or 0) < IDLE_SECONDS for health in host_health().values())
