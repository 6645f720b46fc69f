"""Examining each host's connection, by running what the host would run."""

import functools
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import nullcontext

from seasoned.base.errors import SeasonedError
from seasoned.base.health import host_health
from seasoned.base.paths import home
from seasoned.cli.checkup.finding import Finding, examine
from seasoned.hosts.codex.config import TRUST_STEP
from seasoned.hosts.codex.trust import is_skipped, listed_hooks
from seasoned.hosts.commands import HOME_VARIABLE, Registration, home_env, script
from seasoned.hosts.connection import registration
from seasoned.hosts.host import Host
from seasoned.hosts.probe import probe_hook, probe_server
from seasoned.hosts.registry import HOST_NAMES, load_host


class HostChecks:
    def __init__(self, folder: str, store_is_sound: bool) -> None:
        self._folder, self._store_is_sound = folder, store_is_sound
        self._start_once = functools.cache(self._start)  # hosts mostly share one command

    def findings(self) -> Iterator[Finding]:
        connected = False
        for host in map(load_host, HOST_NAMES):
            try:
                found = registration(host) or _from_plugin(host)
            except SeasonedError as error:
                yield Finding(host.name, "problem", str(error))
                continue
            if found:
                connected = True
                yield from self._of_host(host, found)
            elif host.is_installed():
                yield Finding(host.name, "skipped", f"installed but not connected. {_reconnect(host)}")
        if not connected:
            yield Finding("hosts", "warning", "No coding agent is connected. Run `seasoned init`.")
            own = Registration([script("seasoned"), "serve"], home_env())
            yield examine("server", lambda: self._server(own), "Install Seasoned again.")
        yield from _hook_errors()

    def _of_host(self, host: Host, found: Registration) -> Iterator[Finding]:
        yield examine(f"{host.name} server", lambda: self._server(found), _reconnect(host))
        if host.events:
            yield examine(f"{host.name} hooks", lambda: _hooks(host, found), _reconnect(host))
        if host.hooks_off:
            detail = f"{host.title} runs no hooks at all. Remove {host.hooks_off}."
            yield Finding(f"{host.name} settings", "problem", detail)
        if host.name == "codex" and found.hooks:
            yield _codex_trust(host, self._folder)
        if found.server and found.server_env.get(HOME_VARIABLE) != home_env().get(HOME_VARIABLE):
            theirs = found.server_env.get(HOME_VARIABLE, "~/.seasoned")
            detail = f"It records to {theirs}, but this command reads {home()}. {_reconnect(host)}"
            yield Finding(f"{host.name} home", "warning", detail)

    def _server(self, found: Registration) -> str:
        if not found.server:
            raise SeasonedError("The server is not registered")
        return self._start_once(tuple(found.server), tuple(found.server_env.items()))

    def _start(self, command: tuple[str, ...], env: tuple[tuple[str, str], ...]) -> str:
        # A broken store is reported once, and is not waited for here.
        with nullcontext() if self._store_is_sound else tempfile.TemporaryDirectory() as scratch:
            tools = probe_server(list(command), dict(env) | ({HOME_VARIABLE: scratch} if scratch else {}), self._folder)
        if "list_skills" not in tools:
            raise SeasonedError(f"{command[0]} is some other server")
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
        raise SeasonedError(f"No hook is registered for {', '.join(missing)}")
    for command in set(map(tuple, found.hooks.values())):
        probe_hook(host, list(command))
    return "fired, and recorded a test prompt in a scratch folder"


def _codex_trust(host: Host, folder: str) -> Finding:
    check, program = "codex hook trust", shutil.which(host.program)
    if not program:
        return Finding(check, "warning", f"`codex` is not on PATH, so it could not be asked. {TRUST_STEP}")

    def ask() -> str:
        if skipped := sum(map(is_skipped, listed_hooks(program, os.path.abspath(folder)))):
            raise SeasonedError(f"Codex does not trust, or has switched off, {skipped} of the hooks. {TRUST_STEP}")
        return "Codex trusts the hooks"

    return examine(check, ask)


def _hook_errors() -> Iterator[Finding]:
    for name, health in host_health().items():
        if health["errors"]:
            detail = f"{health['errors']} in the last week, the latest: {str(health['last_error']).rstrip('.')}."
            remedy = "Put right any problem listed here. If the count still grows, upgrade Seasoned."
            yield Finding(f"{name} hook errors", "warning", f"{detail} {remedy}")
