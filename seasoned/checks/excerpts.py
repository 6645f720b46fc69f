"""Cuts short pieces from long output. The server's start needs these, and not the slow patterns of `output`."""

import re

from seasoned.base.redact import redact

EVIDENCE_CHARS = 2000
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_ERROR = re.compile(r"(?:Error|Exception)\b|\b(?:error|FAILED|FAIL|ERROR|fatal|panicked|not ok|not found)\b|^E  ")


def without_colour(text: str) -> str:
    return _COLOUR.sub("", text)


def is_error_line(line: str) -> bool:
    return bool(_ERROR.search(line))


def evidence_from(output: str) -> str:
    """Redacted before it is cut, since half a secret would not be recognised."""
    return redact(without_colour(output)).strip()[-EVIDENCE_CHARS:]
