"""One round of learning, from the spool to the release line."""

import math
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field

from seasoned.base.errors import SeasonedError
from seasoned.base.paths import Project, is_paused
from seasoned.base.redact import redact
from seasoned.base.snapshot import settled
from seasoned.base.spool import user_is_busy
from seasoned.checks.sandbox.scratch import remove_abandoned
from seasoned.gate import pace
from seasoned.gate.cases.from_episode import verify_episode
from seasoned.gate.monitor import monitor, needs_retest
from seasoned.gate.process import Gate, process
from seasoned.gate.quiet_triggers import quiet_ignored_triggers
from seasoned.gate.replay.executor import UserIsBackError
from seasoned.history.intake import take_in
from seasoned.llm.budget import BudgetError
from seasoned.llm.model import Model, ModelError
from seasoned.memory.index import refresh
from seasoned.memory.store import jobs
from seasoned.memory.store.candidates import retry_waiting
from seasoned.memory.store.overview import PROBLEMS_FACT
from seasoned.memory.store.projects import present_checkout, project_roots
from seasoned.memory.store.records import DecisionRecord, Episode
from seasoned.memory.store.store import Scope, Store
from seasoned.reflect.critiques import critique, note_corrections
from seasoned.reflect.propose import propose
from seasoned.reflect.schedule import read_when_due
from seasoned.reflect.tips.offer import mine
from seasoned.reflect.verbatim import offer_reported_lessons
from seasoned.worker.backends import Backends
from seasoned.worker.cleanup import tidy
from seasoned.worker.crashes import clear_crash, note_crash

MAX_PROPOSALS, MAX_NEW_SKILLS = 12, 3  # in one round; the next wake-up goes on
MODEL_FAILURES_BEFORE_WAITING = 3  # an outage must not be paid for once for each job of a backlog

Progress = Callable[[str], None]


@dataclass
class RoundReport:
    studied: set[str] = field(default_factory=set)  # episodes
    read: set[str] = field(default_factory=set)  # conversations, by the model
    decisions: list[DecisionRecord] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # why some work waits
    deferred: bool = False  # replays wait for the user to stop working


def learn_everywhere(*, asked: bool = False, progress: Progress = lambda doing: None) -> dict[str, RoundReport]:
    """Run a round in every project. The caller holds the worker lock. If a person `asked`, nothing is deferred."""
    with closing(Store()) as store:
        clear_crash()
        remove_abandoned()
        take_in(store)
        reports = {}
        for project, root in project_roots(store).items():
            if is_paused():
                break
            present = present_checkout(project, root)
            scope = Scope.open(present.root, store) if present else Scope(store, Project.absent(root, project))
            learning = Round(Backends(scope, "asked" if asked else "background"), asked, progress)
            reports[project] = learning.run() if present else learning.only_tidy()
    return reports


class Round:
    def __init__(self, backends: Backends, asked: bool, progress: Progress = lambda doing: None) -> None:
        self.backends, self.scope, self.asked, self.progress = backends, backends.scope, asked, progress
        self.report = RoundReport()

    def run(self) -> RoundReport:
        with self._step():
            refresh(self.scope)
        self._run_jobs("verify", self._verify)
        self._run_jobs("mine", lambda episode: mine(self.scope, episode))
        self._run_jobs("reflect", lambda episode: critique(self.scope, episode))
        with self._step():
            offer_reported_lessons(self.scope)
        with self._step():  # tips need no agent, so one that cannot be reached must not hold them up
            self.report.decisions += process(self.scope, None, None, may_replay=False)
        with self._step():
            quiet_ignored_triggers(self.scope)
        with self._step():
            self.progress("Reading conversations")
            read_when_due(self.scope, self.backends.model("critic"), self.asked, self.report.read.update)
        self._run_jobs("verify", self._verify)  # of the episodes that the reading found to be corrected
        self._run_jobs("reflect", lambda episode: critique(self.scope, episode))
        with self._step():
            self._widen()
        with self._step():
            self._propose_and_prove()
        with self._step():
            tidy(self.scope)
        if self.report.problems != self.scope.store.fact(self.scope.project.id, PROBLEMS_FACT, []):
            self.scope.store.set_fact(self.scope.project.id, PROBLEMS_FACT, self.report.problems)
        return self.report

    def only_tidy(self) -> RoundReport:
        """For a project whose folder is gone. Nothing can be learned there, but its data still expires."""
        with self._step():
            tidy(self.scope)
        return self.report

    def _verify(self, episode: Episode) -> None:
        if episode.end_snapshot and (tree := settled(self.scope.project, episode.end_snapshot)) != episode.end_snapshot:
            episode.end_snapshot = tree
            self.scope.store.episodes.update(episode.id, end_snapshot=tree)
        note_corrections(self.scope, episode)
        verify_episode(self.scope, episode, self.backends.model("reviewer"))
        jobs.enqueue(self.scope.store, episode.project, "reflect", episode.id)

    def _widen(self) -> None:
        """A procedure is written out before the gate would pay to test its outline."""
        proposer = self.backends.model("proposer")
        for _ in range(MAX_NEW_SKILLS):
            if not proposer or is_paused() or not propose(self.scope, proposer, only_new_skills=True):
                return

    def _propose_and_prove(self) -> None:
        scope, proposer, judge = self.scope, self.backends.model("proposer"), self.backends.model("judge")
        if self.asked:
            retry_waiting(scope.store, scope.project.id)
        with self.backends.executor() as executor:
            prober = self.backends.prober()
            uses_the_plan = any(each.on_subscription for each in (executor and executor.agent, prober) if each)
            may_replay = self.asked or not (uses_the_plan and user_is_busy())
            for _ in range(MAX_PROPOSALS):
                self.progress("Judging candidates")
                self.report.decisions += process(scope, executor, judge, prober, may_replay=may_replay)
                self.progress("Looking for a lesson")
                if not proposer or pace.is_resting(scope.store, scope.project.id) or not self._propose(proposer):
                    break
            if may_replay:
                self.progress("Watching released memory")
                self.report.decisions += monitor(scope, executor)
            else:
                due = Gate(scope, executor, judge, prober).due(may_replay=True)
                self.report.deferred = bool(due) or needs_retest(scope)

    def _propose(self, proposer: Model) -> bool:
        """Propose one candidate, and say whether that worked. A model's failure must not stop the later monitoring."""
        with self._step():
            return propose(self.scope, proposer) is not None
        return False

    def _run_jobs(self, kind: jobs.JobKind, handle: Callable[[Episode], object]) -> None:
        store, model_failures = self.scope.store, 0
        due = jobs.due(store, self.scope.project.id, kind, math.inf if self.asked else None)
        for number, job in enumerate(due, 1):
            if is_paused():
                return
            self.progress(f"Episode {number} of {len(due)}: {kind}")
            try:
                if episode := store.episodes.get(job.subject):
                    handle(episode)
            except Exception as error:  # one odd episode must not hold up the others for good
                jobs.postpone(store, job, self._note(error), error.wait if isinstance(error, ModelError) else 0)
                if isinstance(error, ModelError):
                    model_failures += 1
                if isinstance(error, BudgetError) or model_failures >= MODEL_FAILURES_BEFORE_WAITING:
                    return
            else:
                jobs.finish(store, job)
                self.report.studied.add(job.subject)

    @contextmanager
    def _step(self) -> Iterator[None]:
        try:
            yield
        except UserIsBackError:
            self.report.deferred = True
        except Exception as error:  # the other steps, and the other projects, still get their turn
            self._note(error)

    def _note(self, error: Exception) -> str:
        if not isinstance(error, SeasonedError):
            note_crash()
        cause = redact(str(error) if isinstance(error, SeasonedError) else f"Seasoned met an error: {error!r}"[:500])
        if cause not in self.report.problems:
            self.report.problems.append(cause)
        return cause
