"""Tells whether a commit or a report was the end of an agent's work, so that the right files are graded."""

import re
from itertools import dropwhile, takewhile

from seasoned.base.shell import is_commit, programs
from seasoned.memory.store.records import Step


def went_on_working(steps: list[Step]) -> bool:
    """Whether the agent acted after it committed or reported in this turn, and stayed on its branch."""
    turn = list(takewhile(lambda step: step.kind not in ("prompt", "correction"), reversed(steps)))[::-1]
    since = list(dropwhile(lambda step: not _closes(step), turn))[1:]
    leaves = any(_leaves_the_branch(words) for step in since if step.kind == "shell" for words in programs(step.input))
    return not leaves and any(step.kind in ("shell", "edit", "mcp", "other") for step in since)


def _closes(step: Step) -> bool:
    return is_commit(step.input) if step.kind == "shell" else step.kind == "memory" and '"outcome"' in step.input


def _leaves_the_branch(words: list[str]) -> bool:
    if words[0] == "gh":
        return words[1:3] in (["pr", "merge"], ["pr", "checkout"])
    if words[0] != "git" or words[1:2] not in (["switch"], ["checkout"]) or "--" in words:
        return False
    operands = [word for word in words[2:] if word == "-" or not word.startswith("-")]
    makes_one = any(re.fullmatch(r"-q?[bBcC]|--create", word) for word in words)
    return len(operands) == 1 + makes_one  # with fewer it branches off here, and with more it brings back a file
