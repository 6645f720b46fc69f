"""Making one episode of work that both hooks and our tools saw. The tool's id survives: the agent was given it."""

import re

from seasoned.recall.terms import STOP_WORDS
from seasoned.store.jobs import enqueue
from seasoned.store.records.episodes import Episode
from seasoned.store.store import Store

UNSEEN_JOIN_SECONDS = 24 * 3600


def join(store: Store, watched: Episode, reported: Episode) -> Episode:
    """Move `watched` into `reported`: its start and its steps, beside the tool's checks, claim and lesson."""
    from_tool = reported.source == "tool"
    first = watched if from_tool or watched.created < reported.created else reported
    reported = reported.model_copy(
        update={
            **{field: getattr(watched, field) for field in ("source", "host", "session", "root")},
            **{field: getattr(first, field) or getattr(reported, field) for field in ("task", "start_snapshot")},
            **{
                field: getattr(reported, field) or getattr(watched, field)
                for field in ("model", "checks", "plan", "corrected", "end_snapshot")
            },
            "created": min(watched.created, reported.created),
            "updated": max(watched.updated, reported.updated),
            "state": "closed" if watched.state == "closed" else reported.state,
            "shown": list(dict.fromkeys(watched.shown + reported.shown)),
            "loaded": list(dict.fromkeys(watched.loaded + reported.loaded)),
            "loss": "",
        }
    )
    if from_tool and store.value("SELECT 1 FROM steps WHERE episode = ? AND kind IN ('shell', 'edit')", watched.id):
        forget_reported_steps(store, reported)
    for table in ("steps", "cases", "conversations"):
        store.execute(f"UPDATE {table} SET episode = ? WHERE episode = ?", reported.id, watched.id)
    for table, column in (("candidates", "episodes"), ("candidates", "memory"), ("memories", "sources")):
        store.execute(
            f"UPDATE {table} SET {column} = replace({column}, ?1, ?2) WHERE project = ?3 AND instr({column}, ?1)",
            *(f'"{watched.id}"', f'"{reported.id}"', watched.project),
        )
    store.execute("DELETE FROM jobs WHERE subject = ?", watched.id)
    store.episodes.delete("id = ?", watched.id)
    enqueue(store, reported.project, "mine", reported.id)
    if reported.state == "closed":
        enqueue(store, reported.project, "verify", reported.id)
    return store.episodes.save(reported)


def forget_reported_steps(store: Store, reported: Episode) -> None:
    """The steps that an agent lists in its report are a retelling of those that hooks see for themselves."""
    store.execute("DELETE FROM steps WHERE episode = ?", reported.id)


def join_unseen(store: Store, now: float) -> None:
    """Where no hook saw the tool's answer, join on the task, if just one conversation was at that task at the time."""
    for reported in store.episodes.find("source = 'tool' AND updated > ?", now - UNSEEN_JOIN_SECONDS):
        at_work = store.episodes.find(  # as a union, so that a long history is not read for each report
            "rowid IN (SELECT rowid FROM episodes WHERE state = 'open' "
            "UNION SELECT rowid FROM episodes WHERE source = 'hook' AND updated >= ?) "
            "AND +project = ? AND root = ? AND +source = 'hook' AND outcome IS NULL AND created <= ?",
            *(reported.created, reported.project, reported.root, reported.updated),
        )
        alike = [episode for episode in at_work if _is_same_work(episode, reported)]
        if len(alike) == 1:
            join(store, alike[0], reported)


def _is_same_work(watched: Episode, reported: Episode) -> bool:
    if watched.session == reported.session:
        return True
    words = (set(re.findall(r"\w+", episode.task.lower())) - set(STOP_WORDS) for episode in (watched, reported))
    shorter, longer = sorted(words, key=len)
    return bool(shorter) and (shorter == longer or (len(shorter) > 2 and shorter < longer))
