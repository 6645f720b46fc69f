"""Tells from what the agent did whether a turn is a task of its own. Of what was said, only the length counts."""

from functools import cached_property

from seasoned.base.shell import is_commit
from seasoned.base.shell.check_kinds import line_kind
from seasoned.base.text import is_terse, size
from seasoned.memory.recall.calls import ShellRun
from seasoned.memory.recall.check_runs import still_failing
from seasoned.memory.store.records import Episode, Step, actions

FULL_REQUEST, FULL_ANSWER = 80, 600  # by `size`
TASK_TOOLS = ("plan_task", "verify_subtask", "report_outcome")  # by calling one, the agent treats a turn as a task


class Work:
    """An episode as its steps show it."""

    def __init__(self, episode: Episode, steps: list[Step]) -> None:
        self.episode, self.steps, self.task = episode, steps, episode.task
        self.answer = steps[-1].input if steps and steps[-1].kind == "message" else ""
        self.has_acted = bool(actions(steps))
        self.files = {path for step in steps if _is_edit(step) for path in step.input.splitlines()}
        self._our_tools = [step.tool for step in steps if step.kind == "memory"]
        self.has_plan = any(tool.endswith("plan_task") for tool in self._our_tools)
        start, end = episode.start_snapshot, episode.end_snapshot
        self.has_changed = bool(self.files or (self.has_acted and start and end and start != end))

    @property
    def has_stopped(self) -> bool:
        """Some hosts do not pass on the agent's last words. The snapshot at the end of a turn shows it there."""
        if self.answer:
            return True
        is_silent = all(step.kind != "message" for step in self.steps)
        return bool(is_silent and self.episode.end_snapshot and self.steps and self.steps[-1].kind != "prompt")

    @property
    def is_failing(self) -> bool:
        """Whether a check still fails, or a plan has subtasks left."""
        if any(subtask.state != "passed" for subtask in self.episode.plan):
            return True
        return bool(still_failing(self._runs))

    @property
    def is_finished(self) -> bool:
        """Whether it changed files and then had them checked. Ask only of work that is not failing."""
        is_verified = bool(self.episode.plan) or any(check.verdict == "passed" for check in self.episode.checks)
        return self.has_changed and (is_verified or any(line_kind(run.line) for run in self._runs))

    @cached_property
    def _runs(self) -> list[ShellRun]:
        """The commands since the last edit."""
        edited = max((at for at, step in enumerate(self.steps) if _is_edit(step)), default=0)
        return [
            ShellRun(step.input, step.exit_code, step.output) for step in self.steps[edited:] if step.kind == "shell"
        ]

    def is_greeting_before(self, prompt: str) -> bool:
        """Whether so little was asked, done and answered that `prompt` names the episode better."""
        return not self.has_acted and size(self.answer) < FULL_ANSWER and is_terse(self.task, prompt)

    def continues(self, before: "Work") -> bool:
        """Whether this turn carries on work that nothing has ended."""
        if is_terse(self.task, before.task):
            return True
        if not (self.has_changed or self.has_plan):
            return not before.is_finished
        if not before.has_changed:  # a discussion leads up to the change, and an errand such as `git pull` does not
            was_one_turn = sum(step.kind == "prompt" for step in before.steps) <= 1
            return not (was_one_turn and before._runs and size(before.answer) < FULL_ANSWER)
        is_elsewhere = self.has_plan or bool(self.files and before.files and self.files.isdisjoint(before.files))
        return not (before.is_finished or is_elsewhere)

    def is_afterword(self, before: "Work") -> bool:
        """Whether this turn only rounds off earlier work, as thanks, a commit or a push do."""
        if self.has_changed or any(tool.endswith(TASK_TOOLS) for tool in self._our_tools):
            return False
        if is_terse(self.task, before.task) or _has_commit(self.steps):
            return True
        return size(self.answer) < FULL_ANSWER and not (self.has_acted and size(self.task) >= FULL_REQUEST)

    def lead_in(self, before: "Work") -> Step | None:
        """The prompt of an exchange that had passed for an afterword, if this turn is the go-ahead for it."""
        at = max((at for at, step in enumerate(before.steps) if step.kind == "prompt"), default=0)
        if not at or not (self.has_changed or self.has_plan):
            return None
        prompt, *rest = before.steps[at:]
        if any(map(_is_edit, rest)) or _has_commit(rest) or prompt.snapshot not in (None, self.episode.start_snapshot):
            return None
        is_go_ahead = is_terse(self.task, prompt.input) and is_terse(self.task, before.answer)
        return prompt if is_go_ahead and before.answer and not is_terse(prompt.input, before.task) else None


def _is_edit(step: Step) -> bool:
    return step.kind == "edit" and not step.failed


def _has_commit(steps: list[Step]) -> bool:
    return any(step.kind == "shell" and not step.failed and is_commit(step.input) for step in steps)
