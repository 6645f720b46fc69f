"""Serves the agent that started this process, over stdin and stdout."""

import gc
from contextlib import suppress

from seasoned.base.errors import SeasonedError


def serve_stdio(folder: str) -> None:
    # Start-up makes many objects and almost no garbage. Garbage collection would make it a fifth slower.
    gc.disable()
    from seasoned.server.app import Server
    from seasoned.server.session import ProjectSessions
    from seasoned.server.tools import Tools

    sessions = ProjectSessions(folder)
    with suppress(SeasonedError):  # the first tool call reports the error to the agent
        sessions.at(None)
    try:
        server = Server(Tools(sessions))
        gc.freeze()
        gc.enable()
        server.run("stdio")
    finally:
        sessions.close()
