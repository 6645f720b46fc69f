"""Tries a host's connection by the very commands that the host has, and leaves no trace of a conversation.

Codex is also asked whether it will run our hooks.
"""

import asyncio
import json
import os
import shlex
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, TextIO, cast

from seasoned import __version__
from seasoned.base.errors import SeasonedError
from seasoned.base.paths import FROZEN
from seasoned.base.redact import redact
from seasoned.base.spool import read_events
from seasoned.hosts.setup import hook_line
from seasoned.hosts.setup.host import HOME_VARIABLE, HOOK_SECONDS, Host, our_hook

START_SECONDS = 30  # what the strictest hosts allow
BASIC_VARIABLES = ("HOME", "PATH", "LANG", "TMPDIR", "SYSTEMROOT", "USERPROFILE", "PATHEXT", "TEMP")

ANSWER_SECONDS = 20


def probe_server(command: list[str], env: dict[str, str], folder: str) -> list[str]:
    """The names of the tools that the server offers."""
    with tempfile.TemporaryFile("w+", errors="replace") as file:
        log = cast(TextIO, file)  # on Windows it is a wrapper around one
        try:
            return asyncio.run(asyncio.wait_for(_list_tools(command, env, folder, log), START_SECONDS))
        except Exception as error:  # the client wraps whatever went wrong in groups
            log.seek(0)
            cause = f"no answer in {START_SECONDS} s" if isinstance(error, TimeoutError) else _innermost(error)
            raise SeasonedError(f"`{shlex.join(command)}` did not start: {_last_line(log.read()) or cause}") from error


def probe_hook(host: Host, hook: str | Sequence[str]) -> None:
    """Run a line through a shell, as its host would, or else a command.

    A hook always exits 0, so the proof is that it recorded the prompt. It is lent a frozen scratch home for that.
    """
    shown = hook if isinstance(hook, str) else shlex.join(hook)
    with tempfile.TemporaryDirectory() as scratch:
        home, folder = Path(scratch, "home"), Path(scratch, "project")
        home.mkdir()
        folder.mkdir()
        (home / FROZEN).touch()
        payload = host.prompt_payload | {"cwd": str(folder), "workspace_roots": [str(folder)]}
        try:
            done = subprocess.run(
                _with_home(hook, home),
                input=json.dumps(payload),
                cwd=folder,
                env=_basic_env() | {HOME_VARIABLE: str(home)},
                capture_output=True,
                text=True,
                errors="replace",
                timeout=HOOK_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise SeasonedError(f"`{shown}` did not run: {error}") from error
        if done.returncode or not any(read_events(str(home))):
            cause = _last_line(done.stderr) or f"exit status {done.returncode}"
            raise SeasonedError(f"`{shown}` recorded nothing: {cause}")


def _with_home(hook: str | Sequence[str], home: Path) -> list[str]:
    words = hook_line.command_in(hook) if isinstance(hook, str) else hook
    command = [f"{HOME_VARIABLE}={home}" if word.startswith(f"{HOME_VARIABLE}=") else word for word in words]
    if not isinstance(hook, str):
        return command
    line = hook if command == words else hook_line.spelled(command, hook_line.needs_powershell(hook))
    return hook_line.in_shell(line.removesuffix(hook_line.GUARD))  # which would hide the cause


async def _list_tools(command: list[str], env: dict[str, str], folder: str, log: TextIO) -> list[str]:
    from mcp import Client, StdioServerParameters
    from mcp.client.stdio import stdio_client

    env = _basic_env() | env | {"SEASONED_NO_WORKER": "1"}
    server = StdioServerParameters(command=command[0], args=command[1:], env=env, cwd=folder)
    async with Client(stdio_client(server, errlog=log)) as client:
        return [tool.name for tool in (await client.list_tools()).tools]


def _basic_env() -> dict[str, str]:
    return {name: os.environ[name] for name in BASIC_VARIABLES if name in os.environ}


def _innermost(error: BaseException) -> str:
    return _innermost(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else str(error)


def _last_line(text: str) -> str:
    return redact(text.strip().rpartition("\n")[2])[:400]


def is_skipped(hook: dict[str, Any]) -> bool:
    return not hook.get("enabled") or hook.get("trustStatus") not in ("trusted", "managed")


def listed_hooks(program: str, folder: str) -> list[dict[str, Any]]:
    """Our hooks, as Codex sees them from `folder`."""
    listed = _ask(program, "hooks/list", {"cwds": [folder]})["data"]
    ours = [hook for entry in listed for hook in entry["hooks"] if our_hook(hook)]
    if not ours:
        causes = [str(cause) for entry in listed for cause in [*entry.get("errors", []), *entry.get("warnings", [])]]
        cause = "; ".join(causes) or "hooks may be off under [features] in its config.toml"
        raise SeasonedError(f"Codex loads none of Seasoned's hooks: {cause}. Correct that, and see /hooks in Codex.")
    return ours


def _ask(program: str, method: str, parameters: dict[str, Any]) -> Any:
    pipe = subprocess.PIPE
    with subprocess.Popen([program, "app-server"], stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as server:
        assert server.stdin and server.stdout
        deadline = threading.Timer(ANSWER_SECONDS, server.terminate)
        deadline.start()
        try:
            client = {"clientInfo": {"name": "seasoned", "version": __version__}}
            _call(server.stdin, server.stdout, "initialize", client)
            return _call(server.stdin, server.stdout, method, parameters)
        finally:
            deadline.cancel()
            server.terminate()


def _call(requests: IO[bytes], replies: IO[bytes], method: str, parameters: dict[str, Any]) -> Any:
    with suppress(OSError, ValueError, KeyError):
        requests.write(json.dumps({"id": method, "method": method, "params": parameters}).encode() + b"\n")
        requests.flush()
        for line in replies:
            if (reply := json.loads(line)).get("id") == method:
                return reply["result"]
    raise SeasonedError("Codex did not say which hooks it trusts. Start it, upgrading if it is old, and see /hooks.")
