"""Tells the user how far back a project's history reaches, and once that Claude Code deletes its part of it."""

import time

from seasoned.base.paths import EVERYWHERE
from seasoned.history.threads import stored_threads
from seasoned.hosts.setup import claude_code
from seasoned.hosts.setup.host import peek_setting
from seasoned.memory.store.store import Scope

CLEANUP_FACT = "told_of_cleanup"


def how_far_back(scope: Scope, from_own_folders: bool) -> list[str]:
    """Sentences for the user. The caller must show them, since the second is given only once."""
    headers = [row.header for row in stored_threads(scope)]
    if not headers:
        return []
    said = [f"The history reaches back to {time.strftime('%Y-%m-%d', time.localtime(headers[0].started))}."]
    settings = claude_code.own_folder() / "settings.json"
    uses_it = from_own_folders and any(header.host == claude_code.NAME for header in headers)
    if uses_it and not scope.store.fact(EVERYWHERE, CLEANUP_FACT) and not peek_setting(settings, "cleanupPeriodDays"):
        scope.store.set_fact(EVERYWHERE, CLEANUP_FACT, True)
        said.append(
            f"Claude Code deletes its transcripts after 30 days, unless `cleanupPeriodDays` in {settings} says "
            f"otherwise. Seasoned keeps what it has read of them for {scope.settings.storage.retention_days} days."
        )
    return said
