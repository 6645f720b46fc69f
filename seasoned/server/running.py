"""Checks that take longer than a host will wait for one call."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any

import anyio.to_thread

from seasoned.base.errors import SeasonedError
from seasoned.store.records.base import new_id

PATIENCE_SECONDS = 45  # opencode drops a call at 60
MAX_RUNNING = 8
MAX_KEPT = 100

Answer = dict[str, Any]


class RunningChecks:
    def __init__(self) -> None:
        self._answers: dict[str, Future[Answer]] = {}

    def start(self, work: Callable[[], Answer]) -> str:
        running = [key for key, answer in self._answers.items() if not answer.done()]
        if len(running) >= MAX_RUNNING:
            raise SeasonedError(f"{MAX_RUNNING} verifications are running. Wait for one, with id={running[0]!r}.")
        for key in self._answers.keys() - {*running, *list(self._answers)[-MAX_KEPT:]}:
            del self._answers[key]
        key, answer = new_id(), Future[Answer]()
        self._answers[key] = answer

        def run() -> None:
            try:
                answer.set_result(work())
            except Exception as error:
                answer.set_exception(error)

        threading.Thread(target=run, daemon=True).start()  # a pool's thread would keep the server from ending
        return key

    async def answer(self, key: str) -> Answer:
        if key not in self._answers:
            raise SeasonedError("No verification has that id: one ends with its server. Call again with the checks.")
        answer = self._answers[key]
        await anyio.to_thread.run_sync(wait, [answer], PATIENCE_SECONDS, abandon_on_cancel=True)
        if answer.done():
            return answer.result()
        return {"verdict": "running", "id": key, "next": f"Still running. Call verify_subtask again with id={key!r}."}
