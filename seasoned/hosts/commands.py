"""The commands that a host is given to start Seasoned, and how to know them again."""

import os
import re
import shlex
import shutil
import sys
import sysconfig
from dataclasses import dataclass, field
from typing import Any

from seasoned.base.errors import SeasonedError
from seasoned.base.paths import home

SERVER_NAME = "seasoned"
PLUGIN_ID = "seasoned@seasoned"
HOME_VARIABLE = "SEASONED_HOME"
HOOK_SECONDS = 10  # a hook ends itself well before; this only replaces the hosts' limits of a minute or more


@dataclass
class Registration:
    """What a host's config holds of Seasoned."""

    server: list[str] = field(default_factory=list)
    server_env: dict[str, str] = field(default_factory=dict)
    hooks: dict[str, list[str]] = field(default_factory=dict)  # each event's command

    def __bool__(self) -> bool:
        return bool(self.server or self.hooks)


def script(name: str) -> str:
    """This installation's console script, by a path that needs no activated environment."""
    folders = [os.path.dirname(sys.executable), sysconfig.get_path("scripts")]
    folders.append(sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user")))
    found = shutil.which(name, path=os.pathsep.join(folders)) or shutil.which(name)
    if not found:
        raise SeasonedError(f"Cannot find the `{name}` command. Install Seasoned with `uv tool install`, pipx or pip.")
    return os.path.abspath(found)


def is_temporary_install() -> bool:
    """`uvx` and `pipx run` use environments that they may delete."""
    return bool(re.search(r"[/\\](archive-v\d+|environments-v\d+|\.cache[/\\]pipx|pipx[/\\]\.cache)[/\\]", sys.prefix))


def home_env() -> dict[str, str]:
    """A host started from a dock, and Codex always, would not pass the variable on."""
    return {} if home() == os.path.abspath(os.path.expanduser("~/.seasoned")) else {HOME_VARIABLE: home()}


def server_entry(**more: object) -> dict[str, Any]:
    """The server, in the shape that most hosts share."""
    return {**more, "command": script("seasoned"), "args": ["serve"], "env": home_env()}


def updated_server(current: object, wanted: dict[str, Any]) -> dict[str, Any]:
    """The entry with our commands brought up to date, and with what the user added to it, such as a key."""
    if current is not None and not is_our_server(current):
        raise ValueError(f"it has another server named {SERVER_NAME!r}")
    entry = dict(current) if isinstance(current, dict) else {}
    for key, value in wanted.items():
        if isinstance(value, dict):
            theirs = {name: text for name, text in dict(entry.get(key) or {}).items() if name != HOME_VARIABLE}
            if not (value := theirs | value) and key not in entry:
                continue
        entry[key] = value
    return entry


def server_command(entry: object) -> list[str]:
    if not isinstance(entry, dict):
        return []
    parts = [entry.get("command", []), entry.get("args", [])]
    return [str(word) for part in parts for word in (part if isinstance(part, list) else [part])]


def is_our_server(entry: object) -> bool:
    command = server_command(entry)
    return "serve" in command and any(SERVER_NAME in word.lower() for word in command)


def hook_command(host: str) -> list[str]:
    variables = [f"{name}={value}" for name, value in home_env().items()]
    return [*(["/usr/bin/env", *variables] if variables else []), script("seasoned-hook"), host]


def our_hook(handler: object) -> list[str]:
    """A handler's command, if it is ours from any installation. A user's own line that calls ours is theirs."""
    try:
        words = shlex.split(handler["command"]) if isinstance(handler, dict) else []
    except (KeyError, AttributeError, ValueError):
        return []
    rest = [word for word in words if word not in ("env", "/usr/bin/env") and not word.startswith(f"{HOME_VARIABLE}=")]
    return words if len(rest) == 2 and re.search(r"(^|[/\\])seasoned-hook(\.exe)?$", rest[0], re.IGNORECASE) else []


def hook_handler(host: str, **more: object) -> dict[str, Any]:
    return {"type": "command", "command": shlex.join(hook_command(host)), "timeout": HOOK_SECONDS, **more}
