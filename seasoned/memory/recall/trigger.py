"""A trigger's fields, which the hook reads without pydantic, and a trigger in plain words."""

from collections.abc import Iterable, Mapping, Sequence

STOPPING = ("command", "edit", "finish")
ENDINGS = {"failed": "fails", "worked": "succeeds", "always": "runs"}
OPTION_VALUE = "-*=*"  # as `unquoted_glob`, this names the value of any option
ADDRESS = "http*://*"  # and this a web address, in which `?` is a glob

TYPE_CHECKING = False
if TYPE_CHECKING:
    from dataclasses import dataclass as typed_as_dataclass
else:

    def typed_as_dataclass(cls):
        """Tells the type checker of the fields. Importing `dataclasses` would take much of a hook's time."""
        return cls


@typed_as_dataclass
class TriggerFields:
    """A moment at which a memory is due. `recall.due` matches it, and `store.trigger.Trigger` adds validation."""

    at: str  # "after" a call, at a "file", or before a "command", an "edit" or the "finish"
    command: str = ""  # a pattern such as `git push --force`

    tool: str = "shell"  # after a call: or "mcp__SERVER__TOOL"
    when: str = "failed"  # after a call: how it must have ended, of `ENDINGS`
    error: str = ""  # after a call: the output must hold this text
    directory: str = ""  # after a call: from the project's root; it holds there and below

    having: list[str] = []  # words that the command must also have, anywhere
    unless: list[str] = []  # words that excuse it, such as `--dry-run`, `uv` or `APP_ENV=`
    unless_unsandboxed: bool = False
    unquoted_glob: str = ""  # an argument like this must hold an unquoted glob: `-*=*`, `-name *` or just `*`

    # Globs as in .gitignore: the files that are read or edited, or of which one must have changed before finishing.
    paths: list[str] = []
    adding: str = ""  # the edit must add this text
    require: str = ""  # the check that must have run since the last change, before the command or before finishing
    if_changed: list[str] = []  # only changes to these files count

    def __init__(self, **fields: object) -> None:
        vars(self).update(fields)

    @property
    def stops(self) -> bool:
        """Whether it refuses a call or sends the agent back. The others only add words to a call's result."""
        return self.at in STOPPING


DEFAULTS = {name: getattr(TriggerFields, name) for name in TriggerFields.__annotations__ if name != "at"}


def triggers_in(stored: Iterable[Mapping[str, object]]) -> list[TriggerFields]:
    """Triggers from their JSON form."""
    return [TriggerFields(**fields) for fields in stored]


def after_call(triggers: Iterable[TriggerFields]) -> TriggerFields | None:
    return next((each for each in triggers if each.at == "after"), None)


def is_for_any_tool(trigger: TriggerFields) -> bool:
    """An error with no command or tool beside it is the same error wherever it comes from."""
    return bool(trigger.error) and trigger.tool == "shell" and not trigger.command


def occasion(trigger: TriggerFields) -> str:
    """The call that a trigger follows: "`make` fails in web"."""
    call = f"`{trigger.command}`" if trigger.command else f"a {trigger.tool} call"
    error = f' with "{trigger.error}"' if trigger.error else ""
    place = f" in {trigger.directory}" if trigger.directory else ""
    return f"{call} {ENDINGS[trigger.when]}{error}{place}"


def in_words(trigger: TriggerFields, before_running: str = "before running") -> str:
    """When a trigger speaks, such as "before running `git push --force`"."""
    if trigger.at == "after":
        return f"when {occasion(trigger).replace('a shell call', 'a call', is_for_any_tool(trigger))}"
    if trigger.at == "file":
        return f"when {globs_in_words(trigger.paths)} is first read or edited"
    if trigger.at == "edit":
        doing = f"adding `{trigger.adding}` to" if trigger.adding else "editing"
        return f"before {doing} {globs_in_words(trigger.paths)}"
    unmet = (
        f"`{trigger.require}` has not passed since"
        if trigger.require
        else f"{globs_in_words(trigger.paths)} did not change"
    )
    if trigger.at == "command" and not trigger.if_changed:
        condition = f", if `{trigger.require}` has not passed since the last change"
    else:
        condition = f", if {globs_in_words(trigger.if_changed) or 'files'} changed and {unmet}"
    if trigger.at == "finish":
        return f"before finishing{condition}"
    having = [f"`{word}`" for word in trigger.having]
    if glob := trigger.unquoted_glob:
        places = {OPTION_VALUE: " in an option's value", ADDRESS: " in a web address", "*": ""}
        having.append("an unquoted glob" + places.get(glob, f" in an argument like `{glob}`"))
    unless = [f"has `{word}`" for word in trigger.unless] + ["runs outside the sandbox"] * trigger.unless_unsandboxed
    words = f"{before_running} `{trigger.command}`" if trigger.command else "before any command"
    words += f" with {' and '.join(having)}" if having else ""
    return words + (f", unless it {' or '.join(unless)}" if unless else "") + (condition if trigger.require else "")


def as_sentences(triggers: Sequence[TriggerFields]) -> str:
    """What the triggers do, for the person who decides: "It stops the agent once before running `npx`."."""
    stops, shown = ("; ".join(in_words(each) for each in triggers if each.stops == it) for it in (1, 0))
    return " ".join(filter(None, [stops and f"It stops the agent once {stops}.", shown and f"It is shown {shown}."]))


def globs_in_words(globs: list[str]) -> str:
    named, excepted = ([f"`{glob.removeprefix('!')}`" for glob in globs if (glob[0] == "!") == sign] for sign in (0, 1))
    return " or ".join(named) + (f" (except {', '.join(excepted)})" if excepted else "")
