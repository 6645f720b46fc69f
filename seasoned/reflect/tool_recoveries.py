"""Finding calls to other MCP servers that failed, and then worked with other arguments."""

import json
from collections.abc import Iterator

from seasoned.checks.output import is_passing_fault
from seasoned.lessons.remedies import argument_changes
from seasoned.reflect.text import unique_name
from seasoned.store.records.episodes import Step
from seasoned.store.records.memories import Memory, Trigger


def tool_recoveries(steps: list[Step]) -> Iterator[Memory]:
    failures: dict[str, Step] = {}
    for step in steps:
        if step.kind != "mcp":
            continue
        if step.failed:
            if not is_passing_fault(step.output):
                failures[step.tool] = step
        elif (failure := failures.pop(step.tool, None)) and (changes := _changes(failure, step)):
            body = f"When `{step.tool}` fails, this worked before: {'; '.join(changes)}."
            name = unique_name(step.tool.removeprefix("mcp__"), step.tool, *changes)
            yield Memory(name=name, kind="tip", description="", body=body, trigger=Trigger(tool=step.tool))


def _changes(failure: Step, success: Step) -> list[str]:
    try:
        return argument_changes(dict(json.loads(failure.input)), dict(json.loads(success.input)), failure.output)
    except (ValueError, TypeError):
        return []
