"""Finds the skills that fit some keywords or a whole task, among the sources that a checkout sees."""

import json
import math
import os
import sqlite3
from collections import namedtuple

from seasoned.base.paths import EVERYWHERE
from seasoned.memory.recall.ranking import Ranking, bonuses
from seasoned.memory.recall.words import everyday_stems, stems_of, words_of

FOLDERS = (os.path.join(".agents", "skills"), os.path.join(".claude", "skills"))
OWN_SOURCE = "skills"  # in the Seasoned home
COPIED_SOURCE = "copied"  # what `copy_index` put into a replay arm's store
# Ends the source of a skill that only the user may invoke. No search finds it there, but it still hides its namesakes.
USERS_ALONE = "!"

# A condition on `skills`, given the parameters from `visibility`.
_SOURCES = "(SELECT value FROM json_each(:sources))"
IN_A_SOURCE = f"+skills.shelf IN {_SOURCES}"
_IS_NEAREST = f"""NOT EXISTS (
    SELECT 1 FROM skills AS rival WHERE rival.name = skills.name AND rtrim(rival.shelf, '{USERS_ALONE}') IN {_SOURCES}
    AND (rival.precedence, rival.path) < (skills.precedence, skills.path))"""
VISIBLE = f"{IN_A_SOURCE} AND {_IS_NEAREST}"
VISIBLE_TO_THE_USER = f"rtrim(skills.shelf, '{USERS_ALONE}') IN {_SOURCES} AND {_IS_NEAREST}"

Hit = namedtuple("Hit", ["id", "name", "evidence", "description", "pinned", "score"])
COLUMNS = ", ".join(Hit._fields[:-1])

RERANKED = 20
REREAD = 12
WHOLE_TASK_WORDS = 15  # a shorter query counts as keywords, and is not worth the time of a second reading
NAME_BONUS = 0.2  # for a skill whose whole name is in the query
MAX_FITTING = 3
HOOK_ROWS = 2_000  # a host waits for the hook, so it scores no bodies, and no more heads than this
EVERYDAY_WEIGHT = 0.2
# The more skills there are, the better the best chance match is, so the bar rises with their number.
FIT_BAR = 0.3
FIT_BAR_RISE = 0.15  # for each tenfold


def file_sources(root: str, folder: str = "") -> dict[str, float]:
    """Each source with its precedence, for work in a folder of the checkout.

    The sources outside the checkout have the same names in every process.
    """
    fixed = [
        *(os.path.join(root, name) for name in FOLDERS),
        OWN_SOURCE,
        *(os.path.join("~", name) for name in FOLDERS),
    ]
    sources: dict[str, float] = {source: precedence for precedence, source in enumerate(fixed)}
    parts = folder.split(os.sep) if folder else []
    for depth in range(1, len(parts) + 1):
        for place, name in enumerate(FOLDERS):
            # The deeper, the earlier, between learned skills at -1 and the top folder at 0.
            sources[os.path.join(root, *parts[:depth], name)] = 1 / (len(FOLDERS) * depth + 1 - place) - 1
    return sources


def storable(path: str) -> str:
    """SQLite refuses the lone surrogates that stand for a path's undecodable bytes."""
    return path if path.isascii() else path.encode(errors="backslashreplace").decode()


def visibility(project_id: str, root: str, folder: str = "") -> dict[str, str]:
    """With no project, only people's skills are visible."""
    learned = [project_id, EVERYWHERE] if project_id else []
    return {"sources": json.dumps([*learned, *map(storable, file_sources(root, folder)), COPIED_SOURCE])}


def count_skills(connection: sqlite3.Connection, project_id: str, root: str, folder: str = "") -> int:
    sql = f"SELECT count(DISTINCT name) FROM skills INDEXED BY skills_by_name WHERE {IN_A_SOURCE}"
    return int(connection.execute(sql, visibility(project_id, root, folder)).fetchone()[0])


def search_skills(
    connection: sqlite3.Connection, project_id: str, root: str, query: str, limit: int, folder: str = ""
) -> list[Hit]:
    """Best first. An empty query gives the top of the index: pinned skills, learned ones, then the project's own."""
    seen = visibility(project_id, root, folder)
    if query.strip():
        connection.execute("SAVEPOINT search")  # one lock and one state of the index for the many reads
        try:
            return _search(connection, seen, query.strip(), limit)
        finally:
            if connection.in_transaction:  # a disk fault ends it
                connection.execute("RELEASE search")
    sql = f"SELECT {COLUMNS}, 0.0 FROM skills WHERE {VISIBLE} ORDER BY pinned DESC, precedence, name"
    return [Hit(*row) for row in connection.execute(f"{sql} LIMIT :limit", {**seen, "limit": limit})]


def fitting_skills(
    connection: sqlite3.Connection, project_id: str, root: str, prompt: str, folder: str = ""
) -> list[Hit]:
    """The few skills worth mentioning unasked. Usually there are none."""
    ranking = Ranking(connection, prompt)
    ranking.score_heads(HOOK_ROWS)
    hits = _ordered(_best(connection, visibility(project_id, root, folder), ranking, RERANKED), prompt)[:MAX_FITTING]
    fits = {hit: fit for hit in hits if (fit := _fit(hit, ranking)) >= FIT_BAR}
    if not fits:
        return []
    bar = FIT_BAR + FIT_BAR_RISE * math.log10(count_skills(connection, project_id, root, folder) or 1)
    return [hit for hit, fit in fits.items() if fit >= bar]


def _search(connection: sqlite3.Connection, seen: dict[str, str], query: str, limit: int) -> list[Hit]:
    ranking, whole_task = Ranking(connection, query), len(words_of(query)) >= WHOLE_TASK_WORDS
    ranking.score_heads()
    ranking.score_bodies(limit, whole_task)
    hits = _ordered(_best(connection, seen, ranking, max(limit, RERANKED)), query)
    if hits and whole_task:
        hits[:REREAD] = _ordered(_reread(connection, ranking, hits[:REREAD]), query)
    return hits[:limit]


def _best(connection: sqlite3.Connection, seen: dict[str, str], ranking: Ranking, wanted: int) -> list[Hit]:
    """The visible skills with the highest scores, each with its bonus for a name that is in the query."""
    ranked = sorted(ranking.scores, key=ranking.scores.__getitem__, reverse=True)
    hits: list[Hit] = []
    while len(hits) < wanted and (batch := ranked[: wanted - len(hits)]):
        del ranked[: len(batch)]
        sql = f"SELECT {COLUMNS} FROM skills WHERE id IN (SELECT value FROM json_each(:ids)) AND {VISIBLE}"
        for row in connection.execute(sql, {**seen, "ids": str(batch)}):
            name = stems_of(row[1])
            share = len(ranking.heads_with.keys() & name) / (len(name) or 1)
            hits.append(Hit._make((*row, ranking.scores[row[0]] * (1 + NAME_BONUS * share))))
    return hits


def _reread(connection: sqlite3.Connection, ranking: Ranking, hits: list[Hit]) -> list[Hit]:

    sql = "SELECT coalesce(original, body) FROM skill_bodies WHERE rowid = ?"
    texts = [f"{hit.name} {hit.description}\n{connection.execute(sql, (hit.id,)).fetchone()[0]}" for hit in hits]
    gains = bonuses(ranking.weights_of_stems(), texts)
    return [hit._replace(score=hit.score + gain * hits[0].score) for hit, gain in zip(hits, gains, strict=True)]


def _ordered(hits: list[Hit], query: str) -> list[Hit]:
    query = query.lower()
    return sorted(hits, key=lambda hit: (hit.name.lower() != query, -hit.score, hit.name))


def _fit(hit: Hit, ranking: Ranking) -> float:
    """How much a prompt and a skill's name and description share, for their lengths.

    BM25 cannot say this: its scale depends on the library, and a small one does not show which words are common.
    """
    name, everyday = stems_of(hit.name), everyday_stems()
    head = name | stems_of(hit.description)
    weights = {word: EVERYDAY_WEIGHT if word in everyday or len(word) < 2 else 1 for word in ranking.heads_with}
    shared = 0.0
    for word in weights.keys() & head:
        rarity = 1 / (1 + 10 * max(ranking.heads_with[word] - 1, 0) / (ranking.size + 40))
        shared += rarity * (2 if word in name else 1) * weights[word]
    return float(shared / ((sum(weights.values()) + 4) * (len(head) + 4)) ** 0.3)
