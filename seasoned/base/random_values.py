"""Recognises random-looking values: keys, generated passwords, hashes and UUIDs. It needs no list of formats."""

import re
from collections.abc import Iterator

# For each letter, the letters that often follow it in English words and in programmers' names.
COMMON_PAIRS = (
    "abcdfgiklmnprstuvwxyz baceijlorsuy cacdehiklmorstuy dabdegilorsuvy eabcdefgilmnopqrstvwxy faefgilorstuy "
    "gaeghilnorsu haeimorstuy iabcdefglmnoprstvxz jaeosu kaeginsu lacdefilopstuvy mabdeilmopsuy nacdefgiklmnopstuvy "
    "oabcdefgiklmnoprstuvwxy padehiklmoprstuy qlu rabcdefgiklmnoprstuvy sacehiklmopqstuwy tacehilmoprstuwxy "
    "uabcdefgilmnprst vaeio waehinorsw xaceimpt yaeilmnopst zaeio"
)
FOLLOWERS = {letters[0]: letters[1:] for letters in COMMON_PAIRS.split()}
NUMERONYMS = ("a11y", "e2e", "i18n", "k3s", "k8s", "l10n", "o11y", "p2p")
SYMBOLS = "!#$%&*+?@^~"
TOKEN = r"[A-Za-z0-9][A-Za-z0-9!#$%&*+?@^~_-]{5,}[A-Za-z0-9]"
UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
SHORTEST = 8  # characters, except that a commit's short hash has 7
LEAST_ODD_PAIRS, LEAST_ODD_SHARE = 4, 0.4
LONG, LEAST_ODD_SHARE_IF_LONG = 20, 0.3


def random_values(text: str) -> Iterator[str]:
    for token in re.findall(TOKEN, text):
        if is_random(token) or re.search(UUID, token.lower()):
            yield token
        elif not token.isalnum():
            yield from filter(is_random, re.findall(r"[A-Za-z0-9]{7,}", token))


def looks_random(value: str) -> bool:
    """Whether the value is random-looking, or has such a part."""
    return any(random_values(value))


def is_random(token: str) -> bool:
    if token.isdigit():
        return len(token) >= 15 and len(set(token)) > 4  # shorter numbers are dates, times and sizes
    if not token.lower().strip("0123456789abcdef") and not token.isalpha():
        return token.lower() != "ed25519"
    if len(token) < SHORTEST or len(set(token)) <= 4 or "xxxx" in token.lower():
        return False
    # One kind of symbol only joins words, as in checkout@v4 or %Y%m%d. Several kinds suggest a password.
    pieces = re.split("[_-]" if len(set(token).intersection(SYMBOLS)) > 1 else "[^A-Za-z0-9]", token)
    if len(pieces) > 1 and all(piece.isdigit() or (piece.isalpha() and piece.islower()) for piece in pieces):
        return False
    pieces = [piece for piece in pieces if piece.lower() not in NUMERONYMS]
    odd, pairs = sum(map(_odd_pairs, pieces)), sum(map(len, pieces)) - len(pieces)
    is_long = len(pieces) == 1 and len(token) >= LONG
    return odd >= max(LEAST_ODD_PAIRS, pairs * (LEAST_ODD_SHARE_IF_LONG if is_long else LEAST_ODD_SHARE))


def are_random_groups(text: str) -> bool:
    """Whether short groups of characters, in which app passwords are given out, are no words."""
    return sum(map(_odd_pairs, re.findall(r"[A-Za-z0-9]+", text))) >= LEAST_ODD_PAIRS - 1


def _odd_pairs(piece: str) -> int:
    """How many neighbouring characters would be unusual in a word, a number or a camelCase name."""
    odd = 0
    for at in range(1, len(piece)):
        before, this = piece[at - 1], piece[at]
        if before in SYMBOLS or this in SYMBOLS or before.isdigit() or this.isdigit():
            odd += before.isdigit() != this.isdigit() or before.isalpha() != this.isalpha()
        elif not (this.isupper() and _is_word_start(piece[at : at + 3])):
            odd += (before.islower() and this.isupper()) or this.lower() not in FOLLOWERS[before.lower()]
    return odd


def _is_word_start(letters: str) -> bool:
    return len(letters) == 3 and letters[1] in FOLLOWERS[letters[0].lower()] and letters[2] in FOLLOWERS[letters[1]]
