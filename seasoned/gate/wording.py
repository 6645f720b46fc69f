"""What the gate reads from a text without a model: its words, its commands and the files that it names."""

import re

from seasoned.memory.records.memories import Memory

FILLER = frozenset(
    "a about after all an and any are as at be before but by can do does each for from has have here how if in into "  # noqa: SIM905
    "is it its must need needs of on one or project should so task that the their then there this to use used using "
    "was we what when where which will with you your".split()
)
NEGATION = re.compile(r"\b(never|not|no|don['’]?t|avoid|without|instead of|rather than|mustn['’]?t)\b", re.I)
CODE = re.compile(r"```[^\n]*\n(.*?)```|`([^`\n]+)`", re.S)
PATH = re.compile(r"(?<![\w/.~-])(?:\./)?((?:[\w.-]+/)+[\w.-]*\w|[\w-]+\.[a-z]{1,5}\b|Makefile|justfile)")


def whole_text(memory: Memory) -> str:
    return f"{memory.description}\n{memory.body}"


def words(text: str) -> set[str]:
    """Content words, roughly stemmed. Chinese and Japanese, which have no spaces, count by pairs of characters."""
    found = re.findall(r"(?=([\u3040-\u9fff]{2}))", text) + re.findall(r"[^\W_\u3040-\u9fff]{2,}", text.lower())
    return {re.sub(r"(?<=\w{3})(ing|ed|es|s|e)$", "", word) for word in found if word not in FILLER}


def likeness(first: str, second: str) -> float:
    """The share of their content words that two texts have in common."""
    ours, theirs = words(first), words(second)
    return len(ours & theirs) / (len(ours | theirs) or 1)


def sentences(text: str) -> list[str]:
    return [sentence for sentence in re.split(r"(?<=[.!?])\s+(?=[A-Z])|\n", text) if sentence.strip()]


def code_in(text: str) -> list[str]:
    lines = (line.strip() for block, span in CODE.findall(text) for line in (block or span).splitlines())
    return list(dict.fromkeys(filter(None, lines)))


def paths_in(text: str) -> list[str]:
    return list(dict.fromkeys(PATH.findall(text)))
