"""`seasoned cases`: the tasks on which memory is tested."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from seasoned.base.errors import SeasonedError
from seasoned.cli.bundles import export_bundle, import_bundle
from seasoned.cli.options import json_option, project_option, with_scope
from seasoned.cli.printing import print_json, print_table, progress, say, say_aside

if TYPE_CHECKING:
    from seasoned.store.records.cases import Case
    from seasoned.store.scope import Scope

cwd_option = click.option("--cwd", default="", metavar="FOLDER", help="Where the check runs, from the project's root.")


@click.group("cases", invoke_without_command=True)
@json_option
@project_option
@click.pass_context
def cases_command(context: click.Context, as_json: bool, project: str | None) -> None:
    """List, make and maintain the cases that replays run."""
    if not context.invoked_subcommand:
        context.invoke(list_cases, as_json=as_json)


cases_command.add_command(export_bundle)
cases_command.add_command(import_bundle)


@cases_command.command("list")
@json_option
@with_scope
def list_cases(scope: "Scope", as_json: bool) -> None:
    """List all cases."""
    cases = scope.store.cases.find("project = ?", scope.project.id)
    if as_json:
        return print_json(cases)
    return _print_cases(cases, "No cases yet. `seasoned cases from-git` makes some from this project's history.")


@cases_command.command("show")
@click.argument("case_id", metavar="ID")
@json_option
@with_scope
def show(scope: "Scope", case_id: str, as_json: bool) -> None:
    """Show one case."""
    case = scope.store.cases.resolve(scope.project.id, case_id)
    if as_json:
        return print_json(case)
    say(f"Case {case.id}: {_state(case)}, from {case.origin} {case.commit or case.episode or ''}".strip(), "bold")
    say(f"\n{case.task}\n")
    details: dict[str, Sequence[object]] = {
        "Check": case.checks,
        "Rubric": case.rubric,
        "Overlay": case.overlay,
        "Retired": [case.reason],
    }
    return say("\n".join(f"{label}: {item}" for label, items in details.items() for item in items if item))


@cases_command.command("add")
@click.option("--task", required=True, metavar="TEXT", help="What an agent is asked to do.")
@click.option("--check", "commands", required=True, multiple=True, metavar="COMMAND", help="Exits 0 when it is done.")
@cwd_option
@click.option("--held-out", is_flag=True, help="Use it only to measure, never to learn.")
@json_option
@with_scope
def add(scope: "Scope", task: str, commands: tuple[str, ...], cwd: str, held_out: bool, as_json: bool) -> None:
    """Make a case from the tree as it is now."""
    from seasoned.cases.cases import add_case, given_check

    case, results = add_case(scope, task, [given_check(scope, command, cwd) for command in commands], held_out)
    for result in results:
        for warning in result.warnings:
            say_aside(f"warning: {result.check}: {warning}")
    if as_json:
        return print_json(case)
    if not results:
        return say(f"Nothing was added: case {case.id} ({_state(case)}) has the same task, check and files.")
    return say(f"Added case {case.id}: " + ("a guard, as its check passes now." if case.end else "a task to solve."))


@cases_command.command("from-git")
@click.option("--check", "command", metavar="COMMAND", help="The test command. Default: the project's known one.")
@cwd_option
@click.option(
    "--commits", default=200, type=click.IntRange(1, 100_000), show_default=True, help="How far back to look."
)
@click.option("--limit", default=20, type=click.IntRange(1), show_default=True, help="Stop after this many new cases.")
@click.option("--again", is_flag=True, help="Also try commits that yielded no case before.")
@json_option
@with_scope
def from_git(
    scope: "Scope", command: str | None, cwd: str, commits: int, limit: int, again: bool, as_json: bool
) -> None:
    """Make cases from commits that change both code and tests. Run it again to resume."""
    from seasoned.cases.cases import given_check
    from seasoned.cases.from_git import mine_history

    check = given_check(scope, _test_command(scope) if command is None else command, cwd)
    say_aside(f"Trying recent commits with {check}. You can stop at any time, and resume later.")
    made, losses, evidence = [], Counter[str](), ""
    with progress("Commits") as advance:
        for attempt in mine_history(scope, check, commits, again, advance):
            evidence = evidence or attempt.evidence
            losses.update([attempt.loss] if attempt.loss else [])
            if attempt.case:
                made.append(scope.store.cases.resolve(scope.project.id, attempt.case.id))
                say_aside(f"{attempt.commit[:10]} became case {attempt.case.id}")
            if len(made) == limit:
                break
    lost = "".join(f"\n  {count:>4}  {loss}" for loss, count in losses.most_common())
    say_aside(f"{len(made)} of {len(made) + losses.total()} untried commits became cases.{lost and ' The rest:'}{lost}")
    if evidence and not made:
        remedy = "Give another with --check, or put this one right and add --again"
        say_aside(f"The check does not pass on the commits themselves. {remedy}:\n{evidence[-800:]}")
    if as_json:
        return print_json(made)
    return _print_cases(
        made, "No new cases. `--commits` looks further back, and `seasoned cases add` makes one by hand."
    )


@cases_command.command("keep")
@click.argument("episode")
@json_option
@with_scope
def keep(scope: "Scope", episode: str, as_json: bool) -> None:
    """Make a case of a failed episode, though nothing has passed its check yet."""
    from seasoned.cases.failures import keep_episode

    case = keep_episode(scope, scope.store.episodes.resolve(scope.project.id, episode))
    return print_json(case) if as_json else say(f"Added case {case.id}.")


@cases_command.command("rerun")
@click.argument("ids", nargs=-1, metavar="[ID]...")
@json_option
@with_scope
def rerun_cases(scope: "Scope", ids: tuple[str, ...], as_json: bool) -> None:
    """Check that cases still hold (default: all). Retires those that have rotted, and then exits 1."""
    from seasoned.cases.cases import rerun

    table, project = scope.store.cases, scope.project.id
    cases = [table.resolve(project, each) for each in ids] or table.find("project = ?", project)
    rows = []
    with progress("Cases") as advance:
        for number, case in enumerate(cases):
            advance(number, len(cases))
            rows.append({"id": case.id, **rerun(scope, case)._asdict(), "state": case.state})
    if as_json:
        print_json(rows)
    else:
        shown = [(row["id"], row["state"], row["reason"] or "Sound.") for row in rows]
        print_table(["id", "state", "finding"], shown, "No cases yet. `seasoned cases from-git` makes some.")
    click.get_current_context().exit(0 if all(row["sound"] for row in rows) else 1)


@cases_command.command("drop")
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
@json_option
@with_scope
def drop(scope: "Scope", ids: tuple[str, ...], as_json: bool) -> None:
    """Delete cases. They are not made again."""
    from seasoned.cases.cases import drop_case

    cases = [scope.store.cases.resolve(scope.project.id, each) for each in ids]
    for case in cases:
        drop_case(scope, case)
    return print_json(cases) if as_json else say(f"Dropped {', '.join(case.id for case in cases)}.")


def _test_command(scope: "Scope") -> str:
    from seasoned.cases.known_checks import known_checks
    from seasoned.checks.commands import line_kind

    if known := [line for line in known_checks(scope) if line_kind(line) == "test"]:
        return known[0]
    raise SeasonedError('This project has no known test command yet. Name it: --check "COMMAND".')


def _print_cases(cases: list["Case"], empty: str) -> None:
    rows = [(case.id, case.origin, _state(case), case.task.partition("\n")[0][:100]) for case in cases]
    print_table(["id", "from", "state", "task"], rows, empty)


def _state(case: "Case") -> str:
    return "held out" if case.held_out and case.state == "active" else case.state
