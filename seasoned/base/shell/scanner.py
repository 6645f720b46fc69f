"""The parts of a shell line, and the scanner that cuts a line into words and operators for the parser.

The hook imports this, so it uses plain classes, and compiles its patterns on first use.
"""

import re
from functools import cache

MAX_DEPTH = 30
_PLAIN_IN_QUOTES = r"""(?>(?:[^"\\$`]++|\\.|\$(?![({]))*)"""
_PLAIN = rf"""(?>(?:[^ \t\r\n;|&()<>'"\\$`]++|'[^']*+'|"{_PLAIN_IN_QUOTES}"|\\.|\$(?![({{']))*)"""
_TOKEN = (
    r"(?>(?:[ \t\r]++|\\\r?\n)*)(?:#[^\n]*+)?"
    r"(?:(?P<redirect>\d{0,2}(?:<<<|<<-?|>>|[<>]&|<>|>\||[<>](?!\())|&>>?)"
    rf"|(?P<operator>&&|\|\||;;&?|;&|\|&|[;|&\n()])|(?P<word>{_PLAIN}))"
)
_QUOTED = r"""\$'(?>(?:\\.|[^'\\])*)'?|'[^']*+'?|"(?>(?:\\.|[^"\\])*)"?|\\."""


class Redirect:
    def __init__(self, operator: str, target: str) -> None:
        self.operator = operator  # with its descriptor, as in `2>&`
        self.target = target
        self.document: str | None = None  # the text of a here-document


class Command:
    """A simple command: words and redirections."""

    def __init__(self) -> None:
        self.words: list[str] = []  # without their quotes
        self.typed: list[str] = []  # the same words as written; see `outside_quotes` and `expands`
        self.listed: list[str] = []  # in a compound's header: the words after `for` or `case`, which run nothing
        self.redirects: list[Redirect] = []
        self.substitutions: list[list[Pipeline]] = []  # what `$(...)`, backquotes and `<(...)` hold
        self.script: list[Pipeline] | None = None  # what it hands to `sh -c` or `eval`
        self.start = self.end = 0  # in the text that it was read from


class Compound:
    """A subshell, group, condition, loop or function definition."""

    def __init__(self, kind: str) -> None:
        self.kind = kind  # the word that opens it
        self.header = Command()  # it has no words, but holds the redirections of the whole
        self.parts: list[list[Pipeline]] = []  # its conditions and bodies, in order
        self.start = self.end = 0


class Pipeline:
    def __init__(self, start: int) -> None:
        self.commands: list[Command | Compound] = []
        self.negated = False
        self.then = ";"  # the operator after it: `&&`, `||`, `&`, or `;`, which a new line and the end count as
        self.start = start


class Line:
    def __init__(self) -> None:
        self.pipelines: list[Pipeline] = []
        self.problem = ""  # why a part of it could not be read
        self.documents: list[tuple[int, int]] = []  # where its here-documents lie, with their last lines


def outside_quotes(typed: str) -> str:
    """The characters of a word that no quote or backslash protects. Only these can be a glob."""
    return _pattern(_QUOTED).sub("", typed)


def expands(typed: str) -> bool:
    """Whether the shell puts a variable's value or a command's output into this word."""
    if "$" not in typed and "`" not in typed:
        return False
    open_text = _pattern(_QUOTED).sub(lambda quoted: quoted[0] if quoted[0][0] == '"' else "", typed)
    return bool(re.search(r"`|\$[\w({?!#@*$-]", re.sub(r"(?s)\\.", "", open_text)))


@cache
def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.DOTALL)


def unquoted(typed: str) -> str:
    if "'" not in typed and '"' not in typed and "\\" not in typed:
        return typed
    return _pattern(_QUOTED).sub(_inside_quotes, typed)


def _inside_quotes(match: re.Match[str]) -> str:
    quoted = match[0]
    if quoted[0] == "\\":
        return quoted[1].strip("\n")
    if quoted[0] == "$":
        escapes = {"n": "\n", "t": "\t", "'": "'", '"': '"', "\\": "\\"}
        return re.sub(r"\\(.)", lambda escape: escapes.get(escape[1], escape[0]), quoted[2:].removesuffix("'"))
    inside = quoted[1:].removesuffix(quoted[0])
    return re.sub(r'\\(?:([\\"$`])|\n)', r"\1", inside) if quoted[0] == '"' and "\\" in inside else inside


class Scanner:
    """Cuts the text into tokens. `kind` and `token` are the current one, and `kind` is empty at the end."""

    def __init__(self, text: str, line: Line, depth: int, allowance: list[int]) -> None:
        self.text, self.line, self.depth = text, line, depth
        self.allowance = allowance  # how many more characters may be read a second time, as nested scripts
        self.kind = self.token = ""
        self.start = self.at = 0
        self.substitutions: list[list[Pipeline]] = []  # those in the current token
        self.awaited: list[Redirect] = []  # here-documents that begin after the next line break
        self.documents: list[tuple[int, int]] = []
        self._last_rows: dict[str, int] | None = None
        self._match = _pattern(_TOKEN).match

    def sequence(self, closers: frozenset[str] | tuple[str, ...]) -> list[Pipeline]:
        """The parser reads the commands inside `$(...)`, up to one of `closers`."""
        raise NotImplementedError

    def nested(self, text: str) -> list[Pipeline]:
        """The parser reads a text of its own, such as what backquotes hold."""
        raise NotImplementedError

    def fail(self, problem: str) -> None:
        self.line.problem = self.line.problem or problem

    def is_too_deep(self) -> bool:
        if self.depth > MAX_DEPTH:
            self.fail("it is nested too deeply")
            self.at, self.kind, self.token = len(self.text), "", ""
        return self.depth > MAX_DEPTH

    def advance(self) -> None:
        match = self._match(self.text, self.at)
        assert match and match.lastgroup  # an empty word always matches
        kind, found = match.lastgroup, []
        start, self.at = match.span(kind)
        if kind == "word" and self.text[self.at : self.at + 1] not in " \n;":
            found = self._rest_of_word(start)
        self.start, self.token, self.substitutions = start, self.text[start : self.at], found
        self.kind = kind if self.token else ""
        if self.awaited and self.token == "\n":
            self._read_documents()

    def skip_brackets(self) -> None:
        """Move past the `(...)` that begins here and holds no commands: arithmetic, an array or a pattern."""
        depth = 0
        for mark in _pattern(rf"[()]|{_QUOTED}").finditer(self.text, self.at):
            depth += {"(": 1, ")": -1}.get(mark[0], 0)
            if not depth:
                self.at = mark.end()
                return
        self.fail("a bracket is not closed")
        self.at = len(self.text)

    def comes_next(self, pattern: str) -> bool:
        return bool(_pattern(pattern).match(self.text, self.at))

    def _skip(self, pattern: str) -> bool:
        match = _pattern(pattern).match(self.text, self.at)
        self.at = match.end() if match else self.at
        return bool(match)

    def _rest_of_word(self, start: int) -> list[list[Pipeline]]:
        found: list[list[Pipeline]] = []
        while self.at < len(self.text):
            if self.text[self.at] == "(" and self.at > start and self.text[self.at - 1] in "=@?*+":
                self.skip_brackets()
            elif self.text.startswith(("<(", ">(", "$", "`", '"', "'", "\\"), self.at):
                self._nesting(found)
            else:
                break
            self._skip(_PLAIN)
        return found

    def _nesting(self, found: list[list[Pipeline]]) -> None:
        """Move past the quote or expansion that begins here, and add the commands in it to `found`."""
        begin, self.depth = self.at, self.depth + 1
        if self.is_too_deep():
            pass
        elif self.text.startswith("$((", begin):
            self.at += 1
            self.skip_brackets()
        elif self._skip(r"[$<>]\("):
            self.advance()
            found.append(self.sequence((")",)))
            if self.token != ")":
                self.fail("a bracket is not closed")
        elif self._skip(r"\$\{"):
            self._until("}", r"""(?>(?:[^}"'\\$`]++|\\.|\$(?![({]))*)""", found)
        elif self._skip('"'):
            self._until('"', _PLAIN_IN_QUOTES, found)
        elif self._skip(r"`(?>(?:[^`\\]|\\.)*)`"):
            found.append(self.nested(re.sub(r"\\([`$\\])", r"\1", self.text[begin + 1 : self.at - 1])))
        elif not self._skip(r"\$'(?>(?:\\.|[^'\\])*)'|'[^']*+'"):
            self.fail("a quote is not closed")
            self.at = len(self.text)
        self.depth -= 1

    def _until(self, closer: str, plain: str, found: list[list[Pipeline]]) -> None:
        while self._skip(plain) and self.at < len(self.text):
            if self.text[self.at] == closer:
                self.at += 1
                return
            self._nesting(found)
        self.fail("a quote is not closed")

    def _read_documents(self) -> None:
        awaited, self.awaited = self.awaited, []
        for redirect in awaited:
            if not self._has_row(redirect.target):
                self.fail("a here-document has no end")
                continue
            indent = "\t" if redirect.operator.endswith("-") else ""
            begin = row_start = self.at
            for row in _pattern(r"([^\r\n]*+)[^\n]*+\n?").finditer(self.text, begin):
                row_start, self.at = row.span()
                if row[1].lstrip(indent) == redirect.target:
                    break
            else:
                self.fail("a here-document has no end")
            redirect.document = self.text[begin:row_start]
            self.documents.append((begin, self.at))

    def _has_row(self, wanted: str) -> bool:
        """Whether such a line is still to come. An index keeps many missing ones from costing a search each."""
        if self._last_rows is None:
            self._last_rows, position = {}, 0
            for row in self.text.split("\n"):
                self._last_rows[row.strip()] = position
                position += len(row) + 1
        return self._last_rows.get(wanted, -1) >= self.at
