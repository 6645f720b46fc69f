"""Lets a person keep, reword or drop each lesson of a scan, with one key."""

from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from seasoned.base.paths import EVERYWHERE
from seasoned.cli.editing import Wording, reword_candidate, rewording
from seasoned.cli.one_key import Action, as_shown, ask_until_decided, may_release
from seasoned.cli.printing import say
from seasoned.cli.showing_lessons import INDENT, trigger_offer
from seasoned.gate import inbox
from seasoned.memory import releases
from seasoned.memory.catalogue import find_learned
from seasoned.memory.summaries import candidate_text

if TYPE_CHECKING:
    from seasoned.reflect.found import FoundLesson
    from seasoned.store.records import Candidate
    from seasoned.store.store import Scope


def ask_about(scope: "Scope", lesson: "FoundLesson") -> bool:
    """A lesson that the gate released is asked about too, with any offered trigger. False if the person quits."""
    waiting = trigger_offer(scope, lesson.candidate) if lesson.live else lesson.candidate

    def keep(wording: Wording | None = None, everywhere: bool = False, with_triggers: bool = True) -> bool:
        if waiting and not may_release(waiting, INDENT):
            return False
        if waiting:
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
        if lesson.live:
            releases.retire(scope, find_learned(scope, lesson.live.name))
        say(f"{INDENT}Dropped. It will not be offered again.", "green")
        return True

    actions: dict[str, Action] = {"keep": keep}
    if waiting and waiting.memory and waiting.memory.stopping:
        actions["text only"] = partial(keep, with_triggers=False)
    actions |= {"all projects": partial(keep, everywhere=True), "reword": reword, "drop": drop}
    return ask_until_decided(actions, INDENT)


def _approve(
    scope: "Scope", candidate: "Candidate", wording: Wording | None, everywhere: bool, with_triggers: bool
) -> None:
    if wording:
        candidate = candidate.model_copy(update={"memory": reword_candidate(scope, candidate, wording).memory})
    inbox.approve(scope, as_shown(scope, candidate), everywhere=everywhere, with_triggers=with_triggers)


def _adopt(scope: "Scope", name: str, wording: Wording | None, everywhere: bool) -> None:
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
