"""Counting what a model is asked, and optionally remembering its answers."""

import hashlib
import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from seasoned.base.files import write_whole
from seasoned.llm.model import CutOffError, Message, Model, Reply

REPLY = TypeAdapter(Reply)


@dataclass
class _ModelWrapper:
    model: Model
    name: str = field(init=False)

    def __post_init__(self) -> None:
        self.name = self.model.name


@dataclass
class CachedModel(_ModelWrapper):
    """Answers an identical request from disk. That is faithful only to a model that decodes greedily."""

    folder: Path

    def __post_init__(self) -> None:
        super().__post_init__()
        self.folder.mkdir(parents=True, exist_ok=True)

    def complete(self, messages: list[Message], **options: Any) -> Reply:
        tools, schema = options.get("tools"), options.get("schema")
        request = json.dumps([self.name, messages, tools, schema and schema.model_json_schema()])
        file = self.folder / hashlib.sha256(request.encode()).hexdigest()
        if not file.exists():
            reply = self.model.complete(messages, **options)
            write_whole(str(file), REPLY.dump_json(reply).decode())
        return REPLY.validate_json(file.read_bytes())


class TightlyCappedModel(_ModelWrapper):
    """The agent's answers are capped on purpose, so rambling past the cap is its own mistake, and no fault of ours."""

    def complete(self, messages: list[Message], **options: Any) -> Reply:
        try:
            return self.model.complete(messages, **options)
        except CutOffError as error:
            return error.paid


class WholePromptModel(_ModelWrapper):
    """Counts cached input too. Else a prompt's size would depend on what the server was asked before."""

    def complete(self, messages: list[Message], **options: Any) -> Reply:
        reply = self.model.complete(messages, **options)
        return replace(reply, prompt_tokens=reply.prompt_tokens + reply.cached_tokens, cached_tokens=0)


@dataclass
class MeteredModel(_ModelWrapper):
    """Adds each reply's full cost to a log, whether or not the reply came from the cache."""

    log: Path
    purpose: str
    replies: list[Reply] = field(default_factory=list)

    def complete(self, messages: list[Message], **options: Any) -> Reply:
        reply = self.model.complete(messages, **options)
        self.replies.append(reply)
        with self.log.open("a") as log:
            print(json.dumps({"purpose": self.purpose, "tokens": reply.tokens, "usd": reply.usd}), file=log)
        return reply
