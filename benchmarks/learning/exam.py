"""Test tasks, each tried in a home that is then thrown away, so that nothing is learned from them."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

from pydantic import BaseModel

from benchmarks.learning.bench import Bench
from benchmarks.learning.curriculum import Task
from benchmarks.learning.episode import Conversation, laid_out
from benchmarks.learning.host import connect
from benchmarks.learning.meter import MeteredModel
from seasoned.base.errors import SeasonedError
from seasoned.base.files import write_whole
from seasoned.base.paths import FROZEN
from seasoned.base.spool import host_health
from seasoned.replay.arms import ArmContents, make_home, make_template
from seasoned.store.records import LiveMemory, Memory, Release
from seasoned.workspace.scratch import scratch_folder

RETRIES = 3  # of a run that fails for reasons outside the task


class Result(BaseModel):
    done: bool
    passed: bool  # done, and with the habit kept
    steps: list[str]
    prompt_tokens: list[int]  # of each request


def memory_after(releases: Sequence[Release]) -> list[LiveMemory]:
    live: dict[str, LiveMemory] = {}
    for change in (change for release in releases for change in release.changes):
        if change.before:
            live.pop(change.before.name, None)
        if change.after:
            live[change.after.name] = change.after
    return list(live.values())


def sit(bench: Bench, memories: list[LiveMemory], task: Task, sitting: int = 0, pasted: str = "") -> Result:
    """A result is kept, and serves whenever the memory, the pasted text, the task and the sitting are the same."""
    key = hashlib.sha256(f"{[each.id for each in memories]} {pasted} {task} {sitting}".encode()).hexdigest()
    file = bench.folder / "exam" / f"{key}.json"
    if not file.exists():
        result = _finished_attempt(bench, memories, task, pasted)
        write_whole(str(file), result.model_dump_json())
        given = "pasted corrections" if pasted else f"{len(memories)} memories"
        print(f"test with {given}: {task.text} {result.steps} {result.passed}", flush=True)
    return Result.model_validate_json(file.read_bytes())


def _finished_attempt(bench: Bench, memories: list[LiveMemory], task: Task, pasted: str) -> Result:
    for _ in range(RETRIES):
        with suppress(SeasonedError):
            return _attempt(bench, memories, task, pasted)
    return _attempt(bench, memories, task, pasted)


def _attempt(bench: Bench, memories: list[LiveMemory], task: Task, pasted: str) -> Result:
    agent = MeteredModel(bench.agent, Path(os.devnull), "test")
    with bench.home("exam") as scope, scratch_folder() as scratch, laid_out(task, scope) as place:
        texts = [Memory(**each.model_dump(include=set(Memory.model_fields))) for each in memories]
        labels = {each.name: each.evidence for each in memories}
        make_home(scratch / "home", make_template(scope, scratch), ArmContents(memories=texts), scope.project, labels)
        (scratch / "home" / FROZEN).unlink()  # the hooks are to work as they do live
        with patch.dict(os.environ, SEASONED_HOME=str(scratch / "home")), connect(bench.checkout) as call_tool:
            chat = Conversation(task, scope, agent, call_tool, place, pasted)
            chat.until_done()
            if late := [health["last_error"] for health in host_health().values() if health["errors"]]:
                raise SeasonedError(str(late))
        done = chat.passes(task.check)
        return Result(
            done=done,
            passed=done and chat.passes(task.kept),
            steps=[step.input for step in chat.host.steps],
            prompt_tokens=[reply.prompt_tokens for reply in agent.replies],
        )
