"""What `init`, `uninstall` and `doctor` need to know of a host, and the commands by which a host starts Seasoned.

A receipt notes what each file was like before `init`, so that `uninstall` can give it back byte for byte.
"""

import hashlib
import json
import os
import re
import shutil
import sys
import sysconfig
import tomllib
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any, Protocol

from seasoned.base.errors import SeasonedError
from seasoned.base.files import write_whole
from seasoned.base.paths import folder_in_home, home, in_home
from seasoned.hosts.setup import hook_line, jsonc

SERVER_NAME = "seasoned"
PLUGIN_ID = "seasoned@seasoned"
HOME_VARIABLE = "SEASONED_HOME"
HOOK_SECONDS = 10  # a hook ends itself well before; this only replaces the hosts' limits of a minute or more

RECEIPTS = "receipts"


@dataclass
class Registration:
    """What a host's config holds of Seasoned."""

    server: list[str] = field(default_factory=list)
    server_env: dict[str, str] = field(default_factory=dict)
    hooks: dict[str, list[str]] = field(default_factory=dict)  # each event's command
    lines: set[str] = field(default_factory=set)  # those commands as written, where the host gives them to a shell
    has_command: bool = False  # the one that has the agent read the history

    def __bool__(self) -> bool:
        return bool(self.server or self.hooks or self.has_command)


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
    return [*([hook_line.ENV, *variables] if variables else []), script("seasoned-hook"), host]


def our_hook(handler: object) -> list[str]:
    """A handler's command, if it is ours from any installation. A user's own line that calls ours is theirs."""
    try:
        words = hook_line.command_in(handler["command"]) if isinstance(handler, dict) else []
    except (KeyError, TypeError, ValueError):
        return []
    rest = [word for word in words if word not in ("env", hook_line.ENV) and not word.startswith(f"{HOME_VARIABLE}=")]
    return words if len(rest) == 2 and re.search(r"(^|[/\\])seasoned-hook(\.exe)?$", rest[0], re.IGNORECASE) else []


def hook_handler(host: str, **more: object) -> dict[str, Any]:
    line = hook_line.spelled(hook_command(host), hook_line.is_windows())
    if host == "claude-code" and hook_line.needs_powershell(line):
        more["shell"] = "powershell"  # or it would take Git Bash, where there is one
    return {"type": "command", "command": line, "timeout": HOOK_SECONDS, **more}


@dataclass
class Receipt:
    """What a file was like before `init`, as far as its text no longer shows. It holds none of the user's settings."""

    existed: bool = False
    made_folders: list[str] = field(default_factory=list)
    empty: dict[str, str] = field(default_factory=dict)  # containers that were there and empty, with their spacing
    added: list[str] = field(default_factory=list)  # keys that the file's format demands and that it lacked


def new_receipt(path: Path) -> Receipt:
    """Hosts share folders such as ~/.config, and whichever leaves last should remove one that we made."""
    made = {folder for other in Path(in_home(RECEIPTS)).glob("*.json") for folder in _load(other).made_folders}
    folders = [str(each) for each in Path(os.path.realpath(path)).parents if str(each) in made or not each.exists()]
    return Receipt(existed=path.exists(), made_folders=folders)


def kept_receipt(path: Path) -> Receipt:
    return _load(_place(path))


def keep_receipt(path: Path, receipt: Receipt) -> None:
    folder_in_home(RECEIPTS)
    write_whole(str(_place(path)), json.dumps(asdict(receipt)))


def drop_receipt(path: Path) -> None:
    with suppress(OSError):
        _place(path).unlink()


def _place(path: Path) -> Path:
    return Path(in_home(RECEIPTS, f"{hashlib.sha256(os.fsencode(path)).hexdigest()[:16]}.json"))


def _load(file: Path) -> Receipt:
    """Without one, whatever our leaving empties is taken to be ours."""
    from pydantic import TypeAdapter  # too slow for `seasoned status`, which asks only what is connected

    try:
        return TypeAdapter(Receipt).validate_json(file.read_bytes())
    except (OSError, ValueError):
        return Receipt()


class ConfigFile(Protocol):
    """One file of a host. A missing file is an empty text. Each method raises ValueError for text it cannot use."""

    @property
    def path(self) -> Path: ...

    def connected(self, text: str, receipt: Receipt) -> str: ...

    def disconnected(self, text: str, receipt: Receipt) -> str: ...

    def registration(self, text: str) -> Registration: ...


@dataclass
class Host:
    name: str
    title: str
    program: str
    folder: Path
    files: list[ConfigFile]
    next_step: str
    events: tuple[str, ...] = ()
    prompt_payload: dict[str, Any] = field(default_factory=dict)  # what it sends a hook at a prompt, less the folder
    has_plugin: bool = False  # the user installed our plugin, which does all that `init` would
    hooks_off: str = ""  # the host's own setting by which the user has switched all hooks off

    def is_installed(self) -> bool:
        return self.folder.is_dir() or bool(shutil.which(self.program))


def folder_from(variable: str, default: Path) -> Path:
    return Path(os.path.abspath(os.path.expanduser(os.environ.get(variable) or default)))


def xdg_config() -> Path:
    return folder_from("XDG_CONFIG_HOME", Path.home() / ".config")


def prompt_payload(event: str, **more: object) -> dict[str, Any]:
    return {"hook_event_name": event, "session_id": "doctor", "prompt": "Is the hook working?", **more}


def peek(path: Path) -> str:
    """A file's text for a hint. Whoever edits or checks the file reports why it cannot be read."""
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return ""


def peek_setting(path: Path, *keys: str) -> Any:
    """One value of a JSON or TOML file, or None."""
    try:
        return reduce(getitem, keys, read_settings(path))
    except (KeyError, TypeError, SeasonedError):
        return None


def read_settings(path: Path) -> dict[str, Any]:
    try:
        text = peek(path)
        return tomllib.loads(text) if path.suffix == ".toml" or not text.strip() else dict(jsonc.parse(text).value)
    except (ValueError, TypeError, RecursionError) as error:
        raise SeasonedError(f"Cannot tell how its host is set up: {path} is not valid ({error}). Fix it.") from None
