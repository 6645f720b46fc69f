"""The tests that a person asks for: proving one lesson now, and comparing the cases with and without a change."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from seasoned.base.errors import SeasonedError
from seasoned.base.text import fingerprint
from seasoned.gate.paired.compare import ComparisonResult, arms_for, compare_arms
from seasoned.gate.paired.select_cases import usable_cases
from seasoned.gate.paired.trials import PairedTrials
from seasoned.gate.process import Gate
from seasoned.gate.replay.arms import Arm
from seasoned.gate.teammate_exports import put_to_the_gate, teammate_exports
from seasoned.memory.release_log import candidate_meant
from seasoned.memory.releases import live_memory
from seasoned.memory.store.overview import EVAL_FACT, memory_digest
from seasoned.memory.store.records import Candidate, DecisionRecord, Memory
from seasoned.memory.store.store import Scope
from seasoned.worker.backends import Backends


def prove(scope: Scope, name: str, pay: bool) -> DecisionRecord:
    """Test a teammate's export, a rule of the user's or a waiting lesson. The caller holds the worker lock."""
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
    if not (prober := Backends(scope).prober()):
        raise SeasonedError("Probing a rule needs a model. Allow one with `seasoned config set model.name NAME`.")
    project = scope.project.id
    trial = waiting or Candidate(id=fingerprint(project, rule.name, rule.body)[:12], project=project, origin="person")
    record = DecisionRecord(project=project, candidate=trial.id, subject=rule.name, outcome="ask", reason="")
    record.outcome, reason, _ = prober.rule_on(trial.model_copy(update={"memory": rule, "origin": "person"}), record)
    record.reason = f"{reason} The rule stays as it is."
    return record


@dataclass
class Comparison:
    """It releases nothing. An error becomes an unfinished result, so that nobody mistakes it for a verdict."""

    scope: Scope
    agent_command: str | None
    max_replays: int
    progress: Callable[[str], None]

    def of_a_change(self, subject: Path | str, base: str | None) -> ComparisonResult:
        """On every case. The subject is a file, or a learned memory's name."""
        return self._run(lambda: arms_for(self.scope, subject, base), held_out_only=False, repeats=1)

    def of_all_memory(self, repeats: int) -> ComparisonResult:
        """On the held-out cases. The pass rates are kept for `seasoned status`."""
        store, project = self.scope.store, self.scope.project.id
        memory = memory_digest(store, project)
        result = self._run(self._without_and_with_memory, held_out_only=True, repeats=repeats)
        graded = [case for case in result.cases if case.without.runs and case.with_change.runs]
        if graded and result.finished:
            rates = {
                "without": fmean(case.without.passed / case.without.runs for case in graded),
                "with": fmean(case.with_change.passed / case.with_change.runs for case in graded),
            }
            measured = {"time": time.time(), "cases": len(graded), **rates, "reason": result.reason, "memory": memory}
            store.set_fact(project, EVAL_FACT, measured)
        return result

    def _without_and_with_memory(self) -> tuple[Arm, Arm]:
        if not (today := Arm.current(self.scope)).contents.memories:
            raise SeasonedError("Nothing is learned yet, so there is nothing to measure. See `seasoned status`.")
        return today.emptied(), today

    def _run(self, make_arms: Callable[[], tuple[Arm, Arm]], held_out_only: bool, repeats: int) -> ComparisonResult:
        scope, backends = self.scope, Backends(self.scope, "comparison")
        try:
            arms, judge = make_arms(), backends.model("judge")
            cases = usable_cases(scope, bool(judge), held_out=True)
            cases += [] if held_out_only else usable_cases(scope, bool(judge))
            if not cases:
                kind = "held-out cases yet (about one case in five is held out)" if held_out_only else "cases yet"
                raise SeasonedError(f"There are no {kind}. `seasoned cases from-git` makes some.")
            with backends.executor(self.agent_command) as executor:
                if not executor:
                    raise SeasonedError(
                        "There is no agent to replay with. Give --agent-command, or set `replay.agent`."
                    )
                paired = PairedTrials(scope, executor, judge, arms, "eval" if held_out_only else "test")
                paired.on_run = lambda: self.progress(f"Replaying {len(cases)} cases: {len(paired.paid_for)} runs done")
                return compare_arms(paired, cases, self.max_replays, repeats)
        except SeasonedError as error:
            return ComparisonResult.never_begun(str(error))
