"""What this machine sends to a cluster's workers. Each part goes by its content's hash, to those that lack it."""

import hashlib
import json
import os
import re
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

from seasoned import __version__
from seasoned.base.errors import SeasonedError
from seasoned.base.snapshot import take_snapshot
from seasoned.checks.checks import NO_SNAPSHOT
from seasoned.replay.runs import Agent, Request
from seasoned.replay.station import Lacking, Parcels, Site
from seasoned.store.scope import Scope
from seasoned.store.settings import ModelSettings, Settings
from seasoned.workspace.outgoing import Outgoing
from seasoned.workspace.snapshots import Snapshots

SETUP_FACT = "cluster_setup"
DEPENDENCY_FILE = re.compile(
    r"(^|/)([^/]*[.-]lock(\.\w+|b)?|(requirements|constraints)[^/]*(/[^/]+)?\.txt|pyproject\.toml|setup\.(py|cfg)"
    r"|package\.json|go\.(mod|sum)|Cargo\.toml|Gemfile|pom\.xml|environment\.ya?ml|\.tool-versions|\.python-version)$"
)


class Cargo:
    def __init__(self, scope: Scope, agent: Agent, command: str | None, template: Path) -> None:
        project = scope.project
        self._scope, self._template = scope, template
        self._outgoing, self._packing = Outgoing(project), threading.Lock()
        setup = scope.store.fact(project.id, SETUP_FACT, "")
        tree = take_snapshot(project, requested=True) if setup else ""
        if tree is None:
            raise SeasonedError(NO_SNAPSHOT)
        snapshots = Snapshots(project)
        named = [
            path for path in (snapshots.files(tree) if tree else []) if DEPENDENCY_FILE.search(path) or path in setup
        ]
        sources = {path: (snapshots.read(tree, path) or b"").hex() for path in named}
        on_path = (Path(entry) for entry in os.get_exec_path())
        self.site = Site(
            version=__version__,
            project=project.id,
            folder=os.path.basename(project.root),
            object_format=snapshots.git.line("rev-parse", "--show-object-format"),
            environment=_digest([setup, sources, agent.needs.lacking]),
            tree=tree,
            setup=setup,
            scripts=agent.needs.lacking,
            programs=[str(entry.relative_to(project.root)) for entry in on_path if entry.is_relative_to(project.root)],
            template=_template_digest(template),
            settings=_portable(scope.settings, command),
            identity=agent.identity,
            most=agent.most,
        )

    def parcels(self, lacking: Lacking) -> Parcels:
        try:
            with self._packing:
                pack = self._outgoing.pack(lacking.trees, lacking.held) if lacking.trees else b""
        except SeasonedError as error:
            raise SeasonedError(f"A replay cannot go to the cluster: {error} Drop the cases that hold it.") from None
        return Parcels(lacking.trees, pack, self._template.read_bytes() if lacking.template else b"")

    def outbound(self, request: Request) -> str:
        case = request.case.model_copy(update={"root": ""})
        return request.model_copy(update={"case": case, "settings": self.site.settings}).model_dump_json()


def _portable(settings: Settings, command: str | None) -> Settings:
    """Which agent plays, and under what limits. Where its model is, and the key to it, are each worker's own."""
    model = ModelSettings(name=settings.model.for_role("agent"), max_output_tokens=settings.model.max_output_tokens)
    replay = settings.replay.model_copy(update={} if command is None else {"agent": "command", "command": command})
    return Settings(model=model, replay=replay, sandbox=settings.sandbox.model_copy(update={"readable": []}))


def _template_digest(template: Path) -> str:
    """Of what it holds: its bytes differ each time it is made."""
    sql = "SELECT path, name, description, body FROM skills JOIN skill_bodies ON skill_bodies.rowid = id ORDER BY name"
    with closing(sqlite3.connect(template)) as database:
        return _digest([__version__, database.execute(sql).fetchall()])


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]
