"""Counts a project's history into the items that a reading can cite: prompts, errors, commands and files.

Nothing here looks at what a sentence means. Prompts are grouped only if identical, and errors by their signature.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from seasoned.base.error_lines import exact_signature, is_setup_error, signature
from seasoned.base.shell.names import name_of, working_commands
from seasoned.base.text import fingerprint
from seasoned.history.moments import Moment, Thread
from seasoned.history.places import Place
from seasoned.history.planted_text import without_planted_lines

SAID, FAILED, COMMAND, FILE = "u", "e", "k", "p"  # the letter of an item's key and id
OWN_ITEM = 3  # conversations
LONGEST_NAMED = 500  # a longer line is a script of the moment, and slow to parse


@dataclass(eq=False)
class Item:
    key: str
    text: str
    places: list[Place] = field(default_factory=list)

    @cached_property
    def conversations(self) -> list[str]:
        return list(dict.fromkeys(place.conversation for place in self.places))


class Items:
    def __init__(self, threads: list[Thread]) -> None:
        self.threads = threads
        self.by_key: dict[str, Item] = {}
        self.spans: dict[str, tuple[float, float]] = {}  # when each conversation began and ended, oldest first
        self.hosts: dict[str, str] = {}
        self._named: dict[tuple[str, ...], Item] = {}
        for thread in threads:
            times = [moment.time for moment in thread.moments]
            began, ended = self.spans.get(thread.conversation, (min(times), max(times)))
            self.spans[thread.conversation] = min(began, *times), max(ended, *times)
            self.hosts.setdefault(thread.conversation, thread.host)
            for at in range(len(thread.moments)):
                self._count(Place(thread, at))
        for item in self.of(FAILED):
            self._split(item)

    def of(self, letter: str) -> list[Item]:
        return [item for key, item in self.by_key.items() if key[0] == letter]

    def recurring(self, letter: str) -> list[Item]:
        """Those of two or more conversations, the most widespread first."""
        found = [item for item in self.of(letter) if len(item.conversations) > 1]
        return sorted(found, key=lambda item: -len(item.conversations) * (1 + _is_about_the_setup(item)))

    def _count(self, place: Place) -> None:
        moment = place.moment
        if moment.kind == "user":
            # The same "yes" to another question is another item.
            asked = place.reply_before if ends_with_a_question(place.reply_before) else ""
            self._add(place, moment.text, SAID, " ".join(moment.text.split()), asked)
        elif moment.failed:
            if (error := error_of(moment)) and (kind := signature(error)):
                self._add(place, error, FAILED, kind, moment.tool)
        elif moment.kind == "shell":
            commands = working_commands(moment.text) if len(moment.text) <= LONGEST_NAMED else []
            for name in dict.fromkeys(filter(None, map(name_of, commands))):
                self._add(place, name, COMMAND, name)
        elif moment.kind in ("edit", "read"):
            for path in moment.text.splitlines():
                self._add(place, path, FILE, path)

    def _split(self, errors: Item) -> None:
        """One missing program is not another, so an error that keeps coming with the same names is its own item."""
        variants: dict[str, list[Place]] = defaultdict(list)
        for place in errors.places:
            variants[exact_signature(error_of(place.moment))].append(place)
        for exact, places in variants.items():
            if len({place.conversation for place in places}) >= OWN_ITEM and len(places) < len(errors.places):
                errors.places = [place for place in errors.places if exact_signature(error_of(place.moment)) != exact]
                errors.text = error_of(errors.places[0].moment)
                for place in places:
                    self._add(place, error_of(place.moment), FAILED, errors.key, exact)

    def _add(self, place: Place, text: str, *identity: str) -> None:
        if not (item := self._named.get(identity)):
            item = self._named[identity] = Item(identity[0] + fingerprint(identity), text)
            self.by_key[item.key] = item
        item.places.append(place)


def error_of(call: Moment) -> str:
    """The line that best says why a call failed. One that speaks to the agent is never shown to a model."""
    return next((line for line in call.errors if line not in call.planted and without_planted_lines(line)), "")


def ends_with_a_question(reply: str) -> bool:
    last_line = reply.rstrip().rpartition("\n")[2]
    return "?" in last_line or "？" in last_line


def _is_about_the_setup(item: Item) -> bool:
    """A failing test is ordinary work, so errors of the shell and the machine get twice the weight."""
    return item.key[0] == FAILED and is_setup_error(item.text)
