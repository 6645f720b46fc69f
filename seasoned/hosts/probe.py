"""Starting the server and firing a hook by the very commands that a host has, leaving no trace of a conversation."""

import asyncio
import json
import os
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import TextIO, cast

from seasoned.base.errors import SeasonedError
from seasoned.base.paths import FROZEN
from seasoned.base.redact import redact
from seasoned.base.spool import read_events
from seasoned.hosts.commands import HOME_VARIABLE, HOOK_SECONDS
from seasoned.hosts.host import Host

START_SECONDS = 30  # what the strictest hosts allow
BASIC_VARIABLES = ("HOME", "PATH", "LANG", "TMPDIR", "SYSTEMROOT", "USERPROFILE")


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


def probe_hook(host: Host, command: list[str]) -> None:
    """A hook always exits 0, so the proof is that it recorded the prompt. It is lent a frozen scratch home for that."""
    with tempfile.TemporaryDirectory() as scratch:
        home, folder = Path(scratch, "home"), Path(scratch, "project")
        home.mkdir()
        folder.mkdir()
        (home / FROZEN).touch()
        payload = host.prompt_payload | {"cwd": str(folder), "workspace_roots": [str(folder)]}
        try:
            done = subprocess.run(
                [f"{HOME_VARIABLE}={home}" if word.startswith(f"{HOME_VARIABLE}=") else word for word in command],
                input=json.dumps(payload),
                cwd=folder,
                env=_basic_env() | {HOME_VARIABLE: str(home)},
                capture_output=True,
                text=True,
                errors="replace",
                timeout=HOOK_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise SeasonedError(f"`{shlex.join(command)}` did not run: {error}") from error
        if done.returncode or not any(read_events(str(home))):
            cause = _last_line(done.stderr) or f"exit status {done.returncode}"
            raise SeasonedError(f"`{shlex.join(command)}` recorded nothing: {cause}")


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
