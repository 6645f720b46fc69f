"""`seasoned test`, `eval` and `diagnose`: reports on what helps and what goes wrong. They never change memory."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import TextIO

import click

from seasoned.base.errors import SeasonedError
from seasoned.cli.options import json_option, with_scope
from seasoned.cli.printing import console, print_json, print_table, say, say_aside
from seasoned.gate.paired.compare import ComparisonResult, markdown
from seasoned.memory.catalogue import find
from seasoned.memory.skill_file import skill_file_in
from seasoned.memory.store.store import Scope
from seasoned.reflect.diagnosis import diagnose, queries
from seasoned.worker.on_request import Comparison

agent_option = click.option(
    "--agent-command", metavar="COMMAND", help="An agent that takes the task on stdin. Default: `replay.agent`."
)
limit_option = click.option(
    "--max-replays", default=200, show_default=True, type=click.IntRange(1), help="Stop after this many replays."
)
UNFINISHED = 3
STYLES = {"helps": "green", "hurts": "red", "no-evidence": "yellow"}


@click.command("test")
@click.argument("subject", metavar="NAME|PATH", type=click.Path())
@agent_option
@limit_option
@click.option("--base", metavar="REVISION", help="Compare with PATH as it is in this revision.")
@click.option("--require-help", is_flag=True, help="Exit 1 on no-evidence too.")
@click.option(
    "--summary", metavar="FILE", type=click.File("a", "utf-8", lazy=False), help="Append a Markdown summary here."
)
@json_option
@with_scope
def test_command(
    scope: Scope,
    subject: str,
    agent_command: str | None,
    max_replays: int,
    base: str | None,
    require_help: bool,
    summary: TextIO | None,
    as_json: bool,
) -> None:
    """Find out whether a skill helps on this project's cases.

    The cases are replayed with and without it. NAME is any name from `seasoned list`. PATH is a skill's folder or its
    SKILL.md, or else a CLAUDE.md, AGENTS.md or GEMINI.md, which is compared with its text in HEAD.

    Exits 1 if the skill hurts. Exits 3 if the test could not finish: there are no cases or no agent, Seasoned is
    paused, the budget or --max-replays ran out, or a case's replays did not finish.
    """
    meant = _meant(scope, subject)
    if base and isinstance(meant, str):
        raise click.UsageError(f"--base needs a file in git, and {meant} is a learned memory. Leave it out.")
    with console(stderr=True).status("Replaying") as spinner:
        result = Comparison(scope, agent_command, max_replays, spinner.update).of_a_change(meant, base)
    _show(result, as_json, "without", "with")
    if summary:
        summary.write(markdown(result, str(meant)))
    failed = result.verdict == "hurts" or (require_help and result.verdict != "helps")
    sys.exit(int(failed) if result.finished else UNFINISHED)


def _meant(scope: Scope, word: str) -> Path | str:
    """A skill's path, or a learned memory's name. A folder of that name counts only if it holds a skill."""
    path = Path(word)
    if path.is_file() or (path.is_dir() and skill_file_in(path)):
        return path
    try:
        folder = find(scope, word)["path"]
    except SeasonedError as error:
        if path.exists():
            return path
        raise click.BadParameter(f"That path does not exist. {error}", param_hint="NAME|PATH") from None
    return Path(folder) if folder else word


@click.command("eval")
@agent_option
@limit_option
@click.option(
    "--repeats", default=2, show_default=True, type=click.IntRange(1), help="Replays of each case, with and without."
)
@json_option
@with_scope
def eval_command(scope: Scope, agent_command: str | None, max_replays: int, repeats: int, as_json: bool) -> None:
    """Measure how many cases pass with and without memory.

    This replays the held-out cases, which are never used for learning, and changes no memory. Exits
    3 if it could not finish, or if nothing is learned yet.
    """
    with console(stderr=True).status("Replaying") as spinner:
        result = Comparison(scope, agent_command, max_replays, spinner.update).of_all_memory(repeats)
    _show(result, as_json, "no memory", "memory")
    sys.exit(0 if result.finished else UNFINISHED)


def _show(result: ComparisonResult, as_json: bool, old: str, new: str) -> None:
    if as_json:
        print_json(asdict(result))
        return
    if result.finished or result.runs:
        rows = [(case.id, case.effect, case.without, case.with_change, case.task[:120]) for case in result.cases]
        print_table(("case", "effect", old, new, "task"), rows, "")
        say(f"Ranges are 95% intervals. {result.runs} new replays cost {result.tokens:,} tokens, ${result.usd:.2f}.")
    if result.finished:
        say(f"{result.verdict}: {result.reason}", STYLES[result.verdict])
    else:
        say_aside(f"unfinished: {result.reason}", "red")


@click.command("diagnose")
@click.option("--queries", "show_queries", is_flag=True, help="Show the SQL behind the diagnosis.")
@json_option
@with_scope
def diagnose_command(scope: Scope, show_queries: bool, as_json: bool) -> None:
    """Show what goes wrong most often in the recorded tasks."""
    if show_queries:
        if as_json:
            return print_json(queries(scope))
        for query in queries(scope):
            say(f"{query.name}, version {query.version} ({query.origin})", "bold")
            say(f"{query.sql}\n")
        return None
    diagnosis = diagnose(scope)
    if as_json:
        return print_json(diagnosis)
    rows = [
        (
            each.symptom,
            f"{len(each.episodes)} ({each.share:.0%})",
            each.episodes[0],
            ", ".join(f"{trigger} ({count})" for trigger, count in each.triggers.items()),
        )
        for each in diagnosis.findings
    ]
    empty = "Nothing to diagnose yet. Work with your agent, or run `seasoned import PATH`; then run `seasoned learn`."
    clean = f"No symptoms in the episodes studied so far ({diagnosis.episodes})."
    print_table(("symptom", "episodes", "example", "triggers"), rows, clean if diagnosis.episodes else empty)
    for problem in diagnosis.problems:
        say(problem, "yellow")
    return None
