"""Where an editor's agent worked last. Hooks note it for a server that the editor started in some other folder."""

import json
import os
import time

from seasoned.base.files import write_whole
from seasoned.base.paths import CONVERSATIONS, folder_in_home, in_home

WINDOW_FILE = "editor-window.json"
RECENT_SECONDS = 2 * 3600


def note_window(folders: list[str]) -> None:
    """`folders` are the projects that the window has open, starting with the one that the agent is working in."""
    write_whole(os.path.join(folder_in_home(CONVERSATIONS), WINDOW_FILE), json.dumps(folders))


def latest_window() -> list[str]:
    """The folders of the latest note. Empty if no editor has fired a hook lately."""
    try:
        with open(in_home(CONVERSATIONS, WINDOW_FILE), "rb") as file:
            is_recent = time.time() - os.fstat(file.fileno()).st_mtime < RECENT_SECONDS
            return list(json.load(file)) if is_recent else []
    except (OSError, ValueError, TypeError):
        return []
