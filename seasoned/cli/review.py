"""`seasoned review`: lists the candidates (proposed changes to memory) that wait for a person to decide."""

from functools import partial
from typing import Any

import click

from seasoned.base.display import CHOICES, ago, one_line, plain, wrapped
from seasoned.cli.deciding import ToDecide, decide_in_turn
from seasoned.cli.editing import reword_candidate, wording_options
from seasoned.cli.evidence import print_quotations, print_source, print_tried
from seasoned.cli.history import announce
from seasoned.cli.options import candidate_ids, json_option, open_scope, project_option, with_scope
from seasoned.cli.printing import (
    is_interactive,
    print_diff,
    print_json,
    print_lessons,
    say,
    say_aside,
    say_field,
    screen_width,
)
from seasoned.cli.showing_lessons import dossier_of
from seasoned.gate import inbox
from seasoned.memory.quotations import how_often, quoted
from seasoned.memory.release_log import candidate_meant
from seasoned.memory.store.records import Candidate
from seasoned.memory.store.store import Scope
from seasoned.memory.summaries import candidate_text

EMPTY = "Nothing waits for you. A lesson appears here when Seasoned cannot prove it by itself."
STATES = {"review": "your decision", "quarantined": "QUARANTINED", "waiting": "not proven yet"}
SHOWN_QUOTATIONS = 3

candidate_argument = click.argument("candidate_id", metavar="ID|NAME", shell_complete=candidate_ids)


@click.group("review", invoke_without_command=True)
@click.option("--list", "as_list", is_flag=True, help="List the lessons, and ask nothing. The default in a pipe.")
@click.option("--rejected", is_flag=True, help="List those that you rejected, with your reasons.")
@json_option
@project_option
def review_command(as_list: bool, rejected: bool, as_json: bool, project: str | None) -> None:
    """Approve, edit or reject the lessons that wait for you.

    Shows each proposed lesson, where it came from and what it would replace. You decide with one key.
    """
    if click.get_current_context().invoked_subcommand:
        return
    scope = open_scope(project)
    candidates = inbox.rejected(scope) if rejected else inbox.waiting(scope)
    if as_json:
        print_json([_described(scope, candidate) for candidate in candidates])
    elif rejected:
        print_lessons(((candidate_text(scope, each), [each.id, each.reason]) for each in candidates), "None.")
        if candidates:
            say("To have one wait again: seasoned review reject ID --undo", "dim")
    elif candidates and is_interactive() and not as_list:
        headed = [(each, f"\n{number} of {len(candidates)}") for number, each in enumerate(candidates, 1)]
        decide_in_turn(scope, [ToDecide(scope, partial(_print_candidate, scope, *each), each[0]) for each in headed])
    else:
        print_lessons(((candidate_text(scope, each), _details(scope, each)) for each in candidates), EMPTY)
        if candidates:
            say("Next: seasoned review show|approve|reject|edit ID", "dim")


@review_command.command("show")
@candidate_argument
@json_option
@with_scope
def show_candidate(scope: Scope, candidate_id: str, as_json: bool) -> None:
    """Show a proposed lesson's text, source and evidence."""
    candidate = candidate_meant(scope, candidate_id)
    if as_json:
        print_json(_described(scope, candidate))
    else:
        _print_candidate(scope, candidate)


@review_command.command("approve")
@click.argument("candidate_id", metavar="[ID|NAME]", required=False, shell_complete=candidate_ids)
@click.option("--all", "take_all", is_flag=True, help="Every new lesson that waits with no warning.")
@click.option("--everywhere", is_flag=True, help="For all your projects.")
@click.option("--no-trigger", is_flag=True, help="Keep only its text.")
@json_option
@with_scope
def approve_candidate(
    scope: Scope, candidate_id: str | None, take_all: bool, everywhere: bool, no_trigger: bool, as_json: bool
) -> None:
    """Put a proposed lesson into use, labelled `approved`."""
    if take_all == bool(candidate_id) or (take_all and (everywhere or no_trigger)):
        raise click.UsageError("Give a lesson's id, or else --all by itself.")
    if not candidate_id:
        releases = inbox.approve_together(scope, inbox.waiting(scope))
        if as_json:
            return print_json(releases)
        for release in releases:
            announce(release)
        return say(f"Kept {len(releases):,}. Left for you to decide singly: {len(inbox.waiting(scope)):,}.")
    candidate = candidate_meant(scope, candidate_id)
    release = inbox.approve(scope, candidate, everywhere=everywhere, with_triggers=not no_trigger)
    if candidate.state == "quarantined":
        say_aside(f"warning: this was quarantined. {one_line(candidate.reason)}", "red")
    return announce(release, as_json)


@review_command.command("reject")
@candidate_argument
@click.option("--reason", default="", help="A reason to store with the decision.")
@click.option("--undo", is_flag=True, help="Take back a rejection, so that the lesson waits again.")
@json_option
@with_scope
def reject_candidate(scope: Scope, candidate_id: str, reason: str, undo: bool, as_json: bool) -> None:
    """Reject a proposed lesson."""
    candidate = candidate_meant(scope, candidate_id)
    if undo:
        inbox.undo_rejection(scope, candidate)
    else:
        inbox.reject(scope, candidate, reason)
    if as_json:
        print_json(scope.store.candidates.get(candidate.id))
    elif undo:
        say(f"{candidate.id} waits again: {one_line(candidate_text(scope, candidate))}")
    else:
        say(f"Rejected {candidate.id}: {one_line(candidate_text(scope, candidate))}")
        stays = "The lesson stays in use. " * candidate.is_about_a_trigger
        say(f"{stays}To undo it: seasoned review reject {candidate.id} --undo", "dim")


@review_command.command("edit")
@candidate_argument
@wording_options
@json_option
@with_scope
def edit_candidate(scope: Scope, candidate_id: str, as_json: bool, **wording: Any) -> None:
    """Reword a proposed lesson. It then waits for your approval."""
    candidate = reword_candidate(scope, candidate_meant(scope, candidate_id), **wording)
    if as_json:
        print_json(_described(scope, candidate))
    else:
        _print_candidate(scope, candidate)
        say(f"Next: seasoned review approve {candidate.id}", "dim")


def _details(scope: Scope, candidate: Candidate) -> list[str]:
    dossier, often = dossier_of(scope, candidate), how_often(quoted(scope, candidate.subject))
    stops = f"{trigger['when']} {trigger['result']}" if (trigger := dossier.trigger) else ""
    return [candidate.id, STATES[candidate.state], dossier.change, often, candidate.rationale, stops, candidate.reason]


def _described(scope: Scope, candidate: Candidate) -> dict[str, Any]:
    dossier = dossier_of(scope, candidate)
    parts = {part: getattr(dossier, part) for part in ("diff", "decisions", "text", "trigger")}
    return candidate.model_dump(mode="json") | {"name": candidate.subject} | parts


def _print_candidate(scope: Scope, candidate: Candidate, heading: str = "") -> None:
    """Print a candidate for review. Its state comes last, so that a long diff cannot push a warning off the screen."""
    dossier = dossier_of(scope, candidate)
    if heading:
        say(heading, "dim")
    for line in plain(dossier.text).splitlines():
        say(line if len(line) < screen_width() else "\n".join(wrapped(line, screen_width() - 1)), "bold")
    if dossier.unsaid is None:
        print_diff(dossier.diff)
    say()
    for label, part in dossier.unsaid or []:
        say_field(label, part)
    if trigger := dossier.trigger:
        say_field("Trigger", trigger["when"], "yellow")
        say_field("Backtest", trigger["result"])
        for example in trigger["examples"]:
            say_field("", example, "dim")
    say_field("Change", f"{dossier.change} ({candidate.id}, {ago(candidate.created)})")
    print_source(scope, candidate)
    print_quotations(scope, candidate.subject, SHOWN_QUOTATIONS)
    for decision in dossier.decisions[-1:]:
        say_field("Evidence", CHOICES.get(decision.choice, "") if decision.choice != "own-rule" else "")
    if tried := dossier.last_tried:
        print_tried(scope, tried)
        say_field("", "This tested an earlier text." * (tried.diff not in (dossier.diff, "")), "yellow")
    if candidate.file:
        say_field("Your file", f"Seasoned never writes to {candidate.file}. Apply the diff yourself, then reject this.")
    say_field("Outdated", dossier.outdated or "", "yellow")
    if candidate.state == "quarantined":
        say_field("Warning", f"QUARANTINED. {candidate.reason}", "bold red")
    else:
        say_field("Status" if candidate.state in STATES else candidate.state.title(), candidate.reason)
