"""`seasoned episodes`: the recorded work."""

from typing import TYPE_CHECKING

import click

from seasoned.base.paths import is_frozen
from seasoned.base.spool import spooled_files
from seasoned.base.words import ago, count, one_line
from seasoned.cli.completion import episode_ids
from seasoned.cli.options import json_option, limit_option, open_scope, project_option, with_scope
from seasoned.cli.printing import print_json, print_table, say, say_field, screen_width

if TYPE_CHECKING:
    from seasoned.store.records.episodes import Step
    from seasoned.store.scope import Scope

SHOWN = 20
LISTED = "id, task, verdict, basis, state, outcome, source, host, created, updated, loss"
OUTPUT_LINES = 3
NONE_YET = "No episodes yet. `seasoned init` connects your agent, and `seasoned import` reads its earlier work."


@click.group("episodes", invoke_without_command=True)
@limit_option(SHOWN)
@json_option
@project_option
def episodes_command(limit: int | None, as_json: bool, project: str | None) -> None:
    """List the recorded work, newest first."""
    if click.get_current_context().invoked_subcommand:
        return
    from seasoned.capture.intake import take_in

    scope = open_scope(project)
    if spooled_files(scope.store.home) and not is_frozen():
        take_in(scope.store)  # work that is going on shows at once
    sql = f"SELECT {LISTED} FROM episodes WHERE project = ? ORDER BY created DESC, rowid DESC LIMIT ?"
    rows = scope.store.query(sql, scope.project.id, limit or (-1 if as_json else SHOWN))
    if as_json:
        print_json(rows)
        return
    cells = [
        (row["id"], ago(row["created"]), _standing(row["state"], row["verdict"], row["basis"]), row["task"][:500])
        for row in rows
    ]
    print_table(("id", "when", "verdict", "task"), cells, NONE_YET, cut=True)
    if older := scope.store.episodes.count("project = ?", scope.project.id) - len(rows):
        say(f"{count(older, 'older episode')}: raise --limit to see more.", "dim")


@episodes_command.command("show")
@click.argument("episode_id", metavar="ID", shell_complete=episode_ids)
@click.option("--full", is_flag=True, help="Print each step's whole input and output.")
@json_option
@with_scope
def show_episode(scope: "Scope", episode_id: str, full: bool, as_json: bool) -> None:
    """Show one episode with its checks and steps."""
    store = scope.store
    episode = store.episodes.resolve(scope.project.id, episode_id)
    steps, cases = store.steps(episode.id), [case.id for case in store.cases.find("episode = ?", episode.id)]
    if as_json:
        print_json(episode.model_dump(mode="json") | {"steps": steps, "cases": cases})
        return
    say(f"Episode {episode.id}, {ago(episode.created)}, from {episode.host or episode.source}", "bold")
    say_field("Task", episode.task)
    say_field("Verdict", _standing(episode.state, episode.verdict, episode.basis))
    say_field("Review", store.value("SELECT reason FROM reviews WHERE id = ?", episode.id) or "")
    say_field("Claimed", ": ".join(filter(None, [episode.outcome, episode.summary])))
    say_field("Lesson", episode.lesson)
    for result in episode.checks:
        say_field("Check", " ".join([f"{result.check} {result.verdict}.", *result.warnings]))
    say_field("Shown", ", ".join(episode.shown))
    say_field("Loaded", ", ".join(episode.loaded))
    say_field("Case" if cases else "No case", ", ".join(cases) or episode.loss)
    if steps:
        say()
    for number, step in enumerate(steps, 1):
        _print_step(number, step, full)


def _standing(state: str, verdict: str, basis: str) -> str:
    if verdict == "unknown":
        return "open" if state == "open" else verdict
    return f"{verdict}, {basis}"


def _print_step(number: int, step: "Step", full: bool) -> None:
    width = screen_width()
    failure = f" (exit {step.exit_code})" if step.exit_code else " (failed)" * step.failed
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
