"""Words that the command line and the dashboard share. Light to import, since `seasoned status` needs it."""

import re
import sys
import time

    from rich.console import Console

    from seasoned.memory.scope import Scope

# In an agent's or a stranger's text, escape sequences and direction overrides must not drive the terminal, and
EVIDENCE = {
    "replayed": "it won paired replays on checks",
    "judged": "it won paired replays before a judge",
    "executed": "its commands were rerun",
    "approved": "a person said so",
    "untested": "it is someone's own file",
}
ORIGINS = {
    "reflection": "Written by a model, reflecting on episodes.",
    "tip": "Mined from a call that failed and one that then worked.",
    "lesson": "A lesson that the agent reported.",
    "correction": "A correction that you gave the agent.",
    "person": "Written by a person.",
    "teammate": "Shared by a teammate.",
    "watch": "Raised by watching released memory at work.",
}


    @project_option
    @functools.wraps(command)
    def run(*arguments: Any, project: str | None, **options: Any) -> Any:
        return command(open_scope(project), *arguments, **options)

    return run


def is_interactive() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def plain(text: object) -> str:
    return CONTROL_CHARACTERS.sub("\ufffd", str(text).replace("\r\n", "\n"))


def one_line(text: object, limit: int = sys.maxsize) -> str:
    """At most `limit` columns wide."""
    line = _padded(" ".join(plain(text).split()))
