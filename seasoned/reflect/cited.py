"""Turns the ids in an answer back into what they stand for. An id that no prompt has shown counts for nothing."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any

from seasoned.base.text import clip
from seasoned.gate.backtest.choice import quietest
from seasoned.gate.backtest.past import Past
from seasoned.gate.wording import code_in, follows
from seasoned.history.places import Place
from seasoned.hosts.instruction_files import InstructionFile
from seasoned.memory.store.reading import item_ids
from seasoned.memory.store.records import Citation, CitationKind
from seasoned.memory.store.trigger import Trigger, triggers_from_flags
from seasoned.reflect.answer import SuggestedTrigger
from seasoned.reflect.digest import Material
from seasoned.reflect.grounding import Background, WorkRecord
from seasoned.reflect.items import FAILED, SAID, Item, ends_with_a_question, error_of
from seasoned.reflect.known import KnownLesson, known_lessons
from seasoned.reflect.prompts_shown import LONGEST_QUESTION

LONGEST_QUOTE, MOST_SUGGESTIONS, NEXT_MOMENTS = 1000, 3, 10
SHORT_REPLY = 12  # characters, which say nothing without their question


class Cited:
    def __init__(self, material: Material) -> None:
        self.material, self.scope = material, material.scope
        self._keys = {id: key for key, id in item_ids(self.scope.store, self.scope.project.id).items()}
        self._lessons = {each.key: each for each in known_lessons(self.scope)}

    def items(self, ids: Iterable[str]) -> list[Item]:
        found = (self.material.items.by_key.get(self._keys.get(id, "")) for id in dict.fromkeys(ids))
        return [item for item in found if item]

    def lessons(self, ids: Iterable[str]) -> list[KnownLesson]:
        return [lesson for id in dict.fromkeys(ids) if (lesson := self._lessons.get(self._keys.get(id, "")))]

    def file(self, id: str) -> InstructionFile | None:
        return self.material.files.get(self._keys.get(id, ""))

    def citations(self, lesson: str, items: Iterable[Item], said_as: CitationKind = "said") -> list[Citation]:
        """Each place of each item. A command or a file is cited once a conversation."""
        found = []
        for rank, item in enumerate(items):
            kinds: dict[str, CitationKind] = {SAID: said_as, FAILED: "failed"}
            kind = kinds.get(item.key[0], "used")
            places = {each.conversation: each for each in item.places}.values() if kind == "used" else item.places
            for place in places:
                where: dict[str, Any] = {
                    "project": self.scope.project.id,
                    "lesson": lesson,
                    "conversation": place.conversation,
                }
                found.append(Citation(**where, time=place.moment.time, kind=kind, rank=rank, text=_quotation(place)))
        return sorted(found, key=lambda each: each.time)

    def triggers(self, suggested: Sequence[SuggestedTrigger], citations: Iterable[Citation]) -> list[Trigger]:
        """The quietest of the suggested triggers that passes its backtest, if any."""
        options = []
        for each in suggested[:MOST_SUGGESTIONS]:
            with suppress(ValueError):  # the lesson is worth having without it
                options.append(triggers_from_flags(each.model_dump(by_alias=True)))
        origins = [(each.conversation, each.time) for each in citations]
        return quietest(self._past, list(filter(None, options)), origins) if any(options) else []

    def record(self, items: Iterable[Item]) -> WorkRecord:
        """What a lesson's text is checked against: the cited errors, and the whole history behind them."""
        failures = [place.moment.as_step() for item in items if item.key[0] == FAILED for place in item.places]
        return WorkRecord([failures], self.scope.project.root, self._background.said, self._background)

    def shows_what_worked(self, text: str, items: Iterable[Item]) -> bool:
        """Whether the text names something that worked right after a cited error, whose output gave no orders."""
        places = [place for item in items if item.key[0] == FAILED for place in item.places]
        following = (each for place in places for each in islice(place.following(), NEXT_MOMENTS))
        worked = [each.text for each in following if not each.failed and each.kind != "reply"]
        names_one = any(follows(line, code) for code in code_in(text) for line in worked)
        return names_one and not any(each.moment.planted for each in places)

    @cached_property
    def _past(self) -> Past:
        return Past(self.material.items.threads)

    @cached_property
    def _background(self) -> Background:
        return Background.of(self.material.items.threads, [each.text for each in self.material.files.values()])


def _quotation(place: Place) -> str:
    moment = place.moment
    if moment.failed:
        return f"{clip(moment.text or moment.tool, 200)}\n{error_of(moment)}"
    if moment.kind == "user" and len(moment.text) <= SHORT_REPLY and ends_with_a_question(place.reply_before):
        return f"{clip(place.reply_before.rstrip().splitlines()[-1], LONGEST_QUESTION)} → {moment.text}"
    return clip(moment.text, LONGEST_QUOTE)
