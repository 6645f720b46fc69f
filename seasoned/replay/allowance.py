"""When a replay may start: within the budget, and never on a subscription that is in use or has met its limit."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Literal

from seasoned.base.health import user_is_busy
from seasoned.hosts.subscription import spare_the_subscription
from seasoned.llm.budget import ASSAY, BudgetError, Reservation, reserve
from seasoned.replay.runs import Agent
from seasoned.store.scope import Scope

# Who wants the runs: the gate by itself, the gate at a person's request, or `seasoned test` or `eval`.
Occasion = Literal["background", "asked", "assay"]


class UserIsBackError(BudgetError):
    """The work goes on, from its stored trials, once the user is idle again."""


class Allowance:
    def __init__(self, scope: Scope, agent: Agent, occasion: Occasion) -> None:
        self._scope, self._agent, self._occasion = scope, agent, occasion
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
        purpose = ASSAY if self._occasion == "assay" else "replay"
        while True:
            spare_the_subscription(self._scope, self._agent.on_subscription)
            if self._occasion == "background" and self._agent.on_subscription and user_is_busy():
                raise UserIsBackError("Replays on your subscription wait until you have stopped working.")
            try:
                return booking.enter_context(reserve(self._scope, purpose, self._agent.most))
            except BudgetError:
                if not self._running:
                    raise
                self._settled.wait()
