"""Finding calls to other MCP servers that failed, and then worked with other arguments."""

import json
import re
from collections.abc import Iterator

from seasoned.memory.records.episodes import Step
from seasoned.memory.records.memories import Memory, Trigger
from seasoned.reflect.text import unique_name
from seasoned.verify.rerun.output import is_passing_fault

PLAIN_VALUE = re.compile(r"[\w.:/+-]{1,40}")
MOST_CHANGES = 3  # a call that differs in more is another call
TYPE_NAMES = {str: "a string", int: "a number", float: "a number", bool: "a boolean", list: "a list", dict: "an object"}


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
    """How the arguments changed. A new value counts only if the error named it: most are just another id or query."""
    try:
        before, after = dict(json.loads(failure.input)), dict(json.loads(success.input))
    except (ValueError, TypeError):
        return []
    changes = []
    for key in filter(PLAIN_VALUE.fullmatch, sorted(map(str, before.keys() | after.keys()))):
        old, new = before.get(key), after.get(key)
        if new is None and old is not None:
            changes.append(f"leave out `{key}`")
        elif old is None and new is not None:
            changes.append(f"pass `{key}`{_example(new)}")
        elif TYPE_NAMES.get(type(old)) != TYPE_NAMES.get(type(new)):
            changes.append(f"pass `{key}` as {TYPE_NAMES[type(new)]}{_example(new)}")
        elif old != new and _example(new) and _is_about_form(key, failure.output):
            changes.append(f"change `{key}`{_example(new)}")
    return changes if len(changes) <= MOST_CHANGES else []


def _is_about_form(key: str, error: str) -> bool:
    return key.lower() in error.lower() and not re.search(r"not found|no such|does not exist", error, re.I)


def _example(value: object) -> str:
    plain = not isinstance(value, list | dict) and PLAIN_VALUE.fullmatch(str(value))
    return f" (it was `{json.dumps(value, ensure_ascii=False)}`)" if plain else ""
