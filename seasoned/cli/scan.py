"""`seasoned scan`: has a model read a project's past conversations, shows the lessons, and asks which to keep."""

import json
from functools import partial
from pathlib import Path
from typing import BinaryIO

import click

from seasoned.base.capture_enabled import is_switched_off
from seasoned.base.display import count, one_line
from seasoned.base.errors import SeasonedError
from seasoned.cli.deciding import ToDecide, decide_in_turn
from seasoned.cli.model_offer import read_with_a_model
from seasoned.cli.options import json_option, with_scope
from seasoned.cli.printing import is_interactive, print_json, say, say_aside
from seasoned.cli.reading_history import read_history
from seasoned.cli.showing_lessons import described, print_counts, print_lesson, trigger_offer
from seasoned.dashboard.overview import adoptable
from seasoned.hosts.setup.connection import connected_hosts
from seasoned.memory.store.forget import erased_note
from seasoned.memory.store.reading import read_spans
from seasoned.memory.store.store import Scope
from seasoned.reflect.answer import LONGEST_ANSWER
from seasoned.reflect.digest import Material
from seasoned.reflect.found import found_lessons
from seasoned.reflect.reading import gather, next_prompt, take_answer, unread

CONNECT_NEXT = "Next: `seasoned init` connects your agent, so that Seasoned finds lessons as you work."


@click.command("scan")
@click.argument("path", required=False, type=click.Path(path_type=Path))
@click.option("--list", "as_list", is_flag=True, help="List the lessons, and ask nothing. The default in a pipe.")
@click.option("--no-model", is_flag=True, help="Use no model, even if you have allowed one.")
@click.option("--prompt", "print_prompt", is_flag=True, help="Print the next reading's prompt, and send nothing.")
@click.option(
    "--answer", type=click.File("rb"), metavar="FILE", help="Take a model's answer to that prompt (- for stdin)."
)
@json_option
@with_scope
def scan_command(
    scope: Scope,
    path: Path | None,
    as_list: bool,
    no_model: bool,
    print_prompt: bool,
    answer: BinaryIO | None,
    as_json: bool,
) -> None:
    """Find what you keep having to tell your agent.

    A model reads a digest of this project's past conversations, and you keep, reword or drop each lesson with one key.
    Nothing is sent anywhere unless you allow a model. With none, it shows only what it counted.

    PATH is a transcript file or a folder of transcripts, all taken to be about this project. Without PATH, Seasoned
    reads the folders where your coding agents keep theirs.
    """
    if print_prompt and (answer or as_json):
        raise click.UsageError("--prompt prints plain text, so it goes with neither --answer nor --json.")
    if is_switched_off(scope.project):
        raise SeasonedError(
            "Recording is off for this project, so nothing is read. Run `seasoned resume --here` first."
        )
    asks = is_interactive() and not (as_list or as_json or print_prompt)
    read_history(scope, path, may_ask=asks)
    for offer in adoptable(scope.store, scope.project)[:1]:
        say_aside(offer["text"], "yellow")
    material = gather(scope)
    if print_prompt:
        return _print_prompt(material)
    if answer and not _take(material, answer) and not as_json:
        return None
    if not (answer or no_model):
        read_with_a_model(material, may_ask=asks)
    if as_json:
        return print_json([described(scope, each) for each in found_lessons(scope)])
    if not material.items.spans and not found_lessons(scope):
        where = f"in {path}" if path else f"for {scope.project.root}"
        say(f"No past conversations were found {where}.{erased_note(scope)}")
        say("If they are elsewhere, run `seasoned scan FOLDER`. To see an example, run `seasoned demo`.")
        return say(CONNECT_NEXT, "dim")
    _show(material, asks)
    return _say_what_is_next(material, asks)


def _print_prompt(material: Material) -> None:
    if not (digest := next_prompt(material)):
        if material.items.spans:
            return say_aside("Nothing is new since the last reading.")
        return say_aside(f"No conversation was found.{erased_note(material.scope)}")
    say(digest.prompt)
    later = f" {count(digest.left, 'conversation')} did not fit, and will be in the next prompt." if digest.left else ""
    return say_aside(f"Give the model's answer to `seasoned scan --answer FILE`.{later}", "dim")


def _take(material: Material, file: BinaryIO) -> bool:
    data = file.read(4 * LONGEST_ANSWER + 4)
    taken = take_answer(material, data.decode(json.detect_encoding(data), errors="replace"))
    for text in taken.uncited:
        say_aside(f"warning: left out, as none of its citations exists: {one_line(text, 100)}", "yellow")
    if not taken.is_read:
        say_aside("The conversations still count as unread. `seasoned scan --prompt` prints them again.", "yellow")
    return taken.is_read


def _show(material: Material, asks: bool) -> None:
    scope, conversations = material.scope, count(len(material.items.spans), "conversation")
    lessons = found_lessons(scope)
    if read_spans(scope.store, scope.project.id):
        say(f"{count(len(lessons), 'lesson')} in {conversations}.", "bold")
    else:
        say(f"{conversations.capitalize()}. No model has read any, so this is only what was counted.", "bold")
        print_counts(material)
    shown = [
        ToDecide(
            scope,
            partial(print_lesson, scope, f"{number}.", lesson, with_id=not asks),
            trigger_offer(scope, lesson.candidate) if lesson.live else lesson.candidate,
            lesson.live,
        )
        for number, lesson in enumerate(lessons, 1)
    ]
    if asks:
        decide_in_turn(scope, shown)
    else:
        for each in shown:
            each.show()


def _say_what_is_next(material: Material, asked: bool) -> None:
    scope, is_connected = material.scope, bool(connected_hosts())
    lessons = found_lessons(scope)
    undecided = sum(not each.live for each in lessons)
    say()
    if undecided and not asked:
        say("Keep a lesson with `seasoned review approve ID`, or run `seasoned scan` in a terminal.", "dim")
    elif undecided:
        say(f"{count(undecided, 'lesson')} left undecided. Run `seasoned scan` again to decide.", "dim")
    if left := unread(material):
        if read_spans(scope.store, scope.project.id):
            say(f"Not read yet: {count(len(left), 'conversation')}.", "yellow")
        if scope.settings.model.names():
            return say("Next: `seasoned scan` has your model read on, within the daily budget.", "dim")
        first = "" if is_connected else "run `seasoned init`, and then "
        return say(f"Next: {first}type `/seasoned:learn` in your agent (Codex: `$seasoned:learn`). It needs no key.")
    if is_connected:
        return say("Your agent gets the lessons that you keep from its next conversation on.", "dim")
    if not lessons:
        return say(CONNECT_NEXT, "dim")
    say("Next: `seasoned init` connects your agent, so that it gets the lessons that you keep.", "dim")
    return say("Or write them into AGENTS.md with `seasoned export --agents-md`.", "dim")
