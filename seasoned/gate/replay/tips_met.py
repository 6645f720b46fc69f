"""Tells from a case's stored trials which tips it could meet. In doubt it could, which only costs new trials."""

import posixpath

from seasoned.base.redact import CUT, MARK
from seasoned.base.tool_calls import EPISODE_TOOLS
from seasoned.memory.recall.due import runs_in
from seasoned.memory.recall.trigger import is_for_any_tool
from seasoned.memory.store.records import LiveMemory, Memory, Step, StoredTrial, actions
from seasoned.memory.store.trigger import Trigger


def comes_only_with_a_call(memory: LiveMemory) -> bool:
    """Whether the memory is a tip with no note in the briefing, and no trigger that stops the agent."""
    has_a_note = bool(memory.description) or memory.evidence == "approved"
    return memory.kind == "tip" and [each.at for each in memory.triggers] == ["after"] and not has_a_note


def could_meet(trial: StoredTrial, tip: Memory) -> bool:
    """Whether the trial's agent was given the tip, or might have been if its arm had held it."""
    if tip.name in trial.shown + trial.loaded or not tip.after_call:
        return True
    # Without hooks, nothing records the calls of which an agent tells the server, and those bring tips too.
    return not actions(trial.transcript) or any(_could_bring(step, tip.after_call) for step in trial.transcript)


def _could_bring(step: Step, trigger: Trigger) -> bool:
    """Holds wherever `lessons_after` would have, although the step is stored shortened and redacted."""
    if step.kind == "memory":
        return step.tool.endswith(EPISODE_TOOLS) and _names_the_call(step, trigger)
    is_same_tool = step.kind == "shell" if trigger.tool == "shell" else step.tool.endswith(_own_name(trigger))
    return (
        (is_same_tool or (step.failed and is_for_any_tool(trigger)))
        and (step.failed or bool(trigger.error) or trigger.when != "failed")
        and (trigger.error in step.output or _is_partial(step.output))
        and (
            trigger.tool != "shell"
            or _names_the_call(step, trigger)
            or bool(runs_in(trigger.command, step.input, step.cwd))
        )
    )


def _names_the_call(step: Step, trigger: Trigger) -> bool:
    """Paths are compared by their last part, since a replay may spell them from another folder."""
    words = trigger.command.split() if trigger.tool == "shell" else [_own_name(trigger)]
    return _is_partial(step.input) or all(posixpath.basename(word) in step.input for word in words)


def _own_name(trigger: Trigger) -> str:
    return trigger.tool.rpartition("__")[2]


def _is_partial(text: str) -> bool:
    return CUT in text or MARK in text
