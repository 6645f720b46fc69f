"""What a hook records: the event, the state of the files at a boundary, and a nudge for the worker."""

import os

from seasoned.base import spool
from seasoned.base.events import Event, closes_episode, sanitised, touches_excluded
from seasoned.base.health import note_capture
from seasoned.base.paths import is_frozen
from seasoned.base.project import Project
from seasoned.base.switches import capturing, excludes

SNAPSHOT_SECONDS = 0.5
CLOSING_SNAPSHOT_SECONDS = 0.3  # hosts end a closing hook after about a second


def is_recorded(event: Event, project: Project) -> bool:
    if is_frozen():
        return True  # a replay reads its scratch spool
    return capturing(project, project.root) and not touches_excluded(event, project.root, excludes())


def snapshot_for(event: Event, project: Project) -> str | None:
    if is_frozen() or not project.git_dir:
        return None
    if event["kind"] != "prompt" and event["moment"] not in ("turn_end", "end") and not closes_episode(event):
        return None
    from seasoned.base.snapshot import quick_snapshot

    return quick_snapshot(project, CLOSING_SNAPSHOT_SECONDS if event["moment"] == "end" else SNAPSHOT_SECONDS)


def record(event: Event, project: Project) -> None:
    if event["moment"] == "compact" or (event["moment"] == "brief" and not event["shown"]):
        return
    kept = sanitised(event) | {"project": project.id, "root": project.root}
    if event["kind"] == "prompt":
        kept["committed"] = _last_commit_time(project)
    spool.append(kept)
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
