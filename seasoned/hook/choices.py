"""Reads the user's short reply to a numbered question, such as `keep 1 3`, `keep all but 2` or `keep 4 everywhere`."""

import re
from collections import namedtuple

VERBS = {"keep": True, "drop": False, "withdraw": False}
LONGEST_REPLY = 200
_ALL = r"(?:all|(?:the )?rest|both|it|them)"
_NUMBERS = r"\d+(?:-\d+)?(?: \d+(?:-\d+)?)*"
_OPTION = r" everywhere| without (?:(?:a|the|its) )?triggers?"
_CLAUSE = rf"(keep|drop|withdraw)(?: ({_NUMBERS})| {_ALL}(?: (?:but|except) ({_NUMBERS}))?)?((?:{_OPTION})*)(?: |$)"

Choice = namedtuple("Choice", ["keeps", "everywhere", "text_only"])


def looks_like_a_reply(line: str) -> bool:
    """Whether the line begins as a reply does. "Keep going" and "drop the table" do not."""
    verb, *rest = _words(line[:LONGEST_REPLY]) or [""]
    return verb in VERBS and (not rest or rest[0][0].isdigit() or rest[0] == "all" or bool(_clauses(line)))


def is_only_a_reply(prompt: str) -> bool:
    """Whether a prompt in a transcript is such a reply. "Drop it" alone may well have been meant for the agent."""
    return bool(_clauses(prompt) and re.search(r"(?i)\d|\ball\b", prompt))


def choices_in(line: str, offered: list[int], personal: set[int], leaving: set[int]) -> dict[int, Choice] | None:
    """The choice for each number, or None if the line is not wholly a reply. `offered` is what "all" means.

    "Everywhere" holds for any lesson that is named by its number, but of "all" only for the personal ones.
    In a list of new lessons and `leaving` ones, "keep all" agrees to each change, and "withdraw all" spares the new.
    """
    named: dict[int, Choice] = {}
    others: dict[int, Choice] = {}
    clauses, new = _clauses(line), set(offered) - leaving
    for verb, numbers, excepted, options in clauses:
        choice = Choice(VERBS[verb], "everywhere" in options, "without" in options)
        for number in _numbers(numbers):
            if named.get(number, choice).keeps != choice.keeps:
                return None
            named[number] = choice
        for number in () if numbers else set(offered) - set(_numbers(excepted)):
            is_meant = number in personal or not offered[1:]
            if new and number in leaving:
                others.setdefault(number, Choice(False, False, False))
            elif not (leaving and verb == "withdraw" and number in new):
                others.setdefault(number, choice._replace(everywhere=choice.everywhere and is_meant))
    return dict(sorted((others | named).items())) if clauses else None


def _words(line: str) -> list[str]:
    joined = re.sub(r"(?<=\d) ?[-–] ?(?=\d)", "-", line.lower())
    return [word for word in re.split(r"[\s,;.!#&`'\"，、。]+", joined) if word not in ("", "and", "please")]


def _clauses(line: str) -> list[tuple[str, ...]]:
    text = " ".join(_words(line)) if len(line) <= LONGEST_REPLY else ""
    return re.findall(_CLAUSE, text) if re.fullmatch(f"(?:{_CLAUSE})+", text) else []


def _numbers(text: str) -> list[int]:
    spans = [sorted(min(int(end), 999) for end in word.split("-")) for word in text.split()]
    return [number for span in spans for number in range(span[0], span[-1] + 1)]
