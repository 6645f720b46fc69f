"""The built-in agent's loop: a task, a model and a toolbox. It knows nothing of cases or arms."""

import json
import time
from collections.abc import Callable
from typing import Any, Literal

from pydantic import BaseModel, ValidationError, create_model

from seasoned.gate.replay.runs import Run, count_steps
from seasoned.gate.replay.toolbox import Toolbox
from seasoned.llm.model import ContextTooSmallError, Message, Model, ModelError, RateLimitedError, Reply
from seasoned.llm.prompts import render
from seasoned.memory.records.episodes import Step
from seasoned.memory.settings import ReplaySettings

FINISH = "finish"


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
        self.model, self.toolbox, self.max_steps = model, toolbox, max_steps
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
            main = self.toolbox.tools[action["action"]].main_argument
            result = self.toolbox.call(
                action["action"], json.dumps({main: action["input"]}) if main else action["input"]
            )
        self.messages += [{"role": "assistant", "content": text or "{}"}, {"role": "user", "content": result}]
        return True

    def _schema(self) -> type[BaseModel]:
        names: Any = Literal.__getitem__((*self.toolbox.tools, FINISH))
        return create_model("Action", action=(names, ...), input=(str, ...))
