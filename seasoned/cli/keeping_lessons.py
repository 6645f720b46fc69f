"""Lets a person keep, reword or drop each lesson of a scan, with one key."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

import click

from seasoned.base.paths import EVERYWHERE
from seasoned.cli.editing import Wording, reword_candidate, rewording
from seasoned.cli.one_key import Action, as_shown, ask_until_decided, may_release
from seasoned.cli.printing import say
from seasoned.cli.showing_lessons import INDENT, say_indented, trigger_offer
from seasoned.gate import inbox
from seasoned.memory import releases
from seasoned.memory.catalogue import find_learned
from seasoned.memory.recall.lesson_text import lesson_text
from seasoned.memory.recall.trigger import as_sentences
from seasoned.memory.store.records import Candidate
from seasoned.memory.store.store import Scope
from seasoned.memory.summaries import candidate_text

if TYPE_CHECKING:
    from seasoned.reflect.found import FoundLesson


def ask_about(scope: Scope, lesson: "FoundLesson", rest: Sequence[Candidate] = ()) -> bool:
    """A lesson that the gate released is asked about too, with any offered trigger. False if the person quits."""
    waiting = trigger_offer(scope, lesson.candidate) if lesson.live else lesson.candidate

    def keep(wording: Wording | None = None, everywhere: bool = False, with_triggers: bool = True) -> bool:
        if waiting and not may_release(waiting, INDENT):
            return False
        if waiting and lesson.live and not with_triggers:  # it is in use, so only the offer is declined
            inbox.reject(scope, as_shown(scope, waiting))
            _adopt(scope, lesson.candidate.subject, wording, everywhere)
        elif waiting:
            _approve(scope, waiting, wording, everywhere, with_triggers)
        else:
            _adopt(scope, lesson.candidate.subject, wording, everywhere)
        say(f"{INDENT}Kept{' for all your projects' * everywhere}.", "green")
        return True

    def reword() -> bool:
        text = _reworded(candidate_text(scope, lesson.candidate))
        return text != "" and keep(Wording(body=text))

    def drop() -> bool:
        if waiting:
            inbox.reject(scope, as_shown(scope, waiting))
        retired = releases.retire(scope, find_learned(scope, lesson.live.name)) if lesson.live else None
        undo = f"rollback {retired.id}" if retired else f"review reject {lesson.candidate.id} --undo"
        say(f"{INDENT}Dropped. It will not be offered again. To undo it: seasoned {undo}", "green")
        return True

    actions: dict[str, Action] = {"keep": keep}
    if waiting and waiting.memory and waiting.memory.triggers:
        actions["text only"] = partial(keep, with_triggers=False)
    actions |= {"all projects": partial(keep, everywhere=True), "reword": reword, "drop": drop}
    if waiting and inbox.is_routine(waiting) and rest:
        actions["everything left"] = partial(keep_the_rest, scope, [waiting, *rest])
    return ask_until_decided(actions, INDENT)


def keep_the_rest(scope: Scope, rest: list[Candidate]) -> bool:
    """List those that need no look of their own, and keep them if the person agrees."""
    routine = [each for each in rest if inbox.is_routine(each)]
    for each in routine:
        if each.memory:
            say_indented(lesson_text(each.memory.description, each.memory.body), "", "  -")
            say_indented(as_sentences(each.memory.triggers), "yellow")
    if is_agreed := click.confirm(f"{INDENT}Keep these {len(routine)}?", default=True):
        say(f"{INDENT}Kept {len(inbox.approve_together(scope, routine))}.", "green")
    return is_agreed


def _approve(
    scope: Scope, candidate: Candidate, wording: Wording | None, everywhere: bool, with_triggers: bool
) -> None:
    if wording:
        candidate = candidate.model_copy(update={"memory": reword_candidate(scope, candidate, wording).memory})
    inbox.approve(scope, as_shown(scope, candidate), everywhere=everywhere, with_triggers=with_triggers)


def _adopt(scope: Scope, name: str, wording: Wording | None, everywhere: bool) -> None:
    """Keeping a lesson that is in use changes its label to `approved`."""
    memory = find_learned(scope, name)
    if wording:
        with rewording(memory, wording) as reworded:
            releases.edit(scope, memory, reworded)
    else:
        releases.edit(scope, memory, memory)
    if everywhere and memory.project != EVERYWHERE:
        releases.move_memory(scope.store, scope.project.id, find_learned(scope, name), EVERYWHERE, "approved")


def _reworded(text: str) -> str | None:
    """Ask for a new one-line text, which is empty if the person cancels. None means that the editor is needed."""
    if "\n" in text:
        return None
    with suppress(ImportError):  # Windows has no readline
        import readline

        readline.add_history(text)
    return input(f"{INDENT}In your words (Up for the old text, Enter to cancel): ").strip()
