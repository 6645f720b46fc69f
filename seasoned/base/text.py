"""Shortens, splits and fingerprints text. Patterns are compiled on first use, because every hook imports this."""

import re
import sys

# hashlib loads OpenSSL, which takes a fifth of the time that a hook has before a call.
if sys.version_info >= (3, 12):
    from _sha2 import sha256  # type: ignore[import-not-found]
else:
    from _sha256 import sha256  # type: ignore[import-not-found]

QUOTATION = r"""`[^`\n]*`|"[^"\n]*"|“[^”\n]*”|「[^」\n]*」|‘[^’\n]*’|(?<!\w)'[^\n]*?'(?!\w)"""
SENTENCE_END = r"(?<=[.!?])\s+(?=[A-Z])|\n"


def digest(text: str | bytes, length: int = 16) -> str:
    """The first `length` hex digits of the text's SHA-256."""
    return str(sha256(text if isinstance(text, bytes) else text.encode(errors="replace")).hexdigest()[:length])


def fingerprint(*parts: object) -> str:
    """A short id that is the same whenever the parts are. Stored data holds these ids, so keep the formula."""
    return digest(ascii(parts))


def shorten(text: str, limit: int) -> str:
    """The text on one line of at most `limit` characters, with "…" where the end was cut off."""
    line = " ".join(text.split())
    if len(line) <= limit:
        return line
    word_end = line.rfind(" ", limit - limit // 8, limit)  # a word is dropped whole if that loses little
    return line[: word_end if word_end > 0 else limit - 1].rstrip() + "…"


def clip(text: str, limit: int) -> str:
    """At most `limit` characters from both ends. Text that may hold a secret needs `safe_clip` instead."""
    if len(text) <= limit:
        return text
    half = max(limit - 3, 0) // 2
    return f"{text[:half]} … {text[len(text) - half :]}" if half else ""


def on_one_line(text: str, limit: int) -> str:
    return clip(" ".join(text.split()), limit)


def masked(text: str) -> str:
    """The text at the same length with its quotations blanked, so that no pattern matches inside one."""
    return re.sub(QUOTATION, lambda quoted: "`" + "x" * (len(quoted[0]) - 2) + "`", text)


def sentences_of(text: str) -> list[str]:
    """A sentence begins with a capital or a new line, so the dot in `find . -delete` ends none."""
    found, start = [], 0
    for end in re.finditer(SENTENCE_END, masked(text) + "\n"):
        found.append(text[start : end.start()].strip())
        start = end.end()
    return list(filter(None, found))


def well_formed(text: str) -> str:
    """JSON allows half of a surrogate pair, as when a host cuts an emoji in two. SQLite and paths do not."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def size(text: str) -> int:
    """Its length in UTF-8, in which a script with a character for each word weighs about as much as English."""
    return len(text.encode(errors="replace"))


def is_terse(prompt: str, earlier: str) -> bool:
    """Whether a prompt is too short to stand by itself beside `earlier`, as "yes, do it" is after a request."""
    is_one_word = " " not in prompt and size(prompt) < 12
    return is_one_word or size(prompt) < min(25, size(earlier) / 2)
