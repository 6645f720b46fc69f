"""The reading: digest the history, have a model read it, check the answer, and submit what it found.

Whoever the model is (the configured one, the user's own agent, or any other by copy and paste), the prompt and the
checks are the same. Nothing counts as read until its answer has been taken.
"""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

from filelock import BaseFileLock, FileLock

from seasoned.base.errors import SeasonedError
from seasoned.base.paths import is_paused
from seasoned.history.importer import catch_up
from seasoned.hosts.headless.estimate import estimate_call
from seasoned.llm.model import ContextTooSmallError, InvalidAnswerError, Model, ask, with_format
from seasoned.memory.store import reading
from seasoned.memory.store.citations import CORRECTIONS, cite
from seasoned.memory.store.episodes import note_correction
from seasoned.memory.store.reading import ANSWER_FACT, ISSUED_FACT, READING_FACT, SHOWN_FACT
from seasoned.memory.store.store import Scope
from seasoned.reflect.answer import Reading, parse_reading
from seasoned.reflect.cited import Cited
from seasoned.reflect.digest import ROOM, Coverage, Digest, Material, write_digest
from seasoned.reflect.items import SAID
from seasoned.reflect.offer import offer
from seasoned.reflect.revise import revise
from seasoned.reflect.tips.offer import observe_tips

ANSWER_TOKENS = 8000
AFRESH_AT = 1.5  # times the prompts of the last whole pass, which keeps the total cost linear
LEAST_ROOM = 8000
MOST_ISSUED = 100


class Taken(NamedTuple):
    uncited: list[str]  # the lessons that were left out, as none of their citations exists
    is_read: bool


def gather(scope: Scope) -> Material:
    """Bring the history up to date, and release the tips that it proves by itself."""
    catch_up(scope)
    material = Material(scope)
    with _lock(scope):
        observe_tips(material)
        if paid_for := scope.store.fact(scope.project.id, ANSWER_FACT):  # an interruption left it
            _apply(material, Reading.model_validate(paid_for["answer"]), Coverage.model_validate(paid_for["coverage"]))
    return material


def unread(material: Material) -> list[str]:
    """The conversations in which something has not been read."""
    return list(material.unread(reading.read_until(material.scope.store, material.scope.project.id)))


def next_prompt(material: Material) -> Digest | None:
    """The whole prompt for a model that Seasoned does not call itself. None if there is nothing to read."""
    if not (digest := _next_digest(material)):
        return None
    store, project = material.scope.store, material.scope.project.id
    store.set_fact(project, SHOWN_FACT, digest.coverage)
    issued = dict.fromkeys([*store.fact(project, ISSUED_FACT, []), digest.coverage.id])
    store.set_fact(project, ISSUED_FACT, list(issued)[-MOST_ISSUED:])
    return replace(digest, prompt=with_format(digest.prompt, Reading))


def take_answer(material: Material, text: str) -> Taken:
    """Take an answer to `next_prompt`. An answer to an earlier prompt still counts, but marks nothing as read."""
    store, project, answer = material.scope.store, material.scope.project.id, parse_reading(text)
    if not reading.item_ids(store, project):  # the prompt was printed with another home; the ids come out the same
        next_prompt(material)
    if answer.digest and answer.digest not in store.fact(project, ISSUED_FACT, []):
        raise SeasonedError(
            f"The answer is to the digest “{answer.digest[:20]}”, which is not one of this project's, so its ids would "
            "point to other words. Nothing was changed. Answer this project's prompt, and copy its `digest`."
        )
    with _lock(material.scope):
        shown = store.fact(project, SHOWN_FACT)
        coverage = Coverage.model_validate(shown) if shown else None
        return _apply(material, answer, coverage if coverage and answer.digest in ("", coverage.id) else None)


def read_with(
    material: Material,
    model: Model,
    announce: Callable[[Digest], None] = lambda digest: None,
    with_earlier: bool = False,
    on_read: Callable[[Iterable[str]], None] = lambda conversations: None,
) -> list[str]:
    """Have the model read all that is new, part by part. Returns the lessons that were left out as uncited."""
    store, project, uncited = material.scope.store, material.scope.project.id, []
    room = _affordable_room(material.scope, model)
    with _lock(material.scope):  # a second scan waits, and then finds nothing left to pay for
        while digest := _next_digest(material, room, with_earlier):
            announce(digest)
            try:
                answer = ask(model, digest.prompt, Reading, ANSWER_TOKENS)
            except ContextTooSmallError:
                if (room := min(room, len(digest.prompt.encode())) // 2) < LEAST_ROOM:
                    raise
                continue
            store.set_fact(
                project, ANSWER_FACT, {"answer": answer.model_dump(by_alias=True), "coverage": digest.coverage}
            )
            taken = _apply(material, answer, digest.coverage)
            if not taken.is_read:
                raise InvalidAnswerError(f"{model.name} cited nothing that exists. Try a stronger `model.name`.")
            uncited += taken.uncited
            on_read(digest.coverage.spans)
            if not digest.left or is_paused():
                break
    return uncited


def files_changed(material: Material) -> bool:
    """Whether an instruction file may have reversed a lesson in use since the last reading."""
    store, project = material.scope.store, material.scope.project.id
    seen = store.fact(project, READING_FACT, {}).get("files")
    return bool(seen and store.memories.count_having(project=project)) and seen != material.files_stamp


def _affordable_room(scope: Scope, model: Model) -> int:
    """A dear model reads in smaller parts, since one that a whole day's budget cannot pay for would wait for good."""
    room, budget = ROOM, scope.settings.budget
    while room // 2 >= ROOM // 8:
        most = estimate_call(scope.settings, model.name, room, ANSWER_TOKENS).most
        if most.usd <= budget.usd and most.tokens <= budget.tokens:
            break
        room //= 2
    return room


def _next_digest(material: Material, room: int = ROOM, with_earlier: bool = False) -> Digest | None:
    store, project = material.scope.store, material.scope.project.id
    if not unread(material) and not files_changed(material):
        return None
    state, size = store.fact(project, READING_FACT, {}), sum(len(item.places) for item in material.items.of(SAID))
    if size >= AFRESH_AT * state.get("size", 0):  # so that what was said once long ago meets what was said today
        with store.transaction():
            reading.start_afresh(store, project)
            store.set_fact(project, READING_FACT, state | {"size": max(size, 1)})
    return write_digest(material, room, with_earlier)


def _apply(material: Material, answer: Reading, coverage: Coverage | None) -> Taken:
    store, project, cited = material.scope.store, material.scope.project.id, Cited(material)
    founded = [each for each in answer.lessons if cited.items(each.evidence)]
    for position, lesson in enumerate(founded):
        offer(cited, lesson, position)
    cited = Cited(material)  # some lessons have been replaced meanwhile
    for news in answer.known:
        revise(cited, news)
    corrections = cited.citations(
        CORRECTIONS, [each for each in cited.items(answer.corrections) if each.key[0] == SAID]
    )
    is_read = bool(founded) or not answer.lessons
    with store.transaction():
        cite(store, (each.model_copy(update={"text": ""}) for each in corrections))
        for each in corrections:
            note_correction(store, project, each.conversation, each.time)
        if coverage and is_read:
            repeated = [id for news in answer.known for id in news.repeated]
            evidence = [id for lesson in founded for id in lesson.evidence]
            reading.settle_items(store, project, [*answer.dismissed, *evidence, *repeated])
            reading.mark_read(store, project, coverage.spans)
            state = store.fact(project, READING_FACT, {}) | {"files": coverage.files}
            store.set_fact(project, READING_FACT, state)
            store.set_fact(project, SHOWN_FACT, None)
        store.set_fact(project, ANSWER_FACT, None)
    return Taken([each.text for each in answer.lessons if each not in founded], is_read)


def _lock(scope: Scope) -> BaseFileLock:
    os.makedirs(scope.project.in_state(), exist_ok=True)
    return FileLock(scope.project.in_state("reading.lock"))
