"""`seasoned diagnose`: what goes wrong most in this project."""

from typing import TYPE_CHECKING

import click

from seasoned.cli.options import json_option, with_scope
from seasoned.cli.printing import print_json, print_table, say

if TYPE_CHECKING:
    from seasoned.store.scope import Scope


@click.command("diagnose")
@click.option("--queries", "show_queries", is_flag=True, help="Show the SQL behind the diagnosis.")
@json_option
@with_scope
def diagnose_command(scope: "Scope", show_queries: bool, as_json: bool) -> None:
    """Show the most frequent symptoms, their triggers and examples."""
    from seasoned.reflect.diagnosis import diagnose, queries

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
