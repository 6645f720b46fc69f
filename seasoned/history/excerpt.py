"""Finds the place in a conversation that a quotation, or a trigger's firing, comes from."""

from seasoned.history.places import CLOCKS_DIFFER, Place
from seasoned.history.threads import conversations_named, load_threads
from seasoned.memory.store.store import Scope

GONE = "This conversation is no longer on record: it has expired, or was erased."


def place_at(scope: Scope, conversation: str, time: float, kind: str) -> Place | None:
    """The moment nearest to the time. Several may share it, so one of the citation's `kind` is preferred."""
    names = {conversation}.union(*(ids for ids in conversations_named(scope, conversation) if conversation in ids))
    threads = [each for each in load_threads(scope) if each.conversation in names]

    def distance(place: Place) -> tuple[bool, float]:
        moment, apart = place.moment, abs(place.moment.time - time)
        is_said = moment.kind == "user"
        fits = {"said": is_said, "opposed": is_said, "failed": moment.failed}.get(kind, not is_said)
        return not (fits and apart <= CLOCKS_DIFFER), apart

    return min((Place(each, at) for each in threads for at in range(len(each.moments))), key=distance, default=None)
