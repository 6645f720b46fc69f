"""The hosts that Seasoned can connect."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from seasoned.hosts.setup.host import Host

HOST_NAMES = ("claude-code", "codex", "gemini-cli", "opencode", "cursor", "vscode")


def load_host(name: str) -> "Host":
    """The host as the environment places it now."""
    host: Host = importlib.import_module(f"seasoned.hosts.setup.{name.replace('-', '_')}").describe()
    return host
