"""Remembers the requests that must not be sent: those whose answer was cut off, and all while a provider says to wait.

A subscription's limits are the user's to work with, so learning stops for the day at the first one.
The holds are kept in the store, so they bind every job, project and process.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from seasoned.base.paths import EVERYWHERE
from seasoned.base.text import fingerprint
from seasoned.llm.budget import today
from seasoned.llm.model import CutOffError, RateLimitedError
from seasoned.memory.store.store import Store

CUT_OFF_FACT = "cut_off_requests"
MOST_CUT_OFF = 200
WAITS_FACT = "models_wait_until"
LIMITED_ON = "subscription_limited_on"


@contextmanager
def paid_for_once(store: Store, *request: object) -> Iterator[None]:
    """Raise an earlier CutOffError again, for free, until something in `request` changes. Only a hash is stored."""
    key = fingerprint(*request)
    if cause := store.fact(EVERYWHERE, CUT_OFF_FACT, {}).get(key):
        raise CutOffError(cause)
    try:
        yield
    except CutOffError as error:
        with store.transaction():
            known = store.fact(EVERYWHERE, CUT_OFF_FACT, {}) | {key: str(error)}
            store.set_fact(EVERYWHERE, CUT_OFF_FACT, dict(list(known.items())[-MOST_CUT_OFF:]))
        raise


def hold_until(store: Store, model: str, endpoint: str, moment: float) -> None:
    with store.transaction():
        waits = {key: until for key, until in store.fact(EVERYWHERE, WAITS_FACT, {}).items() if until > time.time()}
        store.set_fact(EVERYWHERE, WAITS_FACT, waits | {fingerprint(model, endpoint): moment})


def refuse_if_held(store: Store, model: str, endpoint: str) -> None:
    until = store.fact(EVERYWHERE, WAITS_FACT, {}).get(fingerprint(model, endpoint), 0)
    if until > time.time():
        moment = time.strftime("%a %H:%M:%S", time.localtime(until))
        raise RateLimitedError(
            f"{model} is rate limited or busy, and asks for no request before {moment}. The work waits.",
            wait=until - time.time(),
        )


def refuse_if_rate_limited(store: Store, on_subscription: bool) -> None:
    if on_subscription and store.fact(EVERYWHERE, LIMITED_ON) == today():
        raise RateLimitedError("Your subscription met a rate limit today, so learning leaves it alone until tomorrow.")


def rate_limited(store: Store, on_subscription: bool, cause: str) -> RateLimitedError:
    if on_subscription:
        store.set_fact(EVERYWHERE, LIMITED_ON, today())
    return RateLimitedError(f"{cause.rstrip('.')}. The work waits{' until tomorrow' if on_subscription else ''}.")
