"""With no model configured, has the hook tell the user once that their agent could read what is new."""

import os

from seasoned.base.files import remove, write_whole
from seasoned.memory.recall.questions import SUGGESTION
from seasoned.memory.store.store import Scope

SUGGESTED_FACT = "suggested_at"  # how many conversations were unread at the last suggestion
ENOUGH_UNREAD = 8
AGAIN_AT = 3  # times as many, for a user who let it pass


def suggest_reading(scope: Scope, unread: int) -> None:
    store, project, line = scope.store, scope.project.id, scope.project.in_state(SUGGESTION)
    suggested_at = store.fact(project, SUGGESTED_FACT, 0)
    if unread < min(suggested_at, ENOUGH_UNREAD):  # they have been read since
        store.set_fact(project, SUGGESTED_FACT, 0)
        remove(line)
    elif unread >= max(ENOUGH_UNREAD, AGAIN_AT * suggested_at):
        store.set_fact(project, SUGGESTED_FACT, unread)
        os.makedirs(os.path.dirname(line), exist_ok=True)
        write_whole(line, str(unread))
