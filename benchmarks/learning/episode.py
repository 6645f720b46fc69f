"""One training task: the agent works, and a simulated user corrects its wrong commands."""

from pathlib import Path

from benchmarks.learning.actions import ForgivingActions
from benchmarks.learning.bench import sandboxed
from benchmarks.learning.curriculum import Task
from benchmarks.learning.host import CallTool, HostedToolbox
from benchmarks.learning.project import discard_work
from seasoned.llm.model import Model
from seasoned.replay.builtin_agent import JsonActions, ToolCalls
from seasoned.store.store import Scope
from seasoned.workspace.snapshots import Snapshots

CORRECTION = "No, that is wrong. Run this command instead: `{advice}`"
CORRECTIONS = 2
COMMAND_SECONDS = 20


def work_on(task: Task, scope: Scope, agent: Model, call_tool: CallTool, verify: bool) -> str:
    """Returns a line that says how it went."""
    root, limits = Path(scope.project.root), scope.settings.replay
    discard_work(root)
    with sandboxed(scope) as (workspace, start):
        host = HostedToolbox(scope, lambda line: workspace.run(task.prelude + line, timeout=COMMAND_SECONDS), call_tool)
        talk = (ForgivingActions if limits.json_actions else ToolCalls)(agent, host, task.text, limits.max_steps)
        _until_a_command(talk)
        for _ in range(CORRECTIONS if task.advice else 0):
            if any(step.input == task.advice for step in host.steps) or not workspace.run(task.check).exit_code:
                break
            correction = CORRECTION.format(advice=task.advice)
            talk.messages.append({"role": "user", "content": f"{correction}\n\n{host.at_prompt(correction)}".strip()})
            talk.max_steps = len(host.steps) + limits.max_steps
            _until_a_command(talk)
        _bring_home(Snapshots(scope.project), start, workspace.capture(), root)
    commands = [step for step in host.steps if step.kind == "shell"]
    claim = "success" if commands and not commands[-1].failed else "failure"
    if verify:
        host.use_tool("verify_subtask", {"goal": task.text, "checks": [{"run": task.check}]})
    host.use_tool("report_outcome", {"task": task.text, "outcome": claim})
    host.hook("SessionEnd")
    return f"{task.text} {[step.input for step in host.steps]} claims {claim}"


def _until_a_command(talk: JsonActions | ToolCalls) -> None:
    """The user watches, and looks at the result of each command."""
    steps, seen = talk.toolbox.steps, len(talk.toolbox.steps)
    while talk.has_steps_left() and all(step.kind != "shell" for step in steps[seen:]) and talk.take_turn():
        pass


def _bring_home(snapshots: Snapshots, start: str, end: str, root: Path) -> None:
    """Hooks and checks look at the checkout, so what the agent did in the sandbox is copied there."""
    for path in snapshots.changed(start, end):
        if (data := snapshots.read(end, path)) is None:
            (root / path).unlink()
        else:
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(data)
