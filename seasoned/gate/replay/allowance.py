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
        """Reserve the worst case. Most runs cost far less, so room that another run holds is worth waiting for."""
        with ExitStack() as stack:
            with self._settled:
                while True:
                    spare_the_subscription(self._scope, self._agent.on_subscription)
                    try:
                        booking = ExitStack()
                        reservation = booking.enter_context(reserve(self._scope, "replay", self._agent.most))
                        break
                    except BudgetError:
                        if not self._running:
                            raise
                        self._settled.wait()
                self._running += 1
            stack.callback(self._release)
            stack.push(booking)
            yield reservation

    def _release(self) -> None:
        with self._settled:
            self._running -= 1
            self._settled.notify_all()
