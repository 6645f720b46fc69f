"""Comparing short texts by their words, and making names from them."""

import hashlib
import re

SLUG_WORDS = 5
WORD = re.compile(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+(?:['’.-][^\W\u3400-\u9fff]+)*")
FILLER = re.compile(
    r"a|an|the|this|that|these|those|it|its|it's|that's|i|i'm|we|you|your|our|my|me|us|is|are|was|be|been|do|does|did"
    r"|to|of|in|on|at|for|with|from|by|as|and|or|but|so|if|then|than|here|there|please|just|also|again|actually|should"
    r"|must|can|could|would|will|have|has|need|want|use|using|always|instead|no|not|don't|dont|never|ok|okay|told|said"
    r"|project|repo|new|called|named|all|some|when|what|which|[的了是在请要不别用这那我你]"
)


def words(text: str) -> list[str]:
    return WORD.findall(text.lower().replace("’", "'"))


def content_words(text: str) -> list[str]:
    """The words that carry the meaning, with plurals folded."""
    return [re.sub(r"(?<=\w\w[^su])s$", "", word) for word in words(text) if not FILLER.fullmatch(word)]


def overlap(one: set[str], other: set[str]) -> float:
    return len(one & other) / len(one | other) if one and other else 0.0


def likeness(one: str, other: str) -> float:
    return overlap(set(content_words(one)), set(content_words(other)))


def one_line(text: str, limit: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= limit else text[: limit - 1].rsplit(" ", 1)[0] + "…"


def fingerprint(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:6]


def slug(text: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", text.lower())[:SLUG_WORDS])[:48].strip("-")


def unique_name(text: str, *identity: str) -> str:
    """A valid skill name that is the same whenever `identity` is."""
    return f"{slug(text) or 'note'}-{fingerprint(*identity)}"
