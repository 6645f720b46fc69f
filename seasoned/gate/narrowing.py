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


def narrows(words: str) -> bool:
    """Whether a flag, a variable or an operand may make a check do less."""
    name, _, value = words.replace(" ", "=", 1).partition("=")
    if name.startswith("-"):
        return selects(name, SELECTING_FLAGS.union(*SELECTING_FLAGS_OF.values())) or names_a_part(value)
    return not value or does_less(name) or bool(SELECTING_VARIABLE.fullmatch(name)) or names_a_part(value)


def selects(flag: str, selecting: set[str]) -> bool:
    attached = flag[:2] in selecting and flag[1] != "-"  # `-kfast`, `-nk`
    return flag in selecting or attached or does_less(flag.removeprefix("-D"))


def does_less(name: str) -> bool:
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)
    return bool(DOES_LESS.search(" ".join(words).lower()))


def names_a_part(value: str) -> bool:
    return is_test_path(value) or value.lower() in ("unit", "fast", "quick", "smoke", "short", "dry", "skip", "partial")
