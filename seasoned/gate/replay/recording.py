"""Other MCP servers, played back from an episode. A replay never reaches the real ones."""

import json
from typing import Any, Self

from seasoned.base.redact import redact
from seasoned.memory.store.record_base import Value
from seasoned.memory.store.records import Step

NOT_RECORDED = "This call is not available."
MISSES = "unrecorded"  # the file in which a stand-in server names a tool that it could not answer for
JSON_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array", dict: "object"}


class RecordedCall(Value):
    server: str
    tool: str
    arguments: dict[str, Any]
    output: str
    failed: bool


class Recording(Value):
    calls: list[RecordedCall] = []

    @classmethod
    def of(cls, steps: list[Step]) -> Self:
        return cls(calls=[call for step in steps if step.kind == "mcp" and (call := _call(step))])

    @property
    def servers(self) -> list[str]:
        return sorted({call.server for call in self.calls})

    def schemas(self, server: str) -> dict[str, dict[str, Any]]:
        """Each tool's arguments, by name and type. Their values stay out: they may be what a lesson is about."""
        properties: dict[str, dict[str, Any]] = {}
        for call in self.calls:
            if call.server == server:
                known = properties.setdefault(call.tool, {})
                known |= {name: _schema(value) for name, value in call.arguments.items()}
        return {tool: {"type": "object", "properties": known} for tool, known in properties.items()}


class Playback:
    """One run's place in a recording."""

    def __init__(self, recording: Recording) -> None:
        self._calls = list(recording.calls)

    def answer(self, server: str, tool: str, arguments: dict[str, Any]) -> RecordedCall | None:
        """The recorded result of a call. A repeated call gets its results in order, and then the last one again."""
        asked = (server, tool, _comparable(arguments))
        matching = [call for call in self._calls if (call.server, call.tool, _comparable(call.arguments)) == asked]
        if len(matching) > 1:
            self._calls.remove(matching[0])
        return next(iter(matching), None)


def unrecorded(tool: str) -> str:
    return f"The agent called {tool} with arguments for which no result was recorded."


def _call(step: Step) -> RecordedCall | None:
    server, _, tool = step.tool.removeprefix("mcp__").partition("__")
    try:
        arguments = json.loads(step.input or "{}")
    except ValueError:  # cut short when it was captured, so nothing could match it
        return None
    if not (server and tool and isinstance(arguments, dict)):
        return None
    return RecordedCall(server=server, tool=tool, arguments=arguments, output=step.output, failed=step.failed)


def _schema(value: object) -> dict[str, Any]:
    if isinstance(value, list):
        return {"type": "array", "items": _schema(value[0]) if value else {}}
    return {"type": JSON_TYPES[type(value)]} if value is not None else {}


def _comparable(arguments: dict[str, Any]) -> str:
    """The arguments in a form that can be compared with a recording: redacted, and without nulls."""
    given = {name: value for name, value in arguments.items() if value is not None}
    return redact(json.dumps(given, sort_keys=True, ensure_ascii=False))
