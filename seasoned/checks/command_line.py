"""A command line as written, with its operators: what decides whether a check's exit status survives."""

import re
import shlex
from typing import NamedTuple

from seasoned.base.shell import KEYWORDS, tokens

ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_NESTING = KEYWORDS | {"for", "case", "function", "[[", "!"}


class Piece(NamedTuple):
    """One simple command."""

    text: str  # as written, so that variables and globs still expand, but without redirections
    written: str  # with them
    words: list[str]
    then: str  # the operator after it; a new line counts as ";"


def pieces(line: str) -> list[Piece]:
    """A flat list of commands; empty for a line that nests (subshells, loops, conditions) or is malformed."""
    found, text, written, previous = [], "", "", ""
    for kind, token in [*tokens(line.replace("\r\n", "\n"), raw=True), ("separator", ";")]:
        if kind != "separator":
            text += f" {token}" if kind == "word" and previous != "redirect" else ""
            written += token if previous == "redirect" else f" {token}"
        else:
            try:
                words = shlex.split(text)
            except ValueError:
                return []
            if token in ("(", ")") or (words and words[0] in _NESTING):
                return []
            if words:
                found.append(Piece(text.strip(), written.strip(), words, {"\n": ";", "|&": "|"}.get(token, token)))
            text = written = ""
        previous = kind
    return found


def plain_words(line: str) -> list[str] | None:
    """The argument list of a line in which a shell would do nothing but split words."""
    found = pieces(line)
    only_words = all(kind == "word" for kind, _ in tokens(line.strip()))
    expands = re.search(r"[$`]", re.sub(r"""("(?:[^"\\]|\\.)*")|'[^']*'|\\.""", r"\1", line))
    return found[0].words if found and only_words and not expands else None
