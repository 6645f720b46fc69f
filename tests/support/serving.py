"""Calling the MCP tools."""

from contextlib import asynccontextmanager

from mcp import Client

from seasoned.server.app import Server
from seasoned.server.session import ProjectSessions
from seasoned.server.tools import Tools


@asynccontextmanager
async def in_process(folder):
    """A real client on a server in this process, where starting another would only cost time."""
    sessions = ProjectSessions(str(folder))
    try:
        async with Client(Server(Tools(sessions))) as client:
            yield client
    finally:
        sessions.close()


async def call(client, tool, /, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content or result.content[0].text


async def refusal(client, tool, /, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error, result.content
    return result.content[0].text


async def listed(client, **arguments):
    lines = (await call(client, "list_skills", **arguments)).splitlines()
    return [line.split()[1] for line in lines if line.startswith("- ")]
