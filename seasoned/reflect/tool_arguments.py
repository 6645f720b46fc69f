"""Says how the arguments of an MCP call that worked differ from those of one that failed."""

import json
import re

_PLAIN_VALUE = re.compile(r"[\w.:/+-]{1,40}")
_MOST_CHANGES = 3  # a call that differs in more is another call
_TYPE_NAMES = {
    str: "a string",
    int: "a number",
    float: "a number",
    bool: "a boolean",
    list: "a list",
    dict: "an object",
}


def argument_changes(before: dict[str, object], after: dict[str, object], error: str) -> list[str]:
    """How a tool's arguments changed. A new value counts only if the error is about the old one's form."""
    changes = []
    for key in filter(_PLAIN_VALUE.fullmatch, sorted(map(str, before.keys() | after.keys()))):
        old, new = before.get(key), after.get(key)
        if new is None and old is not None:
            changes.append(f"leave out `{key}`")
        elif old is None and new is not None:
            changes.append(f"pass `{key}`{_example(new)}")
        elif _TYPE_NAMES.get(type(old)) != _TYPE_NAMES.get(type(new)):
            changes.append(f"pass `{key}` as {_TYPE_NAMES[type(new)]}{_example(new)}")
        elif (origin := _origin(new)) != _origin(old) and origin and _origin(old) in error:
            changes.append(f"use `{origin}` in `{key}`, not `{_origin(old)}`")
        elif old != new and _example(new) and _is_about_form(key, error):
            changes.append(f"change `{key}`{_example(new)}")
    return changes if len(changes) <= _MOST_CHANGES else []


def _origin(value: object) -> str:
    """The start of an address on this machine."""
    found = re.match(r"https?://(?:localhost|127\.0\.0\.1)(?::\d+)?(?![^/?#])", str(value))
    return found[0] if found else ""


def _is_about_form(key: str, error: str) -> bool:
    return key.lower() in error.lower() and not re.search(r"not found|no such|does not exist", error, re.I)


def _example(value: object) -> str:
    plain = not isinstance(value, list | dict) and _PLAIN_VALUE.fullmatch(str(value))
    return f" (it was `{json.dumps(value, ensure_ascii=False)}`)" if plain else ""
