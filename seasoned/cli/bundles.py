"""`seasoned cases export` and `seasoned cases import`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from seasoned.base.errors import SeasonedError
from seasoned.base.words import count
from seasoned.cli.options import json_option, with_scope
from seasoned.cli.printing import print_json, say

if TYPE_CHECKING:
    from seasoned.store.scope import Scope


@click.command("export")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.argument("ids", nargs=-1, metavar="[ID]...")
@json_option
@with_scope
def export_bundle(scope: "Scope", file: Path, ids: tuple[str, ...], as_json: bool) -> None:
    """Write cases (default: all active ones) and their snapshots to one file.

    A case whose files seem to hold a secret is left out, and the exit status is then 1.
    """
    from seasoned.cases.bundle import export_cases

    table, project = scope.store.cases, scope.project.id
    if not file.exists() and table.count("project = ? AND instr(id, ?) = 1", project, str(file).lower()):
        raise click.UsageError(f"{file} is a case's id. The file comes first: seasoned cases export cases.zip {file}")
    cases = [table.resolve(project, each) for each in ids] or table.find("project = ? AND state = 'active'", project)
    if not cases:
        raise SeasonedError("There are no cases yet. `seasoned cases from-git` makes some.")
    staying = export_cases(scope, cases, file)
    exported = [case.id for case in cases if case.id not in staying]
    if as_json:
        print_json({"exported": exported, "left_out": staying})
    else:
        for case, why in staying.items():
            say(f"Left out {case}: {why}", "yellow")
        say(f"Wrote {count(len(exported), 'case')} to {file}." if exported else "Nothing was written.")
    sys.exit(bool(staying))


@click.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@json_option
@with_scope
def import_bundle(scope: "Scope", file: Path, as_json: bool) -> None:
    """Add the cases in an exported file. Their checks only ever run in the sandbox."""
    from seasoned.cases.bundle import import_cases

    added = import_cases(scope, file)
    if as_json:
        return print_json(added)
    return say(f"Imported {count(len(added), 'new case')}. `seasoned cases rerun` checks that they hold here.")
