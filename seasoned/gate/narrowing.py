"""Tells which flags and variables may make a check do less."""

import re

from seasoned.base.shell.invocation import is_test_path

DOES_LESS = re.compile(
    r"\b(?:skip\w*|ignore|exclude|deselect|filter|grep|only|select|match|patterns?|shard|short|fast|quick|smoke|unit"
    r"|dry|dryrun|noop|collect|list|changed|related|lf|last failed|stepwise|exit zero|if present|pass with|fail under"
    r"|no (?:run|verify|fail|cov|check|strict|tests?)|allow fail\w*|max warnings|reruns?|retry|retries|flaky|disabled?"
    r"|suite|subset|bypass|force pass|just print|question|touch|test (?:name|path|file|case)s?)\b|^(?:co|help|version)$"
)
SELECTING_FLAGS = {"-h", "-k", "-g", "-run", "-Dtest", "--test", "--tests", "--spec", "--lib", "--package"}
SELECTING_FLAGS_OF = {
    "make": {"-n", "-i", "-o", "-t"},
    "pytest": {"-m"},
    "unittest": {"-p"},
    "cargo": {"-p"},
    "gradle": {"-x", "-m"},
    "mvn": {"-pl", "-fn"},
    "tox": {"-e"},
    "rspec": {"-e", "-t"},
    "npm": {"-w", "--workspace", "-u", "-t"},
    "jest": {"-u", "-o", "-t"},
    "vitest": {"-u", "-t"},
}
SELECTING_VARIABLE = re.compile(r"TESTS?|SPECS?|FILES?|CASES?|TARGETS?|K|T|PYTHONOPTIMIZE|SHELL")


def narrows(name: str, value: str, program: str = "") -> bool:
    """Whether a flag or a variable may make a check do less. With no `program`, any runner may be meant."""
    own = [SELECTING_FLAGS_OF.get(program, set())] if program else SELECTING_FLAGS_OF.values()
    selecting = SELECTING_FLAGS.union(*own)
    if name.startswith("-"):
        return _selects(name, selecting) or _names_a_part(value)
    passed_on = selecting | {"-m", "-n", "-i"}  # a variable may hold the flags of any program that this one starts
    return (
        _does_less(name)
        or bool(SELECTING_VARIABLE.fullmatch(name))
        or any(_names_a_part(word) or (word[0] == "-" and _selects(word, passed_on)) for word in value.split())
    )


def _selects(flag: str, selecting: set[str]) -> bool:
    attached = flag[:2] in selecting and flag[1] != "-"  # `-kfast`, `-nk`
    return flag in selecting or attached or _does_less(flag.removeprefix("-D"))


def _does_less(name: str) -> bool:
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)
    return bool(DOES_LESS.search(" ".join(words).lower()))


def _names_a_part(value: str) -> bool:
    return is_test_path(value) or value.lower() in ("unit", "fast", "quick", "smoke", "short", "dry", "skip", "partial")
