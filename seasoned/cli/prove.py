"""`seasoned prove`: puts one lesson to the test now."""

import sys

import click

from seasoned.base.display import CHOICES
from seasoned.cli.evidence import print_probes
from seasoned.cli.options import json_option, with_scope
from seasoned.cli.printing import OUTCOME_STYLES, console, print_json, print_table, say, say_field
from seasoned.gate.teammate_exports import teammate_exports
from seasoned.memory.store.store import Scope
from seasoned.worker.background import worker_lock
from seasoned.worker.on_request import prove


@click.command("prove")
@click.argument("name", metavar="[NAME|ID]", required=False)
@click.option("--pay", is_flag=True, help="Let the gate decide, and pay for its replays beyond the daily budget.")
@json_option
@with_scope
def prove_command(scope: Scope, name: str | None, pay: bool, as_json: bool) -> None:
    """Test a waiting lesson, a rule of yours, or a teammate's export.

    A model's or a teammate's lesson is tested with the cheapest evidence that fits it, and goes into use if it passes.
    A rule of yours, or one that `scan` offers you to keep, is only probed, to show whether its wording changes what a
    model does. With no name, it lists what teammates exported. Exits 0 if the lesson passes.
    """
    if name is None:
        exports = teammate_exports(scope)
        if as_json:
            return print_json(
                [{"name": key, "kind": each.memory.kind, "claim": each.claim} for key, each in exports.items()]
            )
        rows = [(key, each.memory.kind, each.standing) for key, each in exports.items()]
        return print_table(("name", "kind", "evidence"), rows, "This project holds no new memories from teammates.")
    with console(stderr=True).status(f"Proving {name}"), worker_lock():
        decision = prove(scope, name, pay)
    if as_json:
        print_json(decision)
    else:
        say_field("Evidence", CHOICES.get(decision.choice, ""))
        if decision.probes:
            print_probes(scope, decision)
        is_stored = bool(scope.store.decisions.get(decision.id))
        say(f"{decision.outcome}: " * is_stored + decision.reason, OUTCOME_STYLES.get(decision.outcome))
        if is_stored and decision.outcome in ("ask", "wait", "quarantine"):
            say(f"Next: seasoned review show {decision.candidate}", "dim")
    sys.exit(decision.outcome != "release")
