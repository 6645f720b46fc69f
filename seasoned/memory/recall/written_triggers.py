"""The form that triggers have in exports, front matter and `--json`, and had in the database before migration 19.

There `trigger` is the first one after a call, and `due` lists the others.
"""

import json
import sqlite3
from collections.abc import Iterable, Mapping

from seasoned.base.tool_names import Json
from seasoned.memory.recall.trigger import DEFAULTS

_OF_A_DUE = ("command", "having", "unless", "unless_unsandboxed", "unquoted_glob", "paths", "adding", "if_changed")
_OF_A_CALL = ("tool", "command", "when", "error", "directory")
_WRITTEN_DEFAULTS = DEFAULTS | {"on_failure": True}


def from_written(trigger: Json, due: Json) -> list[Json]:
    """The fields of each trigger. Whatever is malformed is passed on, for validation to refuse."""
    found = [_from_due(each) if isinstance(each, dict) else each for each in (due if isinstance(due, list) else [due])]
    if isinstance(trigger, dict):
        rest = {key: value for key, value in trigger.items() if key != "on_failure"}
        trigger = {"when": "failed" if trigger.get("on_failure", True) else "always", **rest, "at": "after"}
    return found if trigger is None else [trigger, *found]


def as_written(triggers: Iterable[Mapping[str, Json]], brief: bool = False) -> dict[str, Json]:
    """`trigger` and `due`, given each trigger's fields. `brief` leaves out those that have their default."""
    written: dict[str, Json] = {"trigger": None, "due": []}
    for each in triggers:
        is_first_call = each["at"] == "after" and written["trigger"] is None
        if is_first_call:
            fields = {"tool": each["tool"], "command": each["command"], "on_failure": each["when"] == "failed"}
            fields |= {"error": each["error"], "directory": each["directory"]}
            fields |= {"when": "worked"} if each["when"] == "worked" else {}
        elif each["at"] == "after":
            fields = {"before": "after", **{key: each[key] for key in _OF_A_CALL}}
        else:
            fields = {"before": each["at"], **{key: each[key] for key in _OF_A_DUE}}
            fields |= {"command" if each["at"] == "finish" else "require": each["require"]} if each["require"] else {}
        if brief:
            fields = {key: value for key, value in fields.items() if value != _WRITTEN_DEFAULTS.get(key)}
        written |= {"trigger": fields} if is_first_call else {"due": [*written["due"], fields]}
    return written


def add_conversions(connection: sqlite3.Connection) -> None:
    """The SQL functions with which an earlier release's rows are read."""
    connection.create_function("triggers_from", 2, _from_columns)
    connection.create_function("with_triggers", 1, _in_records)


def _from_due(due: dict[str, Json]) -> dict[str, Json]:
    names = {"before": "at", "command": "require" if due.get("before") == "finish" else "command"}
    return {names.get(key, key): value for key, value in due.items()}


def _from_columns(trigger: str | None, due: str) -> str:
    found = from_written(json.loads(trigger or "null"), json.loads(due))
    return json.dumps([DEFAULTS | each for each in found], ensure_ascii=False)


def _in_records(stored: str) -> str:
    def converted(fields: dict[str, Json]) -> dict[str, Json]:
        if "body" in fields and "triggers" not in fields:
            found = from_written(fields.pop("trigger", None), fields.pop("due", []))
            fields["triggers"] = [DEFAULTS | each for each in found]
        return fields

    return json.dumps(json.loads(stored, object_hook=converted), ensure_ascii=False)
