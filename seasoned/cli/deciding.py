"""Lets a person decide on one lesson after another, each with one key, in `seasoned scan` and `seasoned review`."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import click

from seasoned.base.errors import SeasonedError
from seasoned.base.paths import EVERYWHERE
from seasoned.cli.editing import reword_candidate, rewording
from seasoned.cli.printing import INDENT, say, say_indented, styled
from seasoned.gate import inbox
from seasoned.memory import releases
from seasoned.memory.catalogue import find_learned
from seasoned.memory.recall.lesson_text import lesson_text
from seasoned.memory.recall.trigger import as_sentences
from seasoned.memory.store.records import Candidate, LiveMemory, Memory
from seasoned.memory.store.store import Scope

Action = Callable[[], bool]  # what a key does; it returns whether that decided the lesson


@dataclass
class ToDecide:
    """A candidate, or a lesson that the gate put into use, or such a lesson with the offer of a trigger."""

    scope: Scope
    show: Callable[[], None]
    waiting: Candidate | None
    live: LiveMemory | None = None

    def actions(self) -> dict[str, Action]:
        """A key is its word's first letter, and no key has two meanings."""
        waiting = self.waiting
        if waiting and not self.live and (waiting.is_about_a_trigger or not waiting.memory):
            # It changes a lesson in use, where "keep" and "drop" would seem to be about that lesson.
            reword = {"reword": self.reword} if waiting.memory else {}
            return {"approve": self.keep, **reword, "decline": self.drop}
        keeps: dict[str, Action] = {"keep": self.keep}
        if waiting and waiting.memory and waiting.memory.triggers:
            keeps["text only"] = partial(self.keep, with_triggers=False)
        keeps["in all projects"] = partial(self.keep, everywhere=True)
        return ({} if waiting and waiting.file else keeps) | {"reword": self.reword, "drop": self.drop}

    def keep(self, everywhere: bool = False, with_triggers: bool = True) -> bool:
        scope, waiting, live = self.scope, self.waiting, self.live
        if waiting and waiting.state == "quarantined" and not click.confirm(f"{INDENT}Keep it despite the quarantine?"):
            return False
        with scope.store.transaction():
            if live and not (waiting and with_triggers):
                text = (waiting and waiting.memory) or live
                self._reject()
                release = releases.edit(scope, live, text.model_copy(update={"triggers": live.triggers}))
                if everywhere and live.project != EVERYWHERE:
                    edited = find_learned(scope, live.name)
                    release = releases.move_memory(scope.store, scope.project.id, edited, EVERYWHERE, "approved")
            else:
                release = inbox.approve(scope, self._as_shown(), everywhere=everywhere, with_triggers=with_triggers)
        done = "Kept" if "keep" in self.actions() else "Approved"
        return _done(done + " for all your projects" * everywhere, f"rollback {release.id}")

    def reword(self) -> bool:
        """A waiting lesson is asked about again. One that is in use has the new words at once."""
        memory = self.waiting.memory if self.waiting else self.live
        assert memory, "a retirement has no text"
        is_one_line = "\n" not in memory.body.strip() and "keep" in self.actions()
        text = _typed_in_place_of(memory.body.strip()) if is_one_line else None  # with none, the editor opens
        if text == "":
            return False
        if self.waiting:
            self.waiting = reword_candidate(self.scope, self._as_shown(), body=text)
            _list([self.waiting.memory])
        elif self.live:
            with rewording(self.live, body=text) as reworded:
                return _done("Kept", f"rollback {releases.edit(self.scope, self.live, reworded).id}")
        return False

    def drop(self) -> bool:
        with self.scope.store.transaction():
            rejected, retired = self._reject(), self.live and releases.retire(self.scope, self.live)
        done = "Dropped" if "drop" in self.actions() else "Declined, and the lesson stays as it is"
        undo = f"rollback {retired.id}" if retired else f"review reject {rejected} --undo"
        return _done(f"{done}. It will not be offered again", undo)

    def _reject(self) -> str | None:
        """Reject the candidate, if there is one, and return its id."""
        if self.waiting:
            inbox.reject(self.scope, self._as_shown())
        return self.waiting.id if self.waiting else None

    def _as_shown(self) -> Candidate:
        """Reload the candidate, and refuse it if the worker changed it while the person was reading."""
        shown = self.waiting
        assert shown
        now = self.scope.store.candidates.resolve(shown.project, shown.id)
        if now.memory != shown.memory or (now.state == "quarantined") != (shown.state == "quarantined"):
            raise SeasonedError("This lesson has changed since it was shown. Skip it, and run `seasoned review` again.")
        return now


def decide_in_turn(scope: Scope, lessons: Sequence[ToDecide]) -> None:
    """Show each lesson and ask about it, until the person quits."""
    for at, lesson in enumerate(lessons):
        waiting, live = lesson.waiting, lesson.live
        if waiting and not live and not scope.store.candidates.count_having(id=waiting.id, state=inbox.UNDECIDED):
            continue  # it was decided meanwhile, say with everything left
        lesson.show()
        is_decided = not waiting and live and live.evidence == "approved"
        while not is_decided:
            actions = lesson.actions()
            if lesson.waiting and inbox.is_routine(lesson.waiting) and lessons[at + 1 :]:
                actions["everything left"] = partial(_keep_together, scope, lessons[at:])
            if (chosen := _read_choice([*actions, "skip", "quit"])) == "quit":
                return
            try:
                is_decided = chosen == "skip" or actions[chosen]()
            except (SeasonedError, click.ClickException) as error:
                say(f"{INDENT}{error}", "red")


def _read_choice(words: list[str]) -> str:
    by_key = {word[0]: word for word in words}
    click.echo(INDENT + styled("  ".join(f"[{word[0]}]{word[1:]}" for word in words), "bold") + " ", nl=False)
    # An arrow key arrives as one sequence that ends in a letter, and must not count as that letter.
    while (key := click.getchar().lower()) not in by_key:
        if not key:
            raise click.Abort  # the terminal was closed
    say(key)
    return by_key[key]


def _keep_together(scope: Scope, lessons: Sequence[ToDecide]) -> bool:
    """List those that need no look of their own, and keep them if the person agrees."""
    routine = [each.waiting for each in lessons if each.waiting and inbox.is_routine(each.waiting)]
    _list(each.memory for each in routine)
    if is_agreed := click.confirm(f"{INDENT}Keep these {len(routine)}?", default=True):
        say(f"{INDENT}Kept {len(inbox.approve_together(scope, routine))}.", "green")
    return is_agreed


def _list(memories: Iterable[Memory | None]) -> None:
    for memory in filter(None, memories):
        say_indented(lesson_text(memory.description, memory.body), "", "  -")
        say_indented(as_sentences(memory.triggers), "yellow")


def _typed_in_place_of(text: str) -> str:
    with suppress(ImportError):  # Windows has no readline
        import readline

        readline.add_history(text)
    return input(f"{INDENT}In your words (Up for the old text, Enter to cancel): ").strip()


def _done(what: str, undo: str) -> bool:
    say(f"{INDENT}{what}. To undo it: seasoned {undo}", "green")
    return True
