"""Serves the agent that started this process, over stdin and stdout."""

from contextlib import closing, suppress

from seasoned.base.errors import SeasonedError
from seasoned.base.loading import loading


def serve_stdio(folder: str) -> None:
    with loading():
        from seasoned.server.app import Server
        from seasoned.server.session import ProjectSessions
        from seasoned.server.tools import Tools

        sessions = ProjectSessions(folder)
        with suppress(SeasonedError):  # the first tool call reports the error to the agent
            sessions.at(None)
        server = Server(Tools(sessions))
    with closing(sessions):
        server.run("stdio")
