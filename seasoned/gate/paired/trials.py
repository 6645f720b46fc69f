"""Runs cases with and without a change. Every run is stored as it ends, and no stored run is paid for again."""

import bisect
import hashlib
import random
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import CancelledError, as_completed
from contextlib import suppress
from typing import NamedTuple

from seasoned.checks.sandbox.snapshots import Snapshots
from seasoned.gate.paired.judge import MeteredJudge, compare, judging_cost, stored_preference
from seasoned.gate.release_rule import Decision, Trial, decide
from seasoned.gate.replay.arms import Arm
from seasoned.gate.replay.executor import Executor
from seasoned.gate.replay.limits import episode_steps, limits_for
from seasoned.gate.replay.run import Run
from seasoned.llm.budget import BudgetError, Cost
from seasoned.llm.model import Model
from seasoned.memory.store.record_base import Aim
from seasoned.memory.store.records import Case, DecisionRecord, StoredTrial
from seasoned.memory.store.store import Scope
from seasoned.memory.store.trials import finished_trials, total_cost

MAX_UNFINISHED = 3  # unfinished runs of one case and arm, after which this attempt stops paying for more
DIFF_CHARS = 20_000
# The incumbent fails more often under a lower limit, so reusing such trials would credit a change with the difference.
HELD_EQUAL = {"max_steps", "timeout", "max_tokens", "max_usd", "json_actions"}


class Slot(NamedTuple):
    """The nth finished run of a case on an arm."""

    case: str
    with_change: bool
    n: int


class RunLimitError(BudgetError):
    """The comparison has paid for as many runs as it may."""


class _BatchIsFull(Exception):
    pass


class PairedTrials:
    def __init__(
        self, scope: Scope, executor: Executor, judge: Model | None, arms: tuple[Arm, Arm], paid_by: str
    ) -> None:
        """`arms` is (without the change, with it)."""
        self.scope, self._executor, self._arms, self._paid_by = scope, executor, arms, paid_by
        self._judge = MeteredJudge(scope, judge, paid_by) if judge else None
        self._judging_before = judging_cost(scope, paid_by)
        self.cases: dict[str, Case] = {}
        self.used: dict[Slot, StoredTrial] = {}  # the evidence so far
        self.paid_for: list[StoredTrial] = []  # new runs, as opposed to stored ones
        self.abandoned: set[str] = set()  # cases of which a run was wanted, and would not finish
        self.max_runs = sys.maxsize  # the limit on new runs
        self.on_run: Callable[[], object] = lambda: None
        self._fingerprints: dict[tuple[str, bool], str] = {}
        self._stored: dict[tuple[str, str], list[StoredTrial]] = {}
        self._unfinished: Counter[tuple[str, str]] = Counter()
        self._random = random.Random(paid_by)

    def enter(self, cases: Iterable[Case], since: float = 0) -> None:
        """Add cases, and load their stored trials. Trials from before `since` are not reused."""
        for case in cases:
            self.cases[case.id] = case
            its_own = limits_for(self.scope.settings.replay, episode_steps(self.scope, case))
            limits = its_own.model_dump_json(include=HELD_EQUAL)
            for with_change, arm in zip((False, True), self._arms, strict=True):
                seen = f"{self._executor.agent.identity}\n{limits}\n{arm.fingerprint(case)}"
                fingerprint = self._fingerprints[case.id, with_change] = hashlib.sha256(seen.encode()).hexdigest()[:24]
                stored = finished_trials(self.scope.store, case.id, fingerprint, since)
                self._stored[case.id, fingerprint] = arm.still_valid(stored)

    @property
    def agent_is_broken(self) -> bool:
        """Whether the agent's first few runs all failed to finish, so that the rest would too."""
        return len(self.paid_for) > MAX_UNFINISHED and not any(trial.finished for trial in self.paid_for)

    @property
    def cost(self) -> Cost:
        """The cost of the runs and the judging that this object paid for."""
        judging, before = judging_cost(self.scope, self._paid_by), self._judging_before
        usd = sum(trial.usd for trial in self.paid_for) + judging.usd - before.usd
        tokens = sum(trial.tokens for trial in self.paid_for) + judging.tokens - before.tokens
        return Cost(usd, tokens, len(self.paid_for))

    def runs(self, case: str, with_change: bool) -> list[StoredTrial]:
        return [self.used[slot] for slot in sorted(self.used) if slot[:2] == (case, with_change)]

    def play(self, case_ids: Iterable[str], times: int = 1, arms: Sequence[bool] = (False, True)) -> None:
        """Take the first `times` runs of these cases into the evidence."""
        slots = [Slot(case, arm, n) for case in case_ids for arm in arms for n in range(times)]
        try:
            while missing := [slot for slot in slots if not self._trial(slot) and not self._is_out(slot)]:
                self._run(missing)
        finally:
            self._take(slots)

    def decide(self, targets: list[str], guards: list[str], aim: Aim, max_replays: int) -> Decision:
        """Apply the release rule, running replays as it asks for them.

        The rule asks for one run at a time. To keep several workers busy, answers are guessed to see what it would ask
        next. Only a pass with no guess counts, so the decision is the same at any parallelism.
        """
        while True:
            asked: list[Slot] = []
            batch: list[Slot] = []

            def replay(case: str, with_change: bool, asked: list[Slot] = asked, batch: list[Slot] = batch) -> Trial:
                # The incumbent's first run sorted the cases into targets and guards, so it is no fair evidence.
                skipped = 1 if self.cases[case].checks and not with_change else 0
                slot = Slot(case, with_change, skipped + sum(each[:2] == (case, with_change) for each in asked))
                asked.append(slot)
                if answer := self._answer(slot, case in targets):
                    return answer
                batch.append(slot)
                if len(batch) >= self._executor.parallel:
                    raise _BatchIsFull
                return self._guess(slot, hoped=with_change or aim == "shorten" or case not in targets)

            with suppress(_BatchIsFull):
                decision = decide(targets, guards, replay, aim, max_replays)
            if not batch:
                self._take([each for slot in asked for each in self._needs(slot)])
                return decision
            self._run([each for slot in batch for each in self._needs(slot)])
            self._judge_pairs(batch)

    def write_into(self, record: DecisionRecord) -> None:
        """Add the trials to the record, with the change's total cost, earlier attempts included."""
        record.trials_without, record.trials_with = (
            [trial.id for case in self.cases for trial in self.runs(case, arm)] for arm in (False, True)
        )
        record.runs, tokens, usd = total_cost(self.scope.store, record.project, self._paid_by)
        judging = judging_cost(self.scope, self._paid_by)
        record.tokens += tokens + judging.tokens  # probes may have come first
        record.usd += usd + judging.usd

    def _take(self, slots: list[Slot]) -> None:
        self.used |= {slot: trial for slot in slots if (trial := self._trial(slot))}
        self.abandoned |= {slot.case for slot in slots if self._is_out(slot)}

    def _needs(self, slot: Slot) -> list[Slot]:
        """The runs that answer a slot. A rubric case needs one of each arm, which a judge compares."""
        return [slot] if self.cases[slot.case].checks else [slot._replace(with_change=arm) for arm in (False, True)]

    def _key(self, slot: Slot) -> tuple[str, str]:
        return slot.case, self._fingerprints[slot.case, slot.with_change]

    def _trial(self, slot: Slot) -> StoredTrial | None:
        stored = self._stored[self._key(slot)]
        return stored[slot.n] if slot.n < len(stored) else None

    def _is_out(self, slot: Slot) -> bool:
        return not self._trial(slot) and (self._unfinished[self._key(slot)] >= MAX_UNFINISHED or self.agent_is_broken)

    def _answer(self, slot: Slot, is_target: bool) -> Trial | None:
        needed = self._needs(slot)
        if any(map(self._is_out, needed)):
            return Trial(None, 0)
        trials = [trial for each in needed if (trial := self._trial(each))]
        if len(trials) < len(needed):
            return None
        if len(trials) == 1:
            return Trial(trials[0].passed, trials[0].steps)
        if (preference := stored_preference(self.scope, *trials)) is None:
            return None
        # A tie leaves a target unfixed and a guard unbroken.
        passed = (preference > 0) == slot.with_change if preference else not is_target
        return Trial(passed, trials[slot.with_change].steps)

    def _guess(self, slot: Slot, hoped: bool) -> Trial:
        last = self._stored[self._key(slot)][-1:]
        return Trial(last[0].passed, last[0].steps) if last and last[0].passed is not None else Trial(hoped, 10)

    def _judge_pairs(self, slots: list[Slot]) -> None:
        for slot in slots:
            pair = [trial for each in self._needs(slot) if (trial := self._trial(each))]
            if self._judge and len(pair) == 2 and stored_preference(self.scope, *pair) is None:
                compare(self.scope, self._judge, self.cases[slot.case], *pair)

    def _run(self, slots: list[Slot]) -> None:
        missing = list({(self._key(slot), slot.n): slot for slot in slots if not self._trial(slot)}.values())
        room = self.max_runs - len(self.paid_for)
        if missing and not room:
            raise RunLimitError
        del missing[room:]
        self._random.shuffle(missing)
        # Runs count in the order in which they were asked for, since the quickest to end are no fair sample.
        began = time.time()
        futures = {
            self._executor.submit(self.cases[slot.case], self._arms[slot.with_change]): (slot, began + number * 1e-6)
            for number, slot in enumerate(missing)
        }
        stopped: Exception | None = None
        for future in as_completed(futures):
            try:
                self._keep(*futures[future], future.result())
            except CancelledError:
                pass
            except Exception as error:  # runs that are under way are paid for, so they are kept before it is raised
                stopped = stopped or error
            if stopped or self.agent_is_broken:
                for other in futures:
                    other.cancel()
        if stopped:
            raise stopped

    def _keep(self, slot: Slot, asked: float, run: Run) -> None:
        case, key, snapshots = self.cases[slot.case], self._key(slot), Snapshots(self.scope.project)
        finished = run.finished and (run.passed is not None or not case.checks)
        copied = ("passed", "steps", "evidence", "shown", "loaded", "final_message", "transcript", "tokens", "usd")
        # Its date would say that it ran with a tip that was released meanwhile, so no later arm may find it.
        visible = self._arms[slot.with_change].visible
        trial = StoredTrial(
            **{field: getattr(run, field) for field in copied},
            project=case.project,
            case_id=case.id,
            arm=f"{key[1]} outdated" if visible and visible.is_outdated() else key[1],
            paid_by=self._paid_by,
            created=asked,
            finished=finished,
        )
        if run.end:
            trial.changed = snapshots.changed(case.start, run.end)
            trial.diff = snapshots.diff(case.start, run.end)[:DIFF_CHARS]
        self.paid_for.append(self.scope.store.trials.save(trial))
        if finished:
            bisect.insort(self._stored[key], trial, key=lambda each: each.created)
        else:
            self._unfinished[key] += 1
        self.on_run()
