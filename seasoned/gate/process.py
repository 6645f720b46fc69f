"""The gate: each candidate is screened, proven, and then released, rejected, kept waiting or handed to a person."""

import time

from seasoned.base.display import one_line
from seasoned.base.errors import SeasonedError
from seasoned.base.paths import is_paused
from seasoned.base.text import fingerprint
from seasoned.gate.choose_evidence import cited_conversations, fitting_evidence, why_a_person
from seasoned.gate.harm import doubt_about_prose
from seasoned.gate.inbox import ask_about_trigger
from seasoned.gate.own_commands import objection_to, own_commands
from seasoned.gate.paired import price
from seasoned.gate.paired.prove import TOO_FEW_CASES, has_enough_cases, prove
from seasoned.gate.paired.select_cases import Selection, select, usable_cases
from seasoned.gate.paired.trials import PairedTrials
from seasoned.gate.replay.arms import BY_A_MODEL, Arm, as_the_gate_releases
from seasoned.gate.replay.executor import Executor, UserIsBackError
from seasoned.gate.ruling import STATES, YOURS_TO_KEEP, Prober, Ruling
from seasoned.gate.screen import screen
from seasoned.gate.submit import new_record
from seasoned.gate.teammate_exports import confined, offer_teammate_exports
from seasoned.gate.tips.prove import prove_tip
from seasoned.gate.wording import follows
from seasoned.llm.budget import BudgetError
from seasoned.llm.model import Model
from seasoned.memory.notices import tell
from seasoned.memory.releases import live_memory, release_candidate
from seasoned.memory.store.citations import ENOUGH_CONVERSATIONS
from seasoned.memory.store.codes import BUDGET_UNITS
from seasoned.memory.store.records import Candidate, DecisionRecord, GateOutcome
from seasoned.memory.store.store import Scope

REPLAYS_ARE_OFF = Ruling("ask", "Replays are off, so a person decides.", "replays-off")
PROBED_AGAIN = ("yours-to-keep", "replays-off", "unproven", "no-gain", "followed-anyway")  # given more citations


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
    records = []
    for candidate in gate.due(may_replay):
        if not is_paused() and not (gate.is_stuck and gate.would_probe(candidate)):
            records.append(gate.take(candidate))
    return [record for record in records if record]


class Gate:
    def __init__(
        self, scope: Scope, executor: Executor | None, judge: Model | None, prober: Prober | None = None
    ) -> None:
        self.scope, self.executor, self.judge, self.prober = scope, executor, judge, prober
        self.pays = False  # a person pays for the replays, whatever the daily budget
        self.is_stuck = False  # the model or the budget has failed one probing, so it would fail the next

    def due(self, may_replay: bool) -> list[Candidate]:
        """The candidates that are new, or whose reason to wait may have gone."""
        unchanged = (self._circumstances(), self._circumstances(for_an_hour=True))

        def is_due(candidate: Candidate) -> bool:
            if candidate.state != "review":
                return candidate.state == "new" or candidate.tried not in unchanged
            if candidate.origin in ("correction", "watch"):
                return False  # one key decides it, which no replay could do more cheaply
            if self.executor and candidate.reason_code == REPLAYS_ARE_OFF.code:
                return True
            is_open = bool(self.prober) and candidate.reason_code in PROBED_AGAIN
            return is_open and candidate.tried != self._evidence_stamp(candidate) and self.would_probe(candidate)

        undecided = self.scope.store.candidates.having(
            project=self.scope.project.id, state=("new", "waiting", "review"), order="rank, rowid"
        )
        return [candidate for candidate in undecided if (may_replay or candidate.rerun) and is_due(candidate)]

    def would_probe(self, candidate: Candidate) -> bool:
        return bool(self.prober) and fitting_evidence(self.scope, candidate) == "one-decision"

    def take(self, candidate: Candidate) -> DecisionRecord | None:
        """Decide one candidate. Returns None if its state and reason stay the same, or if a person decided first."""
        record = new_record(self.scope, candidate)
        tried = self._circumstances()  # as they were before, since the replays may retire a case
        try:
            ruling = self._weigh(candidate, record)
            if ruling.outcome == "release" and (why := self._why_a_person(candidate, record)):
                ruling = Ruling("ask", f"{ruling.reason} But {why}, so it is only offered.", "needs-a-person")
            if self.scope.store.trials.count_having(project=candidate.project, paid_by=candidate.id, finished=False):
                tried = self._circumstances(for_an_hour=True)
        except UserIsBackError:
            raise  # the candidate stays due, just as it was
        except BudgetError as error:
            code = next((code for code, unit in BUDGET_UNITS.items() if unit == error.unit), None)
            ruling, tried = Ruling("wait", str(error), code or ""), ""  # asking the budget again is free
        except SeasonedError as error:
            ruling, tried = Ruling("wait", str(error)), self._circumstances(for_an_hour=True)
        if record.choice == "one-decision" and self.prober and ruling.outcome != "release":
            self.is_stuck = ruling.outcome == "wait" and not record.targets
            tried = self._evidence_stamp(candidate) if ruling.outcome == "ask" else tried
        if ruling.outcome == "reject" and candidate.origin == "correction" and record.trials_without:
            ruling = Ruling("ask", f"It is your own rule, so you decide. The replays say: {ruling.reason}")
        return self._conclude(candidate, ruling, record, tried)

    def _why_a_person(self, candidate: Candidate, record: DecisionRecord) -> str:
        runs = self.scope.store.trials.having(id=record.trials_with)
        ran = [step.input for run in runs for step in run.transcript if step.kind == "shell" and not step.failed]
        is_recorded = any(run.transcript for run in runs)  # an agent that is only a command leaves no record
        tried = own_commands(self.scope, candidate) if record.evidence == "probed" else []

        def has_run(line: str) -> bool:
            if record.evidence == "probed":
                return line in tried
            return any(follows(each, line) for each in ran) or not is_recorded

        if why := why_a_person(self.scope, candidate, has_run):
            return why
        return doubt_about_prose(self.scope.store, candidate, self.judge) if record.evidence != "executed" else ""

    def _weigh(self, candidate: Candidate, record: DecisionRecord) -> Ruling:
        if objection := screen(self.scope, candidate):
            return objection
        record.choice = fitting_evidence(self.scope, candidate)
        if candidate.rerun:
            proof = prove_tip(confined(self.scope) if candidate.origin == "teammate" else self.scope, candidate)
            record.evidence = "executed" if proof.verdict == "proven" else None
            outcomes: dict[str, GateOutcome] = {"proven": "release", "refuted": "reject", "unknown": "ask"}
            return Ruling(outcomes[proof.verdict], proof.reason)
        if candidate.origin == "tip":
            record.choice = ""
            return Ruling("ask", "This call cannot be rerun, so a person decides.")
        probed = self._probe(candidate, record) if record.choice == "one-decision" else None
        if probed and probed.code != "unproven":
            return probed
        if candidate.origin == "history" and not self.pays:  # one key decides it more cheaply than replays
            return probed or YOURS_TO_KEEP
        ruling = self._replay(self.executor, candidate, record) if self.executor else REPLAYS_ARE_OFF
        if probed and ruling.outcome != "release":
            return ruling._replace(reason=f"{probed.reason} {ruling.reason}")
        return ruling

    def _probe(self, candidate: Candidate, record: DecisionRecord) -> Ruling | None:
        if not self.prober:
            return None
        if objection := objection_to(self.scope, own_commands(self.scope, candidate)):
            return Ruling("ask", objection, "unproven")
        return self.prober.rule_on(candidate, record)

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
        """A model's lesson goes in without its trigger, which is then offered."""
        assert record.evidence
        model = self.executor.agent.identity if self.executor and record.trials_with else ""
        memory = candidate.memory if candidate.origin in BY_A_MODEL else None
        release = release_candidate(self.scope.store, as_the_gate_releases(candidate), record.evidence, model)
        if memory and record.evidence == "probed":
            gist = one_line(memory.description if candidate.found_as == "procedure" else memory.body, 110)
            tell(self.scope, f"Seasoned learned “{gist}” Undo: `seasoned rollback {release.id}`")
        if memory and memory.stopping:
            ask_about_trigger(self.scope, memory, memory.stopping, "A model proposed it, and it passed its backtest.")

    def _evidence_stamp(self, candidate: Candidate) -> str:
        """Probes are worth another try with another model or text, or once three more conversations show the lesson."""
        times = cited_conversations(self.scope, candidate) // ENOUGH_CONVERSATIONS
        return fingerprint(self.prober and self.prober.name, times, candidate.memory and candidate.memory.body)

    def _circumstances(self, for_an_hour: bool = False) -> str:
        """A summary of all that could change the decision on a waiting candidate.

        After a transient failure the summary includes the hour, so that the candidate is tried again an hour later.
        """
        store, project = self.scope.store, self.scope.project.id
        cases = store.cases.count_having(project=project, state="active")
        agent = self.executor.agent.identity if self.executor else ""
        hour = int(time.time() // 3600) if for_an_hour else ""
        settings, probed = self.scope.settings, self.prober.name if self.prober else ""
        return f"{cases} {agent} {settings.replay.max_replays} {fingerprint(settings.budget, probed)} {hour}"
