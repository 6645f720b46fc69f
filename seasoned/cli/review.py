"""`seasoned review`: lists the candidates (proposed changes to memory) that wait for a person to decide."""

from functools import partial
from typing import Any

import click

from seasoned.base.display import CHOICES, ago, one_line, plain, wrapped
from seasoned.cli.editing import Wording, reword_candidate, wording_options
from seasoned.cli.evidence import print_quotations, print_source, print_tried, trigger_report
from seasoned.cli.history import announce
from seasoned.cli.keeping_lessons import keep_the_rest
from seasoned.cli.one_key import Action, as_shown, ask_until_decided, may_release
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
from seasoned.gate import inbox
from seasoned.gate.inbox import outdated, reject, undo_rejection
from seasoned.memory.history import candidate_diff, candidate_meant
from seasoned.memory.quotations import how_often, quoted
from seasoned.memory.store.records import Candidate
from seasoned.memory.store.store import Scope
from seasoned.memory.summaries import candidate_change, candidate_text, last_tried, plain_addition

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
        for number, candidate in enumerate(candidates, 1):
            if not scope.store.candidates.count_having(id=candidate.id, state=inbox.WITH_A_PERSON):
                continue
            say(f"\n{number} of {len(candidates)}", "dim")
            if not _ask_about(scope, candidate, candidates[number - 1 :]):
                break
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
    candidate = _find_candidate(scope, candidate_id)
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
    candidate = _find_candidate(scope, candidate_id)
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
    candidate = _find_candidate(scope, candidate_id)
    if undo:
        undo_rejection(scope, candidate)
    else:
        reject(scope, candidate, reason)
    if as_json:
        print_json(scope.store.candidates.get(candidate.id))
    elif undo:
        say(f"{candidate.id} waits again: {one_line(candidate_text(scope, candidate))}")
    else:
        _say_rejected(scope, candidate)


@review_command.command("edit")
@candidate_argument
@wording_options
@json_option
@with_scope
def edit_candidate(scope: Scope, candidate_id: str, wording: Wording, as_json: bool) -> None:
    """Reword a proposed lesson. It then waits for your approval."""
    candidate = reword_candidate(scope, _find_candidate(scope, candidate_id), wording)
    if as_json:
        print_json(_described(scope, candidate))
    else:
        _print_candidate(scope, candidate)
        say(f"Next: seasoned review approve {candidate.id}", "dim")


def _find_candidate(scope: Scope, word: str) -> Candidate:
    return candidate_meant(scope, word)


def _say_rejected(scope: Scope, candidate: Candidate) -> None:
    say(f"Rejected {candidate.id}: {one_line(candidate_text(scope, candidate))}")
    stays = "The lesson stays in use. " * candidate.is_about_a_trigger
    say(f"{stays}To undo it: seasoned review reject {candidate.id} --undo", "dim")


def _details(scope: Scope, candidate: Candidate) -> list[str]:
    change, often = candidate_change(scope, candidate), how_often(quoted(scope, candidate.subject))
    trigger = trigger_report(scope, candidate)
    stops = f"{trigger['when']} {trigger['result']}" if trigger else ""
    return [candidate.id, STATES[candidate.state], change, often, candidate.rationale, stops, candidate.reason]


def _ask_about(scope: Scope, candidate: Candidate, rest: list[Candidate]) -> bool:
    """Show a candidate and let the person decide on it. Returns False if the person quits."""

    def approve(everywhere: bool = False, with_triggers: bool = True) -> bool:
        if confirmed := may_release(candidate):
            shown = as_shown(scope, candidate)
            announce(inbox.approve(scope, shown, everywhere=everywhere, with_triggers=with_triggers))
        return confirmed

    def edit() -> bool:
        nonlocal candidate
        candidate = reword_candidate(scope, candidate, Wording())
        _print_candidate(scope, candidate)
        return False

    def reject() -> bool:
        inbox.reject(scope, as_shown(scope, candidate))
        _say_rejected(scope, candidate)
        return True

    actions: dict[str, Action] = {} if candidate.file else {"approve": approve}  # we never write to a person's file
    if candidate.memory and not (candidate.file or candidate.is_about_a_trigger):
        actions |= {"text only": partial(approve, with_triggers=False)} if candidate.memory.triggers else {}
        actions["in all projects"] = partial(approve, everywhere=True)
    actions |= ({"edit": edit} if candidate.memory else {}) | {"reject": reject}
    if inbox.is_routine(candidate) and rest[1:]:
        actions["keep the rest"] = lambda: keep_the_rest(scope, [candidate, *rest[1:]])
    _print_candidate(scope, candidate)
    return ask_until_decided(actions)


def _described(scope: Scope, candidate: Candidate) -> dict[str, Any]:
    decisions = scope.store.decisions.having(candidate=candidate.id)
    extras = {"name": candidate.subject, "diff": candidate_diff(scope, candidate), "decisions": decisions}
    return (
        candidate.model_dump(mode="json")
        | extras
        | {"text": candidate_text(scope, candidate), "trigger": trigger_report(scope, candidate)}
    )


def _print_candidate(scope: Scope, candidate: Candidate) -> None:
    """Print a candidate for review. Its state comes last, so that a long diff cannot push a warning off the screen."""
    diff, unsaid = candidate_diff(scope, candidate), plain_addition(scope, candidate)
    for line in plain(candidate_text(scope, candidate)).splitlines():
        say(line if len(line) < screen_width() else "\n".join(wrapped(line, screen_width() - 1)), "bold")
    if unsaid is None:
        print_diff(diff)
    say()
    for label, part in unsaid or []:
        say_field(label, part)
    if trigger := trigger_report(scope, candidate):
        say_field("Trigger", trigger["when"], "yellow")
        say_field("Backtest", trigger["result"])
        for example in trigger["examples"]:
            say_field("", example, "dim")
    say_field("Change", f"{candidate_change(scope, candidate)} ({candidate.id}, {ago(candidate.created)})")
    print_source(scope, candidate)
    print_quotations(scope, candidate.subject, SHOWN_QUOTATIONS)
    for decision in scope.store.decisions.having(candidate=candidate.id, order="rowid DESC", limit=1):
        say_field("Evidence", CHOICES.get(decision.choice, "") if decision.choice != "own-rule" else "")
    if tried := last_tried(scope, candidate):
        print_tried(scope, tried)
        say_field("", "This tested an earlier text." * (tried.diff not in (diff, "")), "yellow")
    if candidate.file:
        say_field("Your file", f"Seasoned never writes to {candidate.file}. Apply the diff yourself, then reject this.")
    say_field("Outdated", outdated(scope, candidate) or "", "yellow")
    if candidate.state == "quarantined":
        say_field("Warning", f"QUARANTINED. {candidate.reason}", "bold red")
    else:
        say_field("Status" if candidate.state in STATES else candidate.state.title(), candidate.reason)
