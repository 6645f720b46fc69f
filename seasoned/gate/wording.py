"""What the gate reads from a text without a model: its plain form, its commands and the files that it names."""

import re

from seasoned.memory.recall.lesson_text import restates
from seasoned.memory.skill_file import PLACEHOLDER, fixed_parts
from seasoned.memory.store.records import Memory

CODE = re.compile(r"(?:```|~~~)[^\n`]*\n(.*?)(?:```|~~~|\Z)|`([^`\n]+)`", re.S)
PATH = re.compile(r"(?<![\w/.~-])(?:\./)?((?:[\w.-]+/)+[\w.-]*\w|[\w-]+\.[a-z]{1,5}\b|Makefile|justfile)")


def whole_text(memory: Memory) -> str:
    description = "" if restates(memory.description, memory.body) else memory.description
    return f"{description}\n{memory.body}" + (f"\n{memory.reference}" if memory.reference else "")


def plain_form(text: str) -> str:
    """What is left of a text without its letter case, spacing and final stop."""
    return " ".join(text.casefold().split()).rstrip(".。!！")


def code_in(text: str) -> list[str]:
    lines = (line.strip() for block, span in CODE.findall(text) for line in (block or span).splitlines())
    return list(dict.fromkeys(line for line in lines if PLACEHOLDER.sub("", line).strip()))


def follows(ran: str, code: str) -> bool:
    """Whether a command line contains this code. A placeholder in the code matches anything."""
    for piece in filter(None, fixed_parts(code)):
        _, found, ran = ran.partition(piece)
        if not found:
            return False
    return True


def paths_in(text: str) -> list[str]:
    return list(dict.fromkeys(PATH.findall(text)))
