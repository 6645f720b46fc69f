"""Makes text fit to store or send: no secrets, nothing that we or a host injected, and a bounded length.

A secret is known in four ways, each of which finds some that the others miss: by its format or position
(`secret_patterns`), its name (`secret_names`), its looks (`secret_runs`), or because a secret file of the project holds
it (`known_secrets`, which `secret_files` and `secret_values` feed). All ask `random_values` what looks random.
"""

import json
import re
from collections.abc import Iterator
from functools import lru_cache

from seasoned.base.known_secrets import known_secrets
from seasoned.base.secret_names import TextSpan, is_named_secret, named_secrets
from seasoned.base.secret_patterns import shaped_secrets
from seasoned.base.secret_runs import long_runs, unlabelled_secrets

MARK = "[REDACTED]"
SHORTEST_SECRET_TEXT = 6
WHOLE_WORD_BELOW = 12  # characters
LONGEST_REMEMBERED = 4000
JSON_STRING = r'"(?>(?:[^"\\]++|\\.)*)"'
JSON_SCALAR = rf"{JSON_STRING}|-?\d[\d.eE+-]*"

BOM = "\ufeff"
CUT = "\n[... cut ...]\n"
MARGIN, WIDE_MARGIN = 1000, 12_000  # read beyond a cut to see a secret whole; the wide one holds any key or token


def redact(text: str, *, by_looks: bool = True) -> str:
    """`text` with each secret replaced by a mark. Doing it twice changes nothing, and JSON stays valid.

    With `by_looks`, so is each long random value that does not show itself to be a hash, an id or a path.
    """
    if len(text) < SHORTEST_SECRET_TEXT:
        return text
    once, known = _redact_short if len(text) <= LONGEST_REMEMBERED else _redact_once, known_secrets()
    while (cleaner := once(text, known, by_looks)) != text:  # a mark can expose a secret that was glued to another
        text = cleaner
    return text


def has_secret(text: str) -> bool:
    """Whether more than its looks shows some value to be a secret. That is sure enough to refuse the text."""
    return _redact_once(text, known_secrets(), False) != text


@lru_cache(maxsize=2048)
def _redact_short(text: str, known: frozenset[str], by_looks: bool) -> str:
    """Cached, because captured text is redacted as it is cut, and again as it is stored."""
    return _redact_once(text, known, by_looks)


def _redact_once(text: str, known: frozenset[str], by_looks: bool, label: str = "") -> str:
    if len(text) < SHORTEST_SECRET_TEXT:
        return text
    marked = _mark_secrets(text, known, by_looks, label)
    if (marked != text or "\\" in text) and _is_json(text):
        cleaner = _redact_json(text, known, by_looks)
        if cleaner != text:
            return cleaner
        across = _mark_secrets(text, known, False)  # a secret may show only across strings, as in an argument list
        return across if _is_json(across) else text
    return marked


def _mark_secrets(text: str, known: frozenset[str], by_looks: bool, label: str = "") -> str:
    lowered, runs = text.replace("İ", "i").lower(), long_runs(text)  # İ is the one letter whose lower case is longer
    marked = _marked(
        text, [*shaped_secrets(text, lowered, runs), *named_secrets(text, lowered), *_places_of(known, text)]
    )
    if by_looks and marked == text:  # else in the next pass, so that a flag such as -p is not taken for part of a value
        return _marked(text, list(unlabelled_secrets(text, runs, label)))
    return marked


def _marked(text: str, spans: list[TextSpan]) -> str:
    if not spans:
        return text
    pieces, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            pieces += [text[done:start], MARK]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def _places_of(values: frozenset[str], text: str) -> Iterator[TextSpan]:
    """Where the values stand, outside earlier marks. A short word or number counts only where it stands alone."""
    for value in [each for each in values if each in text]:
        pattern = re.escape(value)
        if len(value) < WHOLE_WORD_BELOW and (value.isalpha() or value.isdigit()):
            pattern = rf"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=-[a-zA-Z])){pattern}(?![A-Za-z0-9])"
        yield from (found.span(1) for found in re.finditer(f"{re.escape(MARK)}|({pattern})", text) if found[1])


def _is_json(text: str) -> bool:
    """One document, or one a line."""
    if not text.lstrip().startswith(("{", "[", '"')):
        return False
    return _parses(text) or all(_parses(line) for line in text.split("\n") if line.strip())


def _parses(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _redact_json(text: str, known: frozenset[str], by_looks: bool) -> str:
    """Redact each string as the text that it stands for, leaving the layout alone."""
    pieces, done = [], 0
    name = label = ""  # the string before this value, and the value of a "name" key just before that
    for match in re.finditer(JSON_SCALAR, text):
        literal, gap = match[0], text[done : match.start()]
        value = json.loads(literal) if literal[0] == '"' else literal
        cleaner = _redact_once(value, known, by_looks, f"{name[-80:]}: " if ":" in gap and " " not in value else "")
        if gap.strip() == ":":
            if is_named_secret(label if name == "value" else name, value):
                cleaner = MARK
            elif name.lower().endswith(("authorization", "cookie")):
                cleaner = _mark_secrets(f"{name}: {cleaner}", known, False).partition(": ")[2]
            label = value if name in ("name", "key") else ""
        elif gap.strip() == "," and name.startswith("--") and value[:1] != "-" and is_named_secret(name, value):
            cleaner = MARK
        pieces += [gap, literal if cleaner == value else json.dumps(cleaner, ensure_ascii=literal.isascii())]
        name, done = value, match.end()
    return "".join([*pieces, text[done:]])


def safe_clip(text: str, limit: int) -> str:
    """Redact, then keep the head and the tail. Cutting first could leave half a secret that no pattern knows."""
    front = limit // 3
    back = limit - front - len(CUT)
    margin = _margin(text, front, back)
    if len(text) > limit + 2 * margin:  # redacting is slow, so the middle of a long text is not looked at
        return redact(text[: front + margin])[:-margin][:front] + CUT + redact(text[-back - margin :])[margin:][-back:]
    return keep_ends(redact(text), limit)


def keep_ends(redacted: str, limit: int) -> str:
    """As `safe_clip` cuts, for a text that is redacted already."""
    front = limit // 3
    return redacted if len(redacted) <= limit else redacted[:front] + CUT + redacted[front + len(CUT) - limit :]


def _margin(text: str, front: int, back: int) -> int:
    beside_cuts = (text[front : front + MARGIN // 2], text[-back - MARGIN // 2 : -back])
    unbroken = any(" " not in stretch and "\n" not in stretch for stretch in beside_cuts)
    return WIDE_MARGIN if unbroken or "PRIVATE KEY" in text else MARGIN
