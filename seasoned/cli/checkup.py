"""The checks that `seasoned doctor` runs: on the database, the settings, each host, the sandbox and the model.

This module imports most of Seasoned, so it is separate from `doctor.py`, which `--help-all` and tab completion load.
"""

import functools
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from seasoned.base.capture_enabled import is_capture_enabled
from seasoned.base.display import count
from seasoned.base.errors import SeasonedError
from seasoned.base.paths import CONFIG, DATABASE, folder_in_home, home, in_home, is_paused
from seasoned.base.redact import redact
from seasoned.base.spool import host_health
from seasoned.checks.sandbox.sandbox import sandbox_problem
from seasoned.checks.sandbox.scratch import remove_abandoned
from seasoned.dashboard.overview import adoptable, lost_database
from seasoned.gate.cases.grade import prove_one_case
from seasoned.gate.replay.external_agents import make_agent
from seasoned.hosts.setup.codex import TRUST_STEP
from seasoned.hosts.setup.connection import registration
from seasoned.hosts.setup.host import HOME_VARIABLE, Host, Registration, home_env, script
from seasoned.hosts.setup.probe import is_skipped, listed_hooks, probe_hook, probe_server
from seasoned.hosts.setup.registry import HOST_NAMES, load_host
from seasoned.llm.budget import BudgetError
from seasoned.llm.model import Model, render
from seasoned.llm.prices import price_warnings
from seasoned.memory import library
from seasoned.memory.export import export_folders
from seasoned.memory.index import refresh
from seasoned.memory.portable import load_claim
from seasoned.memory.store.database import check_integrity
from seasoned.memory.store.projects import present_checkout, project_roots
from seasoned.memory.store.settings import Role, Settings, load_settings
from seasoned.memory.store.store import Scope, Store
from seasoned.worker.backends import Backends

EXPECTED_ERRORS = (SeasonedError, OSError, sqlite3.Error)
LEAST_FREE_MB = 50
MOST_SKILLS_NAMED = 20
MOST_PROJECTS_NAMED = 5


class DoctorFinding(NamedTuple):
    check: str
    state: Literal["ok", "warning", "problem", "skipped"]
    detail: str  # for a warning or a problem, the cause and the remedy


def examine(check: str, action: Callable[[], str], remedy: str = "") -> DoctorFinding:
    """Run one check. `action` returns what it found, or raises. `remedy` is added to the message of an error."""
    try:
        return DoctorFinding(check, "ok", action())
    except EXPECTED_ERRORS as error:
        return _problem(check, error, remedy)


def guarded(check: str, findings: Iterator[DoctorFinding]) -> Iterator[DoctorFinding]:
    """Run a group of checks, and report an error as a finding so that the later groups still run."""
    try:
        yield from findings
    except EXPECTED_ERRORS as error:
        yield _problem(check, error, "")


def _problem(check: str, error: Exception, remedy: str) -> DoctorFinding:
    if not remedy and not isinstance(error, SeasonedError):
        remedy = "Check the disk, and that the Seasoned home is a folder that you may write to."
    return DoctorFinding(check, "problem", redact(f"{str(error).rstrip('.')}. {remedy}".strip()))


def all_findings(folder: str) -> Iterator[DoctorFinding]:
    yield (store := examine("store", check_store))
    yield (settings := examine("settings", check_settings))
    yield from guarded("hosts", HostChecks(folder, store.state == "ok").findings())
    yield from guarded("sandbox", sandbox_findings(load_settings() if settings.state == "ok" else Settings()))
    yield from guarded("workspaces", leftover_findings())
    if store.state != "ok" or settings.state != "ok":
        for check in ("capture", "skills", "model", "replays"):
            yield DoctorFinding(check, "skipped", "needs the store and the settings")
        return
    scope = Scope.open(folder)
    yield capture_finding(scope)
    yield from guarded("projects", project_findings(scope))
    yield from guarded("skills", skill_findings(scope))
    yield from guarded("evidence", evidence_findings(scope))
    yield from guarded("model", model_findings(scope))
    yield from guarded("replays", replay_findings(scope))


def check_store() -> str:
    path = in_home(DATABASE)
    _check_writable()
    if os.path.exists(path):
        check_integrity(path)
    store = Store()
    return f"{path} is intact and writable, with {count(store.episodes.count_having(), 'episode')}"


def check_settings() -> str:
    load_settings()
    return f"{in_home(CONFIG)} is valid" if os.path.exists(in_home(CONFIG)) else "no config.toml, so the defaults apply"


def _check_writable() -> None:
    for path in (folder_in_home(), *(entry.path for entry in os.scandir(home()) if entry.name != CONFIG)):
        ours = os.path.basename(path).startswith((DATABASE, "spool", "projects")) or path == home()
        # Check the mode too: access() lets root write anywhere, but the user's agent may not run as root.
        if ours and os.path.exists(path) and not (os.access(path, os.W_OK) and os.stat(path).st_mode & 0o200):
            raise SeasonedError(
                f"{path} is read-only, so nothing is recorded. Check that you own it, and run `chmod u+w` on it."
            )
    if (free := shutil.disk_usage(home()).free // 2**20) < LEAST_FREE_MB:
        raise SeasonedError(f"The disk of {home()} is full ({free} MB free). Free some space.")
    with tempfile.TemporaryFile(dir=home(), buffering=0) as trial:  # a quota shows only on writing
        trial.write(b"trial")


class HostChecks:
    def __init__(self, folder: str, store_is_sound: bool) -> None:
        self._folder, self._store_is_sound = folder, store_is_sound
        self._start_once = functools.cache(self._start)  # hosts mostly share one command

    def findings(self) -> Iterator[DoctorFinding]:
        connected = False
        for host in map(load_host, HOST_NAMES):
            try:
                found = registration(host) or _from_plugin(host)
            except SeasonedError as error:
                yield DoctorFinding(host.name, "problem", str(error))
                continue
            if found:
                connected = True
                yield from self._of_host(host, found)
            elif host.is_installed():
                yield DoctorFinding(host.name, "skipped", f"installed but not connected. {_reconnect(host)}")
        if not connected:
            yield DoctorFinding("hosts", "warning", "No coding agent is connected. Run `seasoned init`.")
            own = Registration([script("seasoned"), "serve"], home_env())
            yield examine("server", lambda: self._server(own), "Install Seasoned again.")
        yield from _hook_errors()

    def _of_host(self, host: Host, found: Registration) -> Iterator[DoctorFinding]:
        yield examine(f"{host.name} server", lambda: self._server(found), _reconnect(host))
        if host.events:
            yield examine(f"{host.name} hooks", lambda: _hooks(host, found), _reconnect(host))
        if host.hooks_off:
            detail = f"{host.title} runs no hooks at all. Remove {host.hooks_off}."
            yield DoctorFinding(f"{host.name} settings", "problem", detail)
        if host.name == "codex" and found.hooks:
            yield _codex_trust(host, self._folder)
        if found.server and found.server_env.get(HOME_VARIABLE) != home_env().get(HOME_VARIABLE):
            theirs = found.server_env.get(HOME_VARIABLE, "~/.seasoned")
            detail = f"It records to {theirs}, but this command reads {home()}. {_reconnect(host)}"
            yield DoctorFinding(f"{host.name} home", "warning", detail)

    def _server(self, found: Registration) -> str:
        if not found.server:
            raise SeasonedError("The server is not registered")
        return self._start_once(tuple(found.server), tuple(found.server_env.items()))

    def _start(self, command: tuple[str, ...], env: tuple[tuple[str, str], ...]) -> str:
        # A broken store is reported once, and is not waited for here.
        with nullcontext() if self._store_is_sound else tempfile.TemporaryDirectory() as scratch:
            tools = probe_server(list(command), dict(env) | ({HOME_VARIABLE: scratch} if scratch else {}), self._folder)
        if "list_skills" not in tools:
            raise SeasonedError(f"{command[0]} is not the Seasoned server")
        return f"started, and offers {len(tools)} tools"


def _reconnect(host: Host) -> str:
    if host.has_plugin:
        return "The plugin needs `seasoned` and `seasoned-hook` on PATH: install Seasoned with `uv tool install`."
    return f"Run `seasoned init --host {host.name}`."


def _from_plugin(host: Host) -> Registration:
    if not host.has_plugin:
        return Registration()
    return Registration(
        ["seasoned", "serve"], home_env(), {event: ["seasoned-hook", host.name] for event in host.events}
    )


def _hooks(host: Host, found: Registration) -> str:
    if missing := [event for event in host.events if event not in found.hooks]:
        raise SeasonedError(f"No hook is registered for {', '.join(missing)}. An earlier version may have connected it")
    for line in found.lines:
        probe_hook(host, line)
    for command in () if found.lines else set(map(tuple, found.hooks.values())):
        probe_hook(host, command)
    return "fired, and recorded a test prompt in a scratch folder"


def _codex_trust(host: Host, folder: str) -> DoctorFinding:
    check, program = "codex hook trust", shutil.which(host.program)
    if not program:
        return DoctorFinding(check, "warning", f"`codex` is not on PATH, so it could not be asked. {TRUST_STEP}")

    def ask() -> str:
        if skipped := sum(map(is_skipped, listed_hooks(program, os.path.abspath(folder)))):
            raise SeasonedError(f"Codex does not trust, or has switched off, {skipped} of the hooks. {TRUST_STEP}")
        return "Codex trusts the hooks"

    return examine(check, ask)


def _hook_errors() -> Iterator[DoctorFinding]:
    for name, health in host_health().items():
        if health["errors"]:
            detail = f"{health['errors']} in the last week, the latest: {str(health['last_error']).rstrip('.')}."
            remedy = "Fix any problem listed here. If the count still grows, upgrade Seasoned."
            yield DoctorFinding(f"{name} hook errors", "warning", f"{detail} {remedy}")


def sandbox_findings(settings: Settings) -> Iterator[DoctorFinding]:
    if problem := sandbox_problem(settings):
        yield DoctorFinding("sandbox", "problem", problem)
        yield DoctorFinding("case", "skipped", "needs the sandbox")
        return
    yield DoctorFinding(
        "sandbox", "ok", "commands can run" + (" (`sandbox.waive` is on)" if settings.sandbox.waive else "")
    )

    def prove() -> str:
        if problem := prove_one_case(settings):
            raise SeasonedError(problem)
        return "a sample case failed before its fix and passed after it"

    yield examine("case", prove)


def leftover_findings() -> Iterator[DoctorFinding]:
    for folder in remove_abandoned():
        detail = f"Seasoned cannot remove {folder}, which a check left behind. Remove it yourself, with `rm -rf`."
        yield DoctorFinding("workspaces", "problem", detail)


def capture_finding(scope: Scope) -> DoctorFinding:
    if is_paused():
        return DoctorFinding("capture", "warning", "Seasoned is paused. Run `seasoned resume`.")
    if not is_capture_enabled(scope.project, scope.project.root):
        return DoctorFinding(
            "capture", "warning", "Off for this project. See `seasoned resume --help` and `capture.exclude`."
        )
    return DoctorFinding("capture", "ok", f"on in {scope.project.root}")


def project_findings(scope: Scope) -> Iterator[DoctorFinding]:
    """Memory that the user may be missing here, and data that belongs to no folder any more."""
    if lost := lost_database(scope.store):
        yield DoctorFinding("projects", "warning", lost)
    for offer in adoptable(scope.store, scope.project):
        yield DoctorFinding("projects", "warning", offer["text"])
    roots = project_roots(scope.store)
    if gone := [root for project, root in roots.items() if not present_checkout(project, root)]:
        days = count(scope.settings.storage.retention_days, "day")
        detail = (
            f"no longer in place: {', '.join(gone[:MOST_PROJECTS_NAMED])}"
            f"{' and more' if gone[MOST_PROJECTS_NAMED:] else ''}. A moved project is found when you use it. "
            f"A deleted one loses its episodes and cases after {days}."
        )
        yield DoctorFinding("projects", "ok", detail)


def skill_findings(scope: Scope) -> Iterator[DoctorFinding]:
    refresh(scope)
    problems = library.problems(scope)
    for path, cause in problems[:MOST_SKILLS_NAMED]:
        yield DoctorFinding("skills", "problem", f"{path} is not served: {cause}")
    if problems[MOST_SKILLS_NAMED:]:
        yield DoctorFinding(
            "skills", "problem", f"{len(problems) - MOST_SKILLS_NAMED} more. Fix those above, and run this again."
        )
    if not problems:
        yield DoctorFinding(
            "skills", "ok", f"{len(library.visible_skills(scope))} available, and every skill file is readable"
        )


def evidence_findings(scope: Scope) -> Iterator[DoctorFinding]:
    """Warn about exported skills whose evidence file cannot be read. Such a skill is still served."""
    for folder in export_folders(Path(scope.project.root)):
        try:
            load_claim(folder)
        except SeasonedError as error:
            yield DoctorFinding("evidence", "warning", str(error))


def model_findings(scope: Scope) -> Iterator[DoctorFinding]:
    """Send one short request to each configured model, within the daily budget."""
    roles = {name: role for role in get_args(Role) if (name := scope.settings.model.for_role(role))}
    if not roles:
        yield DoctorFinding(
            "model",
            "skipped",
            "none is set, so little is learned. See `model.name` in `seasoned config`.",
        )
        return
    for warning in price_warnings(scope.settings):
        yield DoctorFinding("model price", "warning", warning)
    for role in roles.values():
        try:
            yield _greet(Backends(scope).model(role))
        except SeasonedError as error:
            yield DoctorFinding("model", "warning" if isinstance(error, BudgetError) else "problem", str(error))


def replay_findings(scope: Scope) -> Iterator[DoctorFinding]:
    """Check that the replay agent is set up, without running it: a replay costs money."""
    if scope.settings.replay.agent == "off":
        yield DoctorFinding(
            "replays", "skipped", "off, so you approve lessons. See `replay.agent` in `seasoned config`."
        )
        return
    make_agent(scope)
    yield DoctorFinding("replays", "ok", f"the agent ({scope.settings.replay.agent}) is set up; no replay was run")


def _greet(model: Model | None) -> DoctorFinding:
    assert model
    reply = model.complete([{"role": "user", "content": render(__package__, "greeting")}])
    cost = f"${reply.usd:.2g}" if reply.usd >= 1e-4 else "under $0.0001" if reply.usd else "counted as free"
    return DoctorFinding("model", "ok", f"{model.name} answered ({reply.tokens} tokens, {cost})")
