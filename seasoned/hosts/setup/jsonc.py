"""Edits to JSON text, with or without comments and trailing commas, that leave every other character in place.

`remove` undoes `append` exactly, apart from the spacing in a container that it leaves empty.
"""

import json
import re
from dataclasses import dataclass, field
from typing import Any

Pointer = tuple[str | int, ...]
SPACE = " \t\r\n"
_GAP = re.compile(r"(?>(?:[ \t\r\n]+|//[^\r\n]*|/\*.*?\*/)*)", re.DOTALL)
_DECODER = json.JSONDecoder()


@dataclass
class Node:
    start: int  # of its key, if it has one
    value_start: int
    end: int = 0
    value: Any = None
    comma: int | None = None  # the one that follows it
    children: dict[str | int, "Node"] = field(default_factory=dict)
    in_order: list["Node"] = field(default_factory=list)  # unlike `children`, with each of a repeated key

    def find(self, pointer: Pointer) -> "Node":
        return self.children[pointer[0]].find(pointer[1:]) if pointer else self


def newline_of(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def is_blank(text: str) -> bool:
    return _skip(text, 0) == len(text)


def parse(text: str) -> Node:
    """Raises ValueError, with the line and column."""
    root = _value(text, start := _skip(text, 0), start)
    if (rest := _skip(text, root.end)) < len(text):
        raise json.JSONDecodeError("Extra data", text, rest)
    return root


def append(text: str, pointer: Pointer, key: str | None, value: object) -> str:
    """Add a last member to the object at `pointer`, or with no key a last item to the array."""
    parent = parse(text).find(pointer)
    last = parent.in_order[-1] if parent.in_order else None
    closer, newline = parent.end - 1, newline_of(text)
    at = len(text[:closer].rstrip(SPACE))
    label = "" if key is None else f"{json.dumps(key)}: "
    if last and "\n" not in text[parent.value_start : closer]:
        added, gap = f" {label}{json.dumps(value, ensure_ascii=False)}", text[at:closer]
    else:
        outer, step = _indent_at(text, parent.value_start), _indent_step(text)
        line = newline + ((last and _indent_at(text, last.start)) or outer + step)
        added = line + label + json.dumps(value, indent=step, ensure_ascii=False).replace("\n", line)
        gap = text[at:closer] if last else newline + outer
    if last and last.comma is None:
        return f"{text[: last.end]},{text[last.end : at]}{added}{gap}{text[closer:]}"
    return f"{text[:at]}{added}{',' if last else ''}{gap}{text[closer:]}"


def replace(text: str, pointer: Pointer, value: object) -> str:
    node = parse(text).find(pointer)
    step = _indent_step(text) if "\n" in text[node.value_start : node.end] else None
    line = newline_of(text) + _indent_at(text, node.start)
    written = json.dumps(value, indent=step, ensure_ascii=False).replace("\n", line)
    return text[: node.value_start] + written + text[node.end :]


def remove(text: str, pointer: Pointer) -> str:
    parent = parse(text).find(pointer[:-1])
    node = parent.children[pointer[-1]]
    before, after = text[: node.start], text[node.end :]
    if node.comma is not None:
        after = text[node.end : node.comma] + text[node.comma + 1 :]
    elif len(parent.in_order) > 1 and (comma := parent.in_order[-2].comma):
        before = text[:comma] + text[comma + 1 : node.start]
    return _join(before, after, "")


def closing_space(text: str, pointer: Pointer) -> str:
    """The spacing before a container's closing bracket."""
    inside = text[: parse(text).find(pointer).end - 1]
    return inside[len(inside.rstrip(SPACE)) :]


def set_closing_space(text: str, pointer: Pointer, space: str) -> str:
    closer = parse(text).find(pointer).end - 1
    return _join(text[:closer], text[closer:], space)


def is_hollow(text: str, pointer: Pointer) -> bool:
    """Whether a container holds nothing, not even a comment."""
    node = parse(text).find(pointer)
    return not text[node.value_start + 1 : node.end - 1].strip(SPACE)


def _join(before: str, after: str, space: str) -> str:
    """Change the spacing that ends `before`, unless that would pull `after` into a line comment."""
    joined = before.rstrip(SPACE) + space + after
    if (space + after).lstrip(" \t")[:1] in ("\r", "\n"):
        return joined
    try:
        return joined if parse(joined).value == parse(before + after).value else before + after
    except ValueError:
        return before + after


def _indent_at(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _indent_step(text: str) -> str:
    first = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    return first[1] if first else "  "


def _skip(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def _value(text: str, start: int, at: int) -> Node:
    node = Node(start, at)
    closer = {"{": "}", "[": "]"}.get(text[at : at + 1])
    if not closer:
        node.value, node.end = _DECODER.raw_decode(text, at)
        return node
    while not text.startswith(closer, at := _skip(text, at + 1)):
        key, value_at = _key(text, at) if closer == "}" else (len(node.in_order), at)
        node.children[key] = child = _value(text, at, value_at)
        node.in_order.append(child)
        if text.startswith(closer, at := _skip(text, child.end)):
            break
        if not text.startswith(",", at):
            raise json.JSONDecodeError(f"Expecting ',' or '{closer}'", text, at)
        child.comma = at
    values = {key: child.value for key, child in node.children.items()}
    node.value, node.end = values if closer == "}" else list(values.values()), at + 1
    return node


def _key(text: str, at: int) -> tuple[str | int, int]:
    if not text.startswith('"', at):
        raise json.JSONDecodeError("Expecting a name in double quotes", text, at)
    key, end = _DECODER.raw_decode(text, at)
    if not text.startswith(":", colon := _skip(text, end)):
        raise json.JSONDecodeError("Expecting ':'", text, colon)
    return key, _skip(text, colon + 1)
