"""Turning text into the words that the index holds and that a query looks for."""

import re

CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3"  # kana, Han and Hangul; 07_library.sql has the same ranges
MAX_QUERY = 20_000
# English function words. They say nothing of a topic, and a small library cannot tell that by counting.
STOP_WORDS = frozenset(
    """a about above after again all also am an and any are as at be because been before being below between both but
    by can could d did do does doing don down during each either few for from further had has have having he her here
    him his how i if in into is it its just let ll m may me might more most much must my no nor not now of off on once
    only or other our out over own please re s same shall she should so some such t than that the their them then there
    these they this those through to too under until up us ve very via was we were what when where whether which while
    who whom why will with within without would yet you your""".split()  # noqa: SIM905
)


def with_bigrams(text: str) -> str:
    """CJK text has no spaces, so each of its characters is set apart together with the next."""
    return text if text.isascii() else re.sub(f"([{CJK}])(?=([{CJK}]?))", r" \1\2 ", text)


def words_of(text: str) -> list[str]:
    """The words in order, with CJK runs as bigrams."""
    text = text[:MAX_QUERY].lower()
    if not text.isascii() and any(letter >= CJK[0] for letter in text):  # the pattern is slow to compile
        text = re.sub(f"[{CJK}]+", lambda run: f" {' '.join(with_bigrams(run[0]).split()[:-1]) or run[0]} ", text)
    return re.findall(r"[^\W_]+", text)


def match_expression(word: str) -> str:
    """One word as FTS5 reads it. A lone CJK character is the start of a bigram."""
    return f'"{word}"*' if len(word) == 1 and word >= CJK[0] else f'"{word}"'
