"""`seasoned serve`: the MCP server."""

import click

from seasoned.cli.options import project_folder, project_option


@click.command("serve")
@project_option
@click.option("--http", is_flag=True, help="Serve streamable HTTP at /mcp, running no commands. Default: stdio.")
@click.option("--host", default="127.0.0.1", show_default=True, help="Any but loopback needs SEASONED_TOKEN.")
@click.option("--port", default=8766, show_default=True, type=click.IntRange(0, 65535), help="0 takes a free one.")
def serve_command(project: str | None, http: bool, host: str, port: int) -> None:
    """Serve memory to an agent over MCP. Hosts start this themselves."""
    if http:
        from seasoned.server.http import serve_http

        serve_http(project_folder(project), host, port)
    else:
        from seasoned.server.stdio import serve_stdio

        serve_stdio(project_folder(project))
