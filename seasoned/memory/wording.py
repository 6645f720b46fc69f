"""Gives a short lesson the form of a memory: its kind, its description and its name."""

from collections.abc import Collection
from itertools import count

from seasoned.base.display import one_line
from seasoned.base.text import fingerprint
from seasoned.memory.recall.lesson_text import SHORT, lesson_text
from seasoned.memory.skill_file import skill_name
from seasoned.memory.store.records import Memory

TOPIC_WORDS, TOPIC_CHARACTERS, NAME_HASH = 3, 30, 6


def memory_for(text: str, taken: Collection[str], has_room: bool = True) -> Memory:
    """A principle if there is room for one and it is short, or else a skill.

    The description is the text again, because that is all that a host shows of an exported memory.
    """
    text = text.strip()
    names = (f"{_topic(text)}-{fingerprint(text, attempt)[:NAME_HASH]}" for attempt in count())
    return Memory(
        name=next(name for name in names if name not in taken),
        kind="principle" if has_room and len(text) <= SHORT else "skill",
        description=one_line(text, SHORT),
        body=text,
    )


def _topic(text: str) -> str:
    """The first command or file that the text quotes. A name outlives rewording, so it takes no side."""
    for code in text.split("`")[1:-1:2]:
        words = [word for word in code.split()[:TOPIC_WORDS] if word.isascii() and not set(word) & set("/\\=~:")]
        if any(letter.isalpha() for letter in "".join(words)):
            return f"about-{skill_name(' '.join(words))[:TOPIC_CHARACTERS].strip('-')}"
    return "lesson"


def text_alone(memory: Memory) -> Memory:
    """Without its triggers. A tip is only ever shown by one, so it becomes a lesson for the briefing."""
    if memory.kind != "tip":
        return memory.model_copy(update={"triggers": []})
    briefed = memory_for(lesson_text(memory.description, memory.body, memory.triggers), ())
    return memory.model_copy(update=briefed.model_dump(include={"kind", "description", "body", "triggers"}))
