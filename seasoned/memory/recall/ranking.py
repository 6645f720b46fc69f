"""Scores skills for a query: BM25 over names and descriptions, plus BM25 over bodies for its most telling words.

For a whole task, the best matches are then read and ranked again.
"""

import math
import re
import sqlite3
from collections import Counter
from collections.abc import Mapping, Sequence

from seasoned.memory.recall.words import STOP_WORDS, match_expression, stem, stems_in_order, words_of

MAX_WORDS = 150
REPEAT_POWER = 0.3  # a word said ten times counts twice
OPENING_WORDS = 10  # a task names its subject first: the first word counts twice, the tenth one and a half times
HEAD_SCORES = "SELECT rowid, bm25(skill_heads, 2, 1) FROM skill_heads WHERE skill_heads MATCH ?"
BODY_SCORES = "SELECT rowid, bm25(skill_bodies, 0.5) FROM skill_bodies WHERE skill_bodies MATCH ?"
HEAD_COUNT = "SELECT count(*) FROM skill_heads WHERE skill_heads MATCH ?"
BODY_COUNT = "SELECT count(*) FROM (SELECT 1 FROM skill_bodies WHERE skill_bodies MATCH ? LIMIT ?)"
# Time goes with the rows scored, so bodies get an allowance of rows, in multiples of the library's size.
ROWS_A_WORD = 0.08
ROWS_A_KEYWORD = 0.015  # keywords name their topic, as heads do, so only the rarest find more in a body
MOST_ROWS = 2.4
FREE_ROWS = 200
COMMON_SHARE = 0.35  # a word in more bodies than this tells too little to be worth its time

READ_CHARS = 20_000
LEAD_CHARS = 2_500
# Each is a share of the best match's score, which the skill that is best in that respect gains.
LEAD_BONUS, HEADINGS_BONUS = 0.3, 0.2
SATURATION, LENGTH_DISCOUNT = 1.2, 0.75  # BM25's usual constants


class Ranking:
    def __init__(self, connection: sqlite3.Connection, query: str) -> None:
        self._connection = connection
        self.size: int = connection.execute("SELECT count(*) FROM skills").fetchone()[0]
        self.scores: dict[int, float] = {}  # by the id of a skill, visible or not
        self._words = _weighted_words(query) if self.size else {}
        self._heads = {word: self._ask(HEAD_COUNT, word)[0][0] for word in self._words}
        self.heads_with = {stem(word): count for word, count in self._heads.items()}

    def score_heads(self, allowance: float = math.inf) -> None:
        for word in self._most_telling(self._heads):
            if self._heads[word] <= allowance:
                allowance -= self._heads[word]
                self._add(self._ask(HEAD_SCORES, word), self._words[word])

    def score_bodies(self, wanted: int, whole_task: bool) -> None:
        """Go past the allowance only while fewer than `wanted` skills have matched."""
        common = max(FREE_ROWS, int(self.size * COMMON_SHARE))
        counts = {word: self._ask(BODY_COUNT, word, common)[0][0] for word in self._words}
        rows_a_word = ROWS_A_WORD if whole_task else ROWS_A_KEYWORD
        allowance = FREE_ROWS + self.size * min(rows_a_word * len(counts), MOST_ROWS)
        for word in self._most_telling(counts):
            if (counts[word] < common and counts[word] <= allowance) or len(self.scores) < wanted:
                allowance -= counts[word]
                self._add(self._ask(BODY_SCORES, word), self._words[word])

    def weights_of_stems(self) -> dict[str, float]:
        return {stem(word): weight * self._rarity(self._heads[word]) for word, weight in self._words.items()}

    def _most_telling(self, counts: dict[str, int]) -> list[str]:
        return sorted(filter(counts.get, counts), key=lambda word: -self._words[word] * self._rarity(counts[word]))

    def _ask(self, sql: str, word: str, *values: int) -> list[tuple[int, ...]]:
        return self._connection.execute(sql, (match_expression(word), *values)).fetchall()

    def _add(self, rows: list[tuple[int, ...]], weight: float) -> None:
        rarity_in_fts5 = math.log(max(self.size - len(rows) + 0.5, 0.5) / (len(rows) + 0.5))
        factor = -weight * self._rarity(len(rows)) / (rarity_in_fts5 if rarity_in_fts5 > 0 else 1e-6)
        scores = self.scores
        for skill, score in rows:
            scores[skill] = scores.get(skill, 0.0) + factor * score

    def _rarity(self, rows: int) -> float:
        return math.log((self.size + 1) / (min(rows, self.size) + 0.5))


def _weighted_words(query: str) -> dict[str, float]:
    """One spelling of each word of the query, with its weight."""
    words = words_of(query)
    spellings: dict[str, list[str]] = {}
    for word in [word for word in words if word not in STOP_WORDS] or words:
        spellings.setdefault(stem(word), []).append(word)
    weights = {
        said[0]: len(said) ** REPEAT_POWER * (1 + OPENING_WORDS / (OPENING_WORDS + place))
        for place, said in enumerate(spellings.values())
    }
    return {word: weights[word] for word in sorted(weights, key=weights.__getitem__, reverse=True)[:MAX_WORDS]}


def bonuses(weights: Mapping[str, float], skills: Sequence[str]) -> list[float]:
    """One for each skill's text. `weights` says how telling each stem of the query is."""
    prose = ["".join(text[:READ_CHARS].split("```")[::2]) for text in skills]
    leads = _shares(weights, [text[:LEAD_CHARS] for text in prose])
    headings = _shares(weights, [" ".join(re.findall(r"\n#+ (.*)", text)) for text in prose])
    return [LEAD_BONUS * lead + HEADINGS_BONUS * heading for lead, heading in zip(leads, headings, strict=True)]


def _shares(weights: Mapping[str, float], texts: list[str]) -> list[float]:
    """Each text's BM25 score, as a share of the highest."""
    stemmed = list(map(stems_in_order, texts))
    usual_length = sum(map(len, stemmed)) / len(stemmed) or 1
    scores = []
    for stems in stemmed:
        damping = SATURATION * (1 - LENGTH_DISCOUNT + LENGTH_DISCOUNT * len(stems) / usual_length)
        counts = Counter(filter(weights.__contains__, stems))
        scores.append(sum(weights[stem] * count / (count + damping) for stem, count in counts.items()))
    return [score / (max(scores) or 1) for score in scores]
