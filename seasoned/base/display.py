"""Words that the command line and the dashboard share. Light to import, since `seasoned status` needs it."""

import re
import sys
import textwrap
import time
import unicodedata

from seasoned.base.text import shorten

# In an agent's or a stranger's text, escape sequences and direction overrides must not drive the terminal, and
# invisible characters must not hide words from a reviewer.
CONTROL_CHARACTERS = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u2028-\u202e\u2060-\u2069\ud800-\udfff\U000e0000-\U000e007f]"
)
PAD = "\0"
EVIDENCE = {
    "replayed": "replays did better with it than without",
    "judged": "a model rated replays higher with it than without",
    "probed": "at recorded moments, a model's stated next steps were better with it",
    "executed": "Seasoned reran its commands, and the fix worked",
    "observed": "its failure and fix appear in three conversations",
    "approved": "a person approved or wrote it",
    "untested": "it is a skill file that Seasoned has not tested",
}
CHOICES = {
    "own-rule": "Your word, because it is your own rule.",
    "rerun": "A rerun of its commands, because it is a tip about one failure.",
    "one-decision": "Probes, because it is short and three conversations show it.",
    "broad": "Whole replays, because it may change more than one decision.",
    "far-reaching": "Whole replays or you, because it may do harm that a probe would not show.",
    "unprobed": "Whole replays or you, because too few conversations show it for probes.",
}
ORIGINS = {
    "reflection": "Written by a model, from recorded tasks.",
    "tip": "Found in a call that failed, followed by one that worked.",
    "lesson": "A lesson that the agent reported.",
    "correction": "A correction that you gave the agent.",
    "history": "Found in this project's conversations.",
    "person": "Written by a person.",
    "teammate": "Shared by a teammate.",
    "watch": "Proposed after problems with a memory that is in use.",
}


def plain(text: object) -> str:
    return CONTROL_CHARACTERS.sub("\ufffd", str(text).replace("\r\n", "\n"))


def one_line(text: object, limit: int = sys.maxsize) -> str:
    """The text as it is safe to print, shortened to at most `limit` columns."""
    return shorten(_padded(" ".join(plain(text).split())), limit).replace(PAD, "")


def wrapped(text: object, width: int, max_lines: int | None = None) -> list[str]:
    line = _padded(one_line(text))
    lines = textwrap.wrap(line, width, break_on_hyphens=False)
    if max_lines and len(lines) > max_lines:
        lines[max_lines - 1 :] = [" ".join(lines[max_lines - 1 :])[: width - 1].rstrip() + "…"]
    return [each.replace(PAD, "") for each in lines]


def _padded(line: str) -> str:
    """A wide character takes two columns, so it is made to count twice. The pad comes first: a cut drops both."""
    return line if line.isascii() else "".join(PAD * (unicodedata.east_asian_width(c) in ("W", "F")) + c for c in line)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def dollars(usd: float) -> str:
    """A small amount keeps its digits, so that what was billed never reads as nothing."""
    return f"${usd:.2g}" if 0 < usd < 0.1 else f"${usd:,.2f}"


def date_of(moment: float) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(max(moment, 86400)))  # Windows has no date before 1970


def ago(moment: float) -> str:
    elapsed = time.time() - moment
    for unit, seconds in (("d", 86400), ("h", 3600), ("m", 60)):
        if elapsed >= seconds:
            return f"{elapsed // seconds:.0f}{unit} ago"
    return "just now"
