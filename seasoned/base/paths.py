"""Where Seasoned keeps things. Paths are strings, since importing pathlib would slow every hook."""

import os

DATABASE = "seasoned.db"
CONFIG = "config.toml"
CONVERSATIONS = "conversations"  # what each conversation has been shown
FROZEN = "frozen"  # marks the home of a replay arm: memory is served, and nothing is learned
PAUSED = "paused"
OWN_RUN_VARIABLE = "SEASONED_OWN_RUN"  # set around a host that we start for reflection: its hooks do nothing


def home() -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get("SEASONED_HOME") or "~/.seasoned"))


def in_home(*parts: str) -> str:
    return os.path.join(home(), *parts)


def folder_in_home(*parts: str) -> str:
    """A folder in the home, made if missing. The home is private to its user."""
    os.makedirs(home(), mode=0o700, exist_ok=True)
    folder = in_home(*parts)
    os.makedirs(folder, exist_ok=True)
    return folder


def is_frozen() -> bool:
    return os.path.exists(in_home(FROZEN))


def is_paused() -> bool:
    return os.path.exists(in_home(PAUSED))


def is_inside(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies under it, once symbolic links are followed."""
    path, folder = os.path.realpath(path), os.path.realpath(folder)
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)
