"""Erases episodes or a project from the database for good, with all that was made from them.

It deletes the rows, and then rewrites every page, index and log that held them. It also notes the erased period,
because the hosts' transcripts still hold the work and an import must not bring it back.
"""

import json
import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from seasoned.base.paths import EVERYWHERE, Project
from seasoned.base.text import fingerprint
from seasoned.memory.recall.search import FOLDERS, USERS_ALONE, storable
from seasoned.memory.store.database import Database
from seasoned.memory.store.projects import project_tables
from seasoned.memory.store.reading import forget_reading, read_again
from seasoned.memory.store.records import JUDGING_FACT, Episode, LiveMemory, Release
from seasoned.memory.store.step_rows import Span, ThreadHeader
from seasoned.memory.store.store import Scope, Store

MemoryKey = tuple[str, str]  # a memory's project and name

# An episode that only our tools saw began before their first call, and ended after their last.
SECONDS_BEFORE, SECONDS_AFTER = 30 * 60, 2 * 60

UNSCRUBBED_FACT = "unscrubbed"
AMONG = "IN (SELECT value FROM json_each(?1))"


@dataclass
class Lineage:
    cases: list[str]
    candidates: set[str]
    releases: list[str] = field(default_factory=list)
    # Each memory that the episodes shaped, as it was before they did: None if it did not exist.
    memories: dict[MemoryKey, LiveMemory | None] = field(default_factory=dict)


def trace(
    store: Store,
    episodes: list[str],
    with_memories: bool,
    project: str | None = None,
    conversations: Iterable[str] = (),
) -> Lineage:
    """Find all that was made from some episodes and scanned conversations.

    With `project`, all that was released there counts too, wherever it has gone since.
    """
    listed, among = json.dumps(episodes), "IN (SELECT value FROM json_each(?1))"
    cases = [case for (case,) in store.execute(f"SELECT id FROM cases WHERE episode {among}", listed)]
    written_from = store.execute(
        f"SELECT id FROM candidates WHERE EXISTS (SELECT 1 FROM json_each(episodes) WHERE value {among}) "
        f"OR EXISTS (SELECT 1 FROM json_each(memory, '$.sources') WHERE value {among}) "
        "OR found_as != '' AND (project, json_extract(memory, '$.name')) IN "
        "(SELECT project, lesson FROM citations WHERE kind != 'used' AND conversation IN "
        f"(SELECT session FROM episodes WHERE id {among} UNION SELECT value FROM json_each(?2)))",
        *(listed, _listed(conversations)),
    )
    lineage = Lineage(cases, {candidate for (candidate,) in written_from})
    if with_memories:
        sources = set(episodes)
        for release in store.releases.find("1"):
            if release.project == project or _descends(release, lineage, sources):
                _include(lineage, release, project)
        lineage.candidates |= _proposed_changes(store, lineage)
    return lineage


def _descends(release: Release, lineage: Lineage, episodes: set[str]) -> bool:
    """Whether a release may hold the episodes' words. One that only retired an unrelated memory does not."""
    incoming = [change.after for change in release.changes if change.after]
    if any(release.candidate in lineage.candidates or episodes.intersection(each.sources) for each in incoming):
        return True
    sides = [side for change in release.changes for side in (change.before, change.after) if side]
    return any((side.project, side.name) in lineage.memories for side in sides)


def _include(lineage: Lineage, release: Release, project: str | None) -> None:
    lineage.releases.append(release.id)
    lineage.candidates |= {release.candidate} if release.candidate else set()
    for change in release.changes:
        if before := change.before:
            lineage.memories.setdefault((before.project, before.name), None if before.project == project else before)
        if after := change.after:
            lineage.memories.setdefault((after.project, after.name), None)


def _proposed_changes(store: Store, lineage: Lineage) -> set[str]:
    """The unreleased candidates that would change one of the lineage's memories, and so may quote it."""
    return {
        candidate.id
        for candidate in store.candidates.find("state != 'released' AND replaces != '[]'")
        for name in candidate.replaces
        if {(candidate.project, name), (EVERYWHERE, name)} & lineage.memories.keys()
    }


def forgotten_spans(database: Database, project: str, session: str) -> list[tuple[float, float]]:
    sql = "SELECT since, until FROM forgotten WHERE project = ? AND conversation IN ('', ?)"
    return database.execute(sql, project, fingerprint(session)).fetchall()


def erased_note(scope: Scope) -> str:
    """A further sentence for someone who expected a history, if they have erased some of it. Or else empty."""
    has_erased = scope.store.value("SELECT 1 FROM forgotten WHERE project = ?", scope.project.id)
    return " What you erased with `seasoned forget` is never read again." if has_erased else ""


def mark_episode(database: Database, episode: Episode) -> None:
    """Keep imports from restoring an episode. Its whole conversation is marked, as an import may cut it otherwise."""
    if episode.session:
        _mark(database, episode.project, fingerprint(episode.session), 0, max(time.time(), episode.updated))
    else:
        until = min(episode.updated + SECONDS_AFTER, time.time())
        _mark(database, episode.project, "", episode.created - SECONDS_BEFORE, until)


def mark_project(database: Database, project: str) -> None:
    database.execute("DELETE FROM forgotten WHERE project = ?", project)
    _mark(database, project, "", 0, time.time())


def _mark(database: Database, project: str, conversation: str, since: float, until: float) -> None:
    database.execute("REPLACE INTO forgotten VALUES (?, ?, ?, ?)", project, conversation, since, until)


def erase_episodes(store: Store, episodes: list[Episode], lineage: Lineage) -> None:
    listed = _listed(episode.id for episode in episodes)
    with store.transaction():
        _erase_lineage(store, lineage)
        for episode in episodes:
            mark_episode(store, episode)
            _erase_history(store, episode.project, episode.session.partition("/")[0] or episode.id)
            store.execute("DELETE FROM facts WHERE project = ? AND key = 'learning_problems'", episode.project)
            # A diagnosis that a model wrote since may search for the episode's words.
            written_since = "project = ? AND origin = 'model' AND created > ?"
            store.execute(f"DELETE FROM queries WHERE {written_since}", episode.project, episode.created)
        store.execute(f"DELETE FROM attempts WHERE {_holds('evidence')}", listed)
        store.execute(f"DELETE FROM jobs WHERE subject {AMONG}", listed)
        store.episodes.delete(f"id {AMONG}", listed)  # its steps, plan, review and critique go with it


def erase_conversation(store: Store, project: str, session: str) -> None:
    """Erase what `scan` kept of a conversation, and keep later scans and imports from reading it again."""
    last_moment = store.value(
        "SELECT max(json_extract(covers, '$[1]')) FROM threads WHERE project = ? AND ? IN (session, own_id)",
        *(project, session),
    )
    _mark(store, project, fingerprint(session), 0, max(time.time(), last_moment or 0))
    _erase_history(store, project, session)


def erase_period(store: Store, project: str, thread: ThreadHeader, period: Span) -> None:
    """Erase a part of what transcripts tell of a thread, for good, with the quotations from it."""
    _mark(store, project, fingerprint(thread.own_id), *period)
    store.execute(
        "UPDATE steps SET thread = NULL WHERE thread IN (SELECT id FROM threads WHERE project = ? AND own_id = ?) "
        "AND time BETWEEN ? AND ?",
        *(project, thread.own_id, *period),
    )
    store.citations.delete("project = ? AND conversation = ? AND time BETWEEN ? AND ?", project, thread.own_id, *period)
    store.probes.delete_having(project=project, conversation=thread.own_id)
    forget_reading(store, project, thread.own_id)


def erase_project(store: Store, project: Project, lineage: Lineage) -> None:
    with store.transaction():
        _erase_lineage(store, lineage)
        store.execute("UPDATE ledger SET project = '' WHERE project = ?", project.id)  # what was spent stays spent
        roots = {
            project.root,
            *(root for (root,) in store.execute("SELECT root FROM episodes WHERE project = ?", project.id)),
        }
        sources = _listed(
            storable(f"{root}/{folder}{mark}") for root in roots for folder in FOLDERS for mark in ("", USERS_ALONE)
        )
        for table in ("skills", "skill_files"):
            store.execute(f"DELETE FROM {table} WHERE shelf {AMONG}", sources)
        for table in project_tables(store):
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


def _erase_history(store: Store, project: str, conversation: str) -> None:
    """Erase a conversation's moments, and the quotations from them. The next scan reads again what is left."""
    holding = "SELECT source FROM threads WHERE project = ?1 AND ?2 IN (session, own_id)"
    store.execute(f"DELETE FROM sources WHERE project = ?1 AND source IN ({holding})", project, conversation)
    store.firings.delete_having(project=project, session=conversation)
    store.probes.delete_having(project=project, conversation=conversation)
    store.citations.delete_having(project=project, conversation=conversation)
    forget_reading(store, project, conversation)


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
    store.probes.delete(f"paid_by {AMONG}", candidates)
    store.execute(f"DELETE FROM attempts WHERE candidate {AMONG}", candidates)
    store.execute("DELETE FROM facts WHERE key IN (SELECT ?2 || value FROM json_each(?1))", candidates, JUDGING_FACT)
    for candidate in store.candidates.having(id=list(lineage.candidates)):
        if candidate.memory and (
            candidate.state != "released" or (candidate.project, candidate.subject) in lineage.memories
        ):
            if candidate.state != "rejected":
                read_again(store, candidate.project, candidate.subject)
            store.citations.delete_having(project=candidate.project, lesson=candidate.subject)
    store.candidates.delete(f"id {AMONG}", candidates)
    store.releases.delete(f"id {AMONG}", _listed(lineage.releases))
    for (project, name), earlier in lineage.memories.items():
        store.memories.delete("project = ? AND name = ?", project, name)
        _erase_mentions(store, project, name)
        if earlier:
            store.memories.save(earlier)


def _erase_mentions(store: Store, project: str, name: str) -> None:
    """Erase a memory from the other episodes and the replays in which an agent was shown it."""
    served = f"?1 IN (project, '{EVERYWHERE}')"
    store.trials.delete(f"{served} AND {_saw('?2')}", project, name)
    store.execute(
        "UPDATE steps SET input = '', output = '', findings = NULL WHERE kind = 'memory' "
        "AND (instr(output, ?2 || ' [') OR instr(input, json_quote(?2))) "
        f"AND episode IN (SELECT id FROM episodes WHERE {served})",
        *(project, name),
    )
    for table, column in (("episodes", "shown"), ("episodes", "loaded"), ("conversations", "briefed")):
        others = f"SELECT json_group_array(value) FROM json_each({column}) WHERE value != ?2"
        sql = f"UPDATE {table} SET {column} = ({others}) WHERE {served} AND instr({column}, json_quote(?2))"
        store.execute(sql, project, name)
    mentions = "key = 'watched:' || ?2 OR key = 'notices'"
    store.execute(f"DELETE FROM facts WHERE {served} AND ({mentions})", project, name)
    store.firings.delete(f"{served} AND memory = ?2", project, name)
    store.probes.delete(f"{served} AND subject = ?2", project, name)
    store.execute(f"DELETE FROM attempts WHERE {served} AND instr(subject, ?2)", project, name)


def _saw(name: str) -> str:
    return f"(instr(shown || loaded, json_quote({name})) OR instr(transcript, ' ' || {name} || ' ['))"


def _holds(column: str) -> str:
    return f"EXISTS (SELECT 1 FROM json_each({column}) WHERE value {AMONG})"


def _listed(values: Iterable[str]) -> str:
    return json.dumps(list(values))
