"""Draining the spool into episodes."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from seasoned.base.answers import words_in_result
from seasoned.base.events import Event
from seasoned.base.files import remove
from seasoned.base.known_secrets import watch_secrets
from seasoned.base.paths import CONVERSATIONS, find_checkout, find_project
from seasoned.base.snapshot import settled
from seasoned.base.spool import SPOOL, event_key, note_error, read_event, spooled_files
from seasoned.base.text import fingerprint
from seasoned.history.episodes import IDLE_SECONDS, Conversation, join_unseen
from seasoned.memory.store.conversations import delete_expired_events, note_spooled_event
from seasoned.memory.store.episodes import open_and_idle_since, open_in_session
from seasoned.memory.store.jobs import enqueue
from seasoned.memory.store.projects import register_project
from seasoned.memory.store.records import Episode, Firing
from seasoned.memory.store.store import Store
from seasoned.memory.store.triggers import note_compliance, note_firing

BATCH = 200
REMEMBERED_SECONDS = 14 * 86400


def take_in(store: Store) -> None:
    """Safe to kill: a file is removed only after its transaction, which also notes that it was taken."""
    files = spooled_files(store.home)
    for start in range(0, len(files), BATCH):
        batch = files[start : start + BATCH]
        events = {path: event for path in batch if (event := _ready(path))}
        for root in {str(event.get("root")) for event in events.values()}:
            if os.path.isdir(root):  # a value may have been put into a secret file since the hook saw it
                watch_secrets(find_checkout(root))
        _take_what_can_be_stored(store, events)
        for path in batch:
            remove(path)
    now = time.time()
    with store.transaction():
        _close(store, open_and_idle_since(store, now - IDLE_SECONDS))
        join_unseen(store, now)
        delete_expired_events(store, now)
    _sweep(store.home, now - REMEMBERED_SECONDS)


def _ready(path: str) -> Event | None:
    """Waiting for a snapshot happens here, before the write lock is taken."""
    event = read_event(path)
    if not event and os.path.exists(path):
        note_error("unknown", "A recorded event was damaged, probably by a crash or a full disk, and was left out.")
    if event and event.get("snapshot"):
        event["snapshot"] = settled(find_project(event["root"]), event["snapshot"])
    return event


def _take_what_can_be_stored(store: Store, events: dict[str, Event]) -> None:
    """One odd event must not block the spool for good. A fault of the disk or the database leaves all for later."""
    try:
        with store.transaction():
            take_events(store, events)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        if len(events) == 1:
            note_error("unknown", f"A recorded event could not be stored, and was left out: {error!r}")
            return
        for path, event in events.items():
            _take_what_can_be_stored(store, {path: event})


def take_events(store: Store, events: dict[str, Event]) -> None:
    conversations: dict[tuple[str, str], list[Event]] = {}
    for path, event in events.items():
        key = event_key(event) if event["id"] and event["moment"] != "end" else fingerprint(os.path.basename(path))
        if not note_spooled_event(store, key, time.time() + REMEMBERED_SECONDS):
            # Of two deliveries, it may have been the second that showed a memory.
            if not event["shown"] or event["moment"] != "step":
                continue
            event = event | {"kind": "message", "tool": "", "input": "", "snapshot": None}
        conversations.setdefault((event["session"], event["project"]), []).append(event)
    for (session, project), its_events in conversations.items():
        register_project(store, project, its_events[-1]["root"])
        conversation = Conversation(store, session, project, "hook")
        for event in its_events:
            conversation.take(event)
            if words := words_in_result(event):
                conversation.take(words | {"agent": ""})
            _take_firings(store, event)
        conversation.save()
    for event in events.values():
        if event["moment"] == "end":  # it may have worked in other projects than the one where it ended
            _close(store, open_in_session(store, event["session"], event["time"]))


def _take_firings(store: Store, event: Event) -> None:
    """Store what the triggers did."""
    project, session = event["project"], event["session"]
    for fields in event.get("firings", ()):
        where = {"project": project, "session": session, "host": event["host"], "created": event["time"]}
        note_firing(store, Firing.model_validate(fields | where))
    if event["moment"] in ("turn_end", "end"):
        note_compliance(store, project, session)


def _close(store: Store, episodes: list[Episode]) -> None:
    for episode in episodes:
        conversation = Conversation(store, episode.session, episode.project, "hook")
        if conversation.episode and conversation.episode.id == episode.id:
            conversation.close()  # which also settles a turn that never ended
            conversation.save()
        else:
            store.episodes.update(episode.id, state="closed")
            enqueue(store, episode.project, "verify", episode.id)


def _sweep(home: Path, before: float) -> None:
    """Remove the marks of old conversations, and what killed hooks half wrote."""
    for path in (*home.glob(f"{CONVERSATIONS}/*"), *home.glob(f"{SPOOL}/*.partial")):
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < before:
                (shutil.rmtree if path.is_dir() else os.unlink)(path)
