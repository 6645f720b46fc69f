"""`seasoned why`, `log`, `diff`, `rollback` and `episodes`: show the recorded work and the changes to memory."""

from typing import Any

import click

from seasoned.base.display import CHOICES, ago, count, one_line
from seasoned.base.errors import SeasonedError
from seasoned.base.paths import is_frozen
from seasoned.base.spool import spooled_files
from seasoned.cli.evidence import (
    numbered_citations,
    print_place,
    print_quotations,
    print_source,
    print_tried,
)
from seasoned.cli.options import (
    episode_ids,
    json_option,
    limit_option,
    memory_names,
    open_scope,
    project_option,
    release_ids,
    with_scope,
)
from seasoned.cli.printing import (
    OUTCOME_STYLES,
    print_diff,
    print_json,
    print_lessons,
    print_table,
    say,
    say_field,
    screen_width,
)
from seasoned.memory.catalogue import find
from seasoned.memory.release_log import (
    candidate_meant,
    changes_between,
    memory_diff,
    release_meant,
    releases_of,
    unreleased_candidates,
)
from seasoned.memory.releases import live_memory, roll_back
from seasoned.memory.store import reports
from seasoned.memory.store.codes import loss_fields, loss_label
from seasoned.memory.store.records import Candidate, Release, Step
from seasoned.memory.store.store import Scope
from seasoned.memory.summaries import (
    SETTLED_BY_A_PERSON,
    decision_state,
    gist,
    probed_moments,
    release_title,
    replayed_cases,
    source_episodes,
    standing_changes,
)

SHOWN_RELEASES = 20
NO_RELEASES = "Memory has not changed yet. `seasoned status` says what to do next."

LISTED_EPISODES = 20
OUTPUT_LINES = 3
NO_EPISODES = (
    "No tasks are recorded yet. `seasoned init` connects your agent, and `seasoned import` reads its earlier work."
)


@click.command("why")
@click.argument("name", shell_complete=memory_names)
@click.option("--quote", type=click.IntRange(min=1), metavar="N", help="Show the conversation around quotation N.")
@json_option
@with_scope
def why_command(scope: Scope, name: str, quote: int | None, as_json: bool) -> None:
    """Show where a memory came from, and why it is in use.

    This also works for a memory that was retired, rolled back or rejected, and with a waiting lesson's id.
    """
    store, project = scope.store, scope.project.id
    if store.candidates.starting_with(project, name.lower()) and not _is_a_name(scope, name):
        name = candidate_meant(scope, name).subject
    releases = releases_of(store, project, name)
    named = unreleased_candidates(scope, name)
    candidates = [*filter(None, (store.candidates.get(each.candidate or "") for each in releases)), *named]
    memory = live_memory(store, project, name)
    own = None if memory else _find_skill_file(scope, name, must_exist=not (releases or candidates))
    if quote and as_json:
        raise click.UsageError("--quote prints plain text, so it does not go with --json.")
    if quote:
        print_place(scope, name, quote)
        return
    if as_json:
        traces = [_trace(scope, candidate) for candidate in candidates]
        quotes = [
            at.model_dump(include={"conversation", "text", "time", "kind"}) for at in numbered_citations(scope, name)
        ]
        print_json(
            {"name": name, "memory": memory or own, "quotes": quotes, "candidates": traces, "releases": releases}
        )
        return
    if own:
        _print_file(scope, own)
    else:
        say(f"{name}: {f'a {memory.kind} in use [{memory.evidence}]' if memory else 'not in use'}", "bold")
    if memory:
        say_field("Text", gist(memory.model_dump()))
    if memory and not releases:
        say("Its history was erased with `seasoned forget`.")
    print_quotations(scope, name)
    by_id = {candidate.id: candidate for candidate in candidates}
    for release in releases:
        say()
        if candidate := by_id.get(release.candidate or ""):
            _print_history(scope, candidate)
        elif release.candidate:
            say_field("Source", "Erased with `seasoned forget`.")
        undone = ", rolled back" if reports.rolled_back_by(store, release.id) else ""
        label = f"{release.id} [{release.evidence}], {ago(release.created)}{undone}"
        say_field("Release", f"{label}: {release_title(release)}", "dim" if undone else "green")
    for candidate in named:
        say()
        _print_history(scope, candidate)
        say_field("Now", f"Not released ({candidate.state}). {candidate.reason}", "yellow")


def _is_a_name(scope: Scope, word: str) -> bool:
    """A name such as `add` may also be the start of an id."""
    past = releases_of(scope.store, scope.project.id, word) or unreleased_candidates(scope, word)
    return bool(past or _find_skill_file(scope, word, must_exist=False))


def _find_skill_file(scope: Scope, name: str, must_exist: bool) -> dict[str, Any] | None:
    try:
        return find(scope, name)
    except SeasonedError:
        if must_exist:
            raise
        return None


def _print_file(scope: Scope, own: dict[str, Any]) -> None:
    from seasoned.gate.teammate_exports import teammate_exports

    export = teammate_exports(scope).get(own["name"])
    whose = "a teammate's export" if export else "a file that a person wrote"
    say(f"{own['name']} [{own['evidence']}] was not learned here. It is served from {whose}: {own['path']}", "bold")
    if export:
        say_field("Evidence", export.standing)
        say(f"`seasoned prove {own['name']}` tests it on this project's cases.", "dim")
    else:
        say("`seasoned test PATH` tests any skill on this project's cases.", "dim")


def _print_history(scope: Scope, candidate: Candidate) -> None:
    say_field("Candidate", f"{candidate.id}, {ago(candidate.created)}: {candidate.action}")
    print_source(scope, candidate)
    for decision in scope.store.decisions.having(candidate=candidate.id):
        say_field("Evidence", CHOICES.get(decision.choice, ""))
        print_tried(scope, decision)
        state = decision_state(scope, decision)
        earlier = " Before that:" * (state in SETTLED_BY_A_PERSON.values())
        say_field("Decision", f"{state.capitalize()}.{earlier} {decision.reason}", OUTCOME_STYLES.get(decision.outcome))


def _trace(scope: Scope, candidate: Candidate) -> dict[str, Any]:
    decisions = scope.store.decisions.having(candidate=candidate.id)
    return candidate.model_dump(mode="json") | {
        "episodes": source_episodes(scope, candidate),
        "decisions": [
            each.model_dump(mode="json")
            | {"cases": replayed_cases(scope, each), "moments": probed_moments(scope, each)}
            for each in decisions
        ],
    }


@click.command("log")
@limit_option(SHOWN_RELEASES)
@json_option
@with_scope
def log_command(scope: Scope, limit: int | None, as_json: bool) -> None:
    """List the changes to memory (releases), newest first."""
    store, project = scope.store, scope.project.id
    releases = store.releases.having(
        project=project, order="rowid DESC", limit=limit or (-1 if as_json else SHOWN_RELEASES)
    )
    undone = {each.id: reports.rolled_back_by(store, each.id) for each in releases}
    if as_json:
        print_json([each.model_dump(mode="json") | {"rolled_back_by": undone[each.id]} for each in releases])
        return
    rows = [
        (
            release_title(each),
            [each.id, ago(each.created), each.evidence, _names(each), "rolled back" if undone[each.id] else ""],
        )
        for each in releases
    ]
    print_lessons(rows, NO_RELEASES)
    if older := store.releases.count_having(project=project) - len(rows):
        say(f"{count(older, 'older release')}: raise --limit to see more.", "dim")


@click.command("diff")
@click.argument("first", metavar="A", shell_complete=release_ids)
@click.argument("second", metavar="[B]", required=False, shell_complete=release_ids)
@json_option
@with_scope
def diff_command(scope: Scope, first: str, second: str | None, as_json: bool) -> None:
    """Show what a release changed, or compare two releases.

    With A alone, shows what release A changed. With B too, compares memory after A with memory after B.
    """
    start = release_meant(scope, first)
    changes = start.changes if second is None else changes_between(scope.store, start, release_meant(scope, second))
    if as_json:
        print_json([dict(each, name=each.subject.name, diff=memory_diff(each.before, each.after)) for each in changes])
        return
    if not changes:
        say("Memory is the same after both releases.")
    for change in changes:
        for note in standing_changes(change):
            say(f"{one_line(change.subject.name)}: {note}", "yellow")
        print_diff(memory_diff(change.before, change.after))


@click.command("rollback")
@click.argument("release_id", metavar="ID|NAME", shell_complete=release_ids)
@click.option("--reason", default="", help="A reason to store in the log.")
@json_option
@with_scope
def rollback_command(scope: Scope, release_id: str, reason: str, as_json: bool) -> None:
    """Undo one release, and keep the later ones.

    The rollback is itself a release, so it can be undone too. You can give a memory's name if it has only one
    release.
    """
    announce(roll_back(scope.store, release_meant(scope, release_id), reason), as_json)


def announce(release: Release, as_json: bool = False) -> None:
    """Print a new release, and how to undo it."""
    if as_json:
        print_json(release)
        return
    say(f"Released {release.id}: {one_line(release_title(release))}", "green")
    say(f"Name: {one_line(_names(release))}. To undo it: seasoned rollback {release.id}", "dim")


def _names(release: Release) -> str:
    return ", ".join(dict.fromkeys(change.subject.name for change in release.changes))


@click.group("episodes", invoke_without_command=True)
@limit_option(LISTED_EPISODES)
@json_option
@project_option
def episodes_command(limit: int | None, as_json: bool, project: str | None) -> None:
    """List the recorded tasks (episodes), newest first."""
    if click.get_current_context().invoked_subcommand:
        return
    from seasoned.history.intake import take_in

    scope = open_scope(project)
    if spooled_files(scope.store.home) and not is_frozen():
        take_in(scope.store)  # so that a task in progress is listed too
    rows = reports.episode_rows(scope.store, scope.project.id, limit or (-1 if as_json else LISTED_EPISODES))
    if as_json:
        print_json([row | loss_fields(row["loss"]) for row in rows])
        return
    cells = [
        (row["id"], ago(row["created"]), _verdict_text(row["state"], row["verdict"], row["basis"]), row["task"][:500])
        for row in rows
    ]
    print_table(("id", "when", "verdict", "task"), cells, NO_EPISODES, cut=True)
    if older := scope.store.episodes.count_having(project=scope.project.id) - len(rows):
        say(f"{count(older, 'older episode')}: raise --limit to see more.", "dim")


@episodes_command.command("show")
@click.argument("episode_id", metavar="ID", shell_complete=episode_ids)
@click.option("--full", is_flag=True, help="Print each step's whole input and output.")
@json_option
@with_scope
def show_episode(scope: Scope, episode_id: str, full: bool, as_json: bool) -> None:
    """Show one episode with its checks and steps."""
    store = scope.store
    episode = store.episodes.resolve(scope.project.id, episode_id)
    steps, cases = store.steps(episode.id), [case.id for case in store.cases.having(episode=episode.id)]
    if as_json:
        print_json(episode.model_dump(mode="json") | loss_fields(episode.loss) | {"steps": steps, "cases": cases})
        return
    say(f"Episode {episode.id}, {ago(episode.created)}, from {episode.host or episode.source}", "bold")
    say_field("Task", episode.task)
    say_field("Verdict", _verdict_text(episode.state, episode.verdict, episode.basis))
    say_field("Review", reports.review_reason(store, episode.id))
    say_field("Claimed", ": ".join(filter(None, [episode.outcome, episode.summary])))
    say_field("Lesson", episode.lesson)
    for result in episode.checks:
        say_field("Check", " ".join([f"{result.check} {result.verdict}.", *result.warnings]))
    say_field("Shown", ", ".join(episode.shown))
    say_field("Loaded", ", ".join(episode.loaded))
    say_field("Case" if cases else "No case", ", ".join(cases) or loss_label(episode.loss))
    if steps:
        say()
    for number, step in enumerate(steps, 1):
        _print_step(number, step, full)


def _verdict_text(state: str, verdict: str, basis: str) -> str:
    if verdict == "unknown":
        return "open" if state == "open" else verdict
    return f"{verdict}, {basis}"


def _print_step(number: int, step: Step, full: bool) -> None:
    width = screen_width()
    failure = f" (exit {step.exit_code})" if step.exit_code else " (failed)" if step.failed else ""
    head = f"{number:>3} {one_line(step.tool if step.kind in ('mcp', 'other') else step.kind, 30)}{failure}: "
    style = "red" if step.failed else "bold" if step.kind in ("prompt", "correction") else None
    say(
        head + (step.input.replace("\n", "\n    ") if full else one_line(step.input, max(width - len(head), 20))), style
    )
    lines = step.output.rstrip().splitlines()
    if not full:
        lines = [one_line(line, width - 6) for line in lines[-OUTPUT_LINES:] if step.failed]
    for line in lines:
        say(f"    | {line}", "dim")
