"""Where each lesson came up. A citation belongs to the lesson's name, so it serves a candidate and a memory alike."""

from collections.abc import Iterable

from seasoned.base.text import fingerprint
from seasoned.memory.store.records import Citation
from seasoned.memory.store.store import Store

CORRECTIONS = ""  # the name under which the prompts that correct the agent are cited
ENOUGH_CONVERSATIONS = 3  # for a lesson to be released with no person


def cite(store: Store, citations: Iterable[Citation]) -> None:
    """Store citations. One that is there already is counted once."""
    with store.transaction():
        for each in citations:
            place = each.model_dump(include={"project", "lesson", "conversation", "time", "kind"})
            if not store.citations.count_having(**place):
                store.citations.save(each.model_copy(update={"id": fingerprint(place)}))


def citations_of(store: Store, project: str, lesson: str) -> list[Citation]:
    """Oldest first."""
    return store.citations.having(project=project, lesson=lesson, order="time")


def sightings(citations: Iterable[Citation]) -> list[Citation]:
    """Those in which the user had to say it or the agent met its error. A common command shows only that it is used."""
    return [each for each in citations if each.kind in ("said", "failed")]


def conversations_in(citations: Iterable[Citation]) -> list[str]:
    return list(dict.fromkeys(each.conversation for each in citations))
