"""Turning text into the words that the index holds and that a query looks for."""

import re
from functools import cache, lru_cache

CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3"  # kana, Han and Hangul; 07_library.sql has the same ranges
MAX_READ = 10_000  # characters of a query that count
# English function words. They say nothing of a topic, and a small library cannot tell that by counting.
STOP_WORDS = frozenset(
    """a about above after again all also am an and any are as at be because been before being below between both but
    by can could d did do does doing don down during each either few for from further had has have having he her here
    him his how i if in into is it its just let ll m may me might more most much must my no nor not now of off on once
    only or other our out over own please re s same shall she should so some such t than that the their them then there
    these they this those through to too under until up us ve very via was we were what when where whether which while
    who whom why will with within without would yet you your""".split()
)
# Words of nearly any request to a coding agent: sharing one with a skill is weak evidence that the skill fits.
EVERYDAY_WORDS = """add agent app application ask based best better bug build call change check class clean code command
    config create current data default delete different directory edit error example existing explain fail feature file
    find first fix folder follow function generate get give go good guide handle help implement improve include input
    issue keep know like line list look main make method missing module move name need new next number one open output
    page path problem project provide put read remove rename repo repository request result return review right run save
    script see set show skill small start step still support sure system take task tell test thing think time tool try
    two type update use user value want way work write wrong
    一下 一个 使用 代码 修改 函数 可以 如何 帮我 怎么 文件 添加 这个 问题 需要 项目"""


def with_bigrams(text: str) -> str:
    """CJK text has no spaces, so each of its characters is set apart together with the next."""
    return text if text.isascii() else re.sub(f"([{CJK}])(?=([{CJK}]?))", r" \1\2 ", text)


def words_of(text: str) -> list[str]:
    """The words in order, with CJK runs as bigrams."""
    text = text[:MAX_READ].lower()
    if not text.isascii() and any(letter >= CJK[0] for letter in text):  # the pattern is slow to compile
        text = re.sub(f"[{CJK}]+", lambda run: f" {' '.join(with_bigrams(run[0]).split()[:-1]) or run[0]} ", text)
    return re.findall(r"[^\W_]+", text)


@lru_cache(maxsize=8192)
def stem(word: str) -> str:
    """Enough to see that two words are one. The index has Porter's stemmer, which Python cannot call."""
    for ending in ("ies", "ied", "ing", "ions", "ion", "ments", "ment", "ed", "es", "s", "e", "y"):
        if word.endswith(ending) and len(word) - len(ending) >= 3:
            word = word.removesuffix(ending)
            break
    return word[:-1] if len(word) > 3 and word[-1] == word[-2] and word[-1].isalpha() else word


def stems_in_order(text: str) -> list[str]:
    return [stem(word) for word in words_of(text) if word not in STOP_WORDS]


def stems_of(text: str) -> set[str]:
    return set(stems_in_order(text))


@cache
def everyday_stems() -> frozenset[str]:
    return frozenset(stems_of(EVERYDAY_WORDS))


def match_expression(word: str) -> str:
    """One word as FTS5 reads it. A lone CJK character is the start of a bigram."""
    return f'"{word}"*' if len(word) == 1 and word >= CJK[0] else f'"{word}"'
