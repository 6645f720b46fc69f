"""Serving the agent that started us."""

from contextlib import suppress

from seasoned.hook.errors import SeasonedError
from seasoned.server.app import Server
from seasoned.server.desk import Desks
from seasoned.server.tools import Tools


def serve_stdio(folder: str) -> None:
    desks = Desks(folder)
    with suppress(SeasonedError):  # the first tool call gives the cause, where the agent can read it
        desks.at(None)
    try:
        Server(Tools(desks)).run("stdio")
    finally:
        desks.close()
