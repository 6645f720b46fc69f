"""A command line as written, with its operators: what decides whether a check's exit status survives."""

import re
import shlex
from typing import NamedTuple

_QUOTED = r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\."""
_TOKEN = re.compile(
    rf"(?P<comment>(?<!\S)#[^\n]*)"
    rf"|(?P<redirection>(?:(?<!\S)\d|&)?(?:>>?|<)(?:&[\d-]|[ \t]*(?:{_QUOTED}|[^\s;&|<>()])+))"
    rf"|(?P<operator>&&|\|\||\|&|[;|&\n])|{_QUOTED}|\$\([^()]*\)|(?P<nesting><<|[()`])|.",
    re.DOTALL,
)
_KEYWORDS = {"if", "for", "while", "until", "case", "{", "function", "[["}
ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")


class Piece(NamedTuple):
    """One simple command."""

    text: str  # as written, so that variables and globs still expand, but without redirections
    written: str  # with them
    words: list[str]
    then: str  # the operator after it; a new line counts as ";"


def pieces(line: str) -> list[Piece]:
    """A flat list of commands; empty for a line that nests (subshells, loops, here-documents) or is malformed."""
    found, text, written = [], "", ""
    for token in _TOKEN.finditer(line.replace("\r\n", "\n").replace("\\\n", " ") + "\n"):
        if token.lastgroup == "nesting":
            return []
        if token.lastgroup != "operator":
            text += "" if token.lastgroup else token[0]
            written += "" if token.lastgroup == "comment" else token[0]
            continue
        try:
            words = shlex.split(text)
        except ValueError:
            return []
        if words and words[0] in _KEYWORDS:
            return []
        if words:
            found.append(Piece(text.strip(), written.strip(), words, {"\n": ";", "|&": "|"}.get(token[0], token[0])))
        text = written = ""
    return found


def plain_words(line: str) -> list[str] | None:
    """The argument list of a line in which a shell would do nothing but split words."""
    found = pieces(line)
    if len(found) != 1 or found[0].text != line.strip():
        return None
    expands = any(token[0] != "'" and re.search(r"[$`]", token) for token in re.findall(rf"{_QUOTED}|.", line))
    return None if expands else found[0].words
