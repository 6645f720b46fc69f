"""The episodes that reflection may read. Of one whose case is held out, it may read only what the user said."""

import sqlite3

from seasoned.memory.store.records import Critique, Episode
from seasoned.memory.store.store import Store

_LEARNABLE = "episodes.project = ? AND NOT EXISTS (SELECT 1 FROM cases WHERE cases.episode = episodes.id AND held_out)"
_CRITIQUED = "FROM episodes JOIN critiques USING (id)"
# The tables that a diagnosis query can see, each with the query that fills it for one project.
DIAGNOSIS_TABLES = {
    "episodes(id, task, verdict, basis, corrected, steps, created)": (
        "SELECT id, substr(task, 1, 500), verdict, basis, corrected, "
        f"(SELECT count(*) FROM steps WHERE episode = episodes.id), episodes.created {_CRITIQUED}"
    ),
    "symptoms(episode, symptom)": f"SELECT episodes.id, value {_CRITIQUED}, json_each(symptoms)",
    "labels(episode, label)": f"SELECT episodes.id, value {_CRITIQUED}, json_each(labels)",
    "stumbles(episode, command)": f"SELECT episodes.id, value {_CRITIQUED}, json_each(stumbles)",
    "steps(episode, number, kind, tool, input, failed, output)": (
        "SELECT episodes.id, row_number() OVER (PARTITION BY episodes.id ORDER BY steps.time, steps.rowid), kind, "
        "tool, substr(input, 1, 300), failed, iif(failed, substr(output, -300), '') "
        f"{_CRITIQUED} JOIN steps ON episode = episodes.id"
    ),
    "loads(episode, skill)": f"SELECT episodes.id, value {_CRITIQUED}, json_each(loaded)",
}


def learnable_episodes(store: Store, project: str, limit: int) -> list[Episode]:
    """Newest first."""
    return store.episodes.find(_LEARNABLE, project, order="created DESC", limit=limit)


def held_out_corrections(store: Store, project: str) -> list[Episode]:
    return store.episodes.find(
        "project = ? AND corrected AND id IN (SELECT episode FROM cases WHERE held_out)", project
    )


def episodes_with_a_lesson(store: Store, project: str) -> list[Episode]:
    return store.episodes.find(f"{_LEARNABLE} AND lesson != ''", project)


def critiques_of_cases(store: Store, project: str) -> list[Critique]:
    return store.critiques.find("id IN (SELECT episode FROM cases WHERE project = ?)", project)


def copy_for_diagnosis(store: Store, project: str) -> sqlite3.Connection:
    """A database in memory that holds `DIAGNOSIS_TABLES` and nothing else."""
    copy = sqlite3.connect(":memory:")
    for table, source in DIAGNOSIS_TABLES.items():
        name, columns = table.rstrip(")").split("(")
        copy.execute(f"CREATE TABLE {table}")
        marks = ", ".join("?" * len(columns.split()))
        copy.executemany(f"INSERT INTO {name} VALUES ({marks})", store.execute(f"{source} WHERE {_LEARNABLE}", project))
    copy.commit()
    return copy


def episode_times(copy: sqlite3.Connection) -> dict[str, float]:
    """When each episode in a copy for diagnosis began."""
    return dict(copy.execute("SELECT id, created FROM episodes").fetchall())
