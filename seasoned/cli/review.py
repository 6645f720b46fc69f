"""`seasoned review`: the inbox of candidates that wait for a person."""

from typing import TYPE_CHECKING, Any

import click

from seasoned.base.display import ago, one_line, plain, wrapped
from seasoned.base.errors import SeasonedError
from seasoned.cli.editing import Wording, rewording, wording_options
from seasoned.cli.history import announce, print_source, print_trials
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
    styled,
)
from seasoned.memory.summaries import candidate_change, candidate_text, plain_addition
from seasoned.store import reports

if TYPE_CHECKING:
    from seasoned.store.records import Candidate
    from seasoned.store.store import Scope

EMPTY = "Nothing waits for you. Corrections and lessons appear here when the gate cannot prove them by itself."
STATES = {"review": "for you", "quarantined": "QUARANTINED", "waiting": "unproven"}
KEYS = {"a": "[a]pprove", "e": "[e]dit", "r": "[r]eject", "s": "[s]kip", "q": "[q]uit"}

candidate_argument = click.argument("candidate_id", metavar="ID|NAME", shell_complete=candidate_ids)


@click.group("review", invoke_without_command=True)
@click.option("--list", "as_list", is_flag=True, help="Only list them, as happens where there is no terminal.")
@json_option
@project_option
def review_command(as_list: bool, as_json: bool, project: str | None) -> None:
    """Approve, edit or reject what waits for you.

    Each candidate is shown with its text, what it would replace and where it came from, and one key decides.
    """
    if click.get_current_context().invoked_subcommand:
        return
    from seasoned.gate.inbox import waiting

    scope = open_scope(project)
    candidates = waiting(scope)
    if as_json:
        print_json([_described(scope, candidate) for candidate in candidates])
    elif candidates and is_interactive() and not as_list:
        for number, candidate in enumerate(candidates, 1):
            say(f"\n{number} of {len(candidates)}", "dim")
            if not _ask_about(scope, candidate):
                break
    else:
        print_lessons(((candidate_text(scope, each), _details(scope, each)) for each in candidates), EMPTY)
        if candidates:
            say("Next: seasoned review show|approve|reject|edit ID", "dim")


@review_command.command("show")
@candidate_argument
@json_option
@with_scope
def show_candidate(scope: "Scope", candidate_id: str, as_json: bool) -> None:
    """Show a candidate's text, source and evidence."""
    candidate = _meant(scope, candidate_id)
    if as_json:
        print_json(_described(scope, candidate))
    else:
        _print_candidate(scope, candidate)


@review_command.command("approve")
@candidate_argument
@json_option
@with_scope
def approve_candidate(scope: "Scope", candidate_id: str, as_json: bool) -> None:
    """Release a candidate with the label `approved`."""
    from seasoned.gate.inbox import approve

    candidate = _meant(scope, candidate_id)
    release = approve(scope, candidate)
    if candidate.state == "quarantined":
        say_aside(f"warning: this was quarantined. {one_line(candidate.reason)}", "red")
    announce(release, as_json)


@review_command.command("reject")
@candidate_argument
@click.option("--reason", default="", help="Why, for the record.")
@json_option
@with_scope
def reject_candidate(scope: "Scope", candidate_id: str, reason: str, as_json: bool) -> None:
    """Turn a candidate down."""
    from seasoned.gate.inbox import reject

    candidate = _meant(scope, candidate_id)
    reject(scope, candidate, reason)
    if as_json:
        print_json(scope.store.candidates.get(candidate.id))
    else:
        say(f"Rejected {candidate.id}: {one_line(candidate_text(scope, candidate))}")


@review_command.command("edit")
@candidate_argument
@wording_options
@json_option
@with_scope
def edit_candidate(scope: "Scope", candidate_id: str, wording: Wording, as_json: bool) -> None:
    """Reword a candidate, which then waits for your approval."""
    candidate = edit(scope, _meant(scope, candidate_id), wording)
    if as_json:
        print_json(_described(scope, candidate))
    else:
        _print_candidate(scope, candidate)
        say(f"Next: seasoned review approve {candidate.id}", "dim")


def _meant(scope: "Scope", word: str) -> "Candidate":
    from seasoned.memory.history import candidate_meant

    return candidate_meant(scope, word)


def _details(scope: "Scope", candidate: "Candidate") -> list[str]:
    change = candidate_change(scope, candidate)
    return [candidate.id, STATES[candidate.state], change, candidate.rationale, candidate.reason]


def _ask_about(scope: "Scope", candidate: "Candidate") -> bool:
    """Returns whether to go on to the next one."""
    from seasoned.gate.inbox import approve, reject

    _print_candidate(scope, candidate)
    while True:
        try:
            match _key(candidate):
                case "a" if candidate.state == "quarantined" and not click.confirm(
                    "Release it despite the quarantine?"
                ):
                    continue
                case "a":
                    announce(approve(scope, as_shown(scope, candidate)))
                case "e":
                    candidate = edit(scope, candidate, Wording())
                    _print_candidate(scope, candidate)
                    continue
                case "r":
                    reject(scope, as_shown(scope, candidate))
                    say("Rejected.")
                case "q":
                    return False
            return True
        except (SeasonedError, click.ClickException) as error:
            say(error, "red")


def as_shown(scope: "Scope", shown: "Candidate") -> "Candidate":
    """The worker goes on while a person reads, and a key must decide only what was on the screen."""
    now = scope.store.candidates.resolve(shown.project, shown.id)
    if now.memory != shown.memory or (now.state == "quarantined") != (shown.state == "quarantined"):
        raise SeasonedError("It has changed since it was shown. Skip it, and run `seasoned review` again.")
    return now


def _key(candidate: "Candidate") -> str:
    impossible = "a" * bool(candidate.file) + "e" * (not candidate.memory)
    return read_key({key: label for key, label in KEYS.items() if key not in impossible})


def read_key(keys: dict[str, str]) -> str:
    click.echo(styled("  ".join(keys.values()), "bold") + " ", nl=False)
    # An arrow key arrives as one sequence that ends in a letter, and must not count as that letter.
    while (key := click.getchar().lower()) not in keys:
        if not key:
            raise click.Abort  # the terminal is gone
    say(key)
    return key


def edit(scope: "Scope", candidate: "Candidate", wording: Wording) -> "Candidate":
    """The gate's evidence was for the earlier words, so from now on the candidate is with a person."""
    from seasoned.gate.inbox import WITH_A_PERSON
    from seasoned.memory.releases import in_step

    if not candidate.memory:
        raise SeasonedError("This candidate only retires a memory, so it has no text. Approve or reject it.")
    with rewording(candidate.memory, wording) as memory, scope.store.transaction():
        now = scope.store.candidates.resolve(candidate.project, candidate.id)
        if now.state not in ("new", *WITH_A_PERSON):
            raise SeasonedError(f"Candidate {now.id} is {now.state} already. `seasoned review` lists the rest.")
        if now.memory and memory.says_the_same(now.memory):
            return now
        reworded = {"state": "review", "reason": "Reworded by a person.", "reason_code": "reworded-by-person"}
        standing = {} if now.state == "quarantined" else reworded
        scope.store.candidates.update(now.id, memory=in_step(candidate.memory, memory), rerun=None, **standing)
    return scope.store.candidates.resolve(candidate.project, candidate.id)


def _described(scope: "Scope", candidate: "Candidate") -> dict[str, Any]:
    from seasoned.memory.history import candidate_diff

    decisions = scope.store.decisions.having(candidate=candidate.id)
    extras = {"name": candidate.subject, "diff": candidate_diff(scope, candidate), "decisions": decisions}
    return candidate.model_dump(mode="json") | extras | {"text": candidate_text(scope, candidate)}


def _print_candidate(scope: "Scope", candidate: "Candidate") -> None:
    """The standing comes last, next to the prompt, so that a long diff cannot push a quarantine off the screen."""
    from seasoned.gate.inbox import outdated
    from seasoned.memory.history import candidate_diff

    diff, unsaid = candidate_diff(scope, candidate), plain_addition(scope, candidate)
    for line in plain(candidate_text(scope, candidate)).splitlines():
        say(line if len(line) < screen_width() else "\n".join(wrapped(line, screen_width() - 1)), "bold")
    if unsaid is None:
        print_diff(diff)
    say()
    for label, part in unsaid or []:
        say_field(label, part)
    say_field("Change", f"{candidate_change(scope, candidate)} ({candidate.id}, {ago(candidate.created)})")
    print_source(scope, candidate)
    if replayed := reports.last_replayed_decision(scope.store, candidate.id):
        print_trials(scope, replayed)
        if replayed.diff != diff:
            say_field("", "These trials were of an earlier text.", "yellow")
    if candidate.file:
        say_field("Your file", f"Seasoned never writes to {candidate.file}. Apply the diff yourself, then reject this.")
    say_field("Outdated", outdated(scope, candidate) or "", "yellow")
    if candidate.state == "quarantined":
        say_field("Warning", f"QUARANTINED. {candidate.reason}", "bold red")
    else:
        say_field("Waits" if candidate.state in STATES else candidate.state.title(), candidate.reason)
