"""Counting what a model is asked, and optionally remembering its answers."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from seasoned.base.files import write_whole
from seasoned.llm.model import Message, Model, Reply

REPLY = TypeAdapter(Reply)


@dataclass
class CachedModel:
    """Answers an identical request from disk. That is faithful only to a model that decodes greedily."""

    model: Model
    folder: Path
    name: str = field(init=False)

    def __post_init__(self) -> None:
        self.name = self.model.name
        self.folder.mkdir(parents=True, exist_ok=True)

    def complete(
        self, messages: list[Message], *, tools: list[Message] | None = None, schema: type[BaseModel] | None = None
    ) -> Reply:
        request = json.dumps([self.name, messages, tools, schema and schema.model_json_schema()])
        file = self.folder / hashlib.sha256(request.encode()).hexdigest()
        if not file.exists():
            reply = self.model.complete(messages, tools=tools, schema=schema)
            write_whole(str(file), REPLY.dump_json(reply).decode())
        return REPLY.validate_json(file.read_bytes())


@dataclass
class MeteredModel:
    """Adds each reply's full cost to a log, whether or not the reply came from the cache."""

    model: Model
    log: Path
    purpose: str
    replies: list[Reply] = field(default_factory=list)
    name: str = field(init=False)

    def __post_init__(self) -> None:
        self.name = self.model.name

    def complete(
        self, messages: list[Message], *, tools: list[Message] | None = None, schema: type[BaseModel] | None = None
    ) -> Reply:
        reply = self.model.complete(messages, tools=tools, schema=schema)
        self.replies.append(reply)
        with self.log.open("a") as log:
            print(json.dumps({"purpose": self.purpose, "tokens": reply.tokens, "usd": reply.usd}), file=log)
        return reply
