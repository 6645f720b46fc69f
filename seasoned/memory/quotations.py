"""A lesson's citations as a person checks them: the user's words apart from errors and commands, each text once."""

from collections import defaultdict
from typing import NamedTuple

from seasoned.base.display import count
from seasoned.memory.effects import wordings
from seasoned.memory.store.citations import conversations_in
from seasoned.memory.store.effects import procedures
from seasoned.memory.store.records import Citation
from seasoned.memory.store.store import Scope

HEADINGS = {
    "opposed": "You said the opposite",
    "said": "You said it",
    "asked": "You asked for such a task",
    "failed": "Its error came",
    "used": "Its commands or files came up",
}


class Quotation(NamedTuple):
    text: str  # empty for a place that an earlier version stored without its words
    places: list[Citation]  # newest first


class QuotedKind(NamedTuple):
    kind: str
    quotations: list[Quotation]  # clearest first

    @property
    def places(self) -> list[Citation]:
        return [place for each in self.quotations for place in each.places]

    @property
    def heading(self) -> str:
        times, conversations = len(self.places), len(conversations_in(self.places))
        often = f" {count(times, 'time')}" * (times > conversations)
        return f"{HEADINGS[self.kind]}{often} in {count(conversations, 'conversation')}"


def quoted(scope: Scope, name: str) -> list[QuotedKind]:
    """Every place where the lesson came up, in this wording or one that it replaced."""
    return quoted_for_each(scope, [name])[name]


def quoted_for_each(scope: Scope, lessons: list[str]) -> dict[str, list[QuotedKind]]:
    store, project, found = scope.store, scope.project.id, {}
    earlier, kinds_of_task = wordings(store, project), procedures(store)
    for lesson in lessons:
        names = earlier.get(lesson, {lesson})
        cited = store.citations.having(project=project, lesson=sorted(names), order="time DESC")
        found[lesson] = grouped(cited, is_procedure=bool(names & kinds_of_task))
    return found


def grouped(citations: list[Citation], is_procedure: bool = False) -> list[QuotedKind]:
    kinds: dict[str, dict[str, list[Citation]]] = defaultdict(lambda: defaultdict(list))
    for each in {(each.kind, each.conversation, each.time): each for each in citations}.values():
        kinds["asked" if is_procedure and each.kind == "said" else each.kind][each.quotation].append(each)

    def clearest_first(kind: str) -> list[Quotation]:
        quotations = map(Quotation._make, kinds[kind].items())
        return sorted(quotations, key=lambda each: (not each.text, min(place.rank for place in each.places)))

    return [QuotedKind(kind, clearest_first(kind)) for kind in HEADINGS if kind in kinds]


def how_often(kinds: list[QuotedKind]) -> str:
    """The kinds are never added up. Commands and files are named only where there is nothing better."""
    return " ".join(f"{each.heading}." for each in [each for each in kinds if each.kind != "used"] or kinds)
