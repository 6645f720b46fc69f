"""`seasoned why`: a memory traced from its episodes, through its trials, to its release."""

from typing import TYPE_CHECKING, Any

import click

from seasoned.base.errors import SeasonedError
from seasoned.base.words import ORIGINS, ago, count, one_line
from seasoned.cli.completion import memory_names
from seasoned.cli.options import json_option, with_scope
from seasoned.cli.printing import LABEL_WIDTH, OUTCOME_STYLES, print_json, say, say_field, screen_width
from seasoned.memory.titles import release_title
from seasoned.memory.tracing import replayed_cases, source_episodes, tally, unreleased_candidates

if TYPE_CHECKING:
    from seasoned.store.records.memories import Candidate
    from seasoned.store.records.trials import DecisionRecord
    from seasoned.store.scope import Scope

SHOWN_EPISODES = 5


@click.command("why")
@click.argument("name", shell_complete=memory_names)
@json_option
@with_scope
def why_command(scope: "Scope", name: str, as_json: bool) -> None:
    """Trace a memory from its episodes to its release.

    It also works for one that was retired, rolled back or rejected.
    """
    from seasoned.memory.history import releases_of
    from seasoned.memory.releases import live_memory

    store, project = scope.store, scope.project.id
    releases = releases_of(store, project, name)
    named = unreleased_candidates(scope, name)
    candidates = [*filter(None, (store.candidates.get(each.candidate or "") for each in releases)), *named]
    memory = live_memory(store, project, name)
    own = None if memory else _as_a_file(scope, name, must_exist=not (releases or candidates))
    if as_json:
        traces = [_trace(scope, candidate) for candidate in candidates]
        print_json({"name": name, "memory": memory or own, "candidates": traces, "releases": releases})
        return
    if own:
        _print_file(scope, own)
    else:
        say(f"{name}: {f'a {memory.kind} in use [{memory.evidence}]' if memory else 'not in use'}", "bold")
    if memory and not releases:
        say("Its history was forgotten.")
    by_id = {candidate.id: candidate for candidate in candidates}
    for release in releases:
        say()
        if candidate := by_id.get(release.candidate or ""):
            _print_history(scope, candidate)
        elif release.candidate:
            say_field("Source", "Forgotten.")
        say_field(
            "Release", f"{release.id} [{release.evidence}], {ago(release.created)}: {release_title(release)}", "green"
        )
    for candidate in named:
        say()
        _print_history(scope, candidate)
        say_field("Now", f"Not released ({candidate.state}). {candidate.reason}", "yellow")


def print_source(scope: "Scope", candidate: "Candidate") -> None:
    say_field("Why", candidate.rationale)
    say_field("Source", ORIGINS[candidate.origin])
    say_field("Symptoms", "; ".join(candidate.symptoms))
    episodes = source_episodes(scope, candidate)
    for episode in episodes[:SHOWN_EPISODES]:
        say_field("Episode", _fitted(f"{episode['id']} {episode['verdict']}: {episode['task']}"))
    if len(episodes) > SHOWN_EPISODES:
        say_field("", f"and {len(episodes) - SHOWN_EPISODES} more")
    if rerun := candidate.rerun:
        say_field("Failed", rerun.failing)
        say_field("Worked", " && ".join(filter(None, [rerun.prepare, rerun.working])))


def print_trials(scope: "Scope", decision: "DecisionRecord") -> None:
    cost = f"{count(decision.runs, 'new replay')}, {count(decision.tokens, 'token')}, ${decision.usd:.2f}"
    say_field("Trials", f"{len(decision.fixed)} fixed, {len(decision.broken)} broken; {cost}")
    for case in replayed_cases(scope, decision):
        sides = " -> ".join(tally(case[side]) for side in ("without", "with"))
        style = "red" if case["id"] in decision.broken else "green" if case["id"] in decision.fixed else None
        say_field("", _fitted(f"{case['role']} {sides}: {case['task']}"), style)


def _as_a_file(scope: "Scope", name: str, must_exist: bool) -> dict[str, Any] | None:
    from seasoned.memory.catalogue import find

    try:
        return find(scope, name)
    except SeasonedError:
        if must_exist:
            raise
        return None


def _print_file(scope: "Scope", own: dict[str, Any]) -> None:
    from seasoned.gate.pulled import pulled

    export = pulled(scope).get(own["name"])
    whose = "a teammate's export" if export else "someone's own file"
    say(f"{own['name']} [{own['evidence']}] was not learned here. It is served from {whose}: {own['path']}", "bold")
    if export:
        say_field("Evidence", export.standing)
        say(f"`seasoned prove {own['name']}` tries it on this project's cases.", "dim")
    else:
        say("`seasoned test PATH` tries any skill on this project's cases.", "dim")


def _print_history(scope: "Scope", candidate: "Candidate") -> None:
    say_field("Candidate", f"{candidate.id}, {ago(candidate.created)}: {candidate.action}")
    print_source(scope, candidate)
    for decision in scope.store.decisions.find("candidate = ?", candidate.id):
        if decision.trials_with:
            print_trials(scope, decision)
        say_field("Decision", f"{decision.outcome}. {decision.reason}", OUTCOME_STYLES.get(decision.outcome))


def _trace(scope: "Scope", candidate: "Candidate") -> dict[str, Any]:
    decisions = scope.store.decisions.find("candidate = ?", candidate.id)
    return candidate.model_dump(mode="json") | {
        "episodes": source_episodes(scope, candidate),
        "decisions": [each.model_dump(mode="json") | {"cases": replayed_cases(scope, each)} for each in decisions],
    }


def _fitted(text: str) -> str:
    return one_line(text, min(screen_width(), 160) - LABEL_WIDTH)
