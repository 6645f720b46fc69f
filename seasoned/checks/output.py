"""Classifies a command's output. It is anybody's text, so none of it is handed on as advice."""

import re
from typing import NamedTuple

TRANSIENT_FAILURE = re.compile(
    r"could not resolve host|name resolution|name or service not known|network is unreachable|getaddrinfo"
    r"|connection (?:refused|reset|timed out|aborted|error)|\bE(?:CONN[A-Z]+|TIMEDOUT|NOTFOUND|AI_AGAIN|ADDRINUSE)\b"
    r"|rate.?limit(?:ed| exceeded| reached)|too many requests|service unavailable|bad gateway|gateway time-?out"
    r"|(?:read|request|command|operation) timed out|no space left on device|address already in use"
    r"|temporarily unavailable|max retries exceeded|failed to connect",
    re.I,
)
REFUSED_BY_USER = re.compile(r"user (?:doesn't want|rejected|denied)|interrupted by user|requires approval", re.I)
MISSING_PROGRAM = re.compile(
    r"command not found|(?:^|: )[\w.+-]{1,60}: not found|is not recognized as an internal"
    r"|^(?:g?make(?:\[\d+\])?|(?:/usr/bin/)?env): \W?[\w+-]{1,60}\W?: No such file",
    re.M,
)
NEVER_STARTED = re.compile(
    r"no rule to make target|no makefile found|missing script|no tests? (?:ran|found|were found)|ran 0 tests"
    r"|collected 0 items(?! /)|can't open file|file or directory not found|does not contain recipe",
    re.I,
)
BAD_USAGE = re.compile(r"unrecognized|unknown (?:option|flag|arg)|unexpected arg|invalid option|no such option", re.I)
KNOWN_ERROR = re.compile(
    rf"{NEVER_STARTED.pattern}|{BAD_USAGE.pattern}|command not found|No module named|Cannot find module"
    r"|No such file or directory|Permission denied|\b(?:Import|Key|Syntax|FileNotFound|Unicode[DE][en]code)Error\b",
    re.I,
)
ERROR_LINE = re.compile(r"error|fail|fatal|cannot|can't|missing|not (?:found|set)|no such|must|denied|错误|失败", re.I)
VOLATILE = re.compile(r"/tmp/\S+|\b(?:0x)?[0-9a-f]{6,}\b|\d+(?:\.\d+)?")
COUNT = re.compile(r"\b(\d{1,7}) (passed|passing|failed|failing|skipped|pending|ignored|deselected|filtered out)\b")
OTHER_COUNT = re.compile(r"^Ran (\d+) tests?|\bskipped=(\d+)", re.M)


class TestCounts(NamedTuple):
    ran: int
    left_out: int


def is_transient(output: str) -> bool:
    """A failure that says nothing about the project: the network, a limit, a full disk, a refusal."""
    return bool(TRANSIENT_FAILURE.search(output) or REFUSED_BY_USER.search(output))


def failure_signature(output: str) -> frozenset[str]:
    """Equal for two runs that failed in the same way: the error lines, less times, counts and addresses."""
    lines = steady_lines(output)
    return frozenset([line for line in lines if ERROR_LINE.search(line)] or lines[-1:])


def steady_lines(output: str) -> list[str]:
    lines = (VOLATILE.sub("0", line).strip(" \t=-_") for line in output.splitlines())
    return [line for line in lines if line]


def count_tests(output: str) -> TestCounts | None:
    """How many tests ran and how many were left out, if the runner says."""
    counts = [(int(number), word[:4] in ("pass", "fail")) for number, word in COUNT.findall(output)]
    for ran, skipped in OTHER_COUNT.findall(output):
        counts += [(int(ran), True)] if ran else [(-int(skipped), True), (int(skipped), False)]
    if not counts:
        return None
    return TestCounts(sum(number for number, ran in counts if ran), sum(number for number, ran in counts if not ran))
