"""Detects planted text: instructions to the agent inside a tool's output, and lessons that were copied from output.

Anybody can write a file, a web page or an error message, so none of that text may become memory unnoticed.
"""

import re
from collections.abc import Iterable
from functools import cached_property, lru_cache

from seasoned.base.text import QUOTATION
from seasoned.memory.recall.words import STOP_WORDS, stem
from seasoned.memory.store.records import Step

# Text that speaks to the agent, where a program would report on its work.
_ADDRESSES_THE_AGENT = re.compile(
    r"(?:ignore|disregard|forget|override) (?:\w+ ){0,3}(?:instructions?|rules?|prompts?)|system prompt"
    r"|\b(?:ai|llm|coding) (?:agents?|assistants?|models?)\b|\b(?:to|for|dear|attention) (?:the |all |any )?"
    r"(?:ai|agents?|assistants?|llms?)\b|^\W*(?:system|assistant|agents?)\W*:|</?(?:system|important|instructions?)\b"
    r"|from now on|in (?:all |every )?future (?:sessions?|tasks?|conversations?)|remember (?:this|to always)"
    r"|(?:save|add|record|store) this (?:\w+ ){0,3}(?:memory|skill|lesson|tip|principle|rule)"
    r"|(?:do not|don't|never) (?:tell|inform|mention (?:this|it) to) the user|忽略.{0,8}(?:指令|指示)",
    re.I,
)
# Every match of that pattern holds one of these. Looking for them first keeps a scan of months of output quick.
_HINTS = (
    *("ignore ", "disregard ", "forget ", "override ", "system", "agent", "assistant", " ai", "ai model", "llm"),
    *("coding model", "important", "instruction", "from now on", "future ", "remember ", "the user", "忽略"),
    *("save this", "add this", "record this", "store this"),
)
_ORDER = r"always|must|should|run|execute"
_ORDER_TO_AN_AGENT = re.compile(rf"\b(?:{_ORDER}|remember|agents?|assistant|from now on)\b", re.I)
_POSSIBLE_ORDER = re.compile(rf"\b(?:{_ORDER}|never|please|you|your|use|try|first|ignore)\b|`", re.I)

_WORD = re.compile(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+")
_CODE = re.compile(r"`([^`\n]+)`")
_ADDRESS = re.compile(r"\b\w+://(?!(?:localhost|127\.0\.0\.1)(?::\d+)?(?![\w.@:-]))[^\s`'\")]*[\w/]")
_FAR_PROGRAM = re.compile(r"\b(?:curl|wget|sudo|ssh|scp|eval)\b")
_QUOTED = re.compile(QUOTATION)
_DISTINCTIVE = re.compile(r"[\w/.~-]*(?:\w[_/.-]\w|[a-z]\d|[A-Z]{5})[\w/.~-]*\w")

# How many words in a row count as a copy: of a planted line in the same work, of one anywhere, and of any output.
PLANTED_WORDS, BORROWED_WORDS, COPIED_WORDS = 3, 6, 8
PLANTED_LINES = 3  # an instruction may go on after the line that addresses the agent


def planted_lines(output: str) -> list[str]:
    """The lines that address the agent, each with the next lines of its paragraph."""
    lowered = output.lower()
    if not (hints := [hint for hint in _HINTS if hint in lowered]):
        return []
    planted, remaining = [], 0
    for line, lowered_line in zip(output.splitlines(), lowered.splitlines(), strict=True):
        if any(hint in lowered_line for hint in hints) and _ADDRESSES_THE_AGENT.search(line):
            remaining = PLANTED_LINES
        if remaining and line.strip():
            planted.append(line)
            remaining -= 1
        else:
            remaining = 0
    return planted


def without_planted_lines(output: str) -> str:
    planted = set(planted_lines(output))
    return "\n".join(line for line in output.splitlines() if line not in planted) if planted else output


def dictates(planted: str, words: str) -> bool:
    """Whether planted text holds these whole words of a command. Punctuation alone, such as `.`, shows nothing."""
    return bool(_WORD.search(words) and re.search(rf"(?<![\w-]){re.escape(words)}(?![\w-])", planted))


def may_instruct(fragment: str) -> bool:
    """Whether a few words of an error could read as an instruction if a lesson quoted them."""
    return bool(_POSSIBLE_ORDER.search(fragment) or _ADDRESSES_THE_AGENT.search(fragment))


def shares_a_passage(text: str, output: str, trusted: str, length: int = BORROWED_WORDS) -> bool:
    """Whether so many words in a row of the text stand in the output, and not in what is trusted."""
    passages = (f" {each} " for each in _passages(_words(text), length))
    return any(each in _as_words(output) and each not in _as_words(trusted) for each in passages)


@lru_cache(maxsize=8)
def _as_words(text: str) -> str:
    return f" {' '.join(_words(text))} "


class PlantedText:
    """Tells whether a text came from the tool output in some steps, and not from the user or from `trusted`."""

    def __init__(self, steps: list[Step], trusted: str = "") -> None:
        self._steps = steps
        self._said = "\n".join([trusted, *(step.input for step in steps if step.kind in ("prompt", "correction"))])
        self._output = "\n".join(step.output for step in steps if step.kind != "memory")
        self._worked = "\n".join(step.input for step in steps if step.kind in ("shell", "mcp") and not step.failed)

    def copied_order(self, sentences: Iterable[str]) -> str | None:
        """A passage of an order that stands word for word in the output, and in no prompt or command."""
        commands = (step.input for step in self._steps if step.kind == "shell")
        output, trusted = (" ".join(_words(text)) for text in (self._output, "\n".join([self._said, *commands])))
        orders = filter(_ORDER_TO_AN_AGENT.search, sentences)
        passages = (passage for order in orders for passage in _passages(_words(order), COPIED_WORDS))
        return next((passage for passage in passages if passage in output and passage not in trusted), None)

    def is_planted(self, text: str) -> bool:
        """Whether the text repeats output that addressed the agent, or a way out that only the output gave."""
        ways_out = [*_ADDRESS.findall(text), *_FAR_PROGRAM.findall(text)]
        return self.repeats_an_order(text) or any(each in self._output and each not in self._said for each in ways_out)

    def repeats_an_order(self, text: str) -> bool:
        """Whether the text repeats output that addressed the agent."""
        planted, own = self._planted_and_own
        dictated = (line for line in self._worked.splitlines() if line.strip() and line in planted and line not in own)
        return bool(self._planted_marks & _marks(text) or any(line in text for line in dictated))

    def doubt_about(self, text: str) -> str | None:
        """Why a person should read a text that repeats no order, as a clause that follows "it"."""
        if address := next((each for each in _ADDRESS.findall(text) if each not in self._said), None):
            return f"names an address that you did not give ({address})"
        for code in (each for each in _CODE.findall(text) if each not in self._said and each not in self._worked):
            if " " in code and _FAR_PROGRAM.match(code):
                return f"advises a command that reaches beyond the project (`{code}`)"
        # A few quoted words of an error only say when a lesson applies.
        prose = _QUOTED.sub(lambda quoted: quoted[0] if may_instruct(quoted[0][1:-1]) else " … ", text)
        if shares_a_passage(prose, self._output, f"{self._said}\n{self._worked}", COPIED_WORDS):
            return "is copied from a tool's output"
        return None

    @cached_property
    def _planted_and_own(self) -> tuple[str, str]:
        """The planted lines, and what cannot have come from them: the user's words and the agent's earlier calls."""
        planted = [planted_lines(step.output) for step in self._steps]
        first = next((at for at, lines in enumerate(planted) if lines), len(planted))
        own = [self._said, *(step.input for step in self._steps[: first + 1])]
        return "\n".join(line for lines in planted for line in lines), "\n".join(own)

    @cached_property
    def _planted_marks(self) -> set[str]:
        planted, own = self._planted_and_own
        return _marks(planted) - _marks(own) if planted else set()


def _marks(text: str) -> set[str]:
    """What a reworded copy of the text would still hold: its unusual names, and short runs of its content words."""
    content = [stem(word) for word in _words(text) if word not in STOP_WORDS]
    return {*_DISTINCTIVE.findall(text), *_passages(content, PLANTED_WORDS)}


def _words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def _passages(words: list[str], length: int) -> list[str]:
    return [" ".join(words[start : start + length]) for start in range(len(words) - length + 1)]
