"""Mining tips, with no model: a call failed, and then another one worked."""

from functools import partial

from seasoned.checks.advice import advice, standing_note, trigger_for, whole_line
from seasoned.memory.releases import live_memories
from seasoned.reflect.evidence import is_held_out
from seasoned.reflect.shell_recoveries import shell_recoveries
from seasoned.reflect.text import unique_name
from seasoned.reflect.tool_recoveries import tool_recoveries
from seasoned.store.records.episodes import Episode
from seasoned.store.records.memories import Candidate, LiveMemory, Memory
from seasoned.store.scope import Scope

NAMED = "project = ? AND json_extract(memory, '$.name') = ?"
TRIES_AT_ONE_TIP = 3  # each needs a new episode; with no end to them, chance would let a flaky one in


def mine(scope: Scope, episode: Episode) -> None:
    """Save a candidate for each new tip in an episode. It may be open, and mined again as it grows."""
    if is_held_out(scope.store, episode):
        return
    steps = scope.store.steps(episode.id)
    found = partial(Candidate, project=episode.project, origin="tip", aim="shorten", episodes=[episode.id])
    failed_lines = [step.input for step in steps if step.kind == "shell" and step.failed]
    for rerun, failure in shell_recoveries(episode, steps):
        name = unique_name(rerun.failing, rerun.cwd, rerun.failing, whole_line(rerun))
        trigger = trigger_for(rerun, failure)
        tip = Memory(name=name, kind="tip", description=standing_note(rerun), body=advice(rerun), trigger=trigger)
        rationale = f"`{rerun.failing}` failed, and then `{whole_line(rerun)}` passed."
        _save(scope, found(memory=tip, rerun=rerun, rationale=rationale), failed_lines)
    for tip in tool_recoveries(steps):
        rationale = "A call failed, and then a changed one worked. Calls to other servers cannot be rerun."
        _save(scope, found(memory=tip, rationale=rationale), [])


def _save(scope: Scope, candidate: Candidate, failed_lines: list[str]) -> None:
    store, tip = scope.store, candidate.memory
    assert tip
    tip.sources = candidate.episodes
    with store.transaction():
        earlier = store.candidates.find(NAMED, candidate.project, tip.name)
        if len(earlier) >= TRIES_AT_ONE_TIP or not all(_may_return(scope, each, candidate) for each in earlier):
            return
        for live in live_memories(store, candidate.project):
            if candidate.rerun and live.trigger and f"`{whole_line(candidate.rerun)}`" in live.body:
                return
            if live.trigger == tip.trigger and tip.trigger and tip.trigger.tool == "shell":
                if live.pinned or not _has_gone_stale(live, failed_lines):
                    return
                candidate.action, candidate.replaces = "edit", [live.name]
        store.candidates.save(candidate)


def _may_return(scope: Scope, earlier: Candidate, candidate: Candidate) -> bool:
    """A tip that its reruns refuted gets another try from another episode. One that a person turned down does not."""
    if earlier.state != "rejected" or earlier.episodes == candidate.episodes:
        return False
    last = scope.store.decisions.find("candidate = ?", earlier.id, order="rowid DESC", limit=1)
    return bool(last) and last[0].outcome == "reject"


def _has_gone_stale(tip: LiveMemory, failed_lines: list[str]) -> bool:
    return any(tip.body.endswith(f"`{line.strip()}`") for line in failed_lines)
