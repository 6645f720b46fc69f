"""The agent that comes with Seasoned, for people who have an API key and want no host involved.

Memory reaches it through its tools, as hooks would bring it. Its loop knows nothing of cases or arms.
"""

import json
import re
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from pydantic import BaseModel, ValidationError, create_model

from seasoned.base.errors import SeasonedError
from seasoned.base.paths import Project
from seasoned.base.redact import safe_clip
from seasoned.checks.sandbox.process import Ran
from seasoned.gate.replay.recording import NOT_RECORDED, Playback, Recording, unrecorded
from seasoned.gate.replay.run import Needs, PreparedReplay, Run, count_steps
from seasoned.llm.budget import Cost
from seasoned.llm.model import ContextTooSmallError, Message, Model, ModelError, RateLimitedError, Reply, render
from seasoned.memory import library
from seasoned.memory.recall.calls import Call
from seasoned.memory.recall.delivery import briefing, skills_for
from seasoned.memory.recall.triggered import Delivery, lessons_after
from seasoned.memory.store.records import Step, StepKind
from seasoned.memory.store.settings import ReplaySettings
from seasoned.memory.store.store import Scope, Store

OUTPUT_CHARS = 6000
INSTRUCTION_CHARS = 20_000
READ_INSTRUCTIONS = "cat AGENTS.md 2>/dev/null; [ CLAUDE.md -ef AGENTS.md ] || cat CLAUDE.md 2>/dev/null"
TEXT = {"type": "string"}

Shell = Callable[[str], Ran]

FINISH, LIST, LOAD = "finish", "list_skills", "load_skill"
LISTED = re.compile(r"^- (\S+) \[\w+\]: ", re.M)

SHARE_OF_TIME_FOR_ONE_COMMAND = 0.5  # so that it can recover from one that hangs


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    schema: dict[str, Any]
    use: Callable[[dict[str, Any]], Step]
    main_argument: str = ""  # the one that a small model gives as plain text

    @property
    def declaration(self) -> Message:
        function = {"name": self.name, "description": self.description, "parameters": self.schema}
        return {"type": "function", "function": function}


class Toolbox:
    """One attempt's tools. `scope` is the memory to serve, and `shell` runs a command line, such as `Workspace.run`."""

    def __init__(self, scope: Scope, shell: Shell, recording: Recording | None = None) -> None:
        self.scope, self._shell = scope, shell
        self._seen_tips: set[str] = set()
        self.steps: list[Step] = []
        self.shown: list[str] = []
        self.loaded: list[str] = []
        self.fault = ""  # why the attempt does not count as evidence
        tools = [
            Tool("shell", "Run a shell command in the project.", _takes(["command"]), self._run, "command"),
            Tool("list_skills", "Search this project's skills.", _takes([], "query"), self._list, "query"),
            Tool("load_skill", "Read a skill, or one of its files.", _takes(["name"], "file"), self._load, "name"),
            *self._recorded_tools(recording or Recording()),
        ]
        self.tools = {tool.name: tool for tool in tools}

    def opening(self) -> str:
        """What a host would put before the first prompt: the project's instruction files, and the briefing."""
        instructions = safe_clip(self._shell(READ_INSTRUCTIONS).output, INSTRUCTION_CHARS).strip()
        memory = self._deliver(briefing(self.scope.store.connection, self.scope.project))
        return f"{instructions}\n\n{memory}".strip()

    def at_prompt(self, task: str) -> str:
        return self._deliver(skills_for(self.scope.store.connection, self.scope.project, task))

    def call(self, name: str, arguments: str) -> str:
        """The result as the model is to read it. A mistake costs a step, and is explained."""
        if name not in self.tools:
            return self.refuse(name, arguments, f"There is no such tool. Use one of: {', '.join(self.tools)}.")
        try:
            step = self.tools[name].use(_parsed(arguments, self.tools[name]))
        except SeasonedError as error:
            return self.refuse(name, arguments, str(error))
        self.steps.append(step.model_copy(update={"output": safe_clip(step.output, OUTPUT_CHARS)}))
        status = "" if step.exit_code is None else f"Exit code {step.exit_code}"
        return "\n".join(filter(None, [status, step.output, self._memory_after(step)])) or "(no output)"

    def refuse(self, name: str, arguments: str, why: str) -> str:
        kind: StepKind = "memory" if name in ("list_skills", "load_skill") else "other"
        self.steps.append(Step(kind=kind, tool=name, input=arguments, output=why, failed=True))
        return why

    def _run(self, arguments: dict[str, Any]) -> Step:
        command = arguments["command"]
        ran = self._shell(command)
        output = safe_clip(ran.output, OUTPUT_CHARS).rstrip() + ("\n[it ran out of time]" if ran.timed_out else "")
        status = ran.exit_code
        return Step(kind="shell", tool="shell", input=command, output=output, exit_code=status, failed=status != 0)

    def _list(self, arguments: dict[str, Any]) -> Step:
        listing = library.listing(self.scope, arguments.get("query") or "")
        return Step(kind="memory", tool="list_skills", input=json.dumps(arguments), output=listing)

    def _load(self, arguments: dict[str, Any]) -> Step:
        name = arguments["name"].strip()
        text = library.load(self.scope, name, arguments.get("file") or None)
        self.loaded = list(dict.fromkeys([*self.loaded, name]))
        return Step(kind="memory", tool="load_skill", input=json.dumps(arguments), output=text)

    def _recorded_tools(self, recording: Recording) -> list[Tool]:
        playback = Playback(recording)
        return [
            Tool(f"mcp__{server}__{tool}", f"A tool of {server}.", schema, partial(self._play, playback, server, tool))
            for server in recording.servers
            for tool, schema in recording.schemas(server).items()
        ]

    def _play(self, playback: Playback, server: str, tool: str, arguments: dict[str, Any]) -> Step:
        name, given = f"mcp__{server}__{tool}", json.dumps(arguments, ensure_ascii=False)
        if call := playback.answer(server, tool, arguments):
            return Step(kind="mcp", tool=name, input=given, output=call.output, failed=call.failed)
        self.fault = unrecorded(name)
        return Step(kind="mcp", tool=name, input=given, output=NOT_RECORDED, failed=True)

    def _memory_after(self, step: Step) -> str:
        if step.tool == "load_skill":
            return ""
        call = Call(step.tool, step.input if step.kind == "shell" else "", output=step.output, failed=step.failed)
        return self._deliver(lessons_after(self.scope.store.connection, self.scope.project.id, call, self._seen_tips))

    def _deliver(self, delivery: Delivery) -> str:
        self.shown = list(dict.fromkeys(self.shown + delivery.names))
        return delivery.text


def _takes(required: list[str], *optional: str) -> dict[str, Any]:
    return {"type": "object", "properties": dict.fromkeys([*required, *optional], TEXT), "required": required}


def _parsed(arguments: str, tool: Tool) -> dict[str, Any]:
    try:
        given = json.loads(arguments or "{}")
    except ValueError:
        given = None
    if isinstance(given, dict):
        given = {name: value for name, value in given.items() if value is not None}
        all_text = not tool.main_argument or all(
            isinstance(given.get(name, ""), str) for name in tool.schema["properties"]
        )
        if all_text and given.keys() >= set(tool.schema.get("required", [])):
            return given
    raise SeasonedError(f"The arguments must be a JSON object that fits: {json.dumps(tool.schema)}")


def solve(
    task: str, model: Model, toolbox: Toolbox, limits: ReplaySettings, stopped: Callable[[], bool] = lambda: False
) -> Run:
    """Work until the model says that it is done, or a limit is reached. Only a BudgetError is raised."""
    talk = (JsonActions if limits.json_actions else ToolCalls)(model, toolbox, task, limits.max_steps)
    deadline = time.monotonic() + limits.timeout
    fault, rate_limited, cut_short = "", False, True
    try:
        while talk.has_steps_left() and talk.tokens < limits.max_tokens and time.monotonic() < deadline:
            if stopped() or toolbox.fault or not talk.take_turn():
                cut_short = False
                break
    except ModelError as error:
        outgrew_its_context = isinstance(error, ContextTooSmallError) and toolbox.steps  # a limit like any other
        fault, rate_limited = "" if outgrew_its_context else str(error), isinstance(error, RateLimitedError)
    said = [Step(kind="message", input=talk.final_message)] if talk.final_message else []
    run = Run(
        steps=count_steps(toolbox.steps),
        transcript=toolbox.steps + said,
        shown=toolbox.shown,
        loaded=toolbox.loaded,
        final_message=talk.final_message,
        tokens=talk.tokens,
        usd=talk.usd,
        cut_short=cut_short,
        rate_limited=rate_limited,
    )
    return run.spoiled(cause) if (cause := fault or toolbox.fault) else run


class AgentLoop:
    template = ""

    def __init__(self, model: Model, toolbox: Toolbox, task: str, max_steps: int) -> None:
        self.model, self.toolbox, self.task, self.max_steps = model, toolbox, task, max_steps
        self.tokens, self.usd, self.final_message = 0, 0.0, ""
        system = render(__package__, self.template, tools=toolbox.tools.values(), context=toolbox.opening())
        self.messages: list[Message] = [
            {"role": "system", "content": system},
            {"role": "user", "content": f"{task}\n\n{toolbox.at_prompt(task)}".strip()},
        ]

    def has_steps_left(self) -> bool:
        return len(self.toolbox.steps) < self.max_steps

    def ask(self, **options: Any) -> Reply:
        try:
            return self._counted(self.model.complete(list(self.messages), **options))
        except ModelError as error:
            self._counted(error.paid)
            raise

    def _counted(self, reply: Reply) -> Reply:
        self.tokens += reply.tokens
        self.usd += reply.usd
        return reply


class ToolCalls(AgentLoop):
    """Talks to a model that has native tool calling."""

    template = "agent"

    def take_turn(self) -> bool:
        reply = self.ask(tools=[tool.declaration for tool in self.toolbox.tools.values()])
        if not reply.tool_calls:
            self.final_message = reply.text
            return False
        calls = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in reply.tool_calls
        ]
        self.messages.append({"role": "assistant", "content": reply.text, "tool_calls": calls})
        for call in reply.tool_calls:
            if self.has_steps_left():
                result = self.toolbox.call(call.name, call.arguments)
                self.messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
        return True


class JsonActions(AgentLoop):
    """Talks to a small model: each turn is one flat JSON object, which its server can enforce with a grammar."""

    template = "agent_json"

    def take_turn(self) -> bool:
        schema = self._schema()
        text = self.ask(schema=schema).text
        try:
            action = schema.model_validate_json(text).model_dump()
        except ValidationError:
            result = self.toolbox.refuse("", text, render(__package__, "agent_json_repair"))
        else:
            if action["action"] == FINISH:
                self.final_message = action["input"]
                return False
            result = self._act(action["action"], action["input"])
        self.messages += [{"role": "assistant", "content": text or "{}"}, {"role": "user", "content": result}]
        return True

    def _act(self, tool: str, given: str) -> str:
        main = self.toolbox.tools[tool].main_argument
        result = self.toolbox.call(tool, json.dumps({main: given}) if main else given)
        # Unless the task comes last, small models copy a skill's placeholders as they stand.
        return f"{result}\n\nTask: {self.task}" if self._has_just_loaded() else result

    def _schema(self) -> type[BaseModel]:
        """The actions allowed now. Given all, small models stop before they begin, or keep asking for skills that
        they have just read or that do not exist."""
        pointless = {LIST, LOAD} if self._has_just_loaded() or not self._offered() else set()
        pointless |= {FINISH} if all(step.kind == "memory" for step in self.toolbox.steps) else set()
        names: Any = Literal.__getitem__(tuple(each for each in (*self.toolbox.tools, FINISH) if each not in pointless))
        return create_model("Action", action=(names, ...), input=(str, ...))

    def _offered(self) -> set[str]:
        """Skills that a prompt or a search brought up. The briefing's lines of that form are other kinds of memory."""
        return {name for message in self.messages[1:] for name in LISTED.findall(message["content"])}

    def _has_just_loaded(self) -> bool:
        return any(step.tool == LOAD and not step.failed for step in self.toolbox.steps[-1:])


class BuiltinAgent:
    on_subscription = False
    most = Cost(runs=1)  # its model books each request by itself
    needs = Needs()

    def __init__(self, model: Model) -> None:
        self.model, self.identity = model, f"builtin {model.name}"

    def work(self, prepared: PreparedReplay) -> Run:
        request, limits = prepared.request, prepared.request.settings.replay
        deadline = time.monotonic() + limits.timeout

        def shell(command: str) -> Ran:
            seconds = min(limits.timeout * SHARE_OF_TIME_FOR_ONE_COMMAND, deadline - time.monotonic())
            return prepared.workspace.run(command, timeout=max(seconds, 0), stop=prepared.stop)

        with closing(Store(prepared.home)) as store:
            toolbox = Toolbox(Scope(store, Project(prepared.workspace.root)), shell, request.recording)
            return solve(request.case.task, self.model, toolbox, limits, prepared.stop.is_set)
