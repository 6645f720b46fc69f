"""`seasoned scan`: the lessons in a project's past conversations."""

from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from seasoned.base.display import count, plain, wrapped
from seasoned.base.errors import SeasonedError
from seasoned.cli.options import json_option, with_scope
from seasoned.cli.printing import is_interactive, print_json, progress, say, say_aside, screen_width, styled

if TYPE_CHECKING:
    from seasoned.cli.editing import Wording
    from seasoned.store.records import Candidate, LessonFinding
    from seasoned.store.store import Scope

KINDS = {
    "rule": "Your rule",
    "request": "You keep asking for this",
    "check": "You had to report this",
    "companion": "You had to ask for this",
    "failure": "A failure that returns",
    "fact": "Looked up or pointed out again and again",
    "procedure": "Steps that recur",
}
KEYS = {"k": "[k]eep", "r": "[r]eword", "d": "[d]rop", "s": "[s]kip", "q": "[q]uit"}
INDENT = " " * 4


@click.command("scan")
@click.argument("path", required=False, type=click.Path(path_type=Path))
@click.option("--list", "as_list", is_flag=True, help="Only list the lessons, as happens where there is no terminal.")
@json_option
@with_scope
def scan_command(scope: "Scope", path: Path | None, as_list: bool, as_json: bool) -> None:
    """Find what you keep having to tell your agent.

    Reads this project's past conversations with Claude Code, Codex and Gemini CLI, and shows the lessons in them, best
    first. One key keeps, rewords or drops each. It needs no model, and sends nothing anywhere.

    PATH is a transcript or a folder of them, which all count as this project's. Default: where the hosts keep them.
    """
    from seasoned.base.capture_enabled import is_switched_off
    from seasoned.lessons.history import read_transcripts
    from seasoned.lessons.offer import found_lessons, offer_lessons

    if is_switched_off(scope.project):
        raise SeasonedError(
            "Recording is off for this project, so nothing is read. `seasoned resume --here` allows it."
        )
    with progress("Reading conversations") as on_progress:
        reading = read_transcripts(scope, path, on_progress)
        offered = offer_lessons(scope, asked=True)
    for reason, number in Counter(reading.skipped.values()).items():
        example = next(file for file, why in reading.skipped.items() if why == reason)
        say_aside(f"Left out {example}{f' and {number - 1} more' if number > 1 else ''}: {reason}.", "yellow")
    lessons = found_lessons(scope)
    if as_json:
        return print_json([_described(scope, *each) for each in lessons])
    if not offered.conversations:
        say(f"No past conversations were found {f'in {path}' if path else f'for {scope.project.root}'}.")
        say("If they are elsewhere, run `seasoned scan FOLDER`. To see an example, run `seasoned demo`.")
        return say("Next: `seasoned init` connects your agent, and lessons are then found as you work.", "dim")
    known = f" Your instruction files already hold {offered.already_said} more." if offered.already_said else ""
    say(f"{count(len(lessons), 'lesson')} in {count(offered.conversations, 'conversation')}.{known}", "bold")
    asks = is_interactive() and not as_list
    for number, (finding, candidate) in enumerate(lessons, 1):
        print_lesson(scope, f"{number}.", finding, candidate, with_id=not asks)
        if (
            asks
            and (candidate.state != "released" or _evidence(scope, candidate) == "observed")
            and not _ask_about(scope, candidate)
        ):
            break
    return _say_what_is_next(scope, asks)


def print_lesson(scope: "Scope", label: str, finding: "LessonFinding", candidate: "Candidate", with_id: bool) -> None:
    from seasoned.lessons.offer import how_often
    from seasoned.memory.releases import retired_by

    say()
    first, *steps = plain(_text(scope, candidate)).splitlines() or [""]
    _say_indented(first, "bold", label)
    for step in steps:
        _say_indented(step, "bold")
    _say_indented(f"{KINDS[finding.kind]}. {how_often(finding)}:", "dim")
    _say_indented(f"“{finding.quote}”", "dim")
    if candidate.state == "released":
        _say_indented(f"In effect [{_evidence(scope, candidate)}]", "green")
        return
    for old in retired_by(scope.store, candidate):
        _say_indented(f"It replaces: {old.body}", "yellow")
    if candidate.state == "quarantined":
        _say_indented(f"QUARANTINED. {candidate.reason}", "bold red")
    elif candidate.reason_code not in ("yours-to-keep", "replays-off"):
        _say_indented(candidate.reason, "yellow")
    if with_id:
        _say_indented(f"id {candidate.id}", "dim")


def _say_indented(text: str, style: str, label: str = "") -> None:
    for line in wrapped(text, min(screen_width(), 120) - len(INDENT) - 1):
        click.echo(label.ljust(len(INDENT)) + styled(line, style))
        label = ""


def _evidence(scope: "Scope", candidate: "Candidate") -> str:
    from seasoned.memory.catalogue import find_learned

    return find_learned(scope, candidate.subject).evidence


def _text(scope: "Scope", candidate: "Candidate") -> str:
    from seasoned.memory.summaries import candidate_text

    return candidate_text(scope, candidate)


def _described(scope: "Scope", finding: "LessonFinding", candidate: "Candidate") -> dict[str, Any]:
    return {
        "id": candidate.id,
        "text": _text(scope, candidate),
        "conversations": finding.conversations,
        "state": "released" if candidate.state == "released" else "waiting",
        "kind": finding.kind,
        "name": candidate.subject,
        "quote": finding.quote,
        "first": finding.times[0],
        "last": finding.times[-1],
        "replaces": candidate.replaces,
        "reason": candidate.reason,
        "reason_code": candidate.reason_code,
    }


def _ask_about(scope: "Scope", candidate: "Candidate") -> bool:
    """Returns whether to go on to the next lesson."""
    from seasoned.cli.editing import Wording
    from seasoned.cli.review import read_key

    while True:
        try:
            click.echo(INDENT, nl=False)
            key = read_key(KEYS)
            wording = Wording(body=_reworded(_text(scope, candidate))) if key == "r" else None
            if key in "sq":
                return key == "s"
            if wording and wording.body == "":
                continue
            if (
                key != "d"
                and candidate.state == "quarantined"
                and not click.confirm(f"{INDENT}Keep it despite the quarantine?")
            ):
                continue
            (_settle_released if candidate.state == "released" else _settle)(scope, candidate, key != "d", wording)
            say(f"{INDENT}Dropped. It will not be offered again." if key == "d" else f"{INDENT}Kept.", "green")
            return True
        except (SeasonedError, click.ClickException) as error:
            say(f"{INDENT}{error}", "red")


def _settle(scope: "Scope", candidate: "Candidate", keep: bool, wording: "Wording | None") -> None:
    from seasoned.cli.review import as_shown, edit
    from seasoned.gate.inbox import approve, reject

    shown = as_shown(scope, edit(scope, candidate, wording) if wording else candidate)
    (approve if keep else reject)(scope, shown)


def _settle_released(scope: "Scope", candidate: "Candidate", keep: bool, wording: "Wording | None") -> None:
    from seasoned.cli.editing import rewording
    from seasoned.memory import releases
    from seasoned.memory.catalogue import find_learned

    memory = find_learned(scope, candidate.subject)
    if not keep:
        releases.retire(scope, memory)
    elif wording:
        with rewording(memory, wording) as reworded:
            releases.edit(scope, memory, reworded)
    else:
        releases.edit(scope, memory, memory)


def _reworded(text: str) -> str | None:
    """One line is retyped in place, and is empty if the person gave up. None leaves several lines to the editor."""
    if "\n" in text:
        return None
    with suppress(ImportError):  # Windows has none
        import readline

        readline.add_history(text)
    return input(f"{INDENT}In your words (Up brings the text, Enter goes back): ").strip()


def _say_what_is_next(scope: "Scope", asked: bool) -> None:
    from seasoned.hosts.connection import connected_hosts
    from seasoned.lessons.offer import found_lessons

    states = Counter(candidate.state == "released" for _, candidate in found_lessons(scope))
    say()
    if states[False] and not asked:
        say("Keep one with `seasoned review approve ID`, or run `seasoned scan` in a terminal.", "dim")
    elif states[False]:
        say(f"{states[False]} more can wait: `seasoned scan` shows them again.", "dim")
    if not connected_hosts():
        kept = "gives your agent what you keep" if states else "finds lessons as you work"
        say(
            f"Next: `seasoned init` {kept}." + " Or `seasoned export --agents-md` writes it down." * bool(states), "dim"
        )
    elif states[True]:
        say("Your agent gets what you kept from its next conversation on.", "dim")
    elif not states:
        say("Nothing recurs yet. Seasoned keeps looking as you work.", "dim")
