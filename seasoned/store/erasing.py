"""Erasing from the database for good: the rows, and then every page, index and log that held them."""

import json
from collections.abc import Iterable

from seasoned.base.project import EVERYWHERE, Project
from seasoned.recall.shelves import FOLDERS, storable
from seasoned.store.forgotten import mark_episode, mark_project
from seasoned.store.lineage import Lineage
from seasoned.store.records.episodes import Episode
from seasoned.store.records.trials import JUDGING_FACT
from seasoned.store.store import Store

UNSCRUBBED_FACT = "unscrubbed"
AMONG = "IN (SELECT value FROM json_each(?1))"


def erase_episodes(store: Store, episodes: list[Episode], lineage: Lineage) -> None:
    listed = _listed(episode.id for episode in episodes)
    with store.transaction():
        _erase_lineage(store, lineage)
        for episode in episodes:
            mark_episode(store, episode)
            _erase_history(store, episode)
            store.execute("DELETE FROM facts WHERE project = ? AND key = 'learning_problems'", episode.project)
            # A diagnosis that a model wrote since may search for the episode's words.
            written_since = "project = ? AND origin = 'model' AND created > ?"
            store.execute(f"DELETE FROM queries WHERE {written_since}", episode.project, episode.created)
        store.execute(f"DELETE FROM attempts WHERE {_holds('evidence')}", listed)
        store.execute(f"DELETE FROM jobs WHERE subject {AMONG}", listed)
        store.episodes.delete(f"id {AMONG}", listed)  # its steps, plan, review and critique go with it


def erase_project(store: Store, project: Project, lineage: Lineage) -> None:
    tables = store.execute(
        "SELECT t.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table' AND c.name = 'project'"
    ).fetchall()
    with store.transaction():
        _erase_lineage(store, lineage)
        store.execute("UPDATE ledger SET project = '' WHERE project = ?", project.id)  # what was spent stays spent
        roots = {
            project.root,
            *(root for (root,) in store.execute("SELECT root FROM episodes WHERE project = ?", project.id)),
        }
        shelves = _listed(storable(f"{root}/{folder}") for root in roots for folder in FOLDERS)
        for table in ("skills", "skill_files"):
            store.execute(f"DELETE FROM {table} WHERE shelf {AMONG}", shelves)
        for (table,) in tables:
            store.execute(f'DELETE FROM "{table}" WHERE project = ?', project.id)
        store.execute("DELETE FROM projects WHERE id = ?", project.id)
        mark_project(store, project.id)


def finish_scrubbing(store: Store) -> bool:
    """Rewrite the file if an erasure has left that to do. False if a reader kept the log from being emptied."""
    if not store.fact(EVERYWHERE, UNSCRUBBED_FACT):
        return True
    for (index,) in store.execute("SELECT name FROM sqlite_master WHERE sql GLOB '*USING fts5[ (]*'").fetchall():
        store.execute(f'INSERT INTO "{index}" ("{index}") VALUES (\'rebuild\')')  # deleting only marks its words
    store.execute("VACUUM")
    if store.value("PRAGMA wal_checkpoint(TRUNCATE)"):
        return False
    store.execute("DELETE FROM facts WHERE project = ? AND key = ?", EVERYWHERE, UNSCRUBBED_FACT)
    return True


def _erase_history(store: Store, episode: Episode) -> None:
    """The moments of its conversation, and the quotations from them. The next scan reads again what is left."""
    conversation = episode.session.partition("/")[0] or episode.id
    holding = "SELECT source FROM threads WHERE project = ?1 AND ?2 IN (session, own_id)"
    store.execute(f"DELETE FROM sources WHERE project = ?1 AND source IN ({holding})", episode.project, conversation)
    store.findings.delete("project = ? AND instr(conversations, json_quote(?))", episode.project, conversation)


def _erase_lineage(store: Store, lineage: Lineage) -> None:
    store.set_fact(EVERYWHERE, UNSCRUBBED_FACT, True)
    candidates, cases = _listed(lineage.candidates), _listed(lineage.cases)
    store.trials.delete(f"case_id {AMONG}", cases)
    store.cases.delete(f"id {AMONG}", cases)
    for table in ("candidates", "decisions"):  # a reason may quote a case
        quoting = "EXISTS (SELECT 1 FROM json_each(?1) WHERE instr(reason, value))"
        store.execute(f"UPDATE {table} SET reason = 'The reason named a forgotten case.' WHERE {quoting}", cases)
    # Of the trials that a candidate paid for, only those in which it reached the agent hold its words.
    named = f"SELECT json_extract(memory, '$.name') FROM candidates WHERE id {AMONG} AND state != 'released'"
    for (name,) in store.execute(named + " AND memory NOT NULL", candidates).fetchall():
        store.trials.delete(f"paid_by {AMONG} AND {_saw('?2')}", candidates, name)
    store.decisions.delete(f"candidate {AMONG}", candidates)
    store.execute(f"DELETE FROM attempts WHERE candidate {AMONG}", candidates)
    store.execute("DELETE FROM facts WHERE key IN (SELECT ?2 || value FROM json_each(?1))", candidates, JUDGING_FACT)
    store.candidates.delete(f"id {AMONG}", candidates)
    store.releases.delete(f"id {AMONG}", _listed(lineage.releases))
    for (project, name), earlier in lineage.memories.items():
        store.memories.delete("project = ? AND name = ?", project, name)
        _erase_mentions(store, project, name)
        if earlier:
            store.memories.save(earlier)


def _erase_mentions(store: Store, project: str, name: str) -> None:
    """Where the memory was put before an agent, in other episodes and in replays."""
    served = f"?1 IN (project, '{EVERYWHERE}')"
    store.trials.delete(f"{served} AND {_saw('?2')}", project, name)
    store.execute(
        "UPDATE steps SET input = '', output = '' WHERE kind = 'memory' AND (instr(output, ?2 || ' [') "
        f"OR instr(input, json_quote(?2))) AND episode IN (SELECT id FROM episodes WHERE {served})",
        *(project, name),
    )
    for table, column in (("episodes", "shown"), ("episodes", "loaded"), ("conversations", "briefed")):
        others = f"SELECT json_group_array(value) FROM json_each({column}) WHERE value != ?2"
        sql = f"UPDATE {table} SET {column} = ({others}) WHERE {served} AND instr({column}, json_quote(?2))"
        store.execute(sql, project, name)
    mentions = "key = 'watched:' || ?2 OR key = 'notices' AND instr(value, ?2)"
    store.execute(f"DELETE FROM facts WHERE {served} AND ({mentions})", project, name)
    store.execute(f"DELETE FROM attempts WHERE {served} AND instr(subject, ?2)", project, name)


def _saw(name: str) -> str:
    return f"(instr(shown || loaded, json_quote({name})) OR instr(transcript, ' ' || {name} || ' ['))"


def _holds(column: str) -> str:
    return f"EXISTS (SELECT 1 FROM json_each({column}) WHERE value {AMONG})"


def _listed(values: Iterable[str]) -> str:
    return json.dumps(list(values))
