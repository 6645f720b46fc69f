"""The milestones of an episode: each plan that was set, and each verification with its result."""

from seasoned.memory.store.store import Store


def add_milestone(store: Store, episode: str, time: float, event: str, goal: str, draft: str) -> None:
    sql = "INSERT INTO milestones (episode, time, event, goal, draft) VALUES (?, ?, ?, ?, ?)"
    store.execute(sql, episode, time, event, goal, draft)


def last_progress(store: Store, episode: str) -> float:
    """When a plan was last set or a goal last passed. 0 if neither has happened."""
    sql = "SELECT max(time) FROM milestones WHERE episode = ? AND event IN ('planned', 'passed')"
    return float(store.value(sql, episode) or 0)


def count_failures(store: Store, episode: str, goal: str) -> int:
    """How often a goal has failed since it last passed, under the current plan."""
    sql = """SELECT count(*) FROM milestones WHERE episode = ?1 AND goal = ?2 AND event = 'failed' AND id > (
        SELECT coalesce(max(id), 0) FROM milestones
        WHERE episode = ?1 AND (event = 'planned' OR (event = 'passed' AND goal = ?2)))"""
    return int(store.value(sql, episode, goal))


def latest_drafts(store: Store, episode: str, limit: int) -> list[str]:
    """One draft for each of the goals that passed last, oldest first."""
    sql = "SELECT draft FROM milestones WHERE episode = ? AND draft != '' GROUP BY goal ORDER BY max(id) DESC LIMIT ?"
    return [draft for (draft,) in store.execute(sql, episode, limit)][::-1]
