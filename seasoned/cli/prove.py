"""`seasoned prove`: puts one lesson to the test now."""

import sys
from contextlib import suppress

import click

from seasoned.base.display import CHOICES
from seasoned.base.errors import SeasonedError
from seasoned.base.text import fingerprint
from seasoned.cli.evidence import print_probes
from seasoned.cli.options import json_option, with_scope
from seasoned.cli.printing import OUTCOME_STYLES, console, print_json, print_table, say, say_field
from seasoned.gate.process import Gate
from seasoned.gate.teammate_exports import put_to_the_gate, teammate_exports
from seasoned.memory.history import candidate_meant
from seasoned.memory.releases import live_memory
from seasoned.memory.store.records import Candidate, DecisionRecord, Memory
from seasoned.memory.store.store import Scope
from seasoned.worker.background import worker_lock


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
        decision = _decision_on(scope, name, pay)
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


def _decision_on(scope: Scope, name: str, pay: bool) -> DecisionRecord:
    if export := teammate_exports(scope).get(name):
        return _at_the_gate(scope, put_to_the_gate(scope, export), pay)
    memory = live_memory(scope.store, scope.project.id, name)
    if memory and memory.evidence == "approved":
        return _probed(scope, memory, None)
    candidate = _waiting(scope, name)
    is_the_users = candidate.origin in ("correction", "history")
    if candidate.memory and is_the_users and not pay:
        return _probed(scope, candidate.memory, candidate)
    if candidate.state == "quarantined" or candidate.reason_code == "doubtful" or candidate.origin == "watch":
        raise SeasonedError(
            f"Only you can decide on this one. {candidate.reason} See `seasoned review show {candidate.id}`."
        )
    return _at_the_gate(scope, candidate, pay)


def _waiting(scope: Scope, word: str) -> Candidate:
    with suppress(SeasonedError):
        if (candidate := candidate_meant(scope, word)).state not in ("released", "rejected"):
            return candidate
    raise SeasonedError(
        f"{word[:80]!r} names no single waiting lesson, rule of yours or new memory from a teammate. "
        "`seasoned review`, `seasoned list` and `seasoned prove` list them."
    )


def _at_the_gate(scope: Scope, candidate: Candidate, pay: bool) -> DecisionRecord:
    from seasoned.worker.backends import Backends

    backends = Backends(scope)
    with backends.executor() as executor:
        gate = Gate(scope, executor, backends.model("judge"), backends.prober())
        gate.pays = pay
        gate.take(candidate)
    decided = scope.store.decisions.having(candidate=candidate.id, order="rowid DESC", limit=1)
    now = scope.store.candidates.get(candidate.id)
    if not (decided and now and now.reason == decided[0].reason):
        raise SeasonedError(f"Someone decided on it meanwhile. `seasoned why {candidate.subject}` shows how.")
    return decided[0]


def _probed(scope: Scope, rule: Memory, waiting: Candidate | None) -> DecisionRecord:
    """Probe a lesson that is the user's to keep. It decides nothing, and no decision is stored."""
    from seasoned.worker.backends import Backends

    if not (prober := Backends(scope).prober()):
        raise SeasonedError("Probing a rule needs a model. Allow one with `seasoned config set model.name NAME`.")
    project = scope.project.id
    trial = waiting or Candidate(id=fingerprint(project, rule.name, rule.body)[:12], project=project, origin="person")
    record = DecisionRecord(project=project, candidate=trial.id, subject=rule.name, outcome="ask", reason="")
    record.outcome, reason, _ = prober.rule_on(trial.model_copy(update={"memory": rule, "origin": "person"}), record)
    record.reason = f"{reason} The rule stays as it is."
    return record
