"""The gate: each candidate is screened, proven, and then released, rejected, kept waiting or handed to a person.

For a lesson that was found in the history, the record may prove a tip, and a person decides on the rest.
"""

import time

from seasoned.base.errors import SeasonedError
from seasoned.base.paths import EVERYWHERE, is_paused
from seasoned.base.text import fingerprint
from seasoned.cases.manage import rerun
from seasoned.gate import price
from seasoned.gate.choose_evidence import fitting_evidence
from seasoned.gate.drift import confirmed_flips, find_drift
from seasoned.gate.inbox import ask_about_trigger
from seasoned.gate.paired_trials import PairedTrials
from seasoned.gate.prove_tip import prove_tip
from seasoned.gate.rule import Decision
from seasoned.gate.ruling import STATES, Prober, Ruling
from seasoned.gate.screen import screen
from seasoned.gate.select_cases import CaseRoles, Selection, assign_roles, select, usable_cases
from seasoned.gate.teammate_exports import confined, offer_teammate_exports
from seasoned.llm.budget import BudgetError
from seasoned.llm.model import Model
from seasoned.memory.history import candidate_diff
from seasoned.memory.releases import live_memory, release_candidate, retired_by
from seasoned.replay.arms import Arm
from seasoned.replay.executor import Executor, UserIsBackError
from seasoned.store.codes import BUDGET_UNITS
from seasoned.store.records import Candidate, DecisionRecord, GateOutcome, Memory
from seasoned.store.store import Scope

REPLAYS_ARE_OFF = Ruling("ask", "Replays are off, so a person decides.", "replays-off")
YOURS_TO_KEEP = Ruling("ask", "You decide whether to keep it.", "yours-to-keep")
TOO_FEW_CASES = Ruling(
    "wait",
    "Not enough test cases. This needs two, including a similar task that the lesson did not come from. More work of "
    "this kind will supply one, or run `seasoned cases add` with a task that matches the lesson's description.",
    "too-few-cases",
)
OBSERVED = Ruling(
    "release", "The failure and its remedy are on record in three or more conversations, and the remedy never met it."
)


def has_enough_cases(candidate: Candidate, selection: Selection) -> bool:
    unseen = [case for case in selection.related if case.episode not in candidate.episodes]
    return bool(unseen) and len(selection.related + selection.others) >= 2


def prove(
    paired: PairedTrials, candidate: Candidate, memory: Memory, selection: Selection, record: DecisionRecord
) -> Ruling:
    """Replay the candidate against current memory and rule on it. The findings are written into `record`."""
    roles = assign_roles(paired, selection, candidate.aim)
    record.aim, record.targets, record.guards = roles.aim, roles.targets, roles.guards
    if stale := _stale_targets(paired, roles):
        return Ruling("wait", f"Case {stale[0]} no longer runs, and was retired.")
    unseen = [case for case in roles.targets if paired.cases[case].episode not in candidate.episodes]
    if not unseen:
        return TOO_FEW_CASES if roles.targets else Ruling("wait", "No replay of its cases finished.")
    decision = paired.decide(roles.targets, roles.guards, roles.aim, paired.scope.settings.replay.max_replays)
    record.fixed, record.broken = list(decision.fixed), list(decision.broken)
    if decision.verdict != "release":
        return Ruling("reject" if decision.verdict == "reject" else "wait", _with_tasks(paired, decision))

    wins = [case for case in decision.fixed if case in unseen]
    if not wins:  # the rule stops at the first clear gain, which may have been on a case that the lesson came from
        again = paired.decide(unseen, [], roles.aim, paired.scope.settings.replay.max_replays)
        if again.verdict == "undecided":
            return Ruling("wait", again.reason)
        wins = list(again.fixed) if again.verdict == "release" else []
        record.fixed += wins
    if not wins:
        return Ruling("reject", "It wins only on cases that it was written from.")
    if candidate.memory and not any(_reached_the_agent(paired, case, memory) for case in wins):
        return Ruling("reject", "The agent never read it in the runs that it seemed to win, so it won nothing.")
    record.evidence = "replayed" if any(paired.cases[case].checks for case in wins) else "judged"

    unintended, _ = confirmed_flips(paired, roles.bystanders)
    record.intended_share = len(record.fixed) / len(record.fixed + unintended)
    record.fixed += unintended
    if drift := find_drift(paired, memory, {case.id for case in selection.related}):
        return Ruling("ask", f"It passes its checks, but with it the agent {' and '.join(drift)}.")
    if record.intended_share < 0.5:
        return Ruling("ask", "Most of the cases that it fixes are not those that it meant to.")
    return Ruling("release", _with_tasks(paired, decision))


def _stale_targets(paired: PairedTrials, roles: CaseRoles) -> list[str]:
    """The targets whose known solution no longer passes. They would look like failures that nothing can fix."""
    failing = [paired.cases[case] for case in roles.targets if roles.aim == "fix"]
    return [case.id for case in failing if case.checks and rerun(paired.scope, case).sound is False]


def _reached_the_agent(paired: PairedTrials, case: str, memory: Memory) -> bool:
    return any(memory.name in (run.loaded if memory.kind == "skill" else run.shown) for run in paired.runs(case, True))


def _with_tasks(paired: PairedTrials, decision: Decision) -> str:
    """The decision's reason, with each case's task beside its id."""
    reason = decision.reason
    for case in decision.broken + decision.fixed:
        reason = reason.replace(case, f'case {case} ("{" ".join(paired.cases[case].task.split())[:70]}")')
    return reason


def process(
    scope: Scope,
    executor: Executor | None,
    judge: Model | None,
    prober: Prober | None = None,
    *,
    may_replay: bool = True,
) -> list[DecisionRecord]:
    """Decide every candidate that is due. Returns the decisions that changed something."""
    offer_teammate_exports(scope)
    gate = Gate(scope, executor, judge, prober)
    records = [gate.take(candidate) for candidate in gate.due(may_replay) if not is_paused()]
    return [record for record in records if record]


class Gate:
    def __init__(
        self, scope: Scope, executor: Executor | None, judge: Model | None, prober: Prober | None = None
    ) -> None:
        self.scope, self.executor, self.judge, self.prober = scope, executor, judge, prober
        self.pays = False  # a person pays for the replays, whatever the daily budget

    def due(self, may_replay: bool) -> list[Candidate]:
        """The candidates that are new, or whose reason to wait may have gone."""
        unchanged = (self._circumstances(), self._circumstances(for_an_hour=True))

        def is_probed(candidate: Candidate) -> bool:
            return fitting_evidence(candidate) == "one-decision"

        def is_due(candidate: Candidate) -> bool:
            if candidate.state == "review" and candidate.origin == "correction":
                return False  # one key decides it, which no replay could do more cheaply
            if candidate.state == "review":
                may_probe = self.prober and candidate.tried not in unchanged and is_probed(candidate)
                return bool(self.executor or may_probe) and candidate.reason_code == REPLAYS_ARE_OFF.code
            return candidate.state == "new" or candidate.tried not in unchanged

        undecided = self.scope.store.candidates.having(
            project=self.scope.project.id, state=("new", "waiting", "review")
        )
        return [candidate for candidate in undecided if is_due(candidate) and (may_replay or candidate.rerun)]

    def take(self, candidate: Candidate) -> DecisionRecord | None:
        """Decide one candidate. Returns None if its state and reason stay the same, or if a person decided first."""
        record = DecisionRecord(
            project=candidate.project,
            candidate=candidate.id,
            subject=candidate.subject,
            outcome="wait",
            reason="",
            diff=candidate_diff(self.scope, candidate),
        )
        tried = self._circumstances()  # as they were before, since the replays may retire a case
        try:
            ruling = self._weigh(candidate, record)
            if self.scope.store.trials.count_having(project=candidate.project, paid_by=candidate.id, finished=False):
                tried = self._circumstances(for_an_hour=True)
        except UserIsBackError:
            raise  # the candidate stays due, just as it was
        except BudgetError as error:
            code = next((code for code, unit in BUDGET_UNITS.items() if unit == error.unit), None)
            ruling, tried = Ruling("wait", str(error), code or ""), ""  # asking the budget again is free
        except SeasonedError as error:
            ruling, tried = Ruling("wait", str(error)), self._circumstances(for_an_hour=True)
        if ruling.outcome == "release" and (effect := self._unproven_effect(candidate)):
            ruling = Ruling("ask", f"{ruling.reason} It {effect}, so it is only offered.")
        if ruling.outcome == "reject" and candidate.origin == "correction" and record.trials_without:
            ruling = Ruling("ask", f"It is your own rule, so you decide. The replays say: {ruling.reason}")
        return self._conclude(candidate, ruling, record, tried)

    def _unproven_effect(self, candidate: Candidate) -> str:
        """What a release would change that replays in this project cannot justify. Empty if nothing."""
        if candidate.file:
            return "changes your own file"
        if any(memory.project == EVERYWHERE for memory in retired_by(self.scope.store, candidate)):
            return "takes a memory away from all projects"
        return ""

    def _weigh(self, candidate: Candidate, record: DecisionRecord) -> Ruling:
        if objection := screen(self.scope, candidate):
            return Ruling(*objection)
        record.choice = fitting_evidence(candidate)
        if candidate.rerun:
            proof = prove_tip(confined(self.scope) if candidate.origin == "teammate" else self.scope, candidate)
            record.evidence = "executed" if proof.verdict == "proven" else None
            outcomes: dict[str, GateOutcome] = {"proven": "release", "refuted": "reject", "unknown": "ask"}
            return Ruling(outcomes[proof.verdict], proof.reason)
        if candidate.origin == "tip":
            record.choice = ""
            return Ruling("ask", "This call cannot be rerun, so a person decides.")
        said = ""
        if record.choice == "one-decision":
            if self.prober:
                ruling = self.prober.rule_on(candidate, record)
                if ruling.outcome != "ask":
                    return ruling
                said = f"{ruling.reason} "
            record.choice = "unprobed"
        ruling = self._replay(self.executor, candidate, record) if self.executor else REPLAYS_ARE_OFF
        return ruling._replace(reason=said + ruling.reason) if ruling.outcome != "release" else ruling

    def _replay(self, executor: Executor, candidate: Candidate, record: DecisionRecord) -> Ruling:
        scope = self.scope
        memory = candidate.memory or live_memory(scope.store, candidate.project, candidate.replaces[0])
        assert memory, "the screen lets no candidate through that neither adds nor retires"
        selection = select(scope, candidate, memory, usable_cases(scope, judged=bool(self.judge)))
        if not has_enough_cases(candidate, selection):
            return TOO_FEW_CASES
        incumbent = Arm.current(scope)
        if candidate.origin == "teammate" and not candidate.replaces:  # else its file would serve both arms
            incumbent = incumbent.without(memory.name)
        paired = PairedTrials(
            scope, executor, self.judge, (incumbent, incumbent.with_candidate(candidate)), candidate.id
        )
        try:
            return self._unaffordable(paired, candidate, selection) or prove(
                paired, candidate, memory, selection, record
            )
        finally:
            paired.write_into(record)

    def _unaffordable(self, paired: PairedTrials, candidate: Candidate, selection: Selection) -> Ruling | None:
        """In a project with no replay yet, the first of the decision's own runs shows the price."""
        scope, cases = self.scope, selection.related + selection.others

        def checked() -> Ruling | None:
            cost = price.price_of(scope, candidate, cases)
            if not self.pays:
                return price.refusal(scope, candidate, cost)
            price.raise_budget(scope, cost)
            return None

        if (ruling := checked()) or price.has_a_price(scope):
            return ruling
        paired.enter(cases[:1])
        paired.play([cases[0].id], arms=[False])
        return checked()

    def _conclude(
        self, candidate: Candidate, ruling: Ruling, record: DecisionRecord, tried: str
    ) -> DecisionRecord | None:
        """Store the ruling, unless a person decided on the candidate or edited it in the meantime."""
        record.outcome, record.reason = ruling.outcome, ruling.reason
        store = self.scope.store
        with store.transaction():
            now = store.candidates.get(candidate.id)
            if not now or (now.state, now.memory) != (candidate.state, candidate.memory):
                return None  # a person got there first
            store.candidates.update(candidate.id, **ruling.candidate_fields(), tried=tried)
            if record.outcome == "release":
                self._release(candidate.model_copy(update=ruling.candidate_fields()), record)
            replaced = ("wait", "ask") if candidate.reason_code == REPLAYS_ARE_OFF.code else "wait"
            store.decisions.delete_having(candidate=candidate.id, outcome=replaced)
            store.decisions.save(record)
        return record if (STATES[record.outcome], record.reason) != (candidate.state, candidate.reason) else None

    def _release(self, candidate: Candidate, record: DecisionRecord) -> None:
        """Only a person arms a trigger, so a model's lesson goes in without its own, which is then offered."""
        assert record.evidence
        model = self.executor.agent.identity if self.executor and record.trials_with else ""
        memory = candidate.memory if candidate.origin == "reflection" else None
        if memory:
            candidate.memory = memory.without_stops()
        release_candidate(self.scope.store, candidate, record.evidence, model)
        if memory and memory.stopping:
            ask_about_trigger(self.scope, memory, memory.stopping, "A model proposed it, and it passed its backtest.")

    def _circumstances(self, for_an_hour: bool = False) -> str:
        """A summary of all that could change the decision on a waiting candidate.

        After a transient failure the summary includes the hour, so that the candidate is tried again an hour later.
        """
        store, project = self.scope.store, self.scope.project.id
        cases = store.cases.count_having(project=project, state="active")
        agent = self.executor.agent.identity if self.executor else ""
        hour = int(time.time() // 3600) if for_an_hour else ""
        settings, probed = self.scope.settings, self.prober.stamp if self.prober else ""
        return f"{cases} {agent} {settings.replay.max_replays} {fingerprint(settings.budget, probed)} {hour}"


def decide_found(scope: Scope, candidate: Candidate, observed: bool, caution: str) -> DecisionRecord:
    """Decide on a lesson from the history, and save it. A `caution` says why it must not be released unattended."""
    if objection := screen(scope, candidate):
        ruling = Ruling(*objection)
    elif caution:
        ruling = Ruling("ask", caution)
    elif observed:
        ruling = OBSERVED
    else:
        ruling = YOURS_TO_KEEP
    record = DecisionRecord(
        project=candidate.project,
        candidate=candidate.id,
        subject=candidate.subject,
        outcome=ruling.outcome,
        reason=ruling.reason,
        choice="own-rule" if candidate.origin == "correction" else "",
        evidence="observed" if ruling.outcome == "release" else None,
        diff=candidate_diff(scope, candidate),
    )
    decided = candidate.model_copy(update=ruling.candidate_fields())
    with scope.store.transaction():
        scope.store.candidates.save(decided)
        if ruling.outcome == "release":
            release_candidate(scope.store, decided, "observed")
        scope.store.decisions.delete_having(candidate=candidate.id, outcome=("ask", "quarantine"))
        return scope.store.decisions.save(record)
