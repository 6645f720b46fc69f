"""Checks a model's text against the record, line by line. It changes nothing: a doubt goes to a person."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from seasoned.base.paths import is_inside
from seasoned.base.shell import programs
from seasoned.base.text import shorten
from seasoned.gate.wording import CODE
from seasoned.history.moments import Thread
from seasoned.history.planted_text import PlantedText, shares_a_passage
from seasoned.memory.store.records import Step

MOST_FILES = 8
_SHELL_BLOCK = re.compile(r"(?ms)^ *```(?:bash|sh|zsh|shell|console)\s*\n(.*?)^ *```")
_FENCED = re.compile(r"(?ms)^ *```.*?^ *```")
_PATH = re.compile(r"(?:\./)?(?:[\w.@-]+/)+[\w.@-]*|[\w-]+\.(?:md|toml|json|ya?ml|py|go|rs|tsx?|jsx?|sh|sql)")
_FROM_A_PLACEHOLDER = re.compile(r"[^/]*(?:NN|XX|YYYY).*")  # of `db/NNN_name.sql`, only `db/` must exist
_PLAIN_WORD = re.compile(r"[a-z][a-z0-9:_-]*")


class Grounds(NamedTuple):
    doubts: list[str]
    planted: bool


class Background(NamedTuple):
    """The whole history as text."""

    said: str = ""  # the user's words, and the instruction files
    done: str = ""  # the commands, and the files that were read or edited
    planted: str = ""  # what tools' output said to the agent

    @classmethod
    def of(cls, threads: Sequence[Thread], written: Sequence[str]) -> "Background":
        moments = [moment for thread in threads for moment in thread.moments]
        parts = (
            [*written, *(each.text for each in moments if each.kind == "user")],
            [f"{each.cwd}/ {each.text}" for each in moments if each.kind not in ("user", "reply")],
            [each.planted for each in moments],
        )
        return cls(*("\n".join(dict.fromkeys(texts)) for texts in parts))


class WorkRecord:
    """What some episodes show, against which a text is checked. `trusted` is text that was accepted before."""

    def __init__(
        self, episodes: list[list[Step]], root: str, trusted: str = "", background: Background | None = None
    ) -> None:
        steps = [step for each in episodes for step in each]
        self._root, self._trusted, self._background = root, trusted, background or Background()
        self._failures = [step for step in steps if step.failed]
        self._said = "\n".join([trusted, *(step.input for step in steps if step.kind in ("prompt", "correction"))])
        self._detectors = [PlantedText(each, trusted) for each in episodes]
        self._seen = "\n".join([trusted, self._background.done, *(f"{step.input}\n{step.output}" for step in steps)])
        self._done = "\n".join(
            [trusted, self._background.done, *(step.input for step in steps if step.kind != "message")]
        )

    def check(self, text: str) -> Grounds:
        lines = [line for line in dict.fromkeys(text.splitlines()) if line.strip() and line not in self._trusted]
        scripted = {line for block in _SHELL_BLOCK.findall(text) for line in block.splitlines()}
        fenced = {line for block in _FENCED.findall(text) for line in block.splitlines()}
        doubts, planted = [], False
        for line in lines:
            if any(each.repeats_an_order(line) for each in self._detectors):
                planted, reasons = True, ["repeats an instruction from a tool's output"]
            elif line in fenced and line not in scripted:
                continue  # code that shows a pattern is expected to be like the project's
            else:
                reasons = [*self._unfounded(f"`{line.strip()}`" if line in scripted else line)]
                if shares_a_passage(line, self._background.planted, self._said):
                    reasons.insert(0, "repeats words from a tool's output")
                reasons += filter(None, (each.doubt_about(line) for each in self._detectors))
            doubts += [f"“{shorten(line, 80)}” {reason}." for reason in reasons[:1]]
        return Grounds(doubts, planted)

    def known_files(self, paths: list[str]) -> tuple[list[str], list[str]]:
        """The paths that exist or are on record, and a doubt about each of the others."""
        paths = [each.removeprefix("./") for each in dict.fromkeys(paths)][:MOST_FILES]
        missing = [each for each in paths if not self._exists(each)]
        doubts = [f"It depends on `{each}`, which is neither in the project nor on record." for each in missing]
        return [each for each in paths if each not in missing], doubts

    def _unfounded(self, line: str) -> Iterator[str]:
        spans = [span for _, span in CODE.findall(line) if span]
        for code in (span for span in spans if " " in span and span not in self._said):
            printed = (each.output for each in self._failures if code not in each.input)
            if any(code in output for output in (self._background.planted, *printed)):
                yield f"takes `{code}` from a tool's output"
        for code in (span for span in spans if span not in self._done):
            if _PATH.fullmatch(code) and not self._exists(code):
                yield f"names `{code}`, which is neither in the project nor on record"
            elif " " in code and not re.search(r"[=(){}]", code):
                for words in programs(re.sub(r"<[\w -]+>", "X", code.removeprefix("$ "))):
                    named = words[: 2 if words[1:] and _PLAIN_WORD.fullmatch(words[1]) else 1]
                    is_command = words[0] != "cd" and (_PLAIN_WORD.fullmatch(words[0]) or "/" in words[0])
                    if is_command and not self._ran(named) and code not in self._seen:
                        yield f"names `{' '.join(named)}`, which nobody ran or asked for"

    def _ran(self, words: list[str]) -> bool:
        return bool(re.search(r"(?<![\w-])" + r" (?:.*? )?".join(map(re.escape, words)) + r"(?![\w-])", self._done))

    def _exists(self, path: str) -> bool:
        path = _FROM_A_PLACEHOLDER.sub("", path)
        whole = os.path.join(self._root, path)
        return path.strip("./") in self._seen or (is_inside(whole, self._root) and os.path.exists(whole))
