"""One run of the hook: reads a payload, replies with memory, and records the event, each against a deadline."""

import _thread
import json
import os
import sqlite3
import time
from collections.abc import Callable, Sequence

from seasoned.base import spool
from seasoned.base.capture_enabled import excludes, is_capture_enabled
from seasoned.base.errors import SeasonedError
from seasoned.base.events import INPUT_LIMIT, Event, Json, closes_episode, place, sanitised, touches_excluded
from seasoned.base.files import SeenSet
from seasoned.base.known_secrets import watch_secrets
from seasoned.base.paths import (
    CONVERSATIONS,
    DATABASE,
    OWN_RUN_VARIABLE,
    Project,
    in_home,
    is_frozen,
)
from seasoned.base.spool import note_capture, note_error
from seasoned.base.text import fingerprint
from seasoned.hook.payloads import EVENTS, read_payload, reply
from seasoned.hook.placement import Placement
from seasoned.recall.delivery import Delivery, briefing, skills_for, tips_after

COMPACTED, BRIEFED_AGAIN = "(compacted)", "(briefed again)"
BUSY_SECONDS = 0.3

SNAPSHOT_SECONDS = 0.5
CLOSING_SNAPSHOT_SECONDS = 0.3  # hosts end a closing hook after about a second

PAYLOAD_BYTES = 32 * 2**20
# Seconds from our start by which each stage must be over. One that hangs is left behind, and the next still runs.
READ_BY, REPLY_BY, SNAPSHOT_BY, RECORD_BY, EXIT_BY = 1.0, 1.2, 1.35, 1.55, 1.65


def respond(event: Event, project: Project, other_roots: Sequence[Project] = ()) -> Delivery:
    seen = SeenSet(in_home(CONVERSATIONS, fingerprint(project.id, event["session"], event["agent"])))
    if event["moment"] == "compact" or (event["moment"] == "start" and event["source"] != "resume"):
        seen.clear()  # the agent's context is new, so it has seen no tip
    if event["moment"] == "compact":
        seen.add(COMPACTED)
    if not event["answerable"] or not os.path.exists(in_home(DATABASE)):
        return Delivery()
    connection, parts = _read_only(in_home(DATABASE)), []
    # Some hosts send no start after compacting: there the briefing goes with the next reply.
    owed = event["host"] != "opencode" and COMPACTED in seen and seen.add(BRIEFED_AGAIN)
    if owed or event["moment"] in ("start", "brief"):
        parts += _briefings(connection, project, other_roots, described=event["host"] in ("cursor", "vscode"))
    if event["kind"] == "prompt":
        parts.append(skills_for(connection, project, event["input"][:INPUT_LIMIT]))
    elif event["tool"]:
        tool, command = ("shell", event["input"][:INPUT_LIMIT]) if event["kind"] == "shell" else (event["tool"], "")
        # Tips hold in any checkout, so they are matched against relative paths.
        command = command.replace(project.root, os.path.relpath(project.root, os.path.join(project.root, event["cwd"])))
        call = (tool, command, event["output"], event["failed"], event["cwd"])
        parts.append(tips_after(connection, project.id, *call, seen))
    text = "\n".join(part.text for part in parts if part.text)
    return Delivery(text, [name for part in parts for name in part.names])


def _briefings(
    connection: sqlite3.Connection, project: Project, other_roots: Sequence[Project], described: bool
) -> list[Delivery]:
    """The project's briefing. In a window with several roots, each root's briefing under its folder's name."""
    own = briefing(connection, project, described=described)
    if not other_roots:
        return [own]
    texts = {project.root: own.text} | {each.root: briefing(connection, each, False).text for each in other_roots}
    return [Delivery("\n".join(f"For work in {root}:\n{text}" for root, text in texts.items() if text), own.names)]


def is_answered_elsewhere(registered_as: str, event: Event) -> bool:
    """Cursor runs Claude Code's hooks beside its own. If we are in both, only its own replies."""
    if event["host"] != "cursor" or registered_as == "cursor":
        return False
    try:
        with open(os.path.expanduser("~/.cursor/hooks.json"), "rb") as hooks:
            return b"seasoned" in hooks.read()
    except OSError:
        return False


def _read_only(path: str) -> sqlite3.Connection:
    escaped = path.replace("%", "%25").replace("?", "%3f").replace("#", "%23")
    return sqlite3.connect(f"file:{escaped}?mode=ro", uri=True, timeout=BUSY_SECONDS)


def is_recorded(event: Event, project: Project) -> bool:
    if is_frozen():
        return True  # a replay reads its scratch spool
    return is_capture_enabled(project, project.root) and not touches_excluded(event, project.root, excludes())


def snapshot_for(event: Event, project: Project, roots: int = 1) -> str | None:
    """The snapshot that the event needs, if any. `roots` is how many projects must share the time for it."""
    if is_frozen() or not project.git_dir:
        return None
    if event["kind"] != "prompt" and event["moment"] not in ("turn_end", "end") and not closes_episode(event):
        return None
    from seasoned.base.snapshot import quick_snapshot

    return quick_snapshot(project, CLOSING_SNAPSHOT_SECONDS if event["moment"] == "end" else SNAPSHOT_SECONDS / roots)


def hold(event: Event, placement: Placement) -> None:
    """Keep the event for each root of the window, until the turn shows which root it is about."""
    projects = [placement.project, *placement.others]
    for project in (each for each in projects if is_recorded(event, each)):
        event["snapshot"] = snapshot_for(event, project, len(projects))
        placement.hold(_as_recorded(event, project), project)
        event["shown"] = []  # those were the first project's memories


def _as_recorded(event: Event, project: Project) -> Event:
    watch_secrets(project, in_hook=True)
    kept = sanitised(event) | {"project": project.id, "root": project.root}
    if event["kind"] == "prompt":
        kept["committed"] = _last_commit_time(project)
    return kept


def record(event: Event, placement: Placement) -> None:
    if event["moment"] == "compact" or (event["moment"] == "brief" and not event["shown"]):
        return
    project = placement.project
    placement.release()
    spool.append(_as_recorded(event, project))
    project.note_location()
    note_capture(event["host"])
    if event["moment"] in ("start", "turn_end", "end"):
        from seasoned.base.launch import start_worker

        start_worker()


def _last_commit_time(project: Project) -> float:
    """When this checkout last committed, if that was the last thing that moved its HEAD. People commit by hand too."""
    if not project.git_dir:
        return 0
    reflog = os.path.join(project.git_dir, "logs", "HEAD")
    try:
        with open(reflog, "rb") as file:
            file.seek(max(0, os.path.getsize(reflog) - 4096))
            last_entry = file.read().rstrip().rpartition(b"\n")[2]
        return os.path.getmtime(reflog) if b"\tcommit" in last_entry else 0
    except OSError:
        return 0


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
    event, placement = arrived
    project = placement.project
    if not is_answered_elsewhere(host, event):
        stages.run("Reading memory from the database", REPLY_BY, lambda: _reply(event, placement))
    if placement.others and placement.must_hold(event):
        stages.run("Holding the event", RECORD_BY, lambda: hold(event, placement))
    elif stages.run("Reading the settings", SNAPSHOT_BY, lambda: is_recorded(event, project)):
        event["snapshot"] = stages.run("Taking a snapshot", SNAPSHOT_BY, lambda: snapshot_for(event, project))
        stages.run("Recording the event", RECORD_BY, lambda: record(event, placement))


def _arguments(arguments: list[str]) -> tuple[str, str | None]:
    """The host, and the folder given with --project."""
    words = [word for argument in arguments for word in argument.replace("--project=", "--project\0", 1).split("\0")]
    folder = None
    if "--project" in words[:-1]:
        folder = words.pop(words.index("--project") + 1)
        words.remove("--project")
    return (words[0] if words else ""), folder


def _read(host: str, folder: str | None) -> tuple[Event, Placement] | None:
    payload = _payload()
    event = None if os.environ.get(OWN_RUN_VARIABLE) else read_payload(host, payload)
    if not event:
        return None
    placement = Placement(event, folder)
    place(event, placement.project.root)
    return event, placement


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


def _reply(event: Event, placement: Placement) -> None:
    delivery = respond(event, placement.project, placement.others)
    if delivery.text:
        os.write(1, reply(event, delivery.text).encode())
        event["shown"] = delivery.names
