"""When a replay may start: within the budget, and never on a subscription that has met its limit today."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from seasoned.gate.replay.runs import Agent
from seasoned.hosts.subscription import spare_the_subscription
from seasoned.llm.budget import BudgetError, Reservation, reserve
from seasoned.memory.scope import Scope


class Allowance:
    def __init__(self, scope: Scope, agent: Agent) -> None:
        self._scope, self._agent = scope, agent
        self._settled = threading.Condition()
        self._running = 0

    @contextmanager
    def one_run(self) -> Iterator[Reservation]:
        booking = ExitStack()
        with self._settled:
            reservation = self._book(booking)
            self._running += 1
        try:
            with booking:
                yield reservation
        finally:
            with self._settled:
                self._running -= 1
                self._settled.notify_all()

    def _book(self, booking: ExitStack) -> Reservation:
        """Reserve the worst case. Most runs cost far less, so room that another run holds is worth waiting for."""
        while True:
            spare_the_subscription(self._scope, self._agent.on_subscription)
            try:
                return booking.enter_context(reserve(self._scope, "replay", self._agent.most))
            except BudgetError:
                if not self._running:
                    raise
                self._settled.wait()
