"""Where VS Code keeps its servers. It gets no hooks."""

import sys
from pathlib import Path

from seasoned.hosts.setup.host import Host, folder_from, server_entry, xdg_config
from seasoned.hosts.setup.json_config import JsonConfig


def describe() -> Host:
    settings = {
        "darwin": Path.home() / "Library" / "Application Support",
        "win32": folder_from("APPDATA", Path.home() / "AppData" / "Roaming"),
    }
    folder = settings.get(sys.platform, xdg_config()) / "Code" / "User"
    return Host(
        "vscode",
        "VS Code",
        program="code",
        folder=folder,
        files=[JsonConfig(folder / "mcp.json", server_entry(type="stdio"), servers_key="servers")],
        next_step='Run "MCP: List Servers" and start `seasoned`. Only what its agent reports is recorded.',
    )
