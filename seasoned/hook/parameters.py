"""Guessing what a skill's placeholder stands for in a request. Left to itself, a small model often types `<name>`."""

import re

from seasoned.hook.terms import everyday_stems, stems_of

PLACEHOLDER = re.compile(r"<([a-z][a-z0-9_-]{1,30})>")  # in a learned text, for what differs from task to task
TOKEN = re.compile(r"\w+(?:[./-]\w+)*", re.ASCII)
LONGEST_REQUEST = LONGEST_COMMAND = 200
MOST_COMMANDS = 3
COURTESIES = "thanks ok okay hi hey hello quick quickly asap today ahead kindly actually really"
NEGATION = r"(?i)\b(not|never|without)\b|n't"


def fixed_parts(code: str) -> list[str]:
    """What stands before, between and after the placeholders."""
    return PLACEHOLDER.split(code)[::2]


def is_plain(request: str) -> bool:
    """Whether a request is simple enough to guess from."""
    return len(request) <= LONGEST_REQUEST and request.isascii() and not re.search(NEGATION, request)


def likely_value(request: str, description: str, body: str) -> tuple[str, str] | None:
    """A placeholder and its value, if the skill's sample tasks vary in one thing, and a plain request names one thing
    and says nothing else that is new."""
    varying = {name for name in PLACEHOLDER.findall(body) if name.upper() in TOKEN.findall(description)}
    if len(varying) != 1:
        return None
    placeholder, known = varying.pop(), stems_of(f"{description} {COURTESIES}") | everyday_stems()
    new = {token for token in TOKEN.findall(request) if stems_of(token) - known}
    cues = "|".join(["named", "called", *re.findall(rf"(\w+) {placeholder.upper()}\b", description)])
    values = set(re.findall(rf"(?i:\b(?:{cues}))\s+[`'\"]?({TOKEN.pattern})", request))
    values = set(filter(stems_of, values)) or new & _beside_the_subject(request, stems_of(description))
    return (f"<{placeholder}>", values.pop()) if len(values) == 1 and new <= values else None


def filled_in(body: str, placeholder: str, value: str) -> list[str]:
    """The commands in a skill's numbered steps that have the placeholder, with the value in its place."""
    steps = [line for line in re.findall(r"(?m)^\d+\. .*", body) if not re.search(NEGATION, line)]
    spans = [span for step in steps for span in re.findall(r"`[^`]+`", step) if placeholder in span]
    commands = [span.replace(placeholder, value) for span in spans if " " in span and len(span) <= LONGEST_COMMAND]
    return list(dict.fromkeys(commands))[:MOST_COMMANDS]


def _beside_the_subject(request: str, subject: set[str]) -> set[str]:
    """As in "the invoices table" and "the table invoices"."""
    pairs = re.findall(rf"(?i:\b(?:the|our|no)) ({TOKEN.pattern}) ({TOKEN.pattern})", request)
    return {value for pair in pairs for value, noun in (pair, pair[::-1]) if stems_of(noun) & subject}
