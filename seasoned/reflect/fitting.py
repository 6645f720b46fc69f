"""Fits texts into the room that a prompt has. Sizes are in bytes, which follow tokens better than characters do."""

from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")


def shares(texts: dict[str, str], room: int) -> dict[str, int]:
    """How many characters of each text fit. What a short one leaves goes to the longer ones."""
    lengths = {}
    for done, (key, text) in enumerate(sorted(texts.items(), key=lambda each: len(each[1]))):
        kept = text.encode()[: max(room, 0) // (len(texts) - done)].decode(errors="ignore")
        lengths[key], room = len(kept), room - size(kept)
    return lengths


def first_that_fit(things: Iterable[T], as_text: Callable[[T], str], room: int) -> dict[T, str]:
    fitting = {}
    for thing in things:
        if (room := room - size(text := as_text(thing))) < 0:
            break
        fitting[thing] = text
    return fitting


def size(text: str) -> int:
    return len(text.encode()) + 1
