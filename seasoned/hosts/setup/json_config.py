"""Our server and hooks in a host's JSON file."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from seasoned.hosts.setup import jsonc
from seasoned.hosts.setup.host import (
    SERVER_NAME,
    Receipt,
    Registration,
    is_our_server,
    our_hook,
    server_command,
    updated_server,
)
from seasoned.hosts.setup.jsonc import Pointer


@dataclass
class JsonConfig:
    path: Path
    server: dict[str, Any] = field(default_factory=dict)
    servers_key: str = "mcpServers"
    hooks: dict[str, dict[str, Any]] = field(default_factory=dict)  # each event's handler
    matchers: dict[str, str] = field(default_factory=dict)  # the tools for which an event runs the hook, if not all
    grouped: bool = True  # an event lists groups of handlers, not handlers
    header: dict[str, Any] = field(default_factory=dict)  # keys without which the host ignores a file of hooks

    def connected(self, text: str, receipt: Receipt) -> str:
        if jsonc.is_blank(text):
            text = "{}" + jsonc.newline_of(text) + text
        elif not _settings(text):
            receipt.empty["[]"] = jsonc.closing_space(text, ())
        for key, value in self.header.items():
            if key not in _settings(text) and not _settings(text).get("hooks"):
                text = jsonc.append(text, (), key, value)
                receipt.added.append(key)
        if self.server:
            text = self._with_server(text, receipt)
        for event, handler in self.hooks.items():
            text = self._with_hook(text, event, handler, receipt)
        return text

    def disconnected(self, text: str, receipt: Receipt) -> str:
        if not self.registration(text):
            return text
        while ours := list(self._our_hooks(text)):
            text = _take_out(text, ours[-1][0], receipt)
        if self._our_server(text):
            text = _take_out(text, (self.servers_key, SERVER_NAME), receipt)
        for key in receipt.added:
            if key in _settings(text) and not any(_settings(text).get("hooks", {}).values()):
                text = jsonc.remove(text, (key,))
        if _settings(text):
            return text
        text = jsonc.set_closing_space(text, (), receipt.empty.get("[]", ""))
        return text if "[]" in receipt.empty else text.removeprefix("{}" + jsonc.newline_of(text))

    def registration(self, text: str) -> Registration:
        if jsonc.is_blank(text):
            return Registration()
        server = self._our_server(text)
        hooks = {str(pointer[1]): our_hook(handler) for pointer, handler in self._our_hooks(text)}
        variables = dict(server.get("env") or server.get("environment") or {})
        lines = {handler["command"] for _, handler in self._our_hooks(text)}
        return Registration(server_command(server), variables, hooks, lines)

    def _with_server(self, text: str, receipt: Receipt) -> str:
        current = _section(_settings(text), self.servers_key, dict).get(SERVER_NAME)
        entry = updated_server(current, self.server)
        if current is None:
            return _put(text, (self.servers_key, SERVER_NAME), entry, receipt)
        for key, value in entry.items():
            if current.get(key) != value:
                text = _put(text, (self.servers_key, SERVER_NAME, key), value, receipt)
        return text

    def _with_hook(self, text: str, event: str, handler: dict[str, Any], receipt: Receipt) -> str:
        listed = _section(_section(_settings(text), "hooks", dict), event, list)
        for pointer, current in self._our_hooks(text):
            if pointer[1] == event:
                text = self._with_matcher(text, event, pointer)
                if current["command"] == handler["command"]:
                    return text
                if "shell" in handler:
                    text = _put(text, (*pointer, "shell"), handler["shell"], receipt)
                return jsonc.replace(text, (*pointer, "command"), handler["command"])
        # Last, since Codex trusts a hook by its position: going first would switch off the user's own.
        matcher = {"matcher": self.matchers[event]} if event in self.matchers else {}
        entry = matcher | {"hooks": [handler]} if self.grouped else handler | matcher
        return _put(text, ("hooks", event, len(listed)), entry, receipt)

    def _with_matcher(self, text: str, event: str, handler: Pointer) -> str:
        """Add the tools that the hook has come to need, unless its group also holds the user's own hooks."""
        group = jsonc.parse(text).find(handler[:3]).value
        if event not in self.matchers or len(group.get("hooks", ())) != 1:
            return text
        is_narrower = set(str(group.get("matcher")).split("|")) < set(self.matchers[event].split("|"))
        return jsonc.replace(text, (*handler[:3], "matcher"), self.matchers[event]) if is_narrower else text

    def _our_server(self, text: str) -> dict[str, Any]:
        servers = _settings(text).get(self.servers_key) if self.server else None
        return servers[SERVER_NAME] if isinstance(servers, dict) and is_our_server(servers.get(SERVER_NAME)) else {}

    def _our_hooks(self, text: str) -> Iterator[tuple[Pointer, dict[str, Any]]]:
        if self.hooks:
            yield from _handlers(("hooks",), _settings(text).get("hooks"))


@lru_cache(maxsize=8)  # each edit consults the same text many times, and only reads the result
def _settings(text: str) -> dict[str, Any]:
    settings = jsonc.parse(text).value
    if not isinstance(settings, dict):
        raise ValueError("it does not hold a JSON object")
    return settings


def _section(parent: dict[str, Any], key: str, kind: type) -> Any:
    if not isinstance(section := parent.get(key, kind()), kind):
        raise ValueError(f"{key!r} is not {'an object' if kind is dict else 'a list'}")
    return section


def _handlers(pointer: Pointer, value: Any) -> Iterator[tuple[Pointer, dict[str, Any]]]:
    if len(pointer) > 2 and our_hook(value):
        yield pointer, value
    elif isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _handlers((*pointer, key), child)


def _put(text: str, pointer: Pointer, value: object, receipt: Receipt) -> str:
    """Set a value, making the containers above it."""
    node = jsonc.parse(text)
    for depth, key in enumerate(pointer):
        if key in node.children:
            node = node.children[key]
            continue
        for inner in reversed(pointer[depth + 1 :]):
            value = {inner: value} if isinstance(inner, str) else [value]
        if depth and not node.children:
            receipt.empty[json.dumps(pointer[:depth])] = jsonc.closing_space(text, pointer[:depth])
        return jsonc.append(text, pointer[:depth], key if isinstance(key, str) else None, value)
    return jsonc.replace(text, pointer, value)


def _take_out(text: str, pointer: Pointer, receipt: Receipt) -> str:
    """Remove a value, and the containers that were there only for it."""
    text, parent = jsonc.remove(text, pointer), pointer[:-1]
    if not parent:
        return text
    left = jsonc.parse(text).find(parent)
    if not left.children and (space := receipt.empty.get(json.dumps(parent))) is not None:
        return jsonc.set_closing_space(text, parent, space)
    is_spent_group = len(pointer) == 4 and set(left.children) == {"matcher"}
    return _take_out(text, parent, receipt) if is_spent_group or jsonc.is_hollow(text, parent) else text
