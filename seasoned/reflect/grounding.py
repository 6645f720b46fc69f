"""Checks a model's text against the record, line by line. It changes nothing: a doubt goes to a person."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from seasoned.base.paths import is_inside
from seasoned.base.shell import programs
from seasoned.base.text import shorten
from seasoned.gate.planted_text import PlantedText
from seasoned.gate.wording import CODE
from seasoned.store.records import Candidate, Step

MOST_DOUBTS = 5
MOST_FILES = 8
_SHELL_BLOCK = re.compile(r"(?ms)^ *```(?:bash|sh|zsh|shell|console)\s*\n(.*?)^ *```")
_FENCED = re.compile(r"(?ms)^ *```.*?^ *```")
_PATH = re.compile(r"(?:\./)?(?:[\w.@-]+/)+[\w.@-]*|[\w-]+\.(?:md|toml|json|ya?ml|py|go|rs|tsx?|jsx?|sh|sql)")
_FROM_A_PLACEHOLDER = re.compile(r"[^/]*(?:NN|XX|YYYY).*")  # of `db/NNN_name.sql`, only `db/` must exist
_PLAIN_WORD = re.compile(r"[a-z][a-z0-9:_-]*")
_FORBIDS = re.compile(r"(?i)\b(?:never|not|no|don['’]t|avoid|instead of|rather than)\b")


class Grounds(NamedTuple):
    doubts: list[str]
    planted: bool


class WorkRecord:
    """What some episodes show, against which a text is checked. `trusted` is text that was accepted before."""

    def __init__(self, episodes: list[list[Step]], root: str, trusted: str = "") -> None:
        steps = [step for each in episodes for step in each]
        self._root, self._trusted = root, trusted
        self._detectors = [PlantedText(each, trusted) for each in episodes]
        self._seen = "\n".join([trusted, *(f"{step.input}\n{step.output}" for step in steps)])
        self._done = "\n".join([trusted, *(step.input for step in steps if step.kind != "message")])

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
        if _FORBIDS.search(line):
            return  # what a line warns against need not have happened
        for code in (span for _, span in CODE.findall(line) if span and span not in self._done):
            if _PATH.fullmatch(code) and not self._exists(code):
                yield f"names `{code}`, which is neither in the project nor on record"
            elif " " in code and not re.search(r"[=(){}]", code):
                for words in programs(re.sub(r"<[\w -]+>", "X", code.removeprefix("$ "))):
                    named = words[: 2 if words[1:] and _PLAIN_WORD.fullmatch(words[1]) else 1]
                    is_command = words[0] != "cd" and (_PLAIN_WORD.fullmatch(words[0]) or "/" in words[0])
                    if is_command and not self._ran(named) and (code not in self._seen or "run" in line.lower()):
                        yield f"names `{' '.join(named)}`, which nobody ran or asked for"

    def _ran(self, words: list[str]) -> bool:
        return bool(re.search(r"(?<![\w-])" + r" (?:.*? )?".join(map(re.escape, words)) + r"(?![\w-])", self._done))

    def _exists(self, path: str) -> bool:
        path = _FROM_A_PLACEHOLDER.sub("", path)
        whole = os.path.join(self._root, path)
        return path.strip("./") in self._seen or (is_inside(whole, self._root) and os.path.exists(whole))


def hold_back(candidate: Candidate, doubts: list[str], planted: bool) -> Candidate:
    """Keep a doubtful candidate from being released by anyone but a person."""
    if doubts:
        more = f" And {len(doubts) - MOST_DOUBTS} more." if doubts[MOST_DOUBTS:] else ""
        candidate.state, candidate.reason_code = "quarantined" if planted else "review", "doubtful"
        candidate.reason = f"Read it with care. {' '.join(doubts[:MOST_DOUBTS])}{more}"
    return candidate
