"""Finding the skills that a project sees, for keywords or a whole task."""

import math
import sqlite3
from collections import namedtuple

from seasoned.hook.ranking import Ranking
from seasoned.hook.shelves import ON_A_SHELF, VISIBLE, visibility
from seasoned.hook.terms import EVERYDAY_WORDS, stems_of

Hit = namedtuple("Hit", ["name", "evidence", "description", "pinned", "score"])
COLUMNS = "name, evidence, description, pinned"

RERANKED = 20
NAME_BONUS = 0.2  # for a skill whose whole name is in the query
MAX_FITTING = 3
HOOK_ROWS = 2_000  # a host waits for the hook, so it scores no bodies, and no more heads than this
EVERYDAY_WEIGHT = 0.2
# The more skills there are, the better the best chance match is, so the bar rises with their number.
FIT_BAR = 0.32
FIT_BAR_RISE = 0.13  # for each tenfold


def count_skills(connection: sqlite3.Connection, project_id: str, root: str) -> int:
    sql = f"SELECT count(DISTINCT name) FROM skills INDEXED BY skills_by_name WHERE {ON_A_SHELF}"
    return int(connection.execute(sql, visibility(project_id, root)).fetchone()[0])


def search_skills(connection: sqlite3.Connection, project_id: str, root: str, query: str, limit: int) -> list[Hit]:
    """Best first. An empty query gives the top of the index: pinned skills, learned ones, then the project's own."""
    seen = visibility(project_id, root)
    if query.strip():
        ranking = Ranking(connection, query)
        ranking.score_heads()
        ranking.score_bodies(limit)
        return _best(connection, seen, ranking, query.strip(), limit)
    sql = f"SELECT {COLUMNS}, 0.0 FROM skills WHERE {VISIBLE} ORDER BY pinned DESC, precedence, name"
    return [Hit(*row) for row in connection.execute(f"{sql} LIMIT :limit", {**seen, "limit": limit})]


def fitting_skills(connection: sqlite3.Connection, project_id: str, root: str, prompt: str) -> list[Hit]:
    """The few skills worth mentioning unasked. Usually there are none."""
    ranking = Ranking(connection, prompt)
    ranking.score_heads(HOOK_ROWS)
    hits = _best(connection, visibility(project_id, root), ranking, prompt, MAX_FITTING)
    fits = {hit: fit for hit in hits if (fit := _fit(hit, ranking)) >= FIT_BAR}
    if not fits:
        return []
    bar = FIT_BAR + FIT_BAR_RISE * math.log10(count_skills(connection, project_id, root) or 1)
    return [hit for hit, fit in fits.items() if fit >= bar]


def _best(connection: sqlite3.Connection, seen: dict[str, str], ranking: Ranking, query: str, limit: int) -> list[Hit]:
    sql = f"SELECT {COLUMNS} FROM skills WHERE id = :id AND {VISIBLE}"
    hits: list[Hit] = []
    for skill in sorted(ranking.scores, key=ranking.scores.__getitem__, reverse=True):
        if row := connection.execute(sql, {**seen, "id": skill}).fetchone():
            name = stems_of(row[0])
            share = len(ranking.heads_with.keys() & name) / (len(name) or 1)
            hits.append(Hit._make((*row, ranking.scores[skill] * (1 + NAME_BONUS * share))))
            if len(hits) >= max(limit, RERANKED):
                break
    return sorted(hits, key=lambda hit: (hit.name.lower() != query.lower(), -hit.score, hit.name))[:limit]


def _fit(hit: Hit, ranking: Ranking) -> float:
    """How much a prompt and a skill's name and description share, for their lengths.

    BM25 cannot say this: its scale depends on the library, and a small one does not show which words are common.
    """
    name, everyday = stems_of(hit.name), stems_of(EVERYDAY_WORDS)
    head = name | stems_of(hit.description)
    shared = 0.0
    for word in ranking.heads_with.keys() & head:
        rarity = 1 / (1 + 10 * max(ranking.heads_with[word] - 1, 0) / (ranking.size + 40))
        shared += rarity * (2 if word in name else 1) * (EVERYDAY_WEIGHT if word in everyday or len(word) < 2 else 1)
    return float(shared / ((len(ranking.heads_with) + 4) * (len(head) + 4)) ** 0.3)
