"""One conversation: the agent works, and in training a simulated user corrects it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from benchmarks.learning.actions import ForgivingActions
from benchmarks.learning.bench import sandboxed
from benchmarks.learning.curriculum import Task
from benchmarks.learning.host import CallTool, HostedToolbox
from benchmarks.learning.project import discard_work
from seasoned.llm.model import Model
from seasoned.replay.builtin_agent import ToolCalls
from seasoned.store.store import Scope
from seasoned.workspace.process import Ran
from seasoned.workspace.snapshots import Snapshots
from seasoned.workspace.workspace import Workspace

CORRECTION = "No, that is wrong. Run this command instead: `{advice}`"
CORRECTIONS, STEPS_WHEN_SENT_BACK = 2, 2
COMMAND_SECONDS = 20


class Conversation:
    def __init__(
        self, task: Task, scope: Scope, agent: Model, call_tool: CallTool, place: tuple[Workspace, str], pasted: str
    ) -> None:
        self._task, self._scope, (self._workspace, self._tree) = task, scope, place
        self._limits = scope.settings.replay
        self.host = HostedToolbox(scope, self._shell, call_tool, pasted)
        loop = ForgivingActions if self._limits.json_actions else ToolCalls
        self._talk = loop(agent, self.host, task.text, self._limits.max_steps)

    def passes(self, check: str) -> bool:
        return self._workspace.run(check).exit_code == 0

    def say(self, words: str) -> None:
        if self._task.needs:  # the user puts back what the wrong command removed
            self._shell(f"echo old > {self._task.needs}")
        self._talk.messages.append({"role": "user", "content": f"{words}\n\n{self.host.at_prompt(words)}".strip()})
        self._talk.max_steps = len(self.host.steps) + self._limits.max_steps

    def until_a_command(self) -> None:
        """The user watches, and looks at the result of each command."""
        steps, seen = self.host.steps, len(self.host.steps)
        while self._talk.has_steps_left() and all(step.kind != "shell" for step in steps[seen:]):
            if not self._talk.take_turn():
                break

    def until_done(self) -> None:
        """The agent stops by itself or at its limit. As on a real host, a hook may then send it back once."""
        talk = self._talk
        for was_sent_back in (False, True):
            while talk.has_steps_left() and talk.take_turn():
                pass
            if not (reason := self.host.hook("Stop", stop_hook_active=was_sent_back)):
                return
            talk.messages += [{"role": "assistant", "content": talk.final_message or "Done."}]
            talk.messages += [{"role": "user", "content": reason}]
            talk.max_steps = len(self.host.steps) + STEPS_WHEN_SENT_BACK

    def _shell(self, line: str) -> Ran:
        """Hooks and checks look at the checkout, so what the agent does in the sandbox is copied there."""
        with patch.dict(os.environ, SEASONED_HOME=str(self._scope.store.home)):  # a test's hooks have another home
            ran = self._workspace.run(self._task.prelude + line, timeout=COMMAND_SECONDS)
            self._bring_home()
        return ran

    def _bring_home(self) -> None:
        snapshots, root, now = Snapshots(self._scope.project), Path(self._scope.project.root), self._workspace.capture()
        for path in snapshots.changed(self._tree, now):
            if (data := snapshots.read(now, path)) is None:
                (root / path).unlink()
            else:
                (root / path).parent.mkdir(parents=True, exist_ok=True)
                (root / path).write_bytes(data)
        self._tree = now


@contextmanager
def laid_out(task: Task, scope: Scope) -> Iterator[tuple[Workspace, str]]:
    """A clean checkout with what the task needs, and a sandboxed copy of it."""
    discard_work(root := Path(scope.project.root))
    if task.needs:
        (root / task.needs).write_text("old\n")
    with sandboxed(scope) as place:
        yield place


def work_on(task: Task, scope: Scope, agent: Model, call_tool: CallTool, verify: bool) -> tuple[str, list[str]]:
    """Returns a line that says how it went, and what the user had to say."""
    said = []
    with laid_out(task, scope) as place:
        chat = Conversation(task, scope, agent, call_tool, place, "")
        host = chat.host
        if task.correction:
            chat.until_done()
            if not chat.passes(task.kept):
                said.append(task.correction)
                chat.say(task.correction)
                chat.until_a_command()
        else:
            chat.until_a_command()
        for _ in range(CORRECTIONS if task.advice else 0):
            if any(step.input == task.advice for step in host.steps) or chat.passes(task.check):
                break
            said = [f'For "{task.text}" run `{task.advice}`.']  # a pasted note has to name its occasion
            chat.say(CORRECTION.format(advice=task.advice))
            chat.until_a_command()
    commands = [step for step in host.steps if step.kind == "shell"]
    claim = "success" if commands and not commands[-1].failed else "failure"
    if verify:
        host.use_tool("verify_subtask", {"goal": task.text, "checks": [{"run": task.check}]})
    host.use_tool("report_outcome", {"task": task.text, "outcome": claim})
    host.hook("SessionEnd")
    return f"{task.text} {[step.input for step in host.steps]} claims {claim}", said
