"""Runs replays on a Dask cluster. The ledger, the trials and the decision stay on this machine.

Each call to a worker is made at most once, and a worker is sent only the files that it lacks.
"""

import json
import os
import re
import secrets
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

from seasoned import __version__
from seasoned.base.errors import SeasonedError
from seasoned.base.redact import redact
from seasoned.base.snapshot import take_snapshot
from seasoned.base.text import digest
from seasoned.checks.sandbox.process import StopWhen
from seasoned.checks.sandbox.snapshots import Outgoing, Snapshots
from seasoned.checks.verify import NO_SNAPSHOT
from seasoned.gate.replay import dask_worker
from seasoned.gate.replay.builtin_agent import BuiltinAgent
from seasoned.gate.replay.dask_worker import MissingParts, SharedInputs, Upload
from seasoned.gate.replay.executor import LocalExecutor, Occasion
from seasoned.gate.replay.limits import most_for
from seasoned.gate.replay.run import Agent, Request, Run
from seasoned.llm.budget import PAUSED, BudgetError, Cost
from seasoned.memory.store.settings import ModelSettings, Settings
from seasoned.memory.store.skills import indexed_texts
from seasoned.memory.store.store import Scope

CONNECT_SECONDS = 10
WORKER_SECONDS = 30  # for a cluster that is starting or replacing its workers
STOPPING_SECONDS = 30  # a stopped call reports what it spent, which is worth a wait
POLL_SECONDS = 0.5
HERE_INSTEAD = "`seasoned config unset cluster.scheduler` replays on this machine."

Result = TypeVar("Result")
_stopped: set[str] = set()  # on a worker: the calls that their client has stopped

SETUP_FACT = "cluster_setup"
DEPENDENCY_FILE = re.compile(
    r"(^|/)([^/]*[.-]lock(\.\w+|b)?|(requirements|constraints)[^/]*(/[^/]+)?\.txt|pyproject\.toml|setup\.(py|cfg)"
    r"|package\.json|go\.(mod|sum)|Cargo\.toml|Gemfile|pom\.xml|environment\.ya?ml|\.tool-versions|\.python-version)$"
)


class WorkerLostError(SeasonedError):
    """A worker gave no answer, and never will."""


class Worker(NamedTuple):
    address: str
    id: str  # a worker that restarts may keep its address, but not this
    threads: int


class Scheduler:
    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise SeasonedError(
                f"`cluster.scheduler` is set, but Dask is missing. Install Seasoned's `dask` extra. {HERE_INSTEAD}"
            ) from None
        self._address = address
        try:
            self._client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise self._unreachable(error) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._client.close()

    def workers(self) -> list[Worker]:
        """The workers that are present. Waits until there is at least one."""
        deadline = time.monotonic() + WORKER_SECONDS
        while not (workers := self.present()):
            if time.monotonic() > deadline:
                raise SeasonedError(f"No worker has joined. Start one: dask worker {self._address}. {HERE_INSTEAD}")
            time.sleep(POLL_SECONDS)
        return workers

    def call(self, worker: Worker, stop: threading.Event, function: Callable[..., Result], *arguments: Any) -> Result:
        """Call `function(*arguments, stop)` on that worker only. Else Dask would run a lost call again."""
        key, give_up = f"seasoned-{secrets.token_hex(8)}", None
        future = self._client.submit(
            _on, worker.id, key, _RemoteCall(function, arguments), key=key, workers=[worker.address]
        )
        try:
            while give_up is None or time.monotonic() < give_up:
                with suppress(TimeoutError):
                    future.exception(POLL_SECONDS)
                if future.done():
                    result: Result = future.result(CONNECT_SECONDS)
                    return result
                if worker not in self.present():
                    break
                if stop.is_set() and give_up is None:
                    give_up = time.monotonic() + STOPPING_SECONDS
                    self._client.run(_stop, key, workers=[worker.address], on_error="ignore")
        except SeasonedError:
            raise
        except Exception as error:
            if worker in self.present():
                raise SeasonedError(
                    f"Worker {worker.address} failed: {redact(repr(error))[:300]}. The scheduler and the workers need "
                    "the same Seasoned, Dask and Python as this machine."
                ) from None
        finally:
            future.release()
        raise WorkerLostError(f"Worker {worker.address} was lost.")

    def present(self) -> list[Worker]:
        try:
            known = self._client.run_on_scheduler(_workers, callback_timeout=CONNECT_SECONDS)
        except Exception as error:  # what Dask raises depends on how far it has got with closing
            raise self._unreachable(error) from None
        return [Worker(*each) for each in sorted(known)]

    def _unreachable(self, error: Exception) -> SeasonedError:
        return SeasonedError(
            f"Cannot reach the Dask scheduler at {self._address[:200]} ({str(error)[:200] or 'no answer'}). "
            f"Start it, or correct `cluster.scheduler`. {HERE_INSTEAD}"
        )


class _RemoteCall:
    """Wraps a call, because Dask searches the tuples and dicts of a task for other tasks."""

    def __init__(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self.function, self.arguments = function, arguments


def _workers(dask_scheduler: Any) -> list[tuple[str, str, int]]:
    return [(address, state.server_id, state.nthreads) for address, state in dask_scheduler.workers.items()]


def _on(worker_id: str, key: str, call: _RemoteCall) -> Any:
    from distributed import get_worker

    worker = get_worker()
    if worker.id != worker_id:
        raise WorkerLostError(f"Worker {worker.address} was restarted.")

    def is_unwanted() -> bool:
        task = worker.state.tasks.get(key)
        client_is_gone = not task or task.state == "cancelled"
        return key in _stopped or client_is_gone or worker.status.name in ("closing", "closed")

    try:
        return call.function(*call.arguments, StopWhen(is_unwanted))
    finally:
        _stopped.discard(key)


def _stop(key: str) -> None:
    _stopped.add(key)


class Uploader:
    def __init__(self, scope: Scope, agent: Agent, command: str | None, template: Path) -> None:
        project = scope.project
        self._command, self._template = command, template
        self._outgoing, self._packing = Outgoing(project), threading.Lock()
        setup = scope.store.fact(project.id, SETUP_FACT, "")
        tree = take_snapshot(project, requested=True) if setup else ""
        if tree is None:
            raise SeasonedError(NO_SNAPSHOT)
        snapshots = Snapshots(project)
        files = snapshots.files(tree) if tree else []
        named = [path for path in files if DEPENDENCY_FILE.search(path) or path in setup]
        sources = {path: (snapshots.read(tree, path) or b"").hex() for path in named}
        on_path = (Path(entry) for entry in os.get_exec_path())
        self.inputs = SharedInputs(
            version=__version__,
            project=project.id,
            folder=os.path.basename(project.root),
            object_format=snapshots.git.line("rev-parse", "--show-object-format"),
            environment=digest(json.dumps([setup, sources, agent.needs.lacking])),
            tree=tree,
            setup=setup,
            scripts=agent.needs.lacking,
            programs=[str(entry.relative_to(project.root)) for entry in on_path if entry.is_relative_to(project.root)],
            template=digest(json.dumps([__version__, indexed_texts(template)])),  # its bytes differ each time
            settings=_portable(scope.settings, command),
            identity=agent.identity,
            most=agent.most,
        )

    def upload(self, lacking: MissingParts) -> Upload:
        try:
            with self._packing:
                pack = self._outgoing.pack(lacking.trees, lacking.held) if lacking.trees else b""
        except SeasonedError as error:
            raise SeasonedError(f"A replay cannot go to the cluster: {error} Drop the cases that hold it.") from None
        return Upload(lacking.trees, pack, self._template.read_bytes() if lacking.template else b"")

    def outbound(self, request: Request) -> str:
        case = request.case.model_copy(update={"root": ""})
        settings = _portable(request.settings, self._command)
        return request.model_copy(update={"case": case, "settings": settings}).model_dump_json()


def _portable(settings: Settings, command: str | None) -> Settings:
    """The settings sent to a worker: the agent and its limits. Each worker has its own endpoint and key."""
    limits = settings.model.model_dump(include={"max_output_tokens", "price"})
    model = ModelSettings(name=settings.model.for_role("agent"), **limits)
    replay = settings.replay.model_copy(update={} if command is None else {"agent": "command", "command": command})
    return Settings(model=model, replay=replay, sandbox=settings.sandbox.model_copy(update={"readable": []}))


class ClusterExecutor(LocalExecutor):
    """Runs replays on a cluster. It connects at the first replay, so a round with nothing to prove needs no cluster."""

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
    def _uploader(self) -> Uploader:
        return Uploader(self._scope, self.agent, self._command, self._made_template())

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
            uploader, turn = self._uploader, self._delivering[worker]
        with turn:
            if (worker, snapshot) not in self._delivered:
                lacking = self._scheduler.call(worker, stop, dask_worker.missing_parts, uploader.inputs, snapshot)
                self._scheduler.call(worker, stop, dask_worker.receive, uploader.inputs, uploader.upload(lacking))
                self._delivered.add((worker, snapshot))

    def _play(self, worker: Worker, request: Request, stop: threading.Event) -> Run:
        uploader, most = self._uploader, most_for(self.agent, request.settings.replay)
        try:
            run, changes = self._scheduler.call(
                worker, stop, dask_worker.replay, uploader.inputs, uploader.outbound(request), most
            )
        except WorkerLostError as error:  # its booking stands, since nobody knows how much of it was spent
            return Run(usd=most.usd, tokens=most.tokens).spoiled(str(error))
        if changes:
            Snapshots(self._scope.project).unpack(changes)
        return run


def _go_on(stop: threading.Event) -> None:
    if stop.is_set():
        raise BudgetError(PAUSED)
