"""Queries that capture needs on episodes and their steps."""

from seasoned.memory.store.jobs import enqueue
from seasoned.memory.store.records import Episode, Step
from seasoned.memory.store.store import Store, from_row

CLOCK_SECONDS = 10  # how far a transcript's time for a prompt may lie from the hook's


def open_and_idle_since(store: Store, moment: float) -> list[Episode]:
    return store.episodes.find("state = 'open' AND updated < ?", moment, order="created")


def open_in_session(store: Store, session: str, updated_by: float) -> list[Episode]:
    return store.episodes.find("state = 'open' AND session = ? AND updated <= ?", session, updated_by, order="created")


def latest_of_conversations(store: Store, project: str, root: str, since: float) -> list[Episode]:
    """The episode at which each hooked conversation in a checkout stands, open or closed by a commit."""
    where = "id IN (SELECT episode FROM conversations WHERE project = ? AND hooked) AND +root = ? AND +updated >= ?"
    return store.episodes.find(where, project, root, since)


def begun_by(store: Store, project: str, session: str, moment: float) -> Episode | None:
    """The episode at which the conversation was at that moment."""
    where = "project = ? AND session = ? AND created <= ?"
    return next(iter(store.episodes.find(where, project, session, moment, order="created DESC", limit=1)), None)


def reported_since(store: Store, moment: float) -> list[Episode]:
    """The episodes that only our MCP tools have seen, and that changed after `moment`."""
    return store.episodes.find("source = 'tool' AND updated > ?", moment)


def hooked_during(store: Store, reported: Episode) -> list[Episode]:
    """The episodes without a report that hooks recorded in the same checkout, at the same time as `reported`."""
    return store.episodes.find(  # as a union, so that a long history is not read for each report
        "rowid IN (SELECT rowid FROM episodes WHERE state = 'open' "
        "UNION SELECT rowid FROM episodes WHERE source = 'hook' AND updated >= ?) "
        "AND +project = ? AND root = ? AND +source = 'hook' AND outcome IS NULL AND created <= ?",
        *(reported.created, reported.project, reported.root, reported.updated),
    )


def replace_episode(store: Store, old: Episode, new_id: str) -> None:
    """Point everything that refers to `old` at another episode, and delete `old` with its jobs."""
    for table in ("steps", "cases", "conversations"):
        store.execute(f"UPDATE {table} SET episode = ? WHERE episode = ?", new_id, old.id)
    for table, column in (("candidates", "episodes"), ("candidates", "memory"), ("memories", "sources")):
        store.execute(
            f"UPDATE {table} SET {column} = replace({column}, ?1, ?2) WHERE project = ?3 AND instr({column}, ?1)",
            *(f'"{old.id}"', f'"{new_id}"', old.project),
        )
    store.execute("DELETE FROM jobs WHERE subject = ?", old.id)
    store.episodes.delete_having(id=old.id)


def has_command_or_edit(store: Store, episode: str) -> bool:
    return bool(store.value("SELECT 1 FROM steps WHERE episode = ? AND kind IN ('shell', 'edit')", episode))


def latest_steps(store: Store, episode: str, limit: int) -> list[Step]:
    """The episode's last steps, oldest first."""
    sql = "SELECT * FROM steps WHERE episode = ? ORDER BY time DESC, id DESC LIMIT ?"
    return [from_row(Step, row) for row in reversed(store.query(sql, episode, limit))]


def note_cut(store: Store, earlier: Episode, episode: Episode, was_open: bool) -> None:
    """Note that `episode` may yet turn out to belong to `earlier`."""
    store.execute("INSERT INTO open_cuts VALUES (?, ?, ?)", episode.id, earlier.id, was_open)


def take_cut(store: Store, episode: Episode) -> tuple[Episode | None, bool]:
    """What `note_cut` noted, once."""
    row = store.execute("SELECT earlier, was_open FROM open_cuts WHERE episode = ?", episode.id).fetchone()
    store.execute("DELETE FROM open_cuts WHERE episode = ?", episode.id)
    return (store.episodes.get(row[0]), bool(row[1])) if row else (None, False)


def move_last_turn(store: Store, old: str, new: str) -> None:
    """Give an episode's last prompt, and the steps after it, to another episode."""
    store.execute(
        "UPDATE steps SET episode = ?2 WHERE episode = ?1 AND (time, id) >= "
        "(SELECT time, id FROM steps WHERE episode = ?1 AND kind = 'prompt' ORDER BY time DESC, id DESC LIMIT 1)",
        *(old, new),
    )


def reopen(store: Store, episode: Episode) -> None:
    """Its verdict waits until it closes again."""
    episode.state = "open"
    store.execute("DELETE FROM jobs WHERE project = ? AND kind = 'verify' AND subject = ?", episode.project, episode.id)


def last_added_step(store: Store, episode: str) -> Step | None:
    rows = store.query("SELECT * FROM steps WHERE episode = ? ORDER BY id DESC LIMIT 1", episode)
    return from_row(Step, rows[0]) if rows else None


def delete_steps(store: Store, episode: str) -> None:
    store.execute("DELETE FROM steps WHERE episode = ?", episode)


def prompts_since(store: Store, project: str, moment: float) -> list[tuple[str, str]]:
    """What hooks saw the user type, each with its episode, newest first."""
    return store.execute(
        "SELECT episode, input FROM steps WHERE kind IN ('prompt', 'correction') AND episode IN "
        "(SELECT id FROM episodes WHERE project = ? AND source = 'hook' AND updated >= ?) ORDER BY time DESC",
        *(project, moment),
    ).fetchall()


def note_correction(store: Store, project: str, conversation: str, time: float) -> None:
    """Record that what the user said at `time` corrects the agent's work before it, in whichever episode that lies."""
    steps = "steps WHERE episode IN (SELECT id FROM episodes WHERE project = ?1 AND session = ?2)"
    with store.transaction():
        prompt = store.execute(
            f"SELECT id, episode, kind, time FROM {steps} AND kind IN ('prompt', 'correction') "
            "AND abs(time - ?3) <= ?4 ORDER BY abs(time - ?3), id LIMIT 1",
            *(project, conversation, time, CLOCK_SECONDS),
        ).fetchone()
        step, holder, kind, said = prompt or (0, None, "correction", time)
        before = store.value(
            f"SELECT episode FROM {steps} AND kind NOT IN ('prompt', 'correction') AND (time, id) < (?3, ?4) "
            "ORDER BY time DESC, id DESC LIMIT 1",
            *(project, conversation, said, step),
        )
        work = store.episodes.get(before) if before else None
        # Hooks miss the reason for refusing a call. With no step for it, it counts only in the midst of the work.
        if not work or (not prompt and work.updated < time):
            return
        changed = [holder] * (kind == "prompt") + [work.id] * (not work.corrected)
        store.execute("UPDATE steps SET kind = 'correction' WHERE id = ?", step)
        store.episodes.update(work.id, corrected=True)
        for episode in store.episodes.having(id=changed, state="closed"):
            enqueue(store, project, "verify", episode.id)
