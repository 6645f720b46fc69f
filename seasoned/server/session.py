"""The server's state for each project, including the episode that the agent is working on."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from seasoned.base.capture_enabled import is_capture_enabled
from seasoned.base.errors import SeasonedError
from seasoned.base.known_secrets import watch_secrets
from seasoned.base.launch import start_worker
from seasoned.base.paths import find_project, in_home, is_frozen
from seasoned.base.snapshot import quick_snapshot, take_snapshot
from seasoned.base.spool import host_health
from seasoned.checks.subtasks import final_verdict
from seasoned.memory.index import refresh
from seasoned.memory.recall.calls import Call
from seasoned.memory.recall.delivery import briefing
from seasoned.memory.recall.search import count_skills
from seasoned.memory.recall.triggered import Delivery, lessons_after
from seasoned.memory.store import jobs
from seasoned.memory.store.records import ClaimedOutcome, Episode, Step
from seasoned.memory.store.store import Scope
from seasoned.memory.watch import watch_skill_files
from seasoned.server.default_project import DefaultProject
from seasoned.server.learning import ReadingInProgress

END_SNAPSHOT_SECONDS = 0.25  # a slower snapshot is finished by a background process
START_SNAPSHOT_SECONDS = 10
JUST_NOW_SECONDS = 300

HOOK_LEAD_SECONDS = 30  # a host may fire its first hook this long before it starts the server
WATCH_AFTER_SECONDS = 0.5  # starting the file watcher blocks other threads, so the MCP handshake goes first
LARGE_LIBRARY = 5000  # with this many skills, the watcher refreshes the index instead of start-up


class _Attempt:
    """The current episode. It is stored only once the agent plans, verifies or reports, not when it reads skills."""

    def __init__(self, episode: Episode) -> None:
        self.episode, self.stored = episode, False
        self.snapshotting: threading.Thread | None = None


class EpisodeRecorder:
    """Records the agent's tool calls as episodes."""

    def __init__(self, scope: Scope, remote: bool) -> None:
        self._scope, self._remote, self._frozen = scope, remote, is_frozen()
        self._lock = threading.RLock()
        self._attempt: _Attempt | None = None
        self._set_aside: dict[str, _Attempt] = {}  # by conversation

    @property
    def recording(self) -> bool:
        return is_capture_enabled(self._scope.project, self._scope.project.root)

    def note(self, field: Literal["shown", "loaded"], names: list[str]) -> None:
        """Record that memories reached the agent. This may be the start of a task, so it also starts a snapshot."""
        if self._frozen:
            with Path(in_home(field)).open("a", encoding="utf-8") as log:  # the gate reads this after the replay
                log.writelines(f"{name}\n" for name in names)
        elif not self._remote:
            with self._lock:
                attempt = self._current()
                setattr(attempt.episode, field, list(dict.fromkeys([*getattr(attempt.episode, field), *names])))
                self._snapshot_start(attempt)

    @contextmanager
    def episode(self, host: str, task: str = "") -> Iterator[tuple[Episode, dict[str, str]]]:
        """Yield the episode, and the answer field by which hooks recognise it. With recording off, it is temporary."""
        if self.recording and not self._remote:
            self.turn_to_the_caller(task)
            episode = self._open_episode(host)
            yield episode, {"episode": episode.id}
            return
        project = self._scope.project
        episode = Episode(project=project.id, root=project.root, source="tool", state="closed")
        try:
            yield episode, {}
        finally:
            self._scope.store.episodes.delete_having(id=episode.id)

    def turn_to_the_caller(self, task: str) -> None:
        """One server may serve several conversations. A call does not say whose it is, so go by what hooks saw."""
        from seasoned.history.episodes import likely_callers  # neither is needed at start-up
        from seasoned.history.intake import take_in

        store, project = self._scope.store, self._scope.project
        if self._remote:
            return
        take_in(store)  # drafts and the count of actions also come from the steps that hooks saw
        callers = {each.session: each.updated for each in likely_callers(store, project.id, project.root, task)}
        with self._lock:
            held = store.episodes.get(self._current().episode.id)
            if held and held.session:
                if held.session in callers or max(callers.values(), default=0) <= held.updated:
                    return
                self._set_aside[held.session], self._attempt = self._current(), None
            elif held:
                return
            if callers:
                self._attempt = self._set_aside.pop(max(callers, key=callers.__getitem__), self._attempt)

    def _open_episode(self, host: str) -> Episode:
        with self._lock:
            attempt = self._current()
            self._snapshot_start(attempt)
            if not attempt.stored:
                attempt.episode.host = host
                self._scope.store.episodes.save(attempt.episode)
                attempt.stored = True
        if attempt.snapshotting:
            attempt.snapshotting.join(START_SNAPSHOT_SECONDS)
        return self._scope.store.episodes.get(attempt.episode.id) or attempt.episode

    def steps_seen_by_hooks(self) -> list[Step]:
        """The steps of the conversation that is at work in this checkout, as far as they are taken in."""
        store, project = self._scope.store, self._scope.project
        if self._remote:
            return []
        hooked = store.episodes.having(project=project.id, root=project.root, source="hook", state="open")
        at_work = [each for each in hooked if each.updated > time.time() - JUST_NOW_SECONDS]
        return store.steps(at_work[0].id) if len(at_work) == 1 else []  # of two agents, either may be reporting

    def close_episode(
        self, host: str, task: str, outcome: ClaimedOutcome, summary: str, lesson: str, steps: list[Step]
    ) -> Episode:
        """Store the agent's report, and start the worker that learns from it."""
        with self._closing() as attempt:
            episode = self._store_report(attempt, host, task, outcome, summary, lesson, steps)
        with suppress(OSError):  # the report is stored, and the next worker will find it
            start_worker()
        return episode

    @contextmanager
    def _closing(self) -> Iterator[_Attempt]:
        """End the current attempt. If storing the report fails, reopen it so that a retry keeps the checks."""
        with self._lock:
            attempt, self._attempt = self._current(), None
        try:
            yield attempt
        except (OSError, sqlite3.Error):
            with self._lock:
                self._attempt = self._attempt or attempt
            raise

    def _store_report(
        self,
        attempt: _Attempt,
        host: str,
        task: str,
        outcome: ClaimedOutcome,
        summary: str,
        lesson: str,
        steps: list[Step],
    ) -> Episode:
        store, ours = self._scope.store, attempt.episode
        did_work = not self._remote and bool(attempt.stored or attempt.snapshotting or steps)
        end = quick_snapshot(self._scope.project, END_SNAPSHOT_SECONDS) if did_work else None
        with store.transaction():
            episode = store.episodes.get(ours.id) or ours  # the worker may have added what hooks saw
            if episode.source != "hook" or not episode.task:  # a hook has the user's own words
                episode.task = task
            episode.outcome, episode.summary, episode.lesson = outcome, summary, lesson
            episode.shown = list(dict.fromkeys(episode.shown + ours.shown))
            episode.loaded = list(dict.fromkeys(episode.loaded + ours.loaded))
            episode.host, episode.end_snapshot = episode.host or host, end or episode.end_snapshot
            episode.state, episode.updated = "closed", time.time()
            episode.verdict, episode.basis = final_verdict(episode)
            store.episodes.save(episode)
            if steps and not store.steps(episode.id):
                store.add_steps(episode.id, steps)
            # Verifying and mining rerun an episode's commands, which a remote caller must never be able to cause.
            kinds: list[jobs.JobKind] = ["reflect"] if self._remote else ["verify", "mine"]
            for kind in kinds:
                jobs.enqueue(store, episode.project, kind, episode.id)
        return episode

    def _current(self) -> _Attempt:
        """The open attempt, or a new one if the worker closed it because the conversation was cleared or idle."""
        attempt, project, episodes = self._attempt, self._scope.project, self._scope.store.episodes
        if not attempt or (attempt.stored and not episodes.count_having(id=attempt.episode.id, state="open")):
            source: Literal["remote", "tool"] = "remote" if self._remote else "tool"
            attempt = self._attempt = _Attempt(Episode(project=project.id, root=project.root, source=source))
        return attempt

    def _snapshot_start(self, attempt: _Attempt) -> None:
        if not attempt.snapshotting:
            attempt.snapshotting = threading.Thread(target=self._take_start, args=(attempt.episode,), daemon=True)
            attempt.snapshotting.start()

    def _take_start(self, episode: Episode) -> None:
        store = self._scope.store
        with suppress(OSError, sqlite3.Error, SeasonedError):  # without it, the worker tries an earlier tree
            if self.recording and (tree := take_snapshot(self._scope.project)):
                with store.transaction():
                    episode.start_snapshot = tree
                    if store.episodes.count_having(id=episode.id, start_snapshot=None):
                        store.episodes.update(episode.id, start_snapshot=tree)


class ProjectSession:
    def __init__(self, scope: Scope, remote: bool, closing: threading.Event) -> None:
        self.scope, self.remote = scope, remote
        self.recorder = EpisodeRecorder(scope, remote)
        self.reading = ReadingInProgress(scope)
        self._opened, self._briefed = time.time(), False
        self._tips_given: set[str] = set()
        self.withholds_until = 0.0  # memory, during a retry: it may be what misled the agent
        self._indexed = threading.Event()
        threading.Thread(target=self._keep_index, args=(closing,), daemon=True).start()

    def library(self, timeout: float | None = None) -> Scope:
        """Wait until the skill files are indexed, and return the scope."""
        self._indexed.wait(timeout)
        return self.scope

    def with_fresh_settings(self) -> Scope:
        """A scope that reads config.toml again, since it may have been edited while the server ran."""
        return Scope(self.scope.store, self.scope.project)

    def briefing(self, host: str) -> str:
        """The briefing, once, for a client without hooks. Remote callers look alike, so they get it every time."""
        if (self._briefed and not self.remote) or self._has_hooks(host):
            return ""
        self._briefed = True
        text = self._delivered(briefing(self.scope.store.connection, self.scope.project, with_index=False))
        return text.replace("\n- ", "\n* ")  # only skills start with a dash

    def tips(self, calls: list[Step]) -> str:
        connection, project = self.scope.store.connection, self.scope.project.id
        given = set() if self.remote else self._tips_given
        texts = []
        for step in calls:
            tool = "shell" if step.kind == "shell" else step.tool
            call = Call(tool, step.input, step.cwd, output=step.output, failed=step.failed)
            texts.append(self._delivered(lessons_after(connection, project, call, given)))
        return "\n".join(filter(None, texts))

    def _delivered(self, delivery: Delivery) -> str:
        self.recorder.note("shown", delivery.names)
        return delivery.text

    def can_ask_the_user(self, host: str) -> bool:
        """Whether a hook will show the user our question as the agent stops."""
        return host != "cursor" and self._has_hooks(host)

    def _has_hooks(self, host: str) -> bool:
        last_capture = None if self.remote else host_health().get(host, {}).get("last_capture")
        return bool(last_capture and last_capture > self._opened - HOOK_LEAD_SECONDS)

    def _keep_index(self, closing: threading.Event) -> None:
        store, project = self.scope.store, self.scope.project
        try:
            with suppress(OSError, sqlite3.Error):  # what is indexed already is served, and the watcher tries again
                if count_skills(store.connection, project.id, project.root) < LARGE_LIBRARY:
                    refresh(self.scope)
        finally:
            self._indexed.set()
        if not closing.wait(WATCH_AFTER_SECONDS):
            watch_skill_files(self.scope, closing)


class ProjectSessions:
    """One session for each project. An IDE may start the server in any folder, so a call can name its project."""

    def __init__(self, folder: str, remote: bool = False) -> None:
        self.remote = remote
        self.closing = threading.Event()
        self.default = DefaultProject(os.path.abspath(folder) if remote else folder)
        self._lock = threading.Lock()
        self._sessions: dict[tuple[str, str], ProjectSession] = {}

    def at(self, project: str | None) -> ProjectSession:
        if project and self.remote:
            raise SeasonedError("This server serves one project. Leave `project` out.")
        folder = self.default.folders()[0]
        if project:
            folder = os.path.join(folder, os.path.expanduser(project))
        # The project is looked up for each call, because it can be moved or adopted while the server runs.
        found = find_project(folder) if os.path.isdir(folder) else None
        with self._lock:
            if not found or (found.id, found.root) not in self._sessions:
                scope = Scope.open(folder)
                found = scope.project
                self._sessions[found.id, found.root] = ProjectSession(scope, self.remote, self.closing)
            watch_secrets(found)  # a secret file may have changed since the last call
            return self._sessions[found.id, found.root]

    def close(self) -> None:
        self.closing.set()
