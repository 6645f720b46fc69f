"""A stand-in for a model. It makes the obvious edit, and runs whatever commands a fitting skill gives it."""

import json
import re

from pydantic import BaseModel

from seasoned.demo.shop import TASKS
from seasoned.llm.model import Message, Reply, ToolCall


class ScriptedModel:
    name = "scripted"

    def complete(
        self, messages: list[Message], *, tools: list[Message] | None = None, schema: type[BaseModel] | None = None
    ) -> Reply:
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
