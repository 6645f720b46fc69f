"""All that Seasoned asks of Dask: which workers there are, and one call on one of them, made at most once."""

import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, Self, TypeVar

from seasoned.base.errors import SeasonedError
from seasoned.base.redact import redact
from seasoned.workspace.stopping import StopWhen

CONNECT_SECONDS = 10
WORKER_SECONDS = 30  # for a cluster that is starting or replacing its workers
STOPPING_SECONDS = 30  # a stopped call reports what it spent, which is worth a wait
POLL_SECONDS = 0.5
HERE_INSTEAD = "`seasoned config unset cluster.scheduler` replays on this machine."

Result = TypeVar("Result")
_stopped: set[str] = set()  # on a worker: the calls that their client has stopped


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
        """At least one."""
        deadline = time.monotonic() + WORKER_SECONDS
        while not (workers := self.present()):
            if time.monotonic() > deadline:
                raise SeasonedError(f"No worker has joined. Start one: dask worker {self._address}. {HERE_INSTEAD}")
            time.sleep(POLL_SECONDS)
        return workers

    def call(self, worker: Worker, stop: threading.Event, function: Callable[..., Result], *arguments: Any) -> Result:
        """`function(*arguments, stop)` there. It is tied to that worker, or Dask would run a lost call again."""
        key, give_up = f"seasoned-{secrets.token_hex(8)}", None
        future = self._client.submit(_on, worker.id, key, _Call(function, arguments), key=key, workers=[worker.address])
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


class _Call:
    """Dask searches a task's tuples and dicts for other tasks, and leaves an object of ours alone."""

    def __init__(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self.function, self.arguments = function, arguments


def _workers(dask_scheduler: Any) -> list[tuple[str, str, int]]:
    return [(address, state.server_id, state.nthreads) for address, state in dask_scheduler.workers.items()]


def _on(worker_id: str, key: str, call: _Call) -> Any:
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
