"""Reads a memory's new text from options, a file or the person's editor, and checks that it can be released."""

import functools
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

import click

from seasoned.base.display import one_line
from seasoned.base.errors import SeasonedError
from seasoned.cli.options import chosen_project
from seasoned.cli.printing import is_interactive, say

if TYPE_CHECKING:
    from seasoned.store.records import Candidate, Due, Memory
    from seasoned.store.store import Scope

MAX_FILE_BYTES = 100_000
HINTS = {
    "skill": "The description says when to use this skill. The steps go below the dashes.",
    "principle": "The description says when this rule applies. The rule goes below the dashes.",
    "tip": "The description is an optional note for every conversation. The advice goes below the dashes.",
}
TRIGGER_KEYS = {"after": "command", "tool": "tool", "error": "error", "directory": "directory"}
DUE_OPTIONS = (
    click.option("--before", metavar="COMMAND", multiple=True, help="Stop the agent once before this command."),
    click.option("--before-editing", metavar="GLOB", multiple=True, help="Stop it once before it edits these files."),
    click.option("--adding", metavar="TEXT", help="With --before-editing: only if the edit adds this text."),
    click.option("--finish-with", metavar="COMMAND", multiple=True, help="Send it back once unless this has passed."),
    click.option("--finish-changing", metavar="GLOB", multiple=True, help="Send it back once unless these changed."),
    click.option("--if-changed", metavar="GLOB", multiple=True, help="With --finish-*: only if these files changed."),
    click.option("--no-trigger", is_flag=True, help="Do not stop the agent with this memory."),
)


class Wording(NamedTuple):
    """The parts of a memory that were given as options. None leaves a part unchanged."""

    description: str | None = None
    body: str | None = None
    file: BinaryIO | None = None
    after: str | None = None
    tool: str | None = None
    error: str | None = None
    directory: str | None = None
    when: str | None = None
    before: tuple[str, ...] = ()
    before_editing: tuple[str, ...] = ()
    adding: str | None = None
    finish_with: tuple[str, ...] = ()
    finish_changing: tuple[str, ...] = ()
    if_changed: tuple[str, ...] = ()
    no_trigger: bool = False


def wording_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options for a memory's text to a command, which receives them as one `wording` argument."""
    for option in reversed(DUE_OPTIONS):
        command = option(command)

    @click.option("--description", "-d", help="When a skill or principle applies, or a note on a tip.")
    @click.option("--body", "-b", help="The text: a skill's steps, a principle's rule or a tip's advice.")
    @click.option("--file", "-f", type=click.File("rb"), help="Read the text from a Markdown file. `-` is stdin.")
    @click.option("--after", metavar="COMMAND", help="Show the tip after commands that begin with these words.")
    @click.option("--tool", metavar="NAME", help="Show the tip after this tool, such as mcp__SERVER__TOOL.")
    @click.option("--error", help="Show the tip only if the output contains this text.")
    @click.option("--directory", metavar="FOLDER", help="Show the tip only in this folder of the project.")
    @click.option("--when", type=click.Choice(["failed", "always"]), help="When to show the tip. Default: failed.")
    @functools.wraps(command)
    def run(*arguments: Any, **options: Any) -> Any:
        wording = Wording(*(options.pop(name) for name in Wording._fields))
        return command(*arguments, wording=wording, **options)

    return run


@contextmanager
def rewording(memory: "Memory", wording: Wording) -> Iterator["Memory"]:
    """Yield the memory with its new, checked text. The editor opens if the options give no text.

    If the `with` block then raises an error, the text from the editor is saved to a file so that it is not lost.
    """
    given = {key: value for key, value in wording._asdict().items() if value not in (None, (), False) and key != "file"}
    changed = _with_parts(memory, (_parts(_read(wording.file)) if wording.file else {}) | given)
    changed.due = _dues(_due_fields(changed, wording))
    wants_editor = not wording.file and (not given or not (changed.body or "body" in given))
    if wants_editor and not is_interactive():
        raise click.UsageError(
            "There is no terminal for an editor. Give the text with --description, --body or --file."
        )
    reworded = _in_editor(changed) if wants_editor else _checked(changed)
    try:
        yield reworded
    except SeasonedError as error:
        if wants_editor:
            raise SeasonedError(f"{error} {_save_draft(_document(reworded))}") from None
        raise


def reword_candidate(scope: "Scope", candidate: "Candidate", wording: Wording) -> "Candidate":
    """Change a candidate's text. It then waits for a person, because the gate tested the earlier text."""
    from seasoned.gate.inbox import WITH_A_PERSON
    from seasoned.memory.releases import in_step

    if not candidate.memory:
        raise SeasonedError("This candidate only retires a memory, so it has no text. Approve or reject it.")
    with rewording(candidate.memory, wording) as memory, scope.store.transaction():
        now = scope.store.candidates.resolve(candidate.project, candidate.id)
        if now.state not in ("new", *WITH_A_PERSON):
            raise SeasonedError(
                f"Candidate {now.id} is {now.state} already. `seasoned review` lists those that still wait."
            )
        if now.memory and memory.says_the_same(now.memory):
            return now
        reworded = {"state": "review", "reason": "Reworded by a person.", "reason_code": "reworded-by-person"}
        new_state = {} if now.state == "quarantined" else reworded
        scope.store.candidates.update(now.id, memory=in_step(candidate.memory, memory), rerun=None, **new_state)
    return scope.store.candidates.resolve(candidate.project, candidate.id)


def _due_fields(memory: "Memory", wording: Wording) -> list[dict[str, Any]]:
    """Options that name a trigger replace all earlier ones. `--adding` or `--if-changed` alone narrows those."""
    dues: list[dict[str, Any]] = [{"before": "command", "command": each.strip()} for each in wording.before]
    dues += [{"before": "edit", "paths": wording.before_editing}] if wording.before_editing else []
    dues += [{"before": "finish", "command": each.strip()} for each in wording.finish_with]
    dues += [{"before": "finish", "paths": wording.finish_changing}] if wording.finish_changing else []
    if wording.no_trigger and dues:
        raise SeasonedError("Give either a trigger or --no-trigger.")
    if not dues and not wording.no_trigger:
        dues = [due.model_dump() for due in memory.due]
    for moment, field, value, needed in (
        ("edit", "adding", wording.adding, "--before-editing"),
        ("finish", "if_changed", wording.if_changed or None, "--finish-with or --finish-changing"),
    ):
        if value is not None:
            if not any(due["before"] == moment for due in dues):
                raise SeasonedError(f"--{field.replace('_', '-')} goes with {needed}. Give that too.")
            dues = [due | {field: value} if due["before"] == moment else due for due in dues]
    return dues


def _dues(fields: object) -> "list[Due]":
    from pydantic import TypeAdapter, ValidationError

    from seasoned.store.records import MAX_DUES, Due

    try:
        dues = TypeAdapter(list[Due]).validate_python(fields) if fields else []
    except ValidationError as error:
        fault = error.errors()[0]
        cause = ": ".join([*map(str, fault["loc"][1:2]), fault["msg"].removeprefix("Value error, ")])
        raise SeasonedError(f"That trigger cannot be used: {cause}.") from None
    root = chosen_project(None).root
    if absolute := [glob for due in dues for glob in (*due.paths, *due.if_changed) if glob.startswith(f"{root}/")]:
        remedy = absolute[0].removeprefix(root)
        raise SeasonedError(f"A trigger's paths start from the project's root. Write {remedy} for {absolute[0]}.")
    if len(dues) > MAX_DUES:
        raise SeasonedError(f"A memory has at most {MAX_DUES} triggers. Write a second memory for the rest.")
    return dues


def _in_editor(memory: "Memory") -> "Memory":
    text = _document(memory)
    while (edited := click.edit(text, extension=".md")) is not None:
        text = edited
        try:
            return _checked(_with_parts(memory, {"due": []} | _parts(text)))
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


def _document(memory: "Memory") -> str:
    import yaml

    fields: dict[str, object] = {"description": memory.description}
    if trigger := memory.trigger:
        fields |= {key: getattr(trigger, field) for key, field in TRIGGER_KEYS.items()}
        fields["when"] = "failed" if trigger.on_failure else "always"
    if memory.due:
        fields["due"] = [due.model_dump(exclude_defaults=True) for due in memory.due]
    front_matter = yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, width=sys.maxsize)
    return f"---\n# {HINTS[memory.kind]}\n{front_matter}---\n\n{memory.body}\n"


def _read(file: BinaryIO) -> str:
    content = file.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise SeasonedError(f"The file is over the limit of {MAX_FILE_BYTES:,} bytes. A memory should be short.")
    return content.decode("utf-8-sig")


def _parts(text: str) -> dict[str, Any]:
    from seasoned.memory.skill_file import parse_skill

    parsed = parse_skill(text, "")
    keys = [key for key in ("description", "when", *TRIGGER_KEYS) if key in parsed.front_matter]
    if odd := [key for key in keys if not isinstance(parsed.front_matter[key], str)]:
        raise SeasonedError(f"`{odd[0]}` must be text. Put it in quotes.")
    keys += parsed.front_matter.keys() & {"due"}
    return {key: parsed.front_matter[key] for key in keys} | {"body": parsed.body}


def _with_parts(memory: "Memory", parts: dict[str, Any]) -> "Memory":
    update: dict[str, Any] = {
        "description": " ".join(parts.get("description", memory.description).split()),
        "body": parts.get("body", memory.body).strip("\n").rstrip(),
        "due": _dues(parts["due"]) if "due" in parts else memory.due,
    }
    about_calls: dict[str, Any] = {field: parts[key].strip() for key, field in TRIGGER_KEYS.items() if key in parts}
    if "when" in parts:
        if parts["when"].lower() not in ("failed", "always"):
            raise SeasonedError("`when` must be `failed` or `always`.")
        about_calls["on_failure"] = parts["when"].lower() == "failed"
    if about_calls:
        if not memory.trigger:
            raise SeasonedError(f"{memory.name} is not a tip, so it takes only a description and a body.")
        update["trigger"] = memory.trigger.model_copy(update=about_calls)
    return memory.model_copy(update=update)


def _checked(memory: "Memory") -> "Memory":
    from seasoned.base.redact import has_secret
    from seasoned.gate.screen import MAX_CHARS
    from seasoned.memory.skill_file import spec_problems
    from seasoned.recall.lesson_text import SHORT

    if memory.due and memory.kind != "tip" and not memory.description:  # the trigger says when it applies
        memory = memory.model_copy(update={"description": one_line(memory.body, SHORT)})
    trigger, limit = memory.trigger, MAX_CHARS[memory.kind]
    texts = [memory.description, memory.body, *([trigger.command, trigger.error] if trigger else [])]
    if sum(map(len, set(texts))) > limit:
        raise SeasonedError(f"The text is over the limit of {limit:,} characters for a {memory.kind}. Shorten it.")
    if problems := spec_problems(memory):
        raise SeasonedError(" ".join(problems))
    if trigger and trigger.tool == "shell" and not (trigger.command or trigger.error):
        raise SeasonedError("A tip must say when to show it: give `after`, `error` or `tool`.")
    if any(map(has_secret, texts + [text for due in memory.due for text in due.texts()])):
        raise SeasonedError("The text seems to hold a secret. Name the variable or file that has the secret instead.")
    return memory
