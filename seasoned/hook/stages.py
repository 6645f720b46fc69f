"""One run of the hook: read a payload, reply with memory, spool the event, each against a deadline."""

import _thread
import json
import os
import time
from collections.abc import Callable

from seasoned.base.errors import SeasonedError
from seasoned.base.events import Event, Json, place
from seasoned.base.health import note_error
from seasoned.base.paths import OWN_RUN_VARIABLE, is_inside
from seasoned.base.project import Project, find_project
from seasoned.hook.payloads import EVENTS, read_payload, reply
from seasoned.hook.record import is_recorded, record, snapshot_for
from seasoned.hook.respond import is_answered_elsewhere, respond

PAYLOAD_BYTES = 32 * 2**20
# Seconds from our start by which each stage must be over. One that hangs is left behind, and the next still runs.
READ_BY, REPLY_BY, SNAPSHOT_BY, RECORD_BY, EXIT_BY = 1.0, 1.2, 1.35, 1.55, 1.65


class Stages:
    """Runs each stage in a thread of its own against a deadline, and collects the faults."""

    def __init__(self) -> None:
        self.began = time.monotonic()
        self.faults: list[str] = []

    def run(self, doing: str, deadline: float, action: Callable[[], Json]) -> Json:
        """The action's result, or None if it failed or is late."""
        results, done = [], _thread.allocate_lock()

        def attempt() -> None:
            try:
                results.append(action())
            except Exception as error:
                cause = error if isinstance(error, SeasonedError) else f"{type(error).__name__}: {error}"
                self.faults.append(f"{doing}: {cause}")
            finally:
                done.release()

        done.acquire()
        _thread.start_new_thread(attempt, ())
        if not done.acquire(timeout=max(0.05, self.began + deadline - time.monotonic())):
            self.faults.append(f"{doing}: not finished after {deadline} s")
        return results[0] if results else None


def run_hook(arguments: list[str]) -> None:
    stages = Stages()
    host, folder = _arguments(arguments)
    if host in ("-h", "--help"):
        print(f"Usage: seasoned-hook [--project FOLDER] {'|'.join(EVENTS)} < PAYLOAD", flush=True)
        return
    _handle(host, folder, stages)
    if stages.faults:
        cause = "; ".join(stages.faults)
        stages.run("Noting the fault", EXIT_BY, lambda: note_error(host if host in EVENTS else "unknown", cause))


def _handle(host: str, folder: str | None, stages: Stages) -> None:
    arrived = stages.run("Reading the payload", READ_BY, lambda: _read(host, folder))
    if not arrived:
        return
    event, project = arrived
    if not is_answered_elsewhere(host, event):
        stages.run("Reading memory from the database", REPLY_BY, lambda: _reply(event, project))
    if stages.run("Reading the settings", SNAPSHOT_BY, lambda: is_recorded(event, project)):
        event["snapshot"] = stages.run("Taking a snapshot", SNAPSHOT_BY, lambda: snapshot_for(event, project))
        stages.run("Recording the event", RECORD_BY, lambda: record(event, project))


def _arguments(arguments: list[str]) -> tuple[str, str | None]:
    """The host, and the folder given with --project."""
    words = [word for argument in arguments for word in argument.replace("--project=", "--project\0", 1).split("\0")]
    folder = None
    if "--project" in words[:-1]:
        folder = words.pop(words.index("--project") + 1)
        words.remove("--project")
    return (words[0] if words else ""), folder


def _read(host: str, folder: str | None) -> tuple[Event, Project] | None:
    payload = _payload()
    event = None if os.environ.get(OWN_RUN_VARIABLE) else read_payload(host, payload)
    if not event:
        return None
    project = find_project(folder or event["folder"])
    if not folder and not project.git_dir and is_inside(event["folder"], event["opened"]):
        project = find_project(event["opened"])  # without git, only the host knows where the project's top is
    place(event, project.root)
    return event, project


def _payload() -> Json:
    """Stops at the end of the JSON, since a host may leave the pipe open."""
    data = bytearray()
    while chunk := os.read(0, 2**20):
        if len(data) <= PAYLOAD_BYTES:  # past the limit we only drain, so that the host's write does not fail
            data += chunk
            if len(chunk) < 2**16 and chunk.rstrip().endswith(b"}") and (payload := _parsed(data)) is not None:
                return payload
    if len(data) > PAYLOAD_BYTES:
        raise SeasonedError(f"It is over the limit of {PAYLOAD_BYTES // 2**20} MB, so this one event was left out.")
    if (payload := _parsed(data)) is None:
        raise SeasonedError(
            f"It is {'not JSON' if data.strip() else 'empty'}. `seasoned init` repairs the hook's entry."
        )
    return payload


def _parsed(data: bytearray) -> Json:
    try:
        return json.loads(data.decode("utf-8-sig", "replace"))
    except ValueError:
        return None


def _reply(event: Event, project: Project) -> None:
    delivery = respond(event, project)
    if delivery.text:
        os.write(1, reply(event, delivery.text).encode())
        event["shown"] = delivery.names
