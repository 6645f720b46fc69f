"""A trigger as the hook reads it, without pydantic, and a trigger in plain words."""

from collections.abc import Iterable, Sequence

STOPPING = ("command", "edit", "finish")
OPTION_VALUE = "-*=*"  # as `unquoted_glob`, this names the value of any option
ADDRESS = "http*://*"  # and this a web address, in which `?` is a glob

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any, Protocol

    class TriggerLike(Protocol):
        """The fields of `store.trigger.Trigger`, which explains them."""

        @property
        def at(self) -> str: ...
        @property
        def when(self) -> str: ...

        command: str
        tool: str
        error: str
        directory: str
        having: list[str]
        unless: list[str]
        unless_unsandboxed: bool
        unquoted_glob: str
        paths: list[str]
        adding: str
        require: str
        if_changed: list[str]

else:
    TriggerLike = object

DEFAULTS: "dict[str, Any]" = {
    "tool": "shell",
    "when": "failed",
    "unless_unsandboxed": False,
    **dict.fromkeys(("command", "error", "directory", "unquoted_glob", "adding", "require"), ""),
    **{field: [] for field in ("having", "unless", "paths", "if_changed")},
}


def triggers_in(stored: "Iterable[Mapping[str, Any]]") -> list[TriggerLike]:
    """Triggers from their JSON form."""
    from types import SimpleNamespace

    return [SimpleNamespace(**{**DEFAULTS, **fields}) for fields in stored]


def after_call(triggers: Iterable[TriggerLike]) -> TriggerLike | None:
    return next((each for each in triggers if each.at == "after"), None)


def is_for_any_tool(trigger: TriggerLike) -> bool:
    """An error with no command or tool beside it is the same error wherever it comes from."""
    return bool(trigger.error) and trigger.tool == "shell" and not trigger.command


def occasion(trigger: TriggerLike) -> str:
    """The call that a trigger follows: "`make` fails in web"."""
    call = f"`{trigger.command}`" if trigger.command else f"a {trigger.tool} call"
    error = f' with "{trigger.error}"' if trigger.error else ""
    place = f" in {trigger.directory}" if trigger.directory else ""
    return f"{call} { {'failed': 'fails', 'worked': 'succeeds', 'always': 'runs'}[trigger.when] }{error}{place}"


def in_words(trigger: TriggerLike) -> str:
    """When a trigger speaks, such as "before running `git push --force`"."""
    if trigger.at == "after":
        return f"when {occasion(trigger).replace('a shell call', 'a call', is_for_any_tool(trigger))}"
    if trigger.at == "file":
        return f"when {_globs(trigger.paths)} is first read or edited"
    if trigger.at == "edit":
        doing = f"adding `{trigger.adding}` to" if trigger.adding else "editing"
        return f"before {doing} {_globs(trigger.paths)}"
    unmet = (
        f"`{trigger.require}` has not passed since" if trigger.require else f"{_globs(trigger.paths)} did not change"
    )
    if trigger.at == "command" and not trigger.if_changed:
        condition = f", if `{trigger.require}` has not passed since the last change"
    else:
        condition = f", if {_globs(trigger.if_changed) or 'files'} changed and {unmet}"
    if trigger.at == "finish":
        return f"before finishing{condition}"
    having = [f"`{word}`" for word in trigger.having]
    if glob := trigger.unquoted_glob:
        places = {OPTION_VALUE: " in an option's value", ADDRESS: " in a web address", "*": ""}
        having.append("an unquoted glob" + places.get(glob, f" in an argument like `{glob}`"))
    unless = [f"has `{word}`" for word in trigger.unless] + ["runs outside the sandbox"] * trigger.unless_unsandboxed
    words = f"before running `{trigger.command}`" if trigger.command else "before any command"
    words += f" with {' and '.join(having)}" if having else ""
    return words + (f", unless it {' or '.join(unless)}" if unless else "") + (condition if trigger.require else "")


def as_sentences(triggers: Sequence[TriggerLike]) -> str:
    """What the triggers do, for the person who decides: "It stops the agent once before running `npx`."."""
    stops, shown = ("; ".join(in_words(each) for each in triggers if (each.at in STOPPING) == it) for it in (1, 0))
    return " ".join(filter(None, [stops and f"It stops the agent once {stops}.", shown and f"It is shown {shown}."]))


def _globs(globs: list[str]) -> str:
    named, excepted = ([f"`{glob.removeprefix('!')}`" for glob in globs if (glob[0] == "!") == sign] for sign in (0, 1))
    return " or ".join(named) + (f" (except {', '.join(excepted)})" if excepted else "")
