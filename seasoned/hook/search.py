"""Ranking the skills that a project sees, for keywords or a whole task."""

import sqlite3
from collections import namedtuple

from seasoned.hook.shelves import ON_A_SHELF, VISIBLE, visibility
from seasoned.hook.terms import STOP_WORDS, match_expression, words_of

Hit = namedtuple("Hit", ["name", "evidence", "description", "score"])


def count_skills(connection: sqlite3.Connection, project_id: str, root: str) -> int:
    sql = f"SELECT count(DISTINCT name) FROM skills WHERE {ON_A_SHELF}"
    return int(connection.execute(sql, visibility(project_id, root)).fetchone()[0])


def search_skills(connection: sqlite3.Connection, project_id: str, root: str, query: str, limit: int) -> list[Hit]:
    words = [word for word in dict.fromkeys(words_of(query)) if word not in STOP_WORDS][:64]
    values = {**visibility(project_id, root), "limit": limit, "match": " OR ".join(map(match_expression, words))}
    if not words:
        sql = f"SELECT name, evidence, description, 0.0 FROM skills WHERE {VISIBLE} ORDER BY pinned DESC, precedence, name"
    else:
        sql = f"""SELECT skills.name, evidence, skills.description, -rank FROM skill_heads JOIN skills ON id = skill_heads.rowid
            WHERE skill_heads MATCH :match AND {VISIBLE} ORDER BY rank"""
    return [Hit(*row) for row in connection.execute(f"{sql} LIMIT :limit", values)]


def fitting_skills(connection: sqlite3.Connection, project_id: str, root: str, prompt: str) -> list[Hit]:
    words = set(words_of(prompt)) - STOP_WORDS
    hits = search_skills(connection, project_id, root, prompt, 3)
    return [hit for hit in hits if len(words & set(words_of(f"{hit.name} {hit.description}"))) > 1]
