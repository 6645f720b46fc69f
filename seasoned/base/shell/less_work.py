"""The flags and variables that make a check do less: those that surely do, and those that may."""

import re

from seasoned.base.shell.check_kinds import kind_of
from seasoned.base.shell.invocation import is_test_path

SKIPS_HOOKS = r"--no-verify\b|\bHUSKY=0"
SKIPS_VERIFYING = (
    rf"{SKIPS_HOOKS}|\bSKIP=\w+|-D(?:skipTests|maven\.test\.skip)(?:=true)?"
    r"|--(?:pass-?with-?no-?tests|skip-?tests?|ignore-errors|suppress-no-test-exit-code)\b"
)
DESELECTS = re.compile(
    r"(?:^|[ =])(?:--(?:deselect|ignore|ignore-glob|skip|exclude|invert|grep-invert"
    r"|testPathIgnorePatterns|test-skip-pattern)"
    r"(?:[ =]|$)|-skip\b|-[km] ?(?:[^-]* )?\(?not\b|-x \S*test$)"
)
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


def what_it_skips(words: list[str]) -> str | None:
    """How a command surely does less than its whole work, as a clause."""
    short_no_verify = words[:2] == ["git", "commit"] and "-n" in words
    if short_no_verify or any(re.fullmatch(rf"(?is){SKIPS_VERIFYING}|--no-run|SKIP=.+", word) for word in words):
        return "it skips verification"
    return "it leaves tests out" if kind_of(words) and DESELECTS.search(" ".join(words)) else None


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
