"""`seasoned cases` and `trust`: manage the tasks that test memory, and the checks that may skip the sandbox."""

import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import click

from seasoned.base.display import count
from seasoned.base.errors import SeasonedError
from seasoned.base.shell.check_kinds import line_kind
from seasoned.cli.options import json_option, project_option, with_scope
from seasoned.cli.printing import print_json, print_table, progress, say, say_aside
from seasoned.memory.store.codes import loss_label
from seasoned.memory.store.records import Case
from seasoned.memory.store.store import Scope

cwd_option = click.option("--cwd", default="", metavar="FOLDER", help="Where the check runs, relative to the project.")


@click.command("export")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.argument("ids", nargs=-1, metavar="[ID]...")
@json_option
@with_scope
def export_bundle(scope: Scope, file: Path, ids: tuple[str, ...], as_json: bool) -> None:
    """Write cases (default: all active ones) and their snapshots to one file.

    A case whose files seem to hold a secret is left out, and the exit status is then 1.
    """
    from seasoned.gate.cases.bundle import export_cases

    table, project = scope.store.cases, scope.project.id
    if not file.exists() and any(case.id.startswith(str(file).lower()) for case in table.having(project=project)):
        raise click.UsageError(f"{file} is a case's id. The file comes first: seasoned cases export cases.zip {file}")
    cases = [table.resolve(project, each) for each in ids] or table.having(project=project, state="active")
    if not cases:
        raise SeasonedError("There are no cases yet. `seasoned cases from-git` makes some.")
    left_out = export_cases(scope, cases, file)
    exported = [case.id for case in cases if case.id not in left_out]
    if as_json:
        print_json({"exported": exported, "left_out": left_out})
    else:
        for case, why in left_out.items():
            say(f"Left out {case}: {why}", "yellow")
        say(f"Wrote {count(len(exported), 'case')} to {file}." if exported else "Nothing was written.")
    sys.exit(bool(left_out))


@click.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@json_option
@with_scope
def import_bundle(scope: Scope, file: Path, as_json: bool) -> None:
    """Add the cases in an exported file. Their checks only ever run in the sandbox."""
    from seasoned.gate.cases.bundle import import_cases

    added = import_cases(scope, file)
    if as_json:
        return print_json(added)
    return say(f"Imported {count(len(added), 'new case')}. `seasoned cases rerun` checks that they work here.")


@click.group("cases", invoke_without_command=True)
@json_option
@project_option
@click.pass_context
def cases_command(context: click.Context, as_json: bool, project: str | None) -> None:
    """List and make cases: repeatable tasks that test a lesson.

    A case is a copy of the project's files, a request and a check. A replay is one run of an agent on a case.
    """
    if not context.invoked_subcommand:
        context.invoke(list_cases, as_json=as_json)


cases_command.add_command(export_bundle)
cases_command.add_command(import_bundle)


@cases_command.command("list")
@json_option
@with_scope
def list_cases(scope: Scope, as_json: bool) -> None:
    """List all cases."""
    cases = scope.store.cases.having(project=scope.project.id)
    if as_json:
        return print_json(cases)
    return _print_cases(cases, "No cases yet. `seasoned cases from-git` makes some from this project's history.")


@cases_command.command("show")
@click.argument("case_id", metavar="ID")
@json_option
@with_scope
def show(scope: Scope, case_id: str, as_json: bool) -> None:
    """Show one case."""
    case = scope.store.cases.resolve(scope.project.id, case_id)
    if as_json:
        return print_json(case)
    say(f"Case {case.id}: {_state(case)}, from {case.origin} {case.commit or case.episode or ''}".strip(), "bold")
    say(f"\n{case.task}\n")
    details: dict[str, Sequence[object]] = {
        "Check": case.checks,
        "Rubric": case.rubric,
        "Test file": case.overlay,
        "Retired": [case.reason],
    }
    return say("\n".join(f"{label}: {item}" for label, items in details.items() for item in items if item))


@cases_command.command("add")
@click.option("--task", required=True, metavar="TEXT", help="What an agent is asked to do.")
@click.option(
    "--check", "commands", required=True, multiple=True, metavar="COMMAND", help="Passes once the task is done."
)
@cwd_option
@click.option("--held-out", is_flag=True, help="Use this case only in `seasoned eval`, never for learning.")
@json_option
@with_scope
def add(scope: Scope, task: str, commands: tuple[str, ...], cwd: str, held_out: bool, as_json: bool) -> None:
    """Make a case from the project's files as they are now."""
    from seasoned.gate.cases.manage import add_case, given_check

    case, results = add_case(scope, task, [given_check(scope, command, cwd) for command in commands], held_out)
    for result in results:
        for warning in result.warnings:
            say_aside(f"warning: {result.check}: {warning}")
    if as_json:
        return print_json(case)
    if not results:
        return say(f"Nothing was added: case {case.id} ({_state(case)}) has the same task, check and files.")
    return say(
        f"Added case {case.id}: "
        + ("its check passes now, so no lesson may break it." if case.end else "a task to solve.")
    )


@cases_command.command("from-git")
@click.option("--check", "command", metavar="COMMAND", help="The test command. Default: the project's known one.")
@cwd_option
@click.option(
    "--commits", default=200, type=click.IntRange(1, 100_000), show_default=True, help="How far back to look."
)
@click.option("--limit", default=20, type=click.IntRange(1), show_default=True, help="Stop after this many new cases.")
@click.option("--again", is_flag=True, help="Also try commits that gave no case before.")
@json_option
@with_scope
def from_git(scope: Scope, command: str | None, cwd: str, commits: int, limit: int, again: bool, as_json: bool) -> None:
    """Make cases from commits that change both code and tests. Run it again to resume."""
    from seasoned.gate.cases.from_git import mine_history
    from seasoned.gate.cases.manage import given_check

    check = given_check(scope, _test_command(scope) if command is None else command, cwd)
    say_aside(f"Trying recent commits with {check}. You can stop at any time, and resume later.")
    made, losses, evidence = [], Counter[str](), ""
    with progress("Commits") as advance:
        for attempt in mine_history(scope, check, commits, again, advance):
            evidence = evidence or attempt.evidence
            losses.update([loss_label(attempt.loss)] if attempt.loss else [])
            if attempt.case:
                made.append(scope.store.cases.resolve(scope.project.id, attempt.case.id))
                say_aside(f"{attempt.commit[:10]} became case {attempt.case.id}")
            if len(made) == limit:
                break
    lost = "".join(f"\n  {count:>4}  {loss}" for loss, count in losses.most_common())
    say_aside(f"{len(made)} of {len(made) + losses.total()} untried commits became cases.{lost and ' The rest:'}{lost}")
    if evidence and not made:
        remedy = "Give another with --check, or fix this one and add --again"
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
def keep(scope: Scope, episode: str, as_json: bool) -> None:
    """Make a case of a failed episode, though nothing has passed its check yet."""
    from seasoned.gate.cases.from_failure import keep_episode

    case = keep_episode(scope, scope.store.episodes.resolve(scope.project.id, episode))
    return print_json(case) if as_json else say(f"Added case {case.id}.")


@cases_command.command("rerun")
@click.argument("ids", nargs=-1, metavar="[ID]...")
@json_option
@with_scope
def rerun_cases(scope: Scope, ids: tuple[str, ...], as_json: bool) -> None:
    """Check that cases still work (default: all). If any do not, retires them and exits 1."""
    from seasoned.gate.cases.manage import rerun

    table, project = scope.store.cases, scope.project.id
    cases = [table.resolve(project, each) for each in ids] or table.having(project=project)
    rows = []
    with progress("Cases") as advance:
        for number, case in enumerate(cases):
            advance(number, len(cases))
            rows.append({"id": case.id, **rerun(scope, case)._asdict(), "state": case.state})
    if as_json:
        print_json(rows)
    else:
        shown = [(row["id"], row["state"], row["reason"] or "Works.") for row in rows]
        print_table(["id", "state", "finding"], shown, "No cases yet. `seasoned cases from-git` makes some.")
    click.get_current_context().exit(0 if all(row["sound"] for row in rows) else 1)


@cases_command.command("drop")
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
@json_option
@with_scope
def drop(scope: Scope, ids: tuple[str, ...], as_json: bool) -> None:
    """Delete cases. They are not made again."""
    from seasoned.gate.cases.manage import drop_case

    cases = [scope.store.cases.resolve(scope.project.id, each) for each in ids]
    for case in cases:
        drop_case(scope, case)
    return print_json(cases) if as_json else say(f"Dropped {', '.join(case.id for case in cases)}.")


def _test_command(scope: Scope) -> str:
    from seasoned.gate.cases.known_checks import known_checks

    if known := [line for line in known_checks(scope) if line_kind(line) == "test"]:
        return known[0]
    raise SeasonedError('This project has no known test command yet. Name it: --check "COMMAND".')


def _print_cases(cases: list[Case], empty: str) -> None:
    rows = [(case.id, case.origin, _state(case), case.task.partition("\n")[0][:100]) for case in cases]
    print_table(["id", "from", "state", "task"], rows, empty)


def _state(case: Case) -> str:
    return "held out" if case.held_out and case.state == "active" else case.state


@click.command("trust")
@click.argument("command", required=False)
@click.option("--remove", is_flag=True, help="Stop trusting COMMAND.")
@json_option
@with_scope
def trust_command(scope: Scope, command: str | None, remove: bool, as_json: bool) -> None:
    """Let a check run outside the sandbox, or list those that may.

    Put COMMAND in quotes. An agent may then run exactly that command, adding only paths inside the project. The command
    runs in your project's folder as you, with no sandbox and no prompt.
    """
    from seasoned.checks.trust import distrust, trust, trusted_commands

    if command is None and remove:
        raise click.UsageError("Name the command to remove. `seasoned trust` lists them.")
    changed = None if command is None else (distrust if remove else trust)(scope, command)
    if as_json:
        print_json(trusted_commands(scope))
    elif changed:
        say(f"`{changed}` " + ("runs in the sandbox again." if remove else "may now run outside the sandbox."))
    else:
        empty = 'Every check runs in the sandbox. `seasoned trust "COMMAND"` lets one run outside it.'
        print_table(["trusted command"], [[line] for line in trusted_commands(scope)], empty)
