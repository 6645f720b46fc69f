"""The MCP tools. Their docstrings are what an agent reads, so each is short.

A check that takes longer than a host will wait keeps running between calls.
"""

import json
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any

import anyio.to_thread
from mcp.server.mcpserver import Context
from mcp.types import InputRequiredResult
from pydantic import BaseModel

from seasoned.base.capture_enabled import is_only_paused
from seasoned.base.errors import SeasonedError
from seasoned.base.events import INPUT_LIMIT, OUTPUT_LIMIT
from seasoned.base.injected import without_injected
from seasoned.base.paths import is_frozen
from seasoned.base.redact import safe_clip
from seasoned.base.text import shorten
from seasoned.base.tool_calls import call_event
from seasoned.checks.subtasks import record_verification, set_plan
from seasoned.memory import library
from seasoned.memory.recall.calls import ShellRun
from seasoned.memory.recall.check_runs import still_failing
from seasoned.memory.store.record_base import new_id
from seasoned.memory.store.records import Candidate, Check, ClaimedOutcome, Episode, Step, StepKind
from seasoned.server.remembering import RuleDialogs
from seasoned.server.session import ProjectSession, ProjectSessions

PATIENCE_SECONDS = 45  # opencode drops a call at 60
MAX_RUNNING = 8
MAX_KEPT = 100

ToolAnswer = dict[str, Any]

# Clients whose name in MCP is not their name in hooks.
HOST_OF_CLIENT = {"codex-mcp-client": "codex", "gemini-cli-mcp-client": "gemini-cli", "cursor-vscode": "cursor"}
RESULT_FIELDS = {"check", "verdict", "evidence", "exit_code", "warnings"}
RETRY_SECONDS = 600  # an agent that gives up tells us nothing, so memory returns by itself
WITHHELD = (
    "Memory is set aside for this retry. Work from the failure report. It returns after your next verify_subtask."
)
NOT_RECORDED = "Recording is off here, so nothing was stored."


class RunningChecks:
    """Runs verifications in threads, so that a later call can fetch a slow one's answer by its id."""

    def __init__(self) -> None:
        self._answers: dict[str, Future[ToolAnswer]] = {}

    def start(self, work: Callable[[], ToolAnswer]) -> str:
        running = [key for key, answer in self._answers.items() if not answer.done()]
        if len(running) >= MAX_RUNNING:
            raise SeasonedError(f"{MAX_RUNNING} verifications are running. Wait for one, with id={running[0]!r}.")
        for key in self._answers.keys() - {*running, *list(self._answers)[-MAX_KEPT:]}:
            del self._answers[key]
        key, answer = new_id(), Future[ToolAnswer]()
        self._answers[key] = answer

        def run() -> None:
            try:
                answer.set_result(work())
            except Exception as error:
                answer.set_exception(error)

        threading.Thread(target=run, daemon=True).start()  # a pool's thread would keep the server from ending
        return key

    async def answer(self, key: str) -> ToolAnswer:
        if key not in self._answers:
            raise SeasonedError("No verification has that id. The server may have restarted. Send the checks again.")
        answer = self._answers[key]
        await anyio.to_thread.run_sync(wait, [answer], PATIENCE_SECONDS, abandon_on_cancel=True)
        if answer.done():
            return answer.result()
        return {"verdict": "running", "id": key, "next": f"Still running. Call verify_subtask again with id={key!r}."}


class Subtask(BaseModel):
    description: str
    goal: str


class ReportedStep(BaseModel):
    tool: str = "shell"
    input: str | dict[str, Any] = ""
    output: str = ""
    exit_code: int | None = None


class Tools:
    def __init__(self, sessions: ProjectSessions) -> None:
        self.sessions = sessions
        self._running = RunningChecks()
        self._dialogs = RuleDialogs()

    def list_skills(self, ctx: Context[None, Any], query: str = "", limit: int = 10, project: str = "") -> str:
        """Call before a task. Lists this project's skills, best first. `query` is the task, or keywords. `project`
        (in every tool) is the checkout's path, if not the working directory."""
        session = self.sessions.at(project)
        if time.time() < session.withholds_until:
            return WITHHELD
        text = library.listing(session.library(), query, limit)
        session.recorder.note("shown", [])
        hint = "" if project else self.sessions.default.hint()
        return "\n\n".join(filter(None, [hint, text, session.briefing(host_of(ctx))]))

    def load_skill(self, name: str, file: str | None = None, offset: int = 0, project: str = "") -> str:
        """Read a skill by its listed name, or one of its bundled files. `offset` continues a text that was cut off."""
        session = self.sessions.at(project)
        if time.time() < session.withholds_until:
            return WITHHELD
        text = library.load(session.library(), name, file, offset)
        session.recorder.note("loaded", [name])
        return text

    def plan_task(self, ctx: Context[None, Any], task: str, subtasks: list[Subtask], project: str = "") -> ToolAnswer:
        """Set or revise the plan: subtasks, each with a goal that can be checked. Returns it with matching skills."""
        session = self.sessions.at(project)
        session.withholds_until = 0
        with session.recorder.episode(host_of(ctx), task) as (episode, kept):
            return kept | set_plan(session.library(), episode, task, subtasks).model_dump()

    async def verify_subtask(
        self,
        ctx: Context[None, Any],
        goal: str = "",
        checks: list[Check] = [],  # noqa: B006  the SDK passes a copy
        procedure: str = "",
        id: str = "",
        project: str = "",
    ) -> ToolAnswer:
        """Call before saying that work is done. Runs the checks on a sandboxed copy of the project and says what to
        do next. `procedure`: how you did the work. If the verdict is "running", call again with its `id`."""
        if self.sessions.remote or is_frozen():
            advice = "This server runs no checks. Run them yourself, then call report_outcome."
            return {"verdict": "unknown", "basis": "claimed", "checks": [], "next": advice}
        host = host_of(ctx)
        key = id or self._running.start(lambda: self._verify(self.sessions.at(project), host, goal, checks, procedure))
        return await self._running.answer(key)

    def report_outcome(
        self,
        ctx: Context[None, Any],
        task: str,
        outcome: ClaimedOutcome,
        summary: str = "",
        lesson: str = "",
        steps: list[ReportedStep] = [],  # noqa: B006
        project: str = "",
    ) -> ToolAnswer:
        """Call at the end of every task. `lesson`: what the next agent here should know, if anything. `steps`: the
        commands that you ran, if this host has no Seasoned hooks."""
        if not task.strip():
            raise SeasonedError("`task` is empty. Say what was asked.")
        session, calls = self.sessions.at(project), [_as_step(call) for call in steps]
        session.withholds_until = 0
        tips = _tips(session, calls)
        if not session.recorder.recording:
            return {"episode": None, "next": NOT_RECORDED} | tips
        session.recorder.turn_to_the_caller(task)
        seen = calls or session.recorder.steps_seen_by_hooks()
        episode = session.recorder.close_episode(host_of(ctx), task, outcome, summary, lesson, calls)
        answer = {"episode": episode.id, "verdict": episode.verdict, "basis": episode.basis}
        return answer | _warning(episode, seen) | tips

    async def remember(
        self,
        ctx: Context[None, Any],
        user_said: str,
        rule: str = "",
        replaces: str = "",
        personal: bool = False,
        before: str = "",
        unless: str = "",
        require: str = "",
        after: str = "",
        for_files: str = "",
        before_editing: str = "",
        adding: str = "",
        finish_with: str = "",
        finish_changing: str = "",
        if_changed: str = "",
        project: str = "",
    ) -> str | InputRequiredResult:
        """Call when the user states, changes or takes back a lasting rule. `user_said`: their exact words. `rule`: it,
        short, standing alone. `replaces`: quote the lesson that it changes (its trigger stays); alone, this withdraws
        it. `personal`: for all their projects. If possible give the latest moment that will do: `before` a forbidden
        command (`unless` it has this word), or one that must `require` a check first; `after` a command; `for_files` or
        `before_editing` a glob (if `adding` this text); `finish_with` a check; `finish_changing` a glob. `if_changed`:
        a glob that limits require and finish_*."""
        session, host = self.sessions.at(project), host_of(ctx)
        if self.sessions.remote or not (session.recorder.recording or is_only_paused(session.scope.project)):
            return f"{NOT_RECORDED} Tell the user that `seasoned add` and `seasoned retire` still change the rules."
        if outcome := self._dialogs.resumed(ctx, session, host):
            return outcome
        flags = {"before": before, "unless": unless, "require": require, "after": after, "for": for_files}
        flags |= {"before_editing": before_editing, "adding": adding}
        flags |= {"finish_with": finish_with, "finish_changing": finish_changing, "if_changed": if_changed}
        candidate = await anyio.to_thread.run_sync(_propose, session, rule, user_said, flags, replaces, personal)
        return await self._dialogs.ask(ctx, session, host, candidate)

    def learn(
        self, ctx: Context[None, Any], page: int = 1, answer: dict[str, Any] | str = "", project: str = ""
    ) -> str:
        """Only for the user's learn command. Gives past conversations by `page`, then takes your `answer`."""
        session, host = self.sessions.at(project), host_of(ctx)
        if self.sessions.remote or not session.recorder.recording:
            return "Recording is off here, so nothing is read. Tell the user that `seasoned resume` turns it on."
        can_ask = session.can_ask_the_user(host)
        if answer:
            return session.reading.take(answer if isinstance(answer, str) else json.dumps(answer), can_ask)
        return session.reading.page(page, host, can_ask)

    def _verify(self, session: ProjectSession, host: str, goal: str, checks: list[Check], procedure: str) -> ToolAnswer:
        from seasoned.checks.verify import run_checks  # imports the sandbox, which would slow start-up

        scope = session.with_fresh_settings()
        with session.recorder.episode(host) as (episode, kept):
            done = run_checks(scope, checks, start=episode.start_snapshot, stop=self.sessions.closing)
            advice = record_verification(scope, episode, goal, done, procedure)
        calls = [
            Step(kind="shell", input=ran.check.run, cwd=ran.check.cwd, output=ran.evidence, failed=bool(ran.exit_code))
            for ran in done.results
            if ran.check.run
        ]
        results = [result.model_dump(include=RESULT_FIELDS, exclude_defaults=True) for result in done.results]
        answer = kept | {"verdict": done.verdict, "basis": done.basis, "checks": results}
        tips = _tips(session, calls)  # a tip about this very failure is the last memory before the retry
        session.withholds_until = time.time() + RETRY_SECONDS if advice.action == "retry" else 0
        return answer | advice.model_dump(exclude_defaults=True) | tips


def host_of(ctx: Context[None, Any]) -> str:
    client = parameters.client_info.name[:80] if (parameters := ctx.session.client_params) else ""
    return HOST_OF_CLIENT.get(client, client)


def _as_step(call: ReportedStep) -> Step:
    """Convert a reported call to the step that a hook would record. An unknown tool with an exit code is a command."""
    arguments = call.input if isinstance(call.input, dict) else {"command": call.input, "path": call.input}
    event = call_event(call.tool, arguments, without_injected(call.output), call.exit_code)
    kind: StepKind = "shell" if event["kind"] == "other" and call.exit_code is not None else event["kind"]
    given = event["input"] if isinstance(event["input"], str) and event["input"] else call.input
    return Step(
        kind=kind,
        tool=call.tool[:200],
        input=safe_clip(given if isinstance(given, str) else json.dumps(given, ensure_ascii=False), INPUT_LIMIT),
        output=safe_clip(event["output"], OUTPUT_LIMIT),
        exit_code=call.exit_code if abs(call.exit_code or 0) < 2**32 else 1,
        failed=bool(call.exit_code),
    )


def _tips(session: ProjectSession, calls: list[Step]) -> ToolAnswer:
    return {"tips": text} if (text := session.tips(calls)) else {}


def _propose(
    session: ProjectSession, rule: str, user_said: str, flags: dict[str, str], replaces: str, personal: bool
) -> Candidate:
    from seasoned.history.intake import take_in  # none of these is needed at start-up
    from seasoned.memory.store.trigger import triggers_from_flags
    from seasoned.reflect.remembered import Proposal, propose_rule

    try:
        triggers = triggers_from_flags(flags)
    except ValueError as error:
        raise SeasonedError(f"The trigger cannot be used, so nothing was saved: {error}.") from None
    take_in(session.scope.store)  # the prompt that holds the user's words is still in the spool
    return propose_rule(session.scope, Proposal(rule, user_said, triggers, replaces, personal))


def _warning(episode: Episode, steps: list[Step]) -> ToolAnswer:
    if episode.outcome == "success" and episode.verdict == "failed":
        return {"next": "Recorded as failed, because a check still fails. Tell the user that the work is not done."}
    edited = max((at for at, step in enumerate(steps) if step.kind == "edit"), default=0)
    runs = [ShellRun(step.input, step.exit_code, step.output) for step in steps[edited:] if step.kind == "shell"]
    if episode.outcome == "success" and episode.verdict != "passed" and (failing := still_failing(runs)):
        command = shorten(failing[-1], 200)
        return {"next": f"`{command}` failed after your last edit. Fix it, or tell the user that it still fails."}
    return {}
