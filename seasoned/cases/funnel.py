"""How much of the daily work became cases, and where the rest was lost."""

from typing import Any

from seasoned.store.codes import loss_label
from seasoned.store.database import Database


def funnel(database: Database, project_id: str) -> dict[str, Any]:
    def count(table: str, where: str = "1") -> int:
        return int(database.value(f"SELECT count(*) FROM {table} WHERE project = ? AND {where}", project_id))

    has_case = "EXISTS (SELECT 1 FROM cases WHERE episode = episodes.id)"
    lost = database.execute(
        f"SELECT loss, count(*) FROM episodes WHERE project = ? AND loss != '' AND NOT {has_case} "
        "GROUP BY loss ORDER BY 2 DESC, 1",
        project_id,
    ).fetchall()
    return {
        "episodes": count("episodes"),
        "with_check": count("episodes", "checks != '[]'"),
        "admitted": count("episodes", has_case),
        "pending": count("episodes", f"loss = '' AND NOT {has_case}"),
        "lost": {loss_label(code): number for code, number in lost},
        "lost_codes": dict(lost),
        "cases": count("cases", "state = 'active'"),
        "held_out": count("cases", "state = 'active' AND held_out"),
        "retired": count("cases", "state = 'retired'"),
    }
