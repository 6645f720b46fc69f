"""Each host's last good capture and its errors, kept outside the database, which may be what is broken."""

import json
import os
import time

from seasoned.base.events import Json
from seasoned.base.paths import folder_in_home, in_home
from seasoned.base.text import clip

HEALTH = "health"
ERROR_DAYS = 7
IDLE_SECONDS = 10 * 60
LOG_BYTES = 200_000


def note_capture(host: str) -> None:
    path = os.path.join(folder_in_home(HEALTH), f"{host}.captured")
    with open(path, "a"):
        os.utime(path)


def note_error(host: str, cause: str) -> None:
    path = os.path.join(folder_in_home(HEALTH), f"{host}.errors")
    if os.path.exists(path) and os.path.getsize(path) > LOG_BYTES:
        os.replace(path, f"{path}.older")
    with open(path, "a", encoding="utf-8") as log:
        log.write(json.dumps([time.time(), clip(cause, 400)]) + "\n")


def host_health() -> dict[str, dict[str, Json]]:
    """For each host that has run a hook: `last_capture` and `last_error_time` (epoch seconds, or None), the number
    of `errors` in the last week, and the `last_error` (or None)."""
    names = os.listdir(in_home(HEALTH)) if os.path.isdir(in_home(HEALTH)) else []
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
    errors = []
    if os.path.exists(path):
        with open(path, "rb") as log:
            for line in log:
                try:
                    when, cause = json.loads(line)
                except (ValueError, TypeError):
                    continue  # half a line, from a full disk
                if when > time.time() - ERROR_DAYS * 86400:
                    errors.append((when, cause))
    return errors


def user_is_busy() -> bool:
    """Replays on a subscription draw on the limits that the user is working within."""
    return any(time.time() - (health["last_capture"] or 0) < IDLE_SECONDS for health in host_health().values())
