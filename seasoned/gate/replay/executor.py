"""Runs replays side by side: within the budget, and never on a subscription that is in use or has met its limit."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Literal, Protocol, Self

from seasoned.base.paths import is_paused
from seasoned.base.spool import user_is_busy
from seasoned.checks.sandbox.process import StopWhen
from seasoned.checks.sandbox.sandbox import choose_sandbox
from seasoned.checks.sandbox.scratch import scratch_folder
from seasoned.gate.cases.manage import case_settings, checkout
from seasoned.gate.replay.arms import Arm, make_template
from seasoned.gate.replay.limits import episode_steps, limits_for, most_for
from seasoned.gate.replay.recording import Recording
from seasoned.gate.replay.run import Agent, Request, Run, play
from seasoned.llm.budget import COMPARISON, BudgetError, Cost, Reservation, SideBySide, reserve
from seasoned.llm.holds import rate_limited, refuse_if_rate_limited
from seasoned.memory.store.records import Case
from seasoned.memory.store.store import Scope

# Who wants the runs: the gate by itself, the gate at a person's request, or `seasoned test` or `eval`.
Occasion = Literal["background", "asked", "comparison"]


class UserIsBackError(BudgetError):
    """The user is working again. The replays resume from their stored trials once the user is idle."""


class ReplayBudget:
    def __init__(self, scope: Scope, agent: Agent, occasion: Occasion) -> None:
        self._scope, self._agent, self._occasion = scope, agent, occasion
        self._runs = SideBySide()

    def one_run(self, most: Cost) -> AbstractContextManager[Reservation]:
        return self._runs.booked(partial(self._book, most))

    def _book(self, most: Cost) -> AbstractContextManager[Reservation]:
        refuse_if_rate_limited(self._scope.store, self._agent.on_subscription)
        if self._occasion == "background" and self._agent.on_subscription and user_is_busy():
            raise UserIsBackError("Replays on your subscription wait until you have stopped working.")
        return reserve(self._scope, COMPARISON if self._occasion == "comparison" else "replay", most)


class Executor(Protocol):
    agent: Agent

    @property
    def parallel(self) -> int: ...

    def submit(self, case: Case, arm: Arm) -> Future[Run]:
        """The future raises BudgetError or RateLimitedError if the run has to wait, or SandboxError if none can run."""


def request_for(scope: Scope, case: Case, arm: Arm) -> Request:
    recording = Recording.of(scope.store.steps(case.episode) if case.episode else [])
    settings, steps = case_settings(scope.settings, case), episode_steps(scope, case)
    settings = settings.model_copy(update={"replay": limits_for(settings.replay, steps)})
    return Request(case=case, arm=arm.contents, recording=recording, settings=settings, episode_steps=steps)


class LocalExecutor:
    """Reserves budget for each run, and plays it in a thread. Leaving the `with` block stops all runs."""

    def __init__(self, scope: Scope, agent: Agent, occasion: Occasion = "asked") -> None:
        self.agent, self._scope, self._budget = agent, scope, ReplayBudget(scope, agent, occasion)
        self._pool: ThreadPoolExecutor | None = None
        self._closing = False
        self._scratch, self._making_template = ExitStack(), threading.Lock()
        self._template: Path | None = None

    @property
    def parallel(self) -> int:
        return self._scope.settings.replay.parallel

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._closing = True
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
        self._scratch.close()

    def submit(self, case: Case, arm: Arm) -> Future[Run]:
        self._pool = self._pool or ThreadPoolExecutor(self.parallel, thread_name_prefix="replay")
        return self._pool.submit(self._run, request_for(self._scope, case, arm))

    def _run(self, request: Request) -> Run:
        agent, stop = self.agent, StopWhen(lambda: self._closing or is_paused())
        most = most_for(agent, request.settings.replay)
        with self._place(request, stop) as play_there, self._budget.one_run(most) as reservation:
            run = play_there()
            reservation.cost = Cost(run.usd if most.usd else 0.0, run.tokens if most.tokens else 0, 1)
            if run.rate_limited:  # noted before the next run is let in
                raise rate_limited(self._scope.store, agent.on_subscription, run.evidence)
        if not run.finished and stop.is_set():
            raise BudgetError("Learning was paused during a replay. `seasoned resume` continues it.")
        return run

    @contextmanager
    def _place(self, request: Request, stop: threading.Event) -> Iterator[Callable[[], Run]]:
        """Prepare a place for the replay before budget is reserved, and give the function that plays it there."""
        choose_sandbox(request.settings)
        project = checkout(self._scope, request.case.root)
        yield partial(play, request, self.agent, project, self._made_template(), stop)

    def _made_template(self) -> Path:
        with self._making_template:
            if not self._template:
                self._template = make_template(self._scope, self._scratch.enter_context(scratch_folder()))
            return self._template
