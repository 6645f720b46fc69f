"""Records an event: its snapshot, its file in the spool, and its entry in the turn's log."""

import os

from seasoned.base import spool
from seasoned.base.capture_enabled import excludes, is_capture_enabled
from seasoned.base.events import Event, closes_episode, sanitised, touches_excluded
from seasoned.base.paths import Project, is_frozen
from seasoned.hook.payloads import ASIDES
from seasoned.hook.placement import Placement
from seasoned.hook.turn_log import note

SNAPSHOT_SECONDS = 0.5
CLOSING_SNAPSHOT_SECONDS = 0.3  # hosts end a closing hook after about a second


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
        placement.hold(kept := _as_recorded(event, project), project)
        note(event, kept, project)
        event["shown"] = []  # those were the first project's memories


def _as_recorded(event: Event, project: Project) -> Event:
    from seasoned.base.known_secrets import watch_secrets  # a refusal holds no text, and must be quick

    watch_secrets(project, in_hook=True)
    kept = sanitised(event) | {"project": project.id, "root": project.root}
    kept.pop("arguments", None)
    if event["kind"] == "prompt":
        kept["committed"] = _last_commit_time(project)
    return kept


def record(event: Event, placement: Placement) -> None:
    project, is_aside = placement.project, event.get("source") in ASIDES
    if is_aside:
        note(event, event, project)
    if is_aside or event["moment"] == "compact" or (event["moment"] == "brief" and not event["shown"]):
        return
    placement.release()
    spool.append(kept := _as_recorded(event, project))
    note(event, kept, project)
    project.note_location()
    spool.note_capture(event["host"])
    if event["moment"] in ("start", "turn_end", "end"):
        from seasoned.base.launch import start_worker

        start_worker()


def record_trigger(event: Event, project: Project) -> None:
    has_text = any(each["subject"] for each in event["firings"])
    spool.append(_as_recorded(event, project) if has_text else event | {"project": project.id, "root": project.root})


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
