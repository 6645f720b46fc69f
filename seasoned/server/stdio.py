"""Serving the agent that started us."""

import gc
from contextlib import suppress

from seasoned.base.errors import SeasonedError


def serve_stdio(folder: str) -> None:
    # Starting makes many objects and next to no garbage, so looking for some would only add a fifth to its time.
    gc.disable()
    from seasoned.server.app import Server
    from seasoned.server.session import ProjectSessions
    from seasoned.server.tools import Tools

    sessions = ProjectSessions(folder)
    with suppress(SeasonedError):  # the first tool call gives the cause, where the agent can read it
        sessions.at(None)
    try:
        server = Server(Tools(sessions))
        gc.freeze()
        gc.enable()
        server.run("stdio")
    finally:
        sessions.close()
