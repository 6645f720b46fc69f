"""What Seasoned did by itself. The next conversation tells the user, once, and `status` shows the latest."""

from seasoned.memory.store.overview import NOTICES_FACT
from seasoned.memory.store.store import Scope

MOST_NOTICES = 10


def tell(scope: Scope, line: str) -> None:
    store, project = scope.store, scope.project.id
    store.set_fact(project, NOTICES_FACT, [*store.fact(project, NOTICES_FACT, []), line][-MOST_NOTICES:])
