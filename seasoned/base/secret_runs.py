"""Recognises a secret by its looks alone: a long random value that does not show itself as a hash, an id or a path.

Lists of formats and of names always lag, so here the lists say what may stay.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from seasoned.base.random_values import SYMBOLS, UUID, is_random
from seasoned.base.secret_names import TextSpan

SHORTEST_RUN = 14  # that of the shortest provider key
SHORTEST, SHORTEST_PART = 20, 16  # a value, and the random part of one that has a prefix
NEARBY = 200  # characters on each side that can say what a value is
LONGEST_READ = 200  # characters of one value that decide whether it is random
_IN_A_RUN = bytes(ord("x" if chr(code).isalnum() or chr(code) in "!#$%&*+@^~_./=-" else " ") for code in range(256))

BASE64 = r"[A-Za-z0-9+/]{24,}={0,2}"
WORD = rf"[A-Za-z0-9_~-]{{{SHORTEST},}}=*"
FOLDER_NAME = r"(?:^|/)[A-Za-z][a-z]{2,}/|/[A-Za-z][a-z]{3,}$"
HEX = r"(?:0x)?[0-9a-fA-F]+"
CODE = r"[/=]|%[0-9A-F]{2}|%[a-zA-Z][^%]?%|\$[A-Z_]{3}|(\^[A-Z])\1"  # addresses, date formats, variables, control codes
# Most runs are paths and names, in which no stretch changes case or turns to digits this often, or is this long.
UNLIKE_WORDS = r"[0-9](?:[A-Za-z]|[0-9]{4})|[A-Z][a-z]{0,2}[A-Z]|(?<![a-z])[a-z]{15}|[!#$%&*^]"

ID_LABELS = frozenset("checksum digest etag fingerprint hash id ids nonce sha".split())
HASH_LABELS = ID_LABELS.union(
    "gist md5 md5sum sha1 sha1sum sha256 sha256sum sha512 shasum span trace traceparent tx".split()
)
# Git's and Docker's words, which speak only for a value of 40 or 64 digits.
OBJECT_LABELS = HASH_LABELS.union(
    """ancestor bisect blob branch checkout commit commits container docker git hashes head image index merge object oid
    parent pick rebase ref refs rev revert reverts revision stash tag tree""".split()
)
SECRET_LABELS = frozenset("apikey auth bearer key keys login pass password secret token".split())
DIGEST = r"(?:\b(?:sha\d+[-:]|SHA256:|h1:)|(?:ssh|ecdsa)-[\w-]+ (?=AAAA))\S{1,8}$"  # or a public key
ID_PREFIX = (
    r"(?:(?:srv|mcp)?toolu|tooluse|call|chatcmpl|msg|req|resp|run|ses|session|prt|thread|asst|file|batch|job|task|acct"
    r"|ch|evt|in|pi|pm|price|sub|txn|user|org|team|proj|prj|dpl|id)[_-]"
)
OBJECT_ID = r"[0-9a-f]{24}|[0-7][0-9A-HJKMNP-TV-Z]{25}|0x[0-9a-fA-F]{40}"  # MongoDB's, a ULID, an account's address
COMMIT = r"\b[0-9a-f]{40}\b"


def long_runs(text: str) -> list[tuple[int, str]]:
    """Each unbroken stretch that could hold a key, with its place. It is far less to search."""
    mask = text.encode("ascii", "replace").translate(_IN_A_RUN)  # a byte for each character
    runs, end = [], 0
    while (start := mask.find(b"x" * SHORTEST_RUN, end)) >= 0:
        end = mask.find(b" ", start) % (len(mask) + 1)
        if _is_unlike_words(run := text[start:end]):
            runs.append((start, run))
    return runs


@lru_cache(maxsize=8192)
def _is_unlike_words(run: str) -> bool:
    return re.search(UNLIKE_WORDS, run) is not None


def unlabelled_secrets(text: str, runs: list[tuple[int, str]], label: str = "") -> Iterator[TextSpan]:
    """`label` is what stands before the text, such as its key in a JSON document."""

    def before(place: int) -> str:
        return (label + text[max(place - NEARBY, 0) : place])[-NEARBY:]

    for at, run in runs:
        parts = _random_parts(run)
        if not parts or re.search(DIGEST, before(at)[-30:] + run[:8]):
            continue
        for start, end in ((at + start, at + end) for start, end in parts):
            start += text[start - 1 : start + 1] in ("\\n", "\\r", "\\t")
            if not _shows_what_it_is(before(start), text[start:end], text[end : end + NEARBY]):
                yield start, end


@lru_cache(maxsize=8192)
def _random_parts(run: str) -> tuple[TextSpan, ...]:
    if _is_generated_password(password := run.rstrip(".")):
        return ((0, len(password)),)
    parts = [each.span() for each in re.finditer(BASE64, run) if _is_base64(each[0])]
    words = (each for each in re.finditer(WORD, run) if _is_random_word(each[0].rstrip("=")))
    return (*parts, *(each.span() for each in words))


def _is_generated_password(run: str) -> bool:
    if not SHORTEST_PART <= len(run) <= 64 or len(set(run).intersection(SYMBOLS)) < 2 or re.search(CODE, run):
        return False
    return run.lower() != run != run.upper() and is_random(run.replace(".", "-"))


def _is_base64(value: str) -> bool:
    may_be_a_path = "+" not in value and len(value) <= LONGEST_READ and re.search(FOLDER_NAME, value)
    if value.isalnum() or value.lower() == value or may_be_a_path:
        return False
    return is_random(re.sub("[+/=]", "", value[:LONGEST_READ]))


def _is_random_word(word: str) -> bool:
    if re.fullmatch(UUID, word):
        return True
    parts = re.split("[_~-]", re.sub(UUID, "-", word[:LONGEST_READ], flags=re.I))
    whole = (part for part in parts if len(part) >= (SHORTEST if re.fullmatch(HEX, part) else SHORTEST_PART))
    if any(is_random(part) for part in whole if not part.isdigit()):
        return True
    mixed = [part for part in parts if part.lower() != part != part.upper()]  # base64 with - and _
    return len(mixed) > 1 and len("".join(mixed)) >= SHORTEST_PART and is_random("-".join(mixed))


def _shows_what_it_is(before: str, value: str, after: str) -> bool:
    line = re.split(r"&&|[\n;|]", before)[-1]
    if _is_in_a_path(re.split(r"""[\s"'`=(]""", line)[-1], value, after):
        return True
    prefix, _, last = value.replace("_", "-").rpartition("-")
    is_hex = re.fullmatch(HEX, last) is not None and not re.fullmatch(UUID, value)
    words = _words(f"{line} {prefix}" if is_hex else line)
    if re.fullmatch(UUID, value):  # a `key` that is one is mostly a row's
        return words[-2:] != ["api", "key"] and SECRET_LABELS.difference(("key", "keys")).isdisjoint(words[-1:])
    if SECRET_LABELS.intersection(words[-2:]):
        return False
    if re.match(ID_PREFIX, value) or re.fullmatch(OBJECT_ID, value):
        return True
    if not is_hex:
        return bool(ID_LABELS.intersection(words[-1:]) and re.search(r"""[\s"'`:=]$""", line))
    labels = OBJECT_LABELS if len(last) in (40, 64) else HASH_LABELS
    if assigned := re.search(r"""[\w-]+=["']?$""", line[-60:]):  # then only its own name speaks for it
        return not labels.isdisjoint(_words(assigned[0])[-2:])
    if nearest := [word for word in words if word in labels or word in SECRET_LABELS]:
        return nearest[-1] in labels
    if SECRET_LABELS.intersection(_words(after.partition("\n")[0])[:4]) and after.startswith((" is ", " as ")):
        return False
    if line.endswith(("@", "#", "..")) or (
        not line.strip() and re.match(r"  +\S| \*\S|\t\S", after)
    ):  # as `md5sum` has it
        return True
    around = f"{before} {after}"
    is_among_commits = re.search(COMMIT, around) or OBJECT_LABELS.intersection(_words(around))
    starts_a_log_line = not line.strip(" *") and re.match(r"[ |]\S", after)
    is_announced = SECRET_LABELS.intersection(_words(before.rstrip().rpartition("\n")[2]))
    return bool(re.fullmatch(COMMIT, value) and (is_among_commits or starts_a_log_line) and not is_announced)


def _words(text: str) -> list[str]:
    return re.findall("[a-z]+[0-9]*", re.sub("(?<=[a-z])(?=[A-Z])", " ", text).lower())


def _is_in_a_path(word: str, value: str, after: str) -> bool:
    """A part of a file's path, or of a host's name. The rest of an address is not: many services put the key there."""
    if value.islower() and re.match(r"\.[a-z0-9-]+\.[a-z]", after):
        return True
    if re.search(r"://|\.[a-z]{2,4}/", word) and not word.startswith(("/", "~", ".", "file:")):
        return False
    is_inside = re.search(r"(?:^|[\w.~:])[/\\][\w.@ -]{2,}[/\\][\w.@+-]*$|^[.~]{1,2}/", word)
    return bool(is_inside or re.match(r"/[a-z._-]+[/.]\w|\.[a-z][a-z0-9]{1,4}(?![\w-])", after))
