"""Removing secrets from text before it is stored or sent anywhere."""

import re

MARK = "[REDACTED]"


def redact(text: str) -> str:
    return re.sub(r"sk-[A-Za-z0-9_-]{20,}", MARK, text)
