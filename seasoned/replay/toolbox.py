"""The built-in agent's tools, and the memory that reaches it as hooks would bring it."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from seasoned.base.errors import SeasonedError
from seasoned.base.text import clip
from seasoned.llm.model import Message
from seasoned.memory import library
from seasoned.recall.delivery import Delivery, briefing, skills_for, tips_after
from seasoned.replay.recording import NOT_RECORDED, Playback, Recording, unrecorded
from seasoned.store.records.episodes import Step, StepKind
from seasoned.store.scope import Scope
from seasoned.workspace.process import Ran

OUTPUT_CHARS = 6000
INSTRUCTION_CHARS = 20_000
READ_INSTRUCTIONS = "cat AGENTS.md 2>/dev/null; [ CLAUDE.md -ef AGENTS.md ] || cat CLAUDE.md 2>/dev/null"
TEXT = {"type": "string"}

Shell = Callable[[str], Ran]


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
        self.fault = ""  # why the attempt can be no evidence
        tools = [
            Tool("shell", "Run a shell command in the project.", _takes(["command"]), self._run, "command"),
            Tool("list_skills", "Search this project's skills.", _takes([], "query"), self._list, "query"),
            Tool("load_skill", "Read a skill, or one of its files.", _takes(["name"], "file"), self._load, "name"),
            *self._recorded_tools(recording or Recording()),
        ]
        self.tools = {tool.name: tool for tool in tools}

    def opening(self) -> str:
        """What a host would put before the first prompt: the project's instruction files, and the briefing."""
        instructions = clip(self._shell(READ_INSTRUCTIONS).output, INSTRUCTION_CHARS).strip()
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
        self.steps.append(step.model_copy(update={"output": clip(step.output, OUTPUT_CHARS)}))
        status = "" if step.exit_code is None else f"Exit code {step.exit_code}"
        return "\n".join(filter(None, [status, step.output, self._memory_after(step)])) or "(no output)"

    def refuse(self, name: str, arguments: str, why: str) -> str:
        kind: StepKind = "memory" if name in ("list_skills", "load_skill") else "other"
        self.steps.append(Step(kind=kind, tool=name, input=arguments, output=why, failed=True))
        return why

    def _run(self, arguments: dict[str, Any]) -> Step:
        command = arguments["command"]
        ran = self._shell(command)
        output = clip(ran.output, OUTPUT_CHARS).rstrip() + ("\n[it ran out of time]" if ran.timed_out else "")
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
        where = (self.scope.store.connection, self.scope.project.id)
        command = step.input if step.kind == "shell" else ""
        return self._deliver(tips_after(*where, step.tool, command, step.output, step.failed, "", self._seen_tips))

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
