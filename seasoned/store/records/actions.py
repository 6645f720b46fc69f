"""Which steps are the agent's work, as opposed to talk and to reading memory."""

from collections.abc import Iterable

from seasoned.store.records.episodes import Step


def actions(steps: Iterable[Step]) -> list[Step]:
    return [step for step in steps if step.kind in ("shell", "edit", "read", "mcp", "other")]
