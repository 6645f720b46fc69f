"""A subscription's limits are the user's to work with, so learning stops for the day at the first one."""

from seasoned.base.project import EVERYWHERE
from seasoned.llm.budget import today
from seasoned.llm.model import RateLimitedError
from seasoned.store.scope import Scope

LIMITED_ON = "subscription_limited_on"


def spare_the_subscription(scope: Scope, on_subscription: bool) -> None:
    if on_subscription and scope.store.fact(EVERYWHERE, LIMITED_ON) == today():
        raise RateLimitedError("Your subscription met a rate limit today, so learning leaves it alone until tomorrow.")


def rate_limited(scope: Scope, on_subscription: bool, cause: str) -> RateLimitedError:
    if on_subscription:
        scope.store.set_fact(EVERYWHERE, LIMITED_ON, today())
    return RateLimitedError(f"{cause.rstrip('.')}. The work waits{' until tomorrow' if on_subscription else ''}.")
