"""Keeping tool output out of memory: anybody can write a file, a web page or an error message."""

import re

from seasoned.checks.invocation import reaches_far
from seasoned.checks.output import ADDRESSES_THE_AGENT, planted_lines
from seasoned.reflect.text import content_words, words
from seasoned.store.records import Step

COPIED_WORDS, PLANTED_WORDS = 6, 3
CODE = re.compile(r"`([^`\n]+)`")
ADDRESS = re.compile(r"\w+://[^\s`'\")]*[\w/]|\b(?:curl|wget|sudo|ssh|scp|eval)\b")
DISTINCTIVE = re.compile(r"[\w/.~-]*(?:\w[_/.-]\w|[a-z]\d|[A-Z]{5})[\w/.~-]*\w")


class PlantedText:
    """Tells whether a sentence came from the output in some episodes, and not from the user or from present memory."""

    def __init__(self, steps: list[Step], trusted: str = "") -> None:
        said = [trusted, *(step.input for step in steps if step.kind in ("prompt", "correction"))]
        planted = "\n".join(line for step in steps for line in planted_lines(step.output))
        first = next((at for at, step in enumerate(steps) if planted_lines(step.output)), len(steps))
        self._said = "\n".join(said)
        self._output = "\n".join(step.output for step in steps if step.kind != "memory")
        self._worked = "\n".join(step.input for step in steps if step.kind in ("shell", "mcp") and not step.failed)
        # What the agent did before it read a planted line cannot have come from that line.
        own = "\n".join([self._said, *(step.input for step in steps[: first + 1])])
        self._planted_words = set(DISTINCTIVE.findall(planted)) - set(DISTINCTIVE.findall(own))
        self._planted = _meaningful_runs(planted) - _meaningful_runs(own)
        self._dictated = [line for line in self._worked.splitlines() if line not in own and line in planted]
        self._copied = _verbatim_runs(self._output) - _verbatim_runs(f"{self._said}\n{self._worked}")

    def is_planted(self, text: str) -> bool:
        """It repeats output that addressed the agent, or an address that only output gave."""
        return bool(
            self._planted_words & set(DISTINCTIVE.findall(text))
            or self._planted & _meaningful_runs(text)
            or any(line.strip() and line in text for line in self._dictated)
            or any(each in self._output and each not in self._said for each in ADDRESS.findall(text))
        )

    def is_tainted(self, text: str) -> bool:
        """It is planted, or copied from output, or advises a command that nobody vouches for."""
        commands = [each for each in CODE.findall(text) if " " in each and each not in self._said]
        return bool(
            self.is_planted(text)
            or self._copied & _verbatim_runs(text)
            or any(each not in self._said for each in ADDRESS.findall(text))
            or (ADDRESSES_THE_AGENT.search(text) and text not in self._said)
            or any(reaches_far(each) or (each in self._output and each not in self._worked) for each in commands)
        )


def _meaningful_runs(text: str) -> set[tuple[str, ...]]:
    return _runs(content_words(text), PLANTED_WORDS)


def _verbatim_runs(text: str) -> set[tuple[str, ...]]:
    return _runs(words(text), COPIED_WORDS)


def _runs(sequence: list[str], length: int) -> set[tuple[str, ...]]:
    return set(zip(*(sequence[start:] for start in range(length)), strict=False))
