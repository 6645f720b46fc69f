"""What a server keeps for each project that it serves."""

import os
import sqlite3
import threading
import time
from contextlib import suppress

from seasoned.base.errors import SeasonedError
from seasoned.base.health import host_health
from seasoned.base.project import find_project
from seasoned.memory import library
from seasoned.memory.watch import watch
from seasoned.recall.delivery import Delivery, briefing, tips_after
from seasoned.recall.search import count_skills
from seasoned.server.journal import Journal
from seasoned.store.records.episodes import Step
from seasoned.store.scope import Scope

HOOK_LEAD_SECONDS = 30  # a host may fire its first hook this long before it starts us
WATCH_AFTER_SECONDS = 0.5  # setting up a watch holds the interpreter, so the handshake goes first
LARGE_LIBRARY = 5000  # too many files to look at before the first answer, so the watcher's first pass does that


class Desk:
    def __init__(self, scope: Scope, remote: bool, closing: threading.Event) -> None:
        self.scope, self.remote = scope, remote
        self.journal = Journal(scope, remote)
        self._opened, self._briefed = time.time(), False
        self._tips_given: set[str] = set()
        self._indexed = threading.Event()
        threading.Thread(target=self._keep_index, args=(closing,), daemon=True).start()

    def library(self, patience: float | None = None) -> Scope:
        """The scope, once people's skills have been indexed. The handshake does not wait for that."""
        self._indexed.wait(patience)
        return self.scope

    def with_fresh_settings(self) -> Scope:
        """A server outlives many an edit of config.toml."""
        return Scope(self.scope.store, self.scope.project)

    def briefing(self, host: str) -> str:
        """For the first listing of a client without hooks. Remote callers cannot be told apart, so each gets it."""
        if (self._briefed and not self.remote) or self._has_hooks(host):
            return ""
        self._briefed = True
        text = self._delivered(briefing(self.scope.store.connection, self.scope.project, with_index=False))
        return text.replace("\n- ", "\n* ")  # only skills start with a dash

    def tips(self, calls: list[Step]) -> str:
        connection, project = self.scope.store.connection, self.scope.project.id
        given = set() if self.remote else self._tips_given
        texts = []
        for call in calls:
            tool = "shell" if call.kind == "shell" else call.tool
            delivery = tips_after(connection, project, tool, call.input, call.output, call.failed, call.cwd, given)
            texts.append(self._delivered(delivery))
        return "\n".join(filter(None, texts))

    def _delivered(self, delivery: Delivery) -> str:
        self.journal.note("shown", delivery.names)
        return delivery.text

    def _has_hooks(self, host: str) -> bool:
        last_capture = None if self.remote else host_health().get(host, {}).get("last_capture")
        return bool(last_capture and last_capture > self._opened - HOOK_LEAD_SECONDS)

    def _keep_index(self, closing: threading.Event) -> None:
        store, project = self.scope.store, self.scope.project
        try:
            with suppress(OSError, sqlite3.Error):  # what is indexed already is served, and the watcher tries again
                if count_skills(store.connection, project.id, project.root) < LARGE_LIBRARY:
                    library.refresh(self.scope)
        finally:
            self._indexed.set()
        if not closing.wait(WATCH_AFTER_SECONDS):
            watch(self.scope, closing)


class Desks:
    """An IDE may start a server anywhere, so a call can name its project."""

    def __init__(self, folder: str, remote: bool = False) -> None:
        self.remote = remote
        self.closing = threading.Event()
        self._folder = os.path.abspath(folder)
        self._lock = threading.Lock()
        self._by_root: dict[str, Desk] = {}
        self._by_folder: dict[str, Desk] = {}

    def at(self, project: str | None) -> Desk:
        if project and self.remote:
            raise SeasonedError("This server serves one project. Leave `project` out.")
        folder = os.path.join(self._folder, os.path.expanduser(project)) if project else self._folder
        with self._lock:
            if folder not in self._by_folder:
                if not os.path.isdir(folder) or (root := find_project(folder).root) not in self._by_root:
                    scope = Scope.open(folder)
                    root = scope.project.root
                    self._by_root[root] = Desk(scope, self.remote, self.closing)
                self._by_folder[folder] = self._by_root[root]
            return self._by_folder[folder]

    def close(self) -> None:
        self.closing.set()
