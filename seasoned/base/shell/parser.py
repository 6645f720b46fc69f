"""The one parser of shell lines. It gives a line's structure, and says when it could not read all of it.

It runs nothing, expands nothing, never raises, and takes time in proportion to the line. After a syntax error it goes
on, so that a line that was cut short still shows its commands.
"""

from functools import lru_cache

from seasoned.base.shell.launchers import launched, shell_script
from seasoned.base.shell.scanner import Command, Compound, Line, Pipeline, Redirect, Scanner, unquoted

_CLOSERS = frozenset((")", ";;", ";&", ";;&", "}", "then", "elif", "else", "fi", "do", "done", "esac"))
_OPENERS = frozenset(("(", "{", "if", "while", "until", "for", "select", "case", "function"))


@lru_cache(maxsize=64)
def parse(text: str) -> Line:
    """The structure of a line. Callers share the result, and must not change it."""
    line = Line()
    parser = _Parser(text, line, 0, [4 * len(text) + 1000])
    line.pipelines, line.documents = parser.whole(), parser.documents
    return line


def _script_in(words: list[str]) -> str | None:
    """What `sh -c` or `eval` runs. In `eval "$(direnv export bash)"` that cannot be known."""
    if words[:1] != ["eval"]:
        return shell_script(launched(words))
    script = " ".join(words[1:])
    return script if script and not script.startswith(("$", "`")) else None


class _Parser(Scanner):
    def whole(self) -> list[Pipeline]:
        self.advance()
        return self.sequence(())

    def nested(self, text: str) -> list[Pipeline]:
        self.allowance[0] -= len(text)
        if self.allowance[0] < 0:
            self.fail("it is nested too deeply")
            return []
        return _Parser(text, self.line, self.depth + 1, self.allowance).whole()

    def sequence(self, closers: frozenset[str] | tuple[str, ...]) -> list[Pipeline]:
        """The pipelines up to one of `closers`, which stays the current token."""
        pipelines: list[Pipeline] = []
        while self.kind and self.token not in closers:
            if self.token in _CLOSERS or (self.kind == "operator" and self.token != "("):
                if self.token != "\n":
                    self.fail(f"`{self.token}` is out of place")
                self.advance()
                continue
            pipelines.append(pipeline := self._pipeline())
            if self.token in ("&&", "||", "&", ";"):
                pipeline.then = self.token
                self.advance()
        if pipelines and pipelines[-1].then in ("&&", "||"):
            self.fail("a command is missing")
        return pipelines

    def _pipeline(self) -> Pipeline:
        pipeline = Pipeline(self.start)
        while self.token == "!" or (self.token == "time" and self.comes_next(r" +[({!]")):
            pipeline.negated ^= self.token == "!"
            self.advance()
        pipeline.commands.append(self._command())
        while self.token in ("|", "|&"):
            self.advance()
            self._skip_line_breaks()
            pipeline.commands.append(self._command())
        return pipeline

    def _skip_line_breaks(self) -> None:
        while self.token == "\n":
            self.advance()

    def _command(self) -> Command | Compound:
        command = Command()
        command.start = command.end = self.start
        if self.token == "(" and self.text.startswith("((", self.start):
            self._arithmetic(command)
        elif self.token in _OPENERS:
            return self._compound(self.token)
        elif self.token == "[[":
            while self.kind and self.token != "]]":
                self._take_word(command)
        self._words(command)
        if self.token == "(" and len(command.words) == 1 and self.comes_next(r" *\)"):
            return self._compound("function")
        if self.token == "(" or command.end == command.start:
            self.fail("a command is missing" if command.end == command.start else "`(` is out of place")
        elif (script := _script_in(command.words)) is not None:
            command.script = self.nested(script)
        return command

    def _arithmetic(self, command: Command) -> None:
        self.at = start = self.start
        self.skip_brackets()
        command.words, command.end = ["((", self.text[start + 2 : self.at - 2]], self.at
        command.typed = list(command.words)
        self.advance()

    def _words(self, command: Command, words: bool = True) -> None:
        while self.kind == "redirect" or (words and self.kind == "word"):
            if self.kind == "word":
                self._take_word(command)
                continue
            operator, command.end = self.token, self.at
            self.advance()
            if self.kind != "word":
                self.fail("a redirection has no target")
                continue
            command.redirects.append(redirect := Redirect(operator, unquoted(self.token)))
            if operator.lstrip("0123456789") in ("<<", "<<-"):
                self.awaited.append(redirect)
            command.substitutions += self.substitutions
            command.end = self.at
            self.advance()

    def _take_word(self, command: Command) -> None:
        command.typed.append(self.token)
        command.words.append(unquoted(self.token))
        command.substitutions += self.substitutions
        command.end = self.at
        self.advance()

    def _compound(self, kind: str) -> Compound:
        compound = Compound(kind)
        header, compound.start, self.depth = compound.header, self.start, self.depth + 1
        if not self.is_too_deep():
            self.advance()
            self._inside(compound)
            self._words(header, words=False)
            header.listed, header.words, header.typed = header.words, [], []
        compound.end, self.depth = max(header.end, compound.end), self.depth - 1
        return compound

    def _inside(self, compound: Compound) -> None:
        kind = compound.kind
        if kind in ("(", "{"):
            self._part(compound, ")" if kind == "(" else "}")
        elif kind == "if":
            ending = "elif"
            while ending == "elif":
                self._part(compound, "then")
                ending = self._part(compound, "elif", "else", "fi")
            if ending == "else":
                self._part(compound, "fi")
        elif kind == "case":
            self._branches(compound)
        elif kind == "function":
            while self.token in ("(", ")", "\n") or (self.kind == "word" and self.token not in _OPENERS):
                self.advance()
            compound.parts.append([self._pipeline()])
        else:
            if kind in ("while", "until"):
                self._part(compound, "do")
            else:
                self._loop_header(compound)
            self._part(compound, "done")

    def _part(self, compound: Compound, *endings: str) -> str:
        compound.parts.append(self.sequence(_CLOSERS))
        return self._expect(compound, *endings)

    def _expect(self, compound: Compound, *endings: str) -> str:
        if (ending := self.token) not in endings:
            self.fail(f"`{endings[-1]}` is missing")
            return ""
        compound.end = self.at
        self.advance()
        return ending

    def _loop_header(self, compound: Compound) -> None:
        if self.token == "(":
            self._arithmetic(compound.header)
        self._words(compound.header)
        while self.token in (";", "\n"):
            self.advance()
        self._expect(compound, "do")

    def _branches(self, compound: Compound) -> None:
        while self.kind == "word" and len(compound.header.words) < 2:
            self._take_word(compound.header)
        self._skip_line_breaks()
        while self.kind and self.token != "esac":
            while self.kind and self.token != ")":  # the patterns
                self.advance()
            self._expect(compound, ")")
            compound.parts.append(self.sequence(_CLOSERS))
            if self.token != "esac" and self._expect(compound, ";&", ";;&", ";;") != ";;":
                self.fail("a `case` branch runs on into the next")
            self._skip_line_breaks()
        self._expect(compound, "esac")
