"""Reads a memory's new text from options, a file or the person's editor, and checks that it can be released."""

import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import click
import yaml

from seasoned.base.errors import SeasonedError
from seasoned.cli.options import chosen_project
from seasoned.cli.printing import is_interactive, say
from seasoned.memory.recall.written_triggers import as_written, from_written
from seasoned.memory.skill_file import parse_skill
from seasoned.memory.store.records import Candidate, Memory
from seasoned.memory.store.store import Scope
from seasoned.memory.store.trigger import AFTER_FLAGS, FLAGS, Trigger, checked_triggers, triggers_from_flags

MAX_FILE_BYTES = 100_000
HINTS = {
    "skill": "The description says when to use this skill. The steps go below the dashes.",
    "principle": "The description says when this rule applies. The rule goes below the dashes.",
    "tip": "The description is an optional note for every conversation. The advice goes below the dashes.",
}
WORDING_OPTIONS = (
    click.option("--description", "-d", help="When a skill or principle applies, or a note on a tip."),
    click.option("--body", "-b", help="The text: a skill's steps, a principle's rule or a tip's advice."),
    click.option("--file", "-f", type=click.File("rb"), help="Read the text from a Markdown file. `-` is stdin."),
    click.option("--after", metavar="COMMAND", help="Show the tip after this command."),
    click.option("--tool", metavar="NAME", help="Show the tip after this tool, such as mcp__SERVER__TOOL."),
    click.option("--error", help="Show the tip only if the output contains this text."),
    click.option("--directory", metavar="FOLDER", help="Show the tip only in this folder of the project."),
    click.option("--when", type=click.Choice(["failed", "worked", "always"]), help="How it ended. Default: failed."),
    click.option("--before", metavar="COMMAND", multiple=True, help="Stop the agent once before this command."),
    click.option("--require", metavar="COMMAND", multiple=True, help="With --before: only if this has not passed."),
    click.option("--unless", metavar="WORD", multiple=True, help="With --before: not if the command has this word."),
    click.option("--before-editing", metavar="GLOB", multiple=True, help="Stop it once before it edits these files."),
    click.option("--adding", metavar="TEXT", help="With --before-editing: only if the edit adds this text."),
    click.option("--for", metavar="GLOB", multiple=True, help="Show it when such a file is read or edited."),
    click.option("--finish-with", metavar="COMMAND", multiple=True, help="Send it back once unless this has passed."),
    click.option("--finish-changing", metavar="GLOB", multiple=True, help="Send it back once unless these changed."),
    click.option("--if-changed", metavar="GLOB", multiple=True, help="With --require or --finish-*: for these files."),
    click.option("--no-trigger", is_flag=True, help="Remove the triggers. A tip keeps the call that it follows."),
)


def wording_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options for a memory's text to a command, which passes them on to `rewording`."""
    for option in reversed(WORDING_OPTIONS):
        command = option(command)
    return command


def given_options(options: dict[str, Any]) -> dict[str, Any]:
    """An empty text counts as given, because it removes an earlier one."""
    return {key: value for key, value in options.items() if value not in (None, (), False)}


@contextmanager
def rewording(memory: Memory, file: BinaryIO | None = None, **options: Any) -> Iterator[Memory]:
    """Yield the memory with its new, checked text. The editor opens if the options give no text.

    If the `with` block then raises an error, the text from the editor is saved to a file so that it is not lost.
    """
    from seasoned.gate.rewording import checked_wording

    given = given_options(options)
    changed = _with_parts(memory, (_parts(_read(file)) if file else {}) | given)
    wants_editor = not file and (not given or not (changed.body or "body" in given))
    if wants_editor and not is_interactive():
        raise click.UsageError(
            "There is no terminal for an editor. Give the text with --description, --body or --file."
        )
    reworded = _in_editor(changed) if wants_editor else checked_wording(changed)
    try:
        yield reworded
    except SeasonedError as error:
        if wants_editor:
            raise SeasonedError(f"{error} {_save_draft(_document(reworded))}") from None
        raise


def reword_candidate(scope: Scope, candidate: Candidate, **options: Any) -> Candidate:
    from seasoned.gate.rewording import reword

    if not candidate.memory:
        raise SeasonedError("This candidate only retires a memory, so it has no text. Approve or reject it.")
    with rewording(candidate.memory, **options) as memory:
        return reword(scope, candidate, memory)


def _triggers(memory: Memory, parts: dict[str, Any]) -> list[Trigger]:
    """The memory's triggers, changed by the flags and the front matter among the parts."""
    flags = {key: value for key, value in parts.items() if key in FLAGS and key not in AFTER_FLAGS}
    if parts.get("no_trigger") and flags:
        raise SeasonedError("Give either a trigger or --no-trigger.")
    # As a list, a value counts even if it is empty, so that `--error ""` removes an earlier one.
    call = {key: [parts[key]] for key in AFTER_FLAGS if key in parts}
    call = {"when": ["failed"]} | call if call and not memory.after_call else call
    try:
        earlier = memory.triggers
        if "due" in parts or parts.get("no_trigger"):
            keeps_call = memory.after_call and (memory.kind == "tip" or not parts.get("no_trigger"))
            due = [] if parts.get("no_trigger") else from_written(None, parts["due"] or [])
            earlier = checked_triggers([memory.after_call] * bool(keeps_call) + due)
        triggers = triggers_from_flags(flags | call, earlier)
    except ValueError as error:
        raise SeasonedError(f"That trigger cannot be used: {error}.") from None
    root = chosen_project(None).root
    if absolute := [glob for each in triggers for glob in each.paths + each.if_changed if glob.startswith(f"{root}/")]:
        remedy = absolute[0].removeprefix(root)
        raise SeasonedError(f"A trigger's paths start from the project's root. Write {remedy} for {absolute[0]}.")
    return triggers


def _in_editor(memory: Memory) -> Memory:
    from seasoned.gate.rewording import checked_wording

    text = _document(memory)
    while (edited := click.edit(text, extension=".md")) is not None:
        text = edited
        try:
            return checked_wording(_with_parts(memory, {"due": []} | _parts(text)))
        except SeasonedError as error:
            say(error, "red")
            if not click.confirm("Edit it again?", default=True):
                break
    if text == _document(memory):
        raise SeasonedError("The editor was closed without saving, so nothing changed.")
    raise SeasonedError(f"Nothing changed. {_save_draft(text)}")


def _save_draft(text: str) -> str:
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", prefix="seasoned-", suffix=".md", delete=False) as draft:
        draft.write(text)
    return f"Your text was saved to {draft.name}. Use it again with --file."


def _document(memory: Memory) -> str:
    fields: dict[str, object] = {"description": memory.description}
    if trigger := memory.after_call or (Trigger(at="after") if memory.kind == "tip" else None):
        fields |= {key: getattr(trigger, field) for key, field in AFTER_FLAGS.items()}
    if due := as_written((each.model_dump() for each in memory.triggers), brief=True)["due"]:
        fields["due"] = due
    front_matter = yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, width=sys.maxsize)
    return f"---\n# {HINTS[memory.kind]}\n{front_matter}---\n\n{memory.body}\n"


def _read(file: BinaryIO) -> str:
    content = file.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise SeasonedError(f"The file is over the limit of {MAX_FILE_BYTES:,} bytes. A memory should be short.")
    return content.decode("utf-8-sig")


def _parts(text: str) -> dict[str, Any]:
    parsed = parse_skill(text, "")
    keys = [key for key in ("description", *AFTER_FLAGS) if key in parsed.front_matter]
    if odd := [key for key in keys if not isinstance(parsed.front_matter[key], str)]:
        raise SeasonedError(f"`{odd[0]}` must be text. Put it in quotes.")
    keys += parsed.front_matter.keys() & {"due"}
    return {key: parsed.front_matter[key] for key in keys} | {"body": parsed.body}


def _with_parts(memory: Memory, parts: dict[str, Any]) -> Memory:
    update: dict[str, Any] = {
        "description": " ".join(parts.get("description", memory.description).split()),
        "body": parts.get("body", memory.body).strip("\n").rstrip(),
        "triggers": _triggers(memory, parts),
    }
    return memory.model_copy(update=update)
