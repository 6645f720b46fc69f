"""Edits to TOML text that leave every other character in place. tomlkit regroups tables, so it only renders."""

import re
import tomllib
from collections.abc import Iterator
from typing import Any, NamedTuple

from seasoned.hosts.setup.jsonc import newline_of


class Statement(NamedTuple):
    text: str  # with its line ending
    path: tuple[str, ...]  # empty for a comment or a blank line
    is_header: bool = False


def statements(text: str) -> Iterator[Statement]:
    """Split valid TOML. A statement ends at the first line break up to which it parses."""
    table: tuple[str, ...] = ()
    chunk = ""
    for line in re.findall(r"[^\n]*\n|[^\n]+", text):
        chunk += line
        if (parsed := _parsed(chunk)) is None:
            continue
        if chunk.lstrip().startswith("["):
            table = _path(parsed)
            yield Statement(chunk, table, is_header=True)
        else:
            yield Statement(chunk, table + _key(chunk) if parsed else ())
        chunk = ""


def with_table(text: str, parent: str, name: str, table: dict[str, Any]) -> str:
    """Set the table `parent.name`: where it stands, or else at the end."""
    newline, parts = newline_of(text), list(statements(text))
    block = newline.join([f"[{parent}.{name}]", *(f"{key} = {inline(value)}" for key, value in table.items())])
    for index, part in enumerate(parts):
        if part.is_header and part.path == (parent, name):
            ours = [each for each in parts if each.path[:2] == part.path]
            rest = "".join(each.text for each in parts[index:] if each not in ours)
            ending = newline if ours[-1].text.endswith("\n") else ""
            return "".join(each.text for each in parts[:index] if each not in ours) + block + ending + rest
    parts = list(statements(text := without_table(text, parent, name)))
    for index, part in enumerate(parts):
        if part.path == (parent,) and not part.is_header:
            comma = "," if tomllib.loads(part.text)[parent] else ""
            parts[index] = part._replace(text=part.text.replace("{", f"{{ {name} = {inline(table)}{comma}", 1))
            return "".join(each.text for each in parts)
    if text and not text.endswith("\n"):
        return text + newline * 2 + block
    return text + (newline if text else "") + block + newline


def without_table(text: str, parent: str, name: str) -> str:
    kept: list[str] = []
    for part in statements(text):
        if part.path[:2] == (parent, name):
            if part.is_header and kept and kept[-1] in ("\n", "\r\n"):
                kept.pop()
            if kept and not part.text.endswith("\n"):
                kept[-1] = kept[-1].removesuffix("\n").removesuffix("\r")
        elif part.path == (parent,) and not part.is_header:
            kept.append(_without_member(part.text, parent, name))
        else:
            kept.append(part.text)
    return "".join(kept)


def _without_member(statement: str, parent: str, name: str) -> str:
    """`parent = { name = {...}, ... }`, less that member: the one cut that leaves the others as they were."""
    members = tomllib.loads(statement)[parent]
    if name not in members:
        return statement
    others = {parent: {key: value for key, value in members.items() if key != name}}
    for start in re.finditer(rf"(?:, *| ?)(?=[\"']?{name}\b)", statement):
        for end in re.finditer(r"\},?", statement):
            if _parsed(cut := statement[: start.start()] + statement[end.end() :]) == others:
                return cut
    return statement


def inline(value: Any) -> str:
    import tomlkit  # too slow for `seasoned status`, which only reads

    if isinstance(value, dict):
        members = (f"{tomlkit.key(key).as_string()} = {inline(each)}" for key, each in value.items())
        return f"{{ {', '.join(members)} }}"
    return f"[{', '.join(map(inline, value))}]" if isinstance(value, list) else tomlkit.item(value).as_string()


def _parsed(text: str) -> dict[str, Any] | None:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return None


def _key(statement: str) -> tuple[str, ...]:
    """A quoted key may hold `=`, so the key ends at the first one before which it parses."""
    keys = (_parsed(statement[: equals.end()] + "0") for equals in re.finditer("=", statement))
    return _path(next(filter(None, keys)))


def _path(nested: object) -> tuple[str, ...]:
    if not isinstance(nested, dict) or not nested:
        return ()
    [(key, inner)] = nested.items()
    return (key, *_path(inner))
