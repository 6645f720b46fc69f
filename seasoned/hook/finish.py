"""Decides what is said as the agent stops: the triggers that are due, and a check that still fails."""

import os
from collections import namedtuple

from seasoned.base.events import Event, Json, relative
from seasoned.base.injected import wrap
from seasoned.base.paths import CONFIG, Project, in_home
from seasoned.base.snapshot import changed_paths
from seasoned.base.text import fingerprint, shorten
from seasoned.hook.replies import HookReply
from seasoned.hook.state import TurnLog, open_database, portable_line
from seasoned.recall.due import ShellRun, applies_at_finish, is_due_at_finish
from seasoned.recall.trigger import TriggerLike
from seasoned.recall.triggered import TriggeredMemory, firing, triggered_memories

SENT_BACK = "Before you finish:"
WAY_ON = "If a point does not apply here, say why and finish. You will not be sent back again."
LONGEST_COMMAND = 200

LoggedRun = namedtuple("LoggedRun", ["time", "run"])


def answer_finish(event: Event, project: Project) -> HookReply:
    """Also adds to the event what the triggers did. A turn is prolonged at most once."""
    log, connection = TurnLog(event["session"], project), open_database()
    turn = _TurnSoFar(log.entries(), event["snapshot"], project)
    due = _due_memories(triggered_memories(connection, project.id) if connection else [], turn)
    failing = turn.failing_checks()
    earlier = [entry for entry in turn.entries if entry["is"] == "sent back"]
    points = [memory.as_told(missing) for memory, missing in due.items()]
    if failing and _sends_back_on_failure():
        points += [
            f"- `{line}` failed after your last edit. Fix it, or tell the user that it fails." for line in failing
        ]
    if points and not earlier and not event.get("prolonged"):
        keys = {memory.name: fingerprint(event["session"], memory.name, event["time"]) for memory in due}
        log.add("sent back", event["time"], keys=keys)  # if this cannot be written, the agent is not sent back
        event["firings"] = [firing(keys[each.name], each.name, "finish", missing) for each, missing in due.items()]
        event["shown"] = list(keys)
        return HookReply(send_back=wrap("\n".join([SENT_BACK, *points, WAY_ON])))
    keys, still_due = earlier[0]["keys"] if earlier else {}, {memory.name for memory in due}
    event["firings"] = [
        firing(key, name, "finish", outcome="overrode" if name in still_due else "complied")
        for name, key in keys.items()
    ]
    notices = [f"Seasoned: `{line}` failed after the last edit, and has not passed since." for line in failing]
    if turn.entries:
        if turn.has_edits():
            log.add("edited earlier", event["time"])
        if earlier:
            log.add("sent back", event["time"], keys={})
        log.keep_only("edited earlier", "sent back")
        log.add("ended", event["time"])
    return HookReply(notice="\n".join(notices))


def _due_memories(memories: list[TriggeredMemory], turn: "_TurnSoFar") -> dict[TriggeredMemory, str]:
    """Each memory that is due, with what is missing."""
    found = {}
    for memory in memories:
        for due in (each for each in memory.triggers if each.at == "finish"):
            changed = [path for path in turn.changes() if applies_at_finish(due, [path])]
            if changed and is_due_at_finish(due, list(turn.changes()), turn.runs_after(changed)):
                found[memory] = _missing(due, changed)
    return found


def _missing(due: TriggerLike, changed: list[str]) -> str:
    files = changed[0] + (f" and {len(changed) - 1} more" if changed[1:] else "")
    unmet = f"{' or '.join(due.paths)} did not" if due.paths else f"`{due.require}` has not passed since"
    return f"{shorten(files, LONGEST_COMMAND)} changed, and {unmet}."


def _sends_back_on_failure() -> bool:
    import tomllib

    try:
        with open(in_home(CONFIG), encoding="utf-8-sig") as file:
            return tomllib.loads(file.read())["finish"]["send_back"] is True
    except (OSError, ValueError, KeyError, TypeError):
        return False  # `seasoned doctor` reports a file that cannot be read


class _TurnSoFar:
    """What a turn changed and ran, by its log and its snapshots."""

    def __init__(self, entries: list[Json], snapshot: str | None, project: Project) -> None:
        self.entries, self._snapshot, self._project = entries, snapshot, project
        self.began = next((entry for entry in entries if entry["is"] == "began"), None)
        self._runs = []
        for entry in (each for each in entries if each["is"] == "shell"):
            line, exit_code, output, cwd = entry["run"]
            run = ShellRun(portable_line(line, cwd, project), exit_code, output, cwd)
            self._runs.append(LoggedRun(entry["time"], run))
        self._changes: dict[str, float] | None = None

    def changes(self) -> dict[str, float]:
        """When each file that the agent changed was last changed."""
        if self._changes is None:
            shown, paths = self._shown_edits(), None
            if self.began and any(entry["is"] in ("shell", "edit", "call") for entry in self.entries):
                paths = changed_paths(self._project, self.began["snapshot"], self._snapshot)
            self._changes = {
                path: max(shown.get(path, 0), self._modified(path)) for path in (shown if paths is None else paths)
            }
        return self._changes

    def has_edits(self) -> bool:
        """A quick answer, which reads no snapshot."""
        before = self.began and self.began["snapshot"]
        return bool(before and self._snapshot and before != self._snapshot) or bool(self._shown_edits())

    def runs_after(self, paths: list[str]) -> list[ShellRun]:
        """A run that ended after a change counts, since a formatter changes files itself."""
        last = max((self.changes()[path] for path in paths), default=0)
        return [each.run for each in self._runs if each.time >= last]

    def failing_checks(self) -> list[str]:
        """The lines of checks that failed after the last edit, with no pass of their kind since."""
        if not self._runs:
            return []
        from seasoned.recall.check_runs import still_failing

        if not still_failing([each.run for each in self._runs]):
            return []
        if not self.has_edits() and not any(entry["is"] == "edited earlier" for entry in self.entries):
            return []
        edited = max(self._shown_edits().values(), default=0)
        runs = self.runs_after(list(self.changes()))
        since = [each.run for each in self._runs if each.time >= edited and each.run in runs]
        return [shorten(line, LONGEST_COMMAND) for line in still_failing(since)]

    def _shown_edits(self) -> dict[str, float]:
        """The edits that the calls themselves show. Where there are no snapshots, these are all that is known."""
        from seasoned.recall.shell_edits import may_edit, shell_edits

        edits = [(entry["time"], path) for entry in self.entries if entry["is"] == "edit" for path in entry["paths"]]
        for time, run in self._runs:
            if may_edit(run.line):
                edits += [(time, each.path) for each in shell_edits(run.line, run.cwd)]
        root = self._project.root
        placed = ((relative(os.path.join(root, path), root), time) for time, path in sorted(edits))
        return {path.replace(os.sep, "/"): time for path, time in placed if not os.path.isabs(path)}

    def _modified(self, path: str) -> float:
        try:
            return os.lstat(os.path.join(self._project.root, path)).st_ctime
        except OSError:
            return 0
