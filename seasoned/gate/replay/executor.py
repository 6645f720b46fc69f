"""Running replays side by side on this machine, within the budget."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Protocol, Self

from seasoned.gate.replay.allowance import Allowance
from seasoned.gate.replay.arms import Arm
from seasoned.gate.replay.homes import make_template
from seasoned.gate.replay.play import play
from seasoned.gate.replay.recording import Recording
from seasoned.gate.replay.runs import Agent, Request, Run
from seasoned.hook.paths import is_paused
from seasoned.hosts.subscription import rate_limited
from seasoned.llm.budget import BudgetError, Cost
from seasoned.memory.records.cases import Case
from seasoned.memory.scope import Scope
from seasoned.verify.cases import case_project
from seasoned.workspace.sandbox import choose_sandbox
from seasoned.workspace.scratch import scratch_folder
from seasoned.workspace.stopping import StopWhen

__all__ = ["Executor", "LocalExecutor", "Run", "request_for"]


class Executor(Protocol):
    agent: Agent
    parallel: int

    def submit(self, case: Case, arm: Arm) -> Future[Run]:
        """The future raises BudgetError or RateLimitedError if the run has to wait, or SandboxError if none can run."""


def request_for(scope: Scope, case: Case, arm: Arm) -> Request:
    recording = Recording.of(scope.store.steps(case.episode) if case.episode else [])
    return Request(case=case, arm=arm.contents, recording=recording, settings=scope.settings)


class LocalExecutor:
    """Leaving its `with` block ends whatever still runs."""

    def __init__(self, scope: Scope, agent: Agent) -> None:
        self.agent, self.parallel = agent, scope.settings.replay.parallel
        self._scope, self._allowance = scope, Allowance(scope, agent)
        self._pool = ThreadPoolExecutor(self.parallel, thread_name_prefix="replay")
        self._closing = False
        self._scratch, self._making_template = ExitStack(), threading.Lock()
        self._template: Path | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._closing = True
        self._pool.shutdown(cancel_futures=True)
        self._scratch.close()

    def submit(self, case: Case, arm: Arm) -> Future[Run]:
        return self._pool.submit(self._run, request_for(self._scope, case, arm))

    def _run(self, request: Request) -> Run:
        choose_sandbox(request.settings)  # before anything is booked
        agent, project = self.agent, case_project(self._scope, request.case)
        stop = StopWhen(lambda: self._closing or is_paused())
        template = self._made_template()
        with self._allowance.one_run() as reservation:
            run = play(request, agent, project, template, stop)
            reservation.cost = Cost(run.usd if agent.most.usd else 0.0, run.tokens if agent.most.tokens else 0, 1)
            if run.rate_limited:  # noted before the next run is let in
                raise rate_limited(self._scope, agent.on_subscription, run.evidence)
        if not run.finished and stop.is_set():
            raise BudgetError("Learning was paused during a replay. `seasoned resume` continues it.")
        return run

    def _made_template(self) -> Path:
        with self._making_template:
            if not self._template:
                self._template = make_template(self._scope, self._scratch.enter_context(scratch_folder()))
            return self._template
