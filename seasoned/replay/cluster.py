"""Replays on a Dask cluster. The ledger, the trials and the decision stay on this machine."""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from functools import cached_property

from seasoned.llm.budget import PAUSED, BudgetError, Cost
from seasoned.replay import station
from seasoned.replay.allowance import Occasion
from seasoned.replay.builtin import BuiltinAgent
from seasoned.replay.cargo import Cargo
from seasoned.replay.executor import PooledExecutor
from seasoned.replay.runs import Agent, Request, Run
from seasoned.replay.scheduler import Scheduler, Worker, WorkerLostError
from seasoned.store.scope import Scope
from seasoned.workspace.snapshots import Snapshots


class ClusterExecutor(PooledExecutor):
    """It connects at the first replay, so a round with nothing to prove needs no cluster."""

    def __init__(self, scope: Scope, agent: Agent, occasion: Occasion, command: str | None = None) -> None:
        """`command` is the one that `agent` was made from, if the settings do not name it."""
        if isinstance(agent, BuiltinAgent):  # a worker cannot book each request here, so the whole run is booked
            agent = copy(agent)
            agent.most = Cost(scope.settings.replay.max_usd, scope.settings.replay.max_tokens, 1)
        super().__init__(scope, agent, occasion)
        self._command = command
        self._seats = threading.Condition()
        self._taken: Counter[Worker] = Counter()
        self._delivering: defaultdict[Worker, threading.Lock] = defaultdict(threading.Lock)
        self._delivered: set[tuple[Worker, str]] = set()

    @cached_property
    def parallel(self) -> int:
        return sum(worker.threads for worker in self._scheduler.workers())

    @cached_property
    def _scheduler(self) -> Scheduler:
        return self._scratch.enter_context(Scheduler(self._scope.settings.cluster.scheduler))

    @cached_property
    def _cargo(self) -> Cargo:
        return Cargo(self._scope, self.agent, self._command, self._made_template())

    @contextmanager
    def _place(self, request: Request, stop: threading.Event) -> Iterator[Callable[[], Run]]:
        for _ in range(self.parallel + 1):  # every worker may be lost once, and replaced
            with self._seat(stop) as worker:
                try:
                    self._deliver(worker, request.case.start, stop)
                except WorkerLostError:  # nothing is booked yet
                    continue
                yield lambda: self._play(worker, request, stop)
                return
        raise WorkerLostError("Workers are lost as soon as they are sent a case. Their logs will show why.")

    @contextmanager
    def _seat(self, stop: threading.Event) -> Iterator[Worker]:
        with self._seats:
            while not (free := [each for each in self._scheduler.workers() if self._taken[each] < each.threads]):
                _go_on(stop)
                self._seats.wait(1)
            _go_on(stop)
            worker = min(free, key=self._taken.__getitem__)
            self._taken[worker] += 1
        try:
            yield worker
        finally:
            with self._seats:
                self._taken[worker] -= 1
                self._seats.notify()

    def _deliver(self, worker: Worker, snapshot: str, stop: threading.Event) -> None:
        """Send what the worker lacks, and have it build the project's environment if it has none."""
        with self._seats:
            cargo, turn = self._cargo, self._delivering[worker]
        with turn:
            if (worker, snapshot) not in self._delivered:
                lacking = self._scheduler.call(worker, stop, station.lacking, cargo.site, snapshot)
                self._scheduler.call(worker, stop, station.receive, cargo.site, cargo.parcels(lacking))
                self._delivered.add((worker, snapshot))

    def _play(self, worker: Worker, request: Request, stop: threading.Event) -> Run:
        cargo, most = self._cargo, self.agent.most
        try:
            run, changes = self._scheduler.call(worker, stop, station.replay, cargo.site, cargo.outbound(request))
        except WorkerLostError as error:  # its booking stands, since nobody knows how much of it was spent
            return Run(usd=most.usd, tokens=most.tokens).spoiled(str(error))
        if changes:
            Snapshots(self._scope.project).unpack(changes)
        return run


def _go_on(stop: threading.Event) -> None:
    if stop.is_set():
        raise BudgetError(PAUSED)
