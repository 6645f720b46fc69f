"""`seasoned test` and `seasoned eval`: replays that report, and release nothing."""

import sys
import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from seasoned.cli.options import json_option, with_scope
from seasoned.cli.printing import console, print_json, print_table, say
from seasoned.hook.errors import SeasonedError

if TYPE_CHECKING:
    from seasoned.gate.assay import Assay
    from seasoned.gate.replay.arms import Arm
    from seasoned.memory.scope import Scope

agent_option = click.option(
    "--agent-command", metavar="COMMAND", help="An agent that takes the task on stdin. Default: `replay.agent`."
)
limit_option = click.option(
    "--max-replays", default=200, show_default=True, type=click.IntRange(1), help="The most runs to pay for."
)
AGENT_FAILED = 3
STYLES = {"helps": "green", "hurts": "red", "no-evidence": "yellow"}


@click.command("test")
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@agent_option
@limit_option
@click.option("--base", metavar="REVISION", help="Compare with PATH as it is in this revision.")
@click.option("--require-help", is_flag=True, help="Exit 1 on no-evidence too.")
@click.option("--summary", type=click.Path(dir_okay=False, path_type=Path), help="Append a Markdown summary here.")
@json_option
@with_scope
def test_command(
    scope: "Scope",
    path: Path,
    agent_command: str | None,
    max_replays: int,
    base: str | None,
    require_help: bool,
    summary: Path | None,
    as_json: bool,
) -> None:
    """Find out whether a skill helps on this project's cases.

    PATH is a skill's folder or SKILL.md, tried against not having it, or a CLAUDE.md, AGENTS.md or GEMINI.md, tried
    against its text in HEAD. Exits 1 if it hurts, and 3 if the agent never finished a run.
    """
    from seasoned.gate.assay import markdown
    from seasoned.gate.trying import arms_for

    result = _assay(scope, arms_for(scope, path, base), agent_command, max_replays, held_out_only=False)
    if summary:
        with summary.open("a", encoding="utf-8") as file:
            file.write(markdown(result, str(path)))
    _show(result, as_json, "without", "with")
    failed = result.verdict == "hurts" or (require_help and result.verdict != "helps")
    sys.exit(AGENT_FAILED if result.agent_failed else int(failed))


@click.command("eval")
@agent_option
@limit_option
@click.option("--repeats", default=2, show_default=True, type=click.IntRange(1), help="Runs of a case on each side.")
@json_option
@with_scope
def eval_command(scope: "Scope", agent_command: str | None, max_replays: int, repeats: int, as_json: bool) -> None:
    """Run the held-out cases with and without learned memory. It only reports."""
    from seasoned.gate.replay.arms import Arm

    today = Arm.current(scope)
    result = _assay(scope, (Arm.empty(), today), agent_command, max_replays, True, repeats)
    if graded := [case for case in result.cases if case.without.runs and case.with_change.runs]:
        without = sum(case.without.passed / case.without.runs for case in graded) / len(graded)
        learned = sum(case.with_change.passed / case.with_change.runs for case in graded) / len(graded)
        last = {"time": time.time(), "cases": len(graded), "without": without, "with": learned, "reason": result.reason}
        scope.store.set_fact(scope.project.id, "last_eval", last)
    _show(result, as_json, "no memory", "memory")


def _assay(
    scope: "Scope", arms: "tuple[Arm, Arm]", command: str | None, limit: int, held_out_only: bool, repeats: int = 1
) -> "Assay":
    from seasoned.gate.assay import Assay, assay
    from seasoned.gate.contest import Contest
    from seasoned.gate.selection import usable_cases
    from seasoned.llm.budget import spent_today
    from seasoned.worker.staff import Staff

    staff = Staff(scope)
    judge = staff.model("judge")
    cases = usable_cases(scope, bool(judge), held_out=True) + (
        [] if held_out_only else usable_cases(scope, bool(judge))
    )
    if not cases:
        kind = "held-out cases yet: about one case in five is" if held_out_only else "cases yet"
        return Assay("no-evidence", f"There are no {kind}. `seasoned cases from-git` makes some.", [], 0, 0, 0.0)
    # A person asked for these runs, so their limit replaces the day's. Money and tokens stay capped.
    scope.settings.budget.runs = spent_today(scope.store).runs + limit
    with staff.executor(command) as executor, console(stderr=True).status("Replaying") as spinner:
        if not executor:
            raise SeasonedError("There is no agent to replay with. Give --agent-command, or set `replay.agent`.")
        contest = Contest(scope, executor, judge, arms, "eval" if held_out_only else "test")
        contest.on_run = lambda: spinner.update(f"Replaying {len(cases)} cases: {len(contest.paid_for)} runs done")
        return assay(contest, cases, limit, repeats)


def _show(result: "Assay", as_json: bool, old: str, new: str) -> None:
    if as_json:
        print_json(asdict(result))
        return
    if result.cases:
        rows = [(case.id, case.effect, case.without, case.with_change, case.task[:120]) for case in result.cases]
        print_table(("case", "effect", old, new, "task"), rows, "")
        say(f"Passes, with 95% intervals. Paid for {result.runs} runs: {result.tokens:,} tokens, ${result.usd:.2f}.")
    say(f"{result.verdict}: {result.reason}", STYLES[result.verdict])
