"""A second reading of the best matches for a whole task. The index cannot tell where in a body a word stands, and a
skill says what it is for in its opening and its headings."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from seasoned.recall.terms import stems_in_order

READ_CHARS = 20_000
LEAD_CHARS = 2_500
# Each is a share of the best match's score, which the skill that is best in that respect gains.
LEAD_BONUS, HEADINGS_BONUS = 0.3, 0.2
SATURATION, LENGTH_DISCOUNT = 1.2, 0.75  # BM25's usual constants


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
