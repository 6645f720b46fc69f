"""`seasoned scan`: shows the lessons in a project's past conversations, and asks which to keep."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from seasoned.base.display import count, plain, wrapped
from seasoned.base.errors import SeasonedError
from seasoned.cli.one_key import as_shown, ask_until_decided, may_release
from seasoned.cli.options import json_option, with_scope
from seasoned.cli.printing import (
    is_interactive,
    print_json,
    progress,
    say,
    say_aside,
    screen_width,
    skipped_files,
    styled,
)

if TYPE_CHECKING:
    from seasoned.cli.editing import Wording
    from seasoned.store.records import Candidate, LessonFinding
    from seasoned.store.store import Scope

KINDS = {
    "rule": "Your rule",
    "instruction": "A written rule that was not kept",
    "request": "You keep asking for this",
    "check": "You had to report this",
    "companion": "You had to ask for this",
    "failure": "A repeated failure",
    "fact": "A fact that keeps coming up",
    "read": "A model read this",
    "procedure": "A repeated procedure",
}
INDENT = " " * 4
CONNECT_NEXT = "Next: `seasoned init` connects your agent, so that Seasoned finds lessons as you work."


@click.command("scan")
@click.argument("path", required=False, type=click.Path(path_type=Path))
@click.option("--list", "as_list", is_flag=True, help="List the lessons, and ask nothing. The default in a pipe.")
@click.option("--no-model", is_flag=True, help="Use no model, even if you have allowed one.")
@json_option
@with_scope
def scan_command(scope: "Scope", path: Path | None, as_list: bool, no_model: bool, as_json: bool) -> None:
    """Find what you keep having to tell your agent.

    Reads this project's past conversations with Claude Code, Codex and Gemini CLI, and shows the lessons in them, best
    first. You keep, reword or drop each lesson with one key. It sends nothing anywhere, unless you allow a model.

    PATH is a transcript file or a folder of transcripts, all taken to be about this project. Without PATH, Seasoned
    reads the folders where your coding agents keep theirs.
    """
    from seasoned.base.capture_enabled import is_switched_off
    from seasoned.cli.model_offer import offer_host_model, scan_with_model
    from seasoned.lessons.history import read_transcripts
    from seasoned.lessons.offer import found_lessons, offer_lessons
    from seasoned.store.store import Scope
    from seasoned.worker.status import adoptable

    if is_switched_off(scope.project):
        raise SeasonedError(
            "Recording is off for this project, so nothing is read. Run `seasoned resume --here` first."
        )
    with progress("Reading conversations") as on_progress:
        reading = read_transcripts(scope, path, on_progress)
        offered = offer_lessons(scope, asked=True)
    for line in skipped_files(reading.skipped):
        say_aside(line, "yellow")
    for offer in adoptable(scope.store, scope.project)[:1]:
        (say_aside if as_json else say)(offer["text"], "yellow")
    if offered.conversations and not no_model:
        if is_interactive() and not (as_list or as_json) and offer_host_model(scope):
            scope = Scope(scope.store, scope.project)  # with the new setting
        if scope.settings.model.names():
            scan_with_model(scope)
    lessons = found_lessons(scope)
    if as_json:
        return print_json([_described(scope, *each) for each in lessons])
    if not offered.conversations:
        say(f"No past conversations were found {f'in {path}' if path else f'for {scope.project.root}'}.")
        say("If they are elsewhere, run `seasoned scan FOLDER`. To see an example, run `seasoned demo`.")
        return say(CONNECT_NEXT, "dim")
    known = f" Your instruction files already hold {offered.already_said} more." if offered.already_said else ""
    say(f"{count(len(lessons), 'lesson')} in {count(offered.conversations, 'conversation')}.{known}", "bold")
    asks = is_interactive() and not as_list
    for number, (finding, candidate) in enumerate(lessons, 1):
        print_lesson(scope, f"{number}.", finding, candidate, with_id=not asks)
        is_undecided = candidate.state != "released" or _evidence(scope, candidate) == "observed"
        if asks and is_undecided and not _ask_about(scope, _trigger_offer(scope, candidate) or candidate, candidate):
            break
    if offered.repeated:
        say("\nYour instruction files say these, and you still had to:", "bold")
        for line in offered.repeated:
            _say_indented(line, "dim")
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
        _say_indented(f"In use [{_evidence(scope, candidate)}]", "green")
        if offer := _trigger_offer(scope, candidate):
            _say_trigger(scope, offer, "Offered trigger")
            if with_id:
                _say_indented(f"id {offer.id}", "dim")
        return
    _say_trigger(scope, candidate, "Trigger")
    for old in retired_by(scope.store, candidate):
        _say_indented(f"It replaces: {old.body}", "yellow")
    if candidate.state == "quarantined":
        _say_indented(f"QUARANTINED. {candidate.reason}", "bold red")
    elif candidate.reason_code not in ("yours-to-keep", "replays-off"):
        _say_indented(candidate.reason, "yellow")
    if with_id:
        _say_indented(f"id {candidate.id}", "dim")


def _say_trigger(scope: "Scope", candidate: "Candidate", label: str) -> None:
    from seasoned.cli.review import trigger_report

    if trigger := trigger_report(scope, candidate):
        _say_indented(f"{label}: {trigger['when']} {trigger['result']}", "yellow")


def _trigger_offer(scope: "Scope", candidate: "Candidate") -> "Candidate | None":
    """The waiting offer of a trigger for a lesson that is in use."""
    offers = scope.store.candidates.having(project=scope.project.id, state="review", reason_code="trigger-offered")
    return next((each for each in offers if each.subject == candidate.subject), None)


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
        "triggers": [each.model_dump() for each in candidate.memory.triggers] if candidate.memory else [],
    }


def _ask_about(scope: "Scope", candidate: "Candidate", lesson: "Candidate") -> bool:
    """Let the person keep, reword or drop a lesson, with its offered trigger if any. False if the person quits."""
    from seasoned.cli.editing import Wording

    decide = _decide_on_released if candidate.state == "released" else _decide_on_waiting

    def keep(wording: Wording | None = None) -> bool:
        if confirmed := may_release(candidate, INDENT):
            decide(scope, candidate, True, wording)
            say(f"{INDENT}Kept.", "green")
        return confirmed

    def reword() -> bool:
        text = _reworded(_text(scope, candidate))
        return text != "" and keep(Wording(body=text))

    def drop() -> bool:
        decide(scope, candidate, False, None)
        if lesson is not candidate:
            _decide_on_released(scope, lesson, False, None)
        say(f"{INDENT}Dropped. It will not be offered again.", "green")
        return True

    return ask_until_decided({"keep": keep, "reword": reword, "drop": drop}, INDENT)


def _decide_on_waiting(scope: "Scope", candidate: "Candidate", keep: bool, wording: "Wording | None") -> None:
    from seasoned.cli.editing import reword_candidate
    from seasoned.gate.inbox import approve, reject

    if wording:
        candidate = candidate.model_copy(update={"memory": reword_candidate(scope, candidate, wording).memory})
    (approve if keep else reject)(scope, as_shown(scope, candidate))


def _decide_on_released(scope: "Scope", candidate: "Candidate", keep: bool, wording: "Wording | None") -> None:
    """Decide on a tip that is in use without approval. Keeping it changes its label to `approved`."""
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
    """Ask for a new one-line text, which is empty if the person cancels. None means that the editor is needed."""
    if "\n" in text:
        return None
    with suppress(ImportError):  # Windows has no readline
        import readline

        readline.add_history(text)
    return input(f"{INDENT}In your words (Up for the old text, Enter to cancel): ").strip()


def _say_what_is_next(scope: "Scope", asked: bool) -> None:
    from seasoned.hosts.connection import connected_hosts
    from seasoned.lessons.offer import found_lessons

    states = [candidate.state for _, candidate in found_lessons(scope)]
    kept = states.count("released")
    undecided = len(states) - kept
    say()
    if undecided and not asked:
        say("Keep a lesson with `seasoned review approve ID`, or run `seasoned scan` in a terminal.", "dim")
    elif undecided:
        say(f"{count(undecided, 'lesson')} left undecided. Run `seasoned scan` again to decide.", "dim")
    if connected_hosts():
        if kept:
            say("Your agent gets the lessons that you kept from its next conversation on.", "dim")
        elif not states:
            say("Nothing has come up repeatedly yet. Seasoned keeps looking as you work.", "dim")
    elif states:
        say("Next: `seasoned init` connects your agent, so that it gets the lessons that you keep.", "dim")
        say("Or write them into AGENTS.md with `seasoned export --agents-md`.", "dim")
    else:
        say(CONNECT_NEXT, "dim")
