"""The trigger, which says when a memory is due, and the flags in which people, agents and models write one."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, Self

from pydantic import ValidationError, model_validator

from seasoned.base.shell import parse
from seasoned.memory.recall.command_patterns import pattern_parts
from seasoned.memory.recall.trigger import ENDINGS, TriggerFields
from seasoned.memory.store.record_base import Value

TriggerMoment = Literal["after", "file", "command", "edit", "finish"]
Flags = Mapping[str, str | Sequence[str] | None]

MAX_TRIGGERS, MAX_TRIGGER_CHARS = 10, 500
# For each moment: its name in a message, the fields of which it needs one, those in words, and its other fields.
_MOMENTS: dict[str, tuple[str, set[str], str, set[str]]] = {
    "after": ("after a call", set(), "", {"tool", "command", "when", "error", "directory"}),
    "file": ("at a file", {"paths"}, "paths", set()),
    "command": (
        "before a command",
        {"command", "having", "unquoted_glob"},
        "a command",
        {"unless", "unless_unsandboxed", "require", "if_changed"},
    ),
    "edit": ("before an edit", {"paths"}, "paths", {"adding"}),
    "finish": ("before finishing", {"require", "paths"}, "either a command or paths", {"if_changed"}),
}
_COMMAND_FLAGS = {"before": ("command", "command"), "finish_with": ("finish", "require")}
_GLOB_FLAGS = {"for": "file", "before_editing": "edit", "finish_changing": "finish"}
AFTER_FLAGS = {"after": "command", "tool": "tool", "error": "error", "directory": "directory", "when": "when"}
_GOES_WITH = {
    "require": "--before",
    "unless": "--before",
    "adding": "--before-editing",
    "if_changed": "--finish-with, --finish-changing or --require",
}
FLAGS = (*_COMMAND_FLAGS, *_GLOB_FLAGS, *AFTER_FLAGS, *_GOES_WITH)
_WORD_LISTS = (*_GLOB_FLAGS, "unless", "if_changed")


class Trigger(Value, TriggerFields):
    """A trigger whose fields are checked, as all are before they are stored."""

    at: TriggerMoment

    @property
    def follows_a_failure(self) -> bool:
        return self.at == "after" and (self.when == "failed" or bool(self.error))

    def texts(self) -> list[str]:
        single = [self.command, self.error, self.directory, self.unquoted_glob, self.adding, self.require]
        return [*filter(None, single), *self.having, *self.unless, *self.paths, *self.if_changed]

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        moment, needed, needed_in_words, others = _MOMENTS[self.at]
        given = {name for name, value in self if name != "at" and value != Trigger.model_fields[name].default}
        if stray := sorted(given - needed - others):
            raise ValueError(f"`{stray[0]}` does not go with a trigger {moment}")
        if self.when not in ENDINGS:
            raise ValueError(f"`when` must be one of {', '.join(ENDINGS)}")
        if self.at == "after":
            return self  # its texts are copied from recorded calls, however long or odd
        if not given & needed or {"require", "paths"} <= given:
            raise ValueError(f"a trigger {moment} needs {needed_in_words}")
        if self.at == "command" and self.if_changed and not self.require:
            raise ValueError("`if_changed` goes with `require`")
        texts = self.texts()
        if not all(map(str.strip, texts)) or sum(map(len, texts)) > MAX_TRIGGER_CHARS:
            raise ValueError(f"a trigger's texts must not be blank, and may have {MAX_TRIGGER_CHARS} characters in all")
        if any(globs and all(glob[0] == "!" for glob in globs) for globs in (self.paths, self.if_changed)):
            raise ValueError("a glob with `!` only makes an exception, so another glob has to come before it")
        for pattern in filter(None, [self.command, self.require]):
            if parse(pattern).problem or not pattern_parts(pattern):
                raise ValueError(f"the command cannot be matched: {parse(pattern).problem or 'it runs nothing'}")
        return self


def triggers_from_flags(flags: Flags, earlier: Iterable[Trigger] = ()) -> list[Trigger]:
    """The triggers that `seasoned add`'s flags describe. Raises ValueError with a message for a person.

    The keys are in `FLAGS`. A value is a text, in which spaces separate globs, or a list. An empty one is not given.
    `after` alone is a command that worked. Flags that name a moment replace the `earlier` triggers, and the others,
    such as `adding`, narrow them. The flags about a finished call change only the first trigger after a call.
    """
    given = {flag: values for flag, value in flags.items() if (values := _values(flag, value))}
    kept = [each.model_dump() for each in earlier]
    named: list[dict[str, Any]] = [
        {"at": at, field: each.strip()} for flag, (at, field) in _COMMAND_FLAGS.items() for each in given.get(flag, ())
    ]
    named += [{"at": at, "paths": given[flag]} for flag, at in _GLOB_FLAGS.items() if flag in given]
    named = named or [each for each in kept if each["at"] != "after"]
    for flag in (each for each in _GOES_WITH if each in given):
        if not (narrowed := [each for each in named if _takes(each, flag)]):
            raise ValueError(f"--{flag.replace('_', '-')} goes with {_GOES_WITH[flag]}. Give that too")
        value = (
            given[flag] if flag in _WORD_LISTS else " && ".join(given[flag]) if flag == "require" else given[flag][0]
        )
        for each in narrowed:
            each[flag] = value
    after = [each for each in kept if each["at"] == "after"]
    if call := {field: given[flag][0].strip() for flag, field in AFTER_FLAGS.items() if flag in given}:
        fields = (after[0] if after else {"at": "after", "when": "failed" if "error" in call else "worked"}) | call
        if fields.get("tool", "shell") == "shell" and not (fields.get("command") or fields.get("error")):
            raise ValueError("a trigger after a call needs `after`, `error` or `tool`")
        after = [fields | {"when": fields["when"].lower()}, *after[1:]]
    return checked_triggers(after + named)


def checked_triggers(fields: Iterable[object]) -> list[Trigger]:
    """Triggers from their fields. Raises ValueError with a message for a person."""
    try:
        triggers = list(map(Trigger.model_validate, fields))
    except ValidationError as error:
        fault = error.errors()[0]
        raise ValueError(": ".join([*map(str, fault["loc"][:1]), fault["msg"].removeprefix("Value error, ")])) from None
    if len(triggers) - any(each.at == "after" for each in triggers) > MAX_TRIGGERS:  # a tip's own call is not counted
        raise ValueError(f"a memory has at most {MAX_TRIGGERS} triggers. Write a second memory for the rest")
    return triggers


def _values(flag: str, value: object) -> list[str]:
    if flag not in FLAGS:
        raise ValueError(f"`{flag[:40]}` is no part of a trigger. Use {', '.join(FLAGS)}")
    if isinstance(value, str):
        return [word.rstrip(",") for word in value.split()] if flag in _WORD_LISTS else [value] * bool(value.strip())
    if value is not None and not (isinstance(value, list | tuple) and all(isinstance(each, str) for each in value)):
        raise ValueError(f"`{flag}` must be text")
    if value and value[1:] and flag in ("adding", *AFTER_FLAGS):
        raise ValueError(f"`{flag}` takes one text")
    return list(value or ())


def _takes(fields: dict[str, Any], flag: str) -> bool:
    if flag == "if_changed":
        return fields["at"] == "finish" or bool(fields.get("require"))
    return bool(fields["at"] == ("edit" if flag == "adding" else "command"))
