"""What `init`, `uninstall` and `doctor` need to know of a host."""

import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from seasoned.hosts import jsonc
from seasoned.hosts.commands import Registration
from seasoned.hosts.receipts import Receipt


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
    """One value of a JSON file, or None."""
    try:
        return jsonc.parse(peek(path)).find(keys).value
    except (KeyError, ValueError, RecursionError):
        return None
