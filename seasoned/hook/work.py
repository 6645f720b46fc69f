"""What an agent has changed and checked, by its conversation's log, the snapshots and git."""

import os
from collections import namedtuple
from collections.abc import Iterable
from time import monotonic

from seasoned.base.edits import may_edit
from seasoned.base.events import Json
from seasoned.base.git import Git, GitError, split_paths
from seasoned.base.paths import Project
from seasoned.base.snapshot import changed_ns, changed_paths
from seasoned.hook.call import in_checkout, portable_line
from seasoned.hook.turn_log import EARLIER, TurnLog
from seasoned.memory.recall.baselines import without_baselines
from seasoned.memory.recall.calls import ShellRun
from seasoned.memory.recall.due import Checks, verdicts_in
from seasoned.memory.recall.trigger import TriggerFields

CLOCK_TICK = 0.01  # a file's time may lag the clock by this much
GIT_SECONDS = 0.7
MOST_COMMITS, MOST_MOVES = 200, 20
EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"

# `began` is as early as the call can have begun, and `root` is its checkout. `task` is the id of one in the background.
LoggedRun = namedtuple("LoggedRun", ["began", "time", "run", "root", "task"])
Period = tuple[float, float]


class TurnWork:
    """The work of the agent and its subagents in this turn. `snapshot` is the checkout as it is now."""

    def __init__(self, log: TurnLog, entries: list[Json], project: Project, snapshot: str | None = None) -> None:
        self.entries, self._log, self._project, self._snapshot = entries, log, project, snapshot
        self.began = next((entry for entry in entries if entry["is"] == "began"), None)
        self.earlier: Json = next((entry for entry in reversed(entries) if entry["is"] == EARLIER), {})
        self.runs: list[LoggedRun] = []
        self._other_writes: list[Period] = []
        self._changes: dict[str, float] | None = None
        ended = {entry["task"]: entry["exit_code"] for entry in entries if entry["is"] == "task ended"}
        starts, previous = dict[str, float](), 0.0
        for entry in entries:
            if entry["is"] == "starts":
                starts[entry["key"]] = entry["time"]
            elif entry["is"] == "shell":
                (line, code, output, cwd), root, task = entry["run"], entry.get("root", project.root), entry.get("task")
                run = ShellRun(portable_line(line, cwd, root), ended.get(task, code), output, cwd)
                self.runs.append(LoggedRun(starts.pop(entry.get("key"), previous), entry["time"], run, root, task))
            elif entry.get("writes"):
                self._other_writes.append((previous, entry["time"]))
            previous = entry["time"]
        self.unfinished = starts  # the shell calls that began and did not end

    def changes(self) -> dict[str, float]:
        """When the agent last changed each file. What a call shows counts, and what changed while one could write."""
        if self._changes is None:
            shown, differing = self.shown_edits(), self._differing()
            here = self._project.root
            found = {path: time for (root, path), time in shown.items() if root != here or differing is None}
            spans, others = self._writing_spans() if differing else [], None
            for path in differing or ():
                is_dated = (here, path) in shown and not os.path.lexists(os.path.join(here, path))
                modified = 0 if is_dated else _modified(here, path)
                time = next((end for start, end in spans if start - CLOCK_TICK <= modified <= end), 0)
                if time and (here, path) not in shown:
                    others = self._edited_by_others() if others is None else others
                    time = 0 if path in others else time
                if time := max(time, shown.get((here, path), 0)):
                    found[path] = time
            self._changes = found
        return self._changes

    def checks(self, trigger: TriggerFields, since: float = 0) -> Checks:
        found: Checks = {key: (time, passed) for key, (time, passed) in self.earlier.get("checks", {}).items()}
        edited = max((entry["time"] for entry in self.entries if entry["is"] == "edit"), default=0)
        failures: dict[str, ShellRun] = {}
        for each, run in zip(self.runs, without_baselines([each.run for each in self.runs]), strict=True):
            for key, passed in verdicts_in(trigger, run).items() if run and each.time >= since else ():
                if not passed and each.time >= edited:
                    failures[key] = each.run
                elif (failed := failures.pop(key, None)) and _tests_other_files(each.run, failed):
                    failures[key], passed = failed, False
                found[key] = each.time, passed
        return found

    def shown_edits(self) -> dict[tuple[str, str], float]:
        """The checkout and path of each edit that a call shows. Without snapshots, these are all that is known."""
        from seasoned.memory.recall.shell_edits import shell_edits

        edited = (entry for entry in self.entries if entry["is"] == "edit")
        edits = [
            (each["time"], each.get("root", self._project.root), path) for each in edited for path in each["paths"]
        ]
        for _, time, run, root, _ in self.runs:
            if may_edit(run.line):
                edits += [(time, root, each.path) for each in shell_edits(run.line, run.cwd) if "$" not in each.path]
        placed = ((in_checkout(os.path.join(root, path), self._project), time) for time, root, path in sorted(edits))
        return {place: time for place, time in placed if place}

    def git_moves(self) -> list[Period]:
        """When git rewrote files for the agent, in this turn and the earlier ones."""
        from seasoned.memory.recall.shell_edits import moves_the_checkout

        own = [(each.began, each.time) for each in self.runs if moves_the_checkout(each.run.line)]
        return [*map(tuple, self.earlier.get("moves", [])), *own][-MOST_MOVES:]

    def summed_up(self, triggers: Iterable[TriggerFields]) -> dict[str, Json]:
        """What later turns need to know of this one and those before it. It holds no command line and no output."""
        checks = dict(self.earlier.get("checks", {}))
        for trigger in triggers:
            checks |= {key: run for key, run in self.checks(trigger).items() if run[0] > checks.get(key, [0])[0]}
        changes = self.earlier.get("changes", {}) | self.changes()
        return {"changes": changes, "checks": checks, "moves": self.git_moves(), "root": self._project.root}

    def _differing(self) -> list[str] | None:
        if not self.began or self.began.get("root", self._project.root) != self._project.root:
            return None
        return changed_paths(self._project, self.began["snapshot"], self._snapshot)

    def _writing_spans(self) -> list[Period]:
        from seasoned.memory.recall.shell_edits import may_write_unseen

        runs = (each for each in self.runs if not each.task and may_write_unseen(each.run.line))
        return [(each.began, each.time) for each in runs] + self._other_writes

    def _edited_by_others(self) -> set[str]:
        since, paths = self.began["time"] if self.began else 0, set[str]()
        for other in (TurnWork(self._log, entries, self._project) for entries in self._log.others(since)):
            shown = {path: time for (root, path), time in other.shown_edits().items() if root == self._project.root}
            paths |= {path for path, time in (other.earlier.get("changes", {}) | shown).items() if time >= since}
        return paths


class UnsharedWork:
    """All that a push or a commit could pass on: this conversation's changes, and whatever git has not pushed yet."""

    def __init__(self, log: TurnLog, project: Project) -> None:
        self._log, self._project, self._turn = log, project, TurnWork(log, log.entries(), project)
        self._changes: dict[str, float] | None = None

    def changes(self) -> dict[str, float]:
        if self._changes is None:
            own, moves = self._turn.earlier.get("changes", {}) | self._turn.changes(), self._turn.git_moves()
            self._changes = dict(own)
            for path in self._unpushed():
                is_there = os.path.lexists(os.path.join(self._project.root, path))
                modified = _modified(self._project.root, path) if is_there or path not in own else 0
                is_moved = any(start - CLOCK_TICK <= modified <= end for start, end in moves)
                self._changes[path] = max(own.get(path, 0), 0 if is_moved else modified)
        return self._changes

    def checks(self, trigger: TriggerFields, since: float) -> Checks:
        """A run in another conversation counts too, if it was in this checkout and after a known change."""
        found = self._turn.checks(trigger, since)
        for entries in self._log.others(since) if 0 < since < float("inf") else ():
            here = [entry for entry in entries if entry.get("root", self._project.root) == self._project.root]
            theirs = TurnWork(self._log, here, self._project).checks(trigger, since)
            found |= {key: run for key, run in theirs.items() if run[0] > found.get(key, [0])[0]}
        return found

    def _unpushed(self) -> list[str]:
        """With no remote to compare with, only the commits since this turn began are taken as unpushed."""
        if not self._project.git_dir:
            return []
        no_filters, deadline = (f"attr.tree={EMPTY_TREE}",), monotonic() + GIT_SECONDS
        git = Git(self._project.git_dir, self._project.root, own=False, config=no_filters, deadline=deadline)
        log = ("log", "-z", "--name-only", "--no-renames", "--no-show-signature", "--format=", f"-{MOST_COMMITS}")
        try:
            status = git("status", "--porcelain", "-z", "-uall", "--no-renames", "--ignore-submodules")
            committed = split_paths(git(*log, "HEAD", "--not", "--remotes", statuses=(0, 128)))
            if not git("rev-parse", "--remotes"):
                began = self._turn.began["time"] if self._turn.began else float("inf")
                committed = [path for path in committed if _modified(self._project.root, path) > began]
            return [line[3:] for line in split_paths(status)] + committed
        except (GitError, TimeoutError):
            return []  # the conversation's own changes still count


def _tests_other_files(run: ShellRun, failed: ShellRun) -> bool:
    from seasoned.memory.recall.check_runs import tests_other_files  # it loads the shell reader

    return tests_other_files(run, failed)


def _modified(root: str, path: str) -> float:
    """A deleted file is dated by the nearest folder that is left."""
    while path and not os.path.lexists(os.path.join(root, path)):
        path = os.path.dirname(path)
    return changed_ns(os.path.join(root, path)) / 1e9
