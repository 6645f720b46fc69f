"""What Seasoned did by itself. The next conversation tells the user, once, and `status` shows the latest."""

from seasoned.memory.store.overview import NOTICES_FACT
from seasoned.memory.store.store import Scope

MOST_NOTICES = 10


def notices(scope: Scope) -> list[str]:
    return list(scope.store.fact(scope.project.id, NOTICES_FACT, []))


def tell(scope: Scope, line: str) -> None:
    scope.store.set_fact(scope.project.id, NOTICES_FACT, [*notices(scope), line][-MOST_NOTICES:])
