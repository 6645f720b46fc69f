"""`seasoned config`: reads and changes the settings."""

import json
import os

import click

from seasoned.base.errors import SeasonedError
from seasoned.base.paths import CONFIG, folder_in_home
from seasoned.cli.options import json_option, open_scope, project_option
from seasoned.cli.printing import print_json, print_table, say, say_aside, say_field
from seasoned.cli.status import decision_cost
from seasoned.memory.store.settings import Settings, known_keys, load_settings
from seasoned.memory.store.settings_edit import (
    checked,
    default_of,
    describe_settings,
    set_value,
    unset_value,
    written_values,
)


def _keys(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    return [key for key in known_keys() if key.startswith(typed)]


key_argument = click.argument("key", shell_complete=_keys)


@click.group("config", invoke_without_command=True)
@json_option
def config_command(as_json: bool) -> None:
    """Read and change the settings.

    The settings apply to all projects. They are in config.toml, in $SEASONED_HOME (by default ~/.seasoned).
    """
    context = click.get_current_context()
    if not context.invoked_subcommand:
        context.invoke(list_settings, as_json=as_json)


@config_command.command("list")
@json_option
def list_settings(as_json: bool) -> None:
    """List every setting with its value."""
    written = written_values()
    settings = [
        each | {"value": written.get(each["key"], each["default"]), "set": each["key"] in written}
        for each in describe_settings()
    ]
    if as_json:
        click.echo(json.dumps(settings, indent=2, default=str))  # a mistyped value may be a TOML date
    else:
        rows = [(each["key"], _literal(each["value"]) + (" (set)" if each["set"] else "")) for each in settings]
        print_table(("key", "value"), rows, "")
        say("`seasoned config get KEY --explain` says what a key does.", "dim")
    load_settings()  # raises an error if the file is invalid


@config_command.command("get")
@key_argument
@click.option("--explain", is_flag=True, help="Also print what it does, and its default.")
@json_option
def get_setting(key: str, explain: bool, as_json: bool) -> None:
    """Print one setting's value."""
    value = checked(key, written_values().get(key, default_of(key)))
    if as_json:
        print_json(value)
    elif explain:
        say(f"{key} = {_literal(value)}", "bold")
        say_field("Meaning", next(each["description"] for each in describe_settings() if each["key"] == key))
        say_field("Default", _literal(default_of(key)))
    else:
        say(value if isinstance(value, str) else _literal(value))


@config_command.command("set", context_settings={"ignore_unknown_options": True})
@key_argument
@click.argument("words", metavar="VALUE...", nargs=-1, required=True)
@json_option
@project_option
def set_setting(key: str, words: tuple[str, ...], as_json: bool, project: str | None) -> None:
    """Set one key. A list takes several values.

    If you turn on replays or change the budget, this also shows what testing one lesson costs in this project.
    """
    from seasoned.gate.pace import estimate_decision
    from seasoned.llm.prices import price_warnings

    answer = {"key": key, "value": set_value(key, words)}
    settings = _settings_or_warning()
    if settings and settings.replay.agent != "off" and (key == "replay.agent" or key.startswith("budget.")):
        scope = open_scope(project)
        answer["decision"] = estimate_decision(scope.store, scope.project.id, settings.budget)._asdict()
    if settings and key.startswith(("model.", "budget.")) and (warnings := price_warnings(settings)):
        answer["warnings"] = warnings
    if as_json:
        print_json(answer)
        return
    say(f"{key} = {_literal(answer['value'])}")
    if settings and "decision" in answer:
        budget = settings.budget
        say_field("Cost", decision_cost(answer["decision"]))
        say_field("Limit", f"Each day: ${budget.usd:.2f}, {budget.tokens:,} tokens, {budget.runs:,} replays.")
    if settings:
        say_field("Note", _consequence(key, settings), "yellow")
    for warning in answer.get("warnings", []):
        say_field("Warning", warning, "yellow")


@config_command.command("unset")
@key_argument
@json_option
def unset_setting(key: str, as_json: bool) -> None:
    """Put one key back to its default."""
    unset_value(key)
    _settings_or_warning()
    default = next((each["default"] for each in describe_settings() if each["key"] == key), None)
    if as_json:
        print_json({"key": key, "value": default})
    else:
        say(f"Removed {key}." if default is None else f"{key} = {_literal(default)} (the default)")


@config_command.command("edit")
def edit_settings() -> None:
    """Open config.toml in your editor, and then check it."""
    path = os.path.join(folder_in_home(), CONFIG)
    click.edit(filename=path)
    load_settings()
    say(f"{path} is valid.")


def _settings_or_warning() -> Settings | None:
    try:
        return load_settings()
    except SeasonedError as error:
        say_aside(f"warning: {error}")
        return None


def _consequence(key: str, settings: Settings) -> str:
    if key in ("replay.agent", "replay.command") and (problem := settings.replay_problem()):
        return problem
    if key == "model.name" and settings.model.name:
        return "Recorded tasks, with secrets removed, now go to this model. `seasoned doctor` tests it."
    if key == "sandbox.waive" and settings.sandbox.waive:
        return "Where there is no sandbox, commands will now reach your files and the network."
    return ""


def _literal(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
