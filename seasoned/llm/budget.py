"""Enforces the daily budget. A cost is reserved before it is incurred, so parallel runs cannot overshoot."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, NamedTuple

from seasoned.base.errors import SeasonedError
from seasoned.base.paths import is_paused
from seasoned.memory.store import ledger
from seasoned.memory.store.database import Database

if TYPE_CHECKING:
    from seasoned.memory.store.store import Scope

PAUSED = "Learning is paused. `seasoned resume` continues it."
# The purpose of the runs of `seasoned test` and `eval`. Those have a limit of their own, and leave the gate its runs.
COMPARISON = "assay"  # as the ledger stores the runs of `seasoned test` and `eval`
REFLECTION = ("critic", "proposer", "reviewer")  # the purposes that make work for the gate
REFLECTION_SHARE = 0.4


class BudgetError(SeasonedError):
    """Nothing more may be spent for now. The work waits."""

    def __init__(self, message: str = "", unit: str = "") -> None:
        super().__init__(message)
        self.unit = unit  # the part of the daily budget that ran out; empty if learning is paused


class Cost(NamedTuple):
    usd: float = 0.0
    tokens: int = 0
    runs: int = 0


@dataclass
class Reservation:
    cost: Cost  # set it to the true cost once that is known


def today() -> str:
    return date.today().isoformat()


def spent_today(store: Database, settled: bool | None = None) -> Cost:
    """What counts against the daily budget. It is `settled`, or else reserved for a call that has not ended."""
    return Cost(*ledger.spent_on(store, today(), COMPARISON, settled))


@contextmanager
def reserve(scope: "Scope", purpose: str, most: Cost) -> Iterator[Reservation]:
    """Book the most that something can cost. If the process is killed, that stays booked: it may have been spent."""
    if is_paused():
        raise BudgetError(PAUSED)
    store, counted = scope.store, most._replace(runs=0) if purpose == COMPARISON else most
    with store.transaction():
        for unit, spent, wanted in zip(Cost._fields, spent_today(store), counted, strict=True):
            limit = getattr(scope.settings.budget, unit)
            if spent + wanted > limit and wanted:
                remedy = "Raise it" if wanted > limit else "Wait until tomorrow, or raise it"
                raise BudgetError(
                    f"Today's budget has no room for this: {round(spent, 4):,} of {limit:,} {unit} are used, "
                    f"and the next call or run needs up to {round(wanted, 4):,}. "
                    f"{remedy} with `seasoned config set budget.{unit} N`.",
                    unit,
                )
        if purpose in REFLECTION:
            _leave_room_for_the_gate(scope, most)
        entry = ledger.book(store, today(), scope.project.id, purpose, most)
    reservation = Reservation(most)
    try:
        yield reservation
    finally:
        ledger.settle(store, entry, reservation.cost)


def _leave_room_for_the_gate(scope: "Scope", most: Cost) -> None:
    for unit, spent in zip(("usd", "tokens"), ledger.spent_for(scope.store, today(), REFLECTION), strict=True):
        if getattr(most, unit) and spent >= REFLECTION_SHARE * getattr(scope.settings.budget, unit):
            raise BudgetError(
                f"Reflection has used its {REFLECTION_SHARE:.0%} of today's budget, and the rest is kept for proving "
                f"lessons. Wait until tomorrow, or raise the budget with `seasoned config set budget.{unit} N`.",
                unit,
            )


class SideBySide:
    """Books for several threads. Most work costs far less than its worst case, so another's room is worth a wait."""

    def __init__(self) -> None:
        self._settled = threading.Condition()
        self._running = 0

    @contextmanager
    def booked(self, book: Callable[[], AbstractContextManager[Reservation]]) -> Iterator[Reservation]:
        """`book` gives a `reserve(...)`. It is called again each time that another thread has settled."""
        booking = ExitStack()
        with self._settled:
            reservation = self._when_there_is_room(lambda: booking.enter_context(book()))
            self._running += 1
        try:
            with booking:
                yield reservation
        finally:
            with self._settled:
                self._running -= 1
                self._settled.notify_all()

    def _when_there_is_room(self, book: Callable[[], Reservation]) -> Reservation:
        while True:
            try:
                return book()
            except BudgetError as error:
                if not (self._running and error.unit):
                    raise
                self._settled.wait()
