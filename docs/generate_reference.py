"""Writes docs/reference.md from the code. Run it as `python -m docs.generate_reference`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import anyio
import click

from seasoned.cli import SECTIONS, seasoned
from seasoned.memory.store.settings_edit import describe_settings
from seasoned.server.app import Server
from seasoned.server.session import ProjectSessions
from seasoned.server.tools import Tools

PAGE = Path(__file__).with_name("reference.md")
OPENING = """# Reference

Generated from the code by `python -m docs.generate_reference`; a test fails when it is stale.

[Commands](#commands) | [Settings](#settings) | [MCP tools](#mcp-tools)
"""


def reference() -> str:
    return "\n".join([OPENING, *_commands(), *_settings(), *_tools()])


def _commands() -> Iterator[str]:
    root = click.Context(seasoned, info_name="seasoned", terminal_width=100, **seasoned.context_settings)
    yield "## Commands\n"
    for title, names in SECTIONS.items():
        yield f"- {title}: " + ", ".join(f"[`{name}`](#seasoned-{name})" for name in names)
    yield ""
    yield from _subcommands(root)


def _subcommands(parent: click.Context) -> Iterator[str]:
    group = parent.command
    for name in group.list_commands(parent) if isinstance(group, click.Group) else []:
        command = group.get_command(parent, name)
        if not command.hidden:
            context = click.Context(command, parent, name)
            yield f"### {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
            yield from _subcommands(context)


def _settings() -> Iterator[str]:
    yield "## Settings\n\nSet them with `seasoned config set KEY VALUE`: see [Configuration](configuration.md).\n"
    yield "| Key | Default | Meaning |\n|---|---|---|"
    for setting in describe_settings():
        yield _row(f"`{setting['key']}`", f"`{json.dumps(setting['default'])}`", setting["description"])
    yield ""


def _tools() -> Iterator[str]:
    yield "## MCP tools\n"
    for tool in anyio.run(Server(Tools(ProjectSessions("."))).list_tools):
        schema = tool.input_schema
        yield f"### {tool.name}\n\n{tool.description}\n\n| Argument | Type | Default |\n|---|---|---|"
        for name, argument in schema["properties"].items():
            default = "required" if name in schema.get("required", []) else f"`{json.dumps(argument.get('default'))}`"
            yield _row(f"`{name}`", _type(argument, schema.get("$defs", {})), default)
        yield ""


def _type(schema: dict[str, Any], definitions: dict[str, Any]) -> str:
    if "$ref" in schema:
        return _type(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if "anyOf" in schema:
        return " or ".join(_type(each, definitions) for each in schema["anyOf"])
    if "enum" in schema:
        return " or ".join(f"`{each}`" for each in schema["enum"])
    if "items" in schema:
        return f"list of {_type(schema['items'], definitions)}"
    return "`{" + ", ".join(schema["properties"]) + "}`" if "properties" in schema else schema["type"]


def _row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
