"""Guessing what a skill's placeholder stands for in a request. Left to itself, a small model often types `<name>`."""

import re

from seasoned.hook.terms import EVERYDAY_WORDS, stems_of

PLACEHOLDER = re.compile(r"<([a-z][a-z0-9_-]{1,30})>")  # in a learned text, for what differs from task to task
TOKEN = re.compile(r"(?a)\w+(?:[./-]\w+)*")
LONGEST_REQUEST = 200
COURTESIES = "thanks ok okay hi hey hello quick quickly asap today ahead kindly actually really"


def likely_value(request: str, description: str, body: str) -> tuple[str, str] | None:
    """A placeholder and its value, if the skill's sample tasks vary in one thing and the request has one new word."""
    if len(request) > LONGEST_REQUEST or not request.isascii():
        return None
    varying = {name for name in PLACEHOLDER.findall(body) if name.upper() in TOKEN.findall(description)}
    known = stems_of(f"{description} {EVERYDAY_WORDS} {COURTESIES}")
    new = {token for token in TOKEN.findall(request) if stems_of(token) - known or not token.isalpha()}
    return (f"<{varying.pop()}>", new.pop()) if len(varying) == len(new) == 1 else None
