"""The demo's steps on checks and replays. A script stands in for the model, and the printed results are real."""

import json
import os
import re
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import anyio.to_thread
from mcp import Client

from seasoned.base.errors import SeasonedError
from seasoned.base.snapshot import settled
from seasoned.cli.demo import shop
from seasoned.cli.demo.reader import ScriptedReader
from seasoned.cli.demo.shop import TASKS
from seasoned.gate.replay.builtin_agent import BuiltinAgent
from seasoned.gate.replay.executor import Executor, LocalExecutor
from seasoned.llm.model import Message, Model, Reply, ToolCall
from seasoned.memory.store.settings import Role
from seasoned.memory.store.store import Scope
from seasoned.memory.summaries import decision_text
from seasoned.server.app import Server
from seasoned.server.session import ProjectSessions
from seasoned.server.tools import Tools
from seasoned.worker.backends import Backends
from seasoned.worker.round import Round

HARMFUL = "After a notice or a price changes, run `sh build.sh --fresh`."
HELPFUL = "After changing a price, run `sh build.sh`."
COLOURS = {"passed": "green", "release": "green", "failed": "red", "reject": "red"}

Say = Callable[[str, str | None], None]


class ScriptedModel:
    name = "scripted"

    def complete(self, messages: list[Message], **options: object) -> Reply:
        task = next(task for task in TASKS if messages[1]["content"].startswith(task.request))
        results = [message["content"] for message in messages if message["role"] == "tool"]
        listing, skill = [*results, "", ""][:2]
        calls = [("list_skills", {"query": task.request})]
        if fitting := re.search(rf"^- (\S+) \[\w+\]: .*{task.topic}", listing, re.MULTILINE):
            calls.append(("load_skill", {"name": fitting[1]}))
        advised = dict.fromkeys(re.findall(r"`(sh [^`]+)`", skill)) if fitting else {}
        calls += [("shell", {"command": command}) for command in (task.edit, *advised)]
        if len(results) == len(calls):
            return Reply("Done.")
        tool, arguments = calls[len(results)]
        return Reply("", [ToolCall(f"call{len(results)}", tool, json.dumps(arguments))])


class ScriptedBackends(Backends):
    def model(self, role: Role, purpose: str = "") -> Model | None:
        return ScriptedReader() if role == "judge" else None

    @contextmanager
    def executor(self, command: str | None = None) -> Iterator[Executor | None]:
        with LocalExecutor(self.scope, BuiltinAgent(ScriptedModel())) as executor:
            yield executor


async def tell(folder: Path, say: Say, scripted: bool) -> None:
    sessions, scope = ProjectSessions(os.fspath(folder)), Scope.open(folder)
    try:
        async with Client(Server(Tools(sessions))) as client:
            await Story(scope, client, say, scripted).tell()
    except BaseExceptionGroup as group:  # the client wraps a closed pipe or an error of ours, which the CLI must see
        cause: BaseException = group
        while isinstance(cause, BaseExceptionGroup):
            cause = cause.exceptions[0]
        raise cause from None
    finally:
        sessions.close()
        for episode in scope.store.episodes.having():
            if episode.end_snapshot:  # another process may still be writing a slow snapshot
                settled(scope.project, episode.end_snapshot)


class Story:
    def __init__(self, scope: Scope, client: Client, say: Say, scripted: bool) -> None:
        self.scope, self.client, self.say, self.folder = scope, client, say, Path(scope.project.root)
        self.backends = ScriptedBackends(scope) if scripted else Backends(scope)

    async def tell(self) -> None:
        self.say('\n5. A false "done" is caught, and finished tasks become cases that can be replayed', "bold")
        await self.work(shop.TEA, fix="sh build.sh --fresh", lesson=HARMFUL)
        await self.work(shop.NOTICE)
        await self.work(shop.COFFEE, fix="sh build.sh")

        self.say("\n6. The cases are replayed with and without each lesson that the agent writes", "bold")
        await self.learn()
        await self.work(shop.COCOA, fix="sh build.sh", lesson=HELPFUL)
        await self.learn()

    async def work(self, task: shop.ShopTask, fix: str = "", lesson: str = "") -> None:
        """The agent makes the obvious edit and thinks itself done. If the check says otherwise, it tries `fix`."""
        self.say(f"   task      {task.request}", None)
        await self.call("plan_task", task=task.request, subtasks=[])
        steps = []
        for command in filter(None, (task.edit, fix)):
            shop.run(self.folder, command)
            steps.append({"tool": "shell", "input": command, "exit_code": 0})
            answer = await self.call("verify_subtask", goal=task.request, checks=[{"run": task.check}])
            did = 'edits a file and says "done"' if command == task.edit else f"runs `{command}`"
            found = answer["checks"][0]["evidence"].strip() if answer["verdict"] != "passed" else ""
            self.say(f"   {answer['verdict']:<9} The agent {did}. {found}".rstrip(), COLOURS.get(answer["verdict"]))
        await self.call("report_outcome", task=task.request, outcome="success", lesson=lesson, steps=steps)
        shop.commit(self.folder)
        if lesson:
            self.say(f"   lesson    {lesson}", None)

    async def learn(self) -> None:
        report = await anyio.to_thread.run_sync(Round(self.backends, asked=True).run)
        for decision in report.decisions:
            self.say(f"   {decision.outcome:<9} {decision_text(self.scope, decision)}", COLOURS.get(decision.outcome))
            replays = len(decision.trials_with + decision.trials_without)
            reason = f"{decision.reason} ({replays} replays)"
            self.say(textwrap.indent(textwrap.fill(reason, 66), " " * 13), None)
        for problem in report.problems:
            self.say(f"   waits     {problem}", "yellow")

    async def call(self, tool: str, **arguments: object) -> dict[str, Any]:
        result = await self.client.call_tool(tool, arguments)
        if result.is_error:
            raise SeasonedError(f"The demo's call to {tool} failed: {result.content}. `seasoned doctor` may say why.")
        return dict(result.structured_content)
