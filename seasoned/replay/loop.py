"""The built-in agent's loop: a task, a model and a toolbox. It knows nothing of cases or arms."""

import json
import re
import time
from collections.abc import Callable
from typing import Any, Literal

from pydantic import BaseModel, ValidationError, create_model

from seasoned.llm.model import ContextTooSmallError, Message, Model, ModelError, RateLimitedError, Reply
from seasoned.llm.prompts import render
from seasoned.replay.runs import Run, count_steps
from seasoned.replay.toolbox import Toolbox
from seasoned.store.records.episodes import Step
from seasoned.store.settings import ReplaySettings

FINISH, LIST, LOAD = "finish", "list_skills", "load_skill"
LISTED = re.compile(r"^- (\S+) \[\w+\]: ", re.M)


def solve(
    task: str, model: Model, toolbox: Toolbox, limits: ReplaySettings, stopped: Callable[[], bool] = lambda: False
) -> Run:
    """Work until the model says that it is done, or a limit is reached. Only a BudgetError is raised."""
    talk = (JsonActions if limits.json_actions else ToolCalls)(model, toolbox, task, limits.max_steps)
    deadline = time.monotonic() + limits.timeout
    fault, rate_limited = "", False
    try:
        while talk.has_steps_left() and talk.tokens < limits.max_tokens and time.monotonic() < deadline:
            if stopped() or toolbox.fault or not talk.take_turn():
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
        rate_limited=rate_limited,
    )
    return run.spoiled(cause) if (cause := fault or toolbox.fault) else run


class Conversation:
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
        reply = self.model.complete(list(self.messages), **options)
        self.tokens += reply.tokens
        self.usd += reply.usd
        return reply


class ToolCalls(Conversation):
    """For a model with tool calling of its own."""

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


class JsonActions(Conversation):
    """For a small model: each turn is one flat JSON object, which its server can enforce with a grammar."""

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
        # Unless the task comes last, they copy a skill's placeholders as they stand.
        return f"{result}\n\nTask: {self.task}" if self._has_just_loaded() else result

    def _schema(self) -> type[BaseModel]:
        """Given the choice, small models stop before they begin, or ask again and again for skills that they have
        just read or that are not there."""
        pointless = {LIST, LOAD} if self._has_just_loaded() or not self._offered() else set()
        pointless |= {FINISH} if all(step.kind == "memory" for step in self.toolbox.steps) else set()
        names: Any = Literal.__getitem__(tuple(each for each in (*self.toolbox.tools, FINISH) if each not in pointless))
        return create_model("Action", action=(names, ...), input=(str, ...))

    def _offered(self) -> set[str]:
        """Skills that a prompt or a search brought up. The briefing's lines of that form are other kinds of memory."""
        return {name for message in self.messages[1:] for name in LISTED.findall(message["content"])}

    def _has_just_loaded(self) -> bool:
        return any(step.tool == LOAD and not step.failed for step in self.toolbox.steps[-1:])
