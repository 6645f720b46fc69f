"""What reflection may read. An episode whose case is held out is never among it."""

import sqlite3

from seasoned.store.records import Critique, Episode
from seasoned.store.store import Store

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


def episodes_with_a_lesson(store: Store, project: str) -> list[Episode]:
    return store.episodes.find(f"{_LEARNABLE} AND lesson != ''", project)


def critiques_of_cases(store: Store, project: str) -> list[Critique]:
    return store.critiques.find("id IN (SELECT episode FROM cases WHERE project = ?)", project)


def labelled_tasks(store: Store, episode: Episode, limit: int) -> list[tuple[str, str]]:
    """The start of the task and the first label of the latest other episodes that a model critiqued."""
    return store.execute(
        f"SELECT substr(task, 1, 500), json_extract(labels, '$[0]') {_CRITIQUED} "
        "WHERE critiques.project = ? AND id != ? AND account != '' AND labels != '[]' "
        "ORDER BY critiques.rowid DESC LIMIT ?",
        *(episode.project, episode.id, limit),
    ).fetchall()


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


def read_critiques(store: Store, project: str) -> list[tuple[str, str, Critique]]:
    """Each critique that holds lessons, after its episode and that episode's session, oldest work first."""
    rows = store.execute(
        f"SELECT id, session {_CRITIQUED} WHERE {_LEARNABLE} AND lessons != '[]' ORDER BY episodes.created", project
    ).fetchall()
    critiques = {each.id: each for each in store.critiques.having(id=[episode for episode, _ in rows])}
    return [(episode, session, critiques[episode]) for episode, session in rows]


def unread_by_promise(store: Store, project: str) -> list[str]:
    """The closed episodes that no model has read, those first in which the user stepped in most and most failed."""
    rows = store.execute(
        "SELECT episodes.id FROM episodes JOIN steps ON episode = episodes.id "
        "LEFT JOIN critiques ON critiques.id = episode "
        f"WHERE {_LEARNABLE} AND state = 'closed' AND NOT coalesce(steps_read, 0) GROUP BY episodes.id "
        "ORDER BY 3 * sum(kind = 'correction') + min(sum(kind = 'prompt'), 10) + min(sum(failed), 10) / 2.0 DESC, "
        "episodes.created DESC",
        project,
    )
    return [episode for (episode,) in rows]
