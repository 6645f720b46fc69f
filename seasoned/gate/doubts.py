"""Reasons, found in live use, to doubt a released memory."""

import hashlib
import time
from pathlib import Path
from typing import Any, NamedTuple

from seasoned.base.paths import is_inside
from seasoned.gate.wording import code_in, follows, paths_in, whole_text
from seasoned.store.records.memories import LiveMemory
from seasoned.store.scope import Scope

FAILURES_THAT_RAISE_DOUBT = 3
RETRY_SECONDS = 3600
MAX_WATCHED_BYTES = 1024 * 1024
DEFINED_IN = {"make": "Makefile", "just": "justfile", "tox": "tox.ini", "nox": "noxfile.py"}
DEFINED_IN |= dict.fromkeys(("npm", "pnpm", "yarn", "bun"), "package.json")


class Doubt(NamedTuple):
    reason: str
    episodes: list[str]
    since: float  # older trials cannot settle it
    grave: bool  # worth a person's time, where no replay can settle it


def doubt_about(scope: Scope, memory: LiveMemory) -> Doubt | None:
    """Looks at what has happened since the memory's release, or since the last doubt was settled."""
    last = scope.store.fact(scope.project.id, _key(memory))
    if not last or last["release"] != memory.release:
        last = settle(scope, memory, since=memory.created)
    if time.time() < last.get("not_before", 0):
        return None
    if failures := _gathered_failures(scope, memory, last["since"]):
        reason = f"{len(failures)} episodes that used it failed or were corrected"
        # Every episode is shown the principles, so only a replay can lay a failure at the door of one.
        return Doubt(reason, list(failures), min(failures.values()), grave=memory.kind != "principle")
    files = _named_files(scope, memory)
    if gone := sorted(last["files"].keys() - files.keys()):
        return Doubt(f"{gone[0]}, which it relies on, is gone", [], last["since"], grave=True)
    if changed := [path for path, digest in last["files"].items() if files[path] != digest]:
        return Doubt(f"{changed[0]}, which it relies on, has changed", [], last["since"], grave=False)
    return None


def settle(scope: Scope, memory: LiveMemory, since: float | None = None) -> dict[str, Any]:
    state = {"release": memory.release, "since": since or time.time(), "files": _named_files(scope, memory)}
    scope.store.set_fact(scope.project.id, _key(memory), state)
    return state


def put_off(scope: Scope, memory: LiveMemory) -> None:
    """Leave the doubt open for an hour: runs that do not finish still use up the day's budget."""
    state = scope.store.fact(scope.project.id, _key(memory))
    scope.store.set_fact(scope.project.id, _key(memory), state | {"not_before": time.time() + RETRY_SECONDS})


def _key(memory: LiveMemory) -> str:
    return f"watched:{memory.name}"


def _gathered_failures(scope: Scope, memory: LiveMemory, since: float) -> dict[str, float]:
    """Failures gather on a memory when they are several, and most of the outcomes known since."""
    column = "loaded" if memory.kind == "skill" else "shown"
    rows = scope.store.execute(
        "SELECT id, created, verdict = 'failed' OR corrected FROM episodes WHERE project = ? AND created > ? "
        f"AND (verdict != 'unknown' OR corrected) AND ? IN (SELECT value FROM json_each({column})) "
        "ORDER BY created DESC LIMIT 10",
        *(scope.project.id, since, memory.name),
    ).fetchall()
    rows = [row for row in rows if memory.kind != "tip" or _followed_in_vain(scope, memory, row[0])]
    failures = {episode: created for episode, created, poor in rows if poor}
    return failures if len(failures) >= FAILURES_THAT_RAISE_DOUBT and 2 * len(failures) > len(rows) else {}


def _followed_in_vain(scope: Scope, tip: LiveMemory, episode: str) -> bool:
    """The agent ran what the tip advises, and that never worked."""
    advised = [code for code in code_in(tip.body) if not tip.trigger or code != tip.trigger.command]
    runs = [step for step in scope.store.steps(episode) if any(follows(step.input, code) for code in advised)]
    return bool(runs) and all(step.failed for step in runs)


def _named_files(scope: Scope, memory: LiveMemory) -> dict[str, str]:
    """The files that it names, and those that define the commands that it names, each with a digest."""
    text, root = whole_text(memory), Path(scope.project.root)
    programs = [word for code in code_in(text) for word in code.split()]
    names = paths_in(text) + [DEFINED_IN[program] for program in programs if program in DEFINED_IN]
    folder = root / (memory.trigger.directory if memory.trigger else "")
    files = {name: folder / name for name in names if len(name) < 200 and is_inside(str(folder / name), str(root))}
    return {
        name: hashlib.sha256(file.read_bytes()).hexdigest()[:16]
        for name, file in files.items()
        if file.is_file() and file.stat().st_size <= MAX_WATCHED_BYTES
    }
