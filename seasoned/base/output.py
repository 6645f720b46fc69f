"""Reads what a command's output says: which kind of error it met, whether it failed, and how many tests ran.

`error_lines` finds the lines that say so. Output is anybody's text, so none of it is handed on as advice.
"""

import re
from typing import NamedTuple

HEAD, TAIL = 3000, 5000  # characters of a long output that are searched
SUMMARY_LINES = 4  # a runner's counts of passes and failures stand within so many lines
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|</?tool_use_error>")

# Errors that come from the machine and not from the project.
NO_NETWORK = (
    r"Network is unreachable|name resolution|Temporary failure resolving|Name or service not known|getaddrinfo"
    r"|Could(?: not|n't) resolve (?:host|proxy)|nodename nor servname|\bE(?:AI_AGAIN|NETUNREACH|NOTFOUND)\b"
    r"|UnknownHostException|no such host|failed to lookup address|could not translate host name"
)
NO_SERVER = (
    r"Connection refused|\bECONNREFUSED\b|Connect call failed|Failed to connect|Could(?: not|n't) connect to server"
    r"|Can(?:not|'t) connect to MySQL|All connection attempts failed"
)
NO_LOCAL_SERVER = (
    r"Can(?:not|'t) connect to (?:the Docker daemon|local MySQL)|Is the server running locally|docker\.sock"
)
NO_SPACE = r"No space left on device|\bENOSPC\b"
READ_ONLY = r"Read-only file system|\bEROFS\b"
NO_PRIVILEGE = r"Operation not permitted|\bEPERM\b|no new privileges"
NO_DISPLAY = r"cannot open display|Missing X server|no \$DISPLAY"
TRANSIENT_FAILURE = re.compile(
    rf"{NO_NETWORK}|{NO_SERVER}|{NO_SPACE}|connection (?:reset|timed out|aborted|error)|address already in use"
    r"|\bE(?:CONN[A-Z]+|TIMEDOUT|ADDRINUSE)\b|rate.?limit(?:ed| exceeded| reached)|too many requests"
    r"|service unavailable|bad gateway|gateway time-?out|(?:read|request|command|operation) timed out"
    r"|temporarily unavailable|max retries exceeded",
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
BAD_USAGE = re.compile(
    r"unrecognized|unknown (?:option|flag|arg|command)|unexpected arg|invalid option|no such option", re.I
)
MISSING_MODULE = re.compile(r"No module named|Cannot find (?:module|package)", re.I)
MISSING_FILE = re.compile(
    r"no such file|not found|does not exist|doesn't exist|can(?:'t|not) (?:open|find)|could(?:n't| not) (?:find|read)"
    r"|\bENOENT\b|FileNotFound",
    re.I,
)
KNOWN_ERROR = re.compile(
    rf"{NEVER_STARTED.pattern}|{BAD_USAGE.pattern}|command not found|{MISSING_MODULE.pattern}"
    r"|No such file or directory|Permission denied|\b(?:Import|Key|Syntax|FileNotFound|Unicode[DE][en]code)Error\b",
    re.I,
)

_SHOWS_FAILURE = re.compile(
    r"(?m)^(?:g?make.*\*\*\*|(?:--- )?FAIL|ERROR\b|npm (?:ERR|error)|\w*(?:Error|Exception): |Traceback \(|panic: )"
    r"|^(?:error(?:\[\w+\])?|fatal): |\b[1-9]\d* (?:failed|failing|errors?|Err\w+\(s\)|issues:)(?!\w)"
    r"|\berror [A-Z]{2,6}\d{3,5}\b|\bBuild FAILED|\bFailed!|\bERROR task failed|\bELIFECYCLE\b|\bBUILD FAIL"
)
# These are compiled on first use. A summary is how a runner sums up; a test's own log may hold any other error.
_TESTS_FAILED = (
    r"(?<![\w.:/-])[1-9]\d* (?:failed|failing)(?![ \t]+[a-z]{2,}\b(?<!\bin))(?!\w)|^(?:--- )?FAIL\b|^FAILED \("
    r"|test result: FAILED|^[#ℹ] fail [1-9]|(?:^[ \t]*|[,;(] ?|with )[1-9]\d* failures?\b"
    r"|\bFail(?:ures|ed): +[1-9]|\b[1-9]\d* errors? in \d|^ *[1-9]\d* fail$"
)
# MSBuild ends with its counts of warnings and of errors, and the time that it took, in the user's language.
_MSBUILD_ERRORS = r"^ *{} [^\d\n]{{1,20}}\n\r?\n[^\d\n]{{1,30}}\d\d:\d\d:\d\d[.,]\d\d"
# A test's name may say anything, such as "locks after 3 failures".
_NAMES_A_TEST = (
    r"(?m)^[ \t]*(?:[✓✔√▶]|ok \d+ |# Subtest: |=== RUN|--- PASS|\(pass\)|Passed \w).*"
    r"|^\S+::.* PASSED\b.*|^.* \.\.\. ok$"
)
_FAULT_IN_THE_SOURCE = (
    r"(?m)^ *(?:--> )?\S{1,300}\.\w{1,6}(?::\d+:(?:\d+|(?= error| [A-Z]+\d))|\(\d+,\d+\):)(?!.*\bwarning\b)"
    r"|^ +\d+:\d+ +error "
)
_FAILED_FILE = r"(?m)^ *(?:FAILED|FAIL|ERROR(?= \S+\.py\b)|rspec)[ \t]+([\w./@-]*[./][\w./@-]+)"
_OTHER_FAILED = (
    r"^g?make.*\*\*\* (?!.*ignored)|^Found [1-9]\d* errors?\b(?!.*\b0 remaining)|\([1-9]\d* errors?, \d+ warnings?\)"
    r"|\berror TS\d+|^error: could not compile|\bBuild FAILED|\bBUILD FAIL|\bELIFECYCLE\b|^Failed to compile"
    rf"|\bwould be reformatted|^[1-9]\d* issues:|{_MSBUILD_ERRORS.format('[1-9][0-9]*')}"
)
_TESTS_PASSED = (
    r"\b[1-9]\d* (?:passed|passing)\b|^ok\s+\S+\s+(?:[\d.]+s|\(cached\))|^OK(?: \(.*\))?$|^PASS$|^[#ℹ] fail 0$"
    r"|\b0 failures\b|^ *0 fail$|\bPassed! |\b[Aa]ll tests passed"
)
_OTHER_PASSED = (
    r"(?i:\ball checks passed|\bno (?:\w+ )?(?:issues|errors|problems|offenses|warnings or errors)\b(?! \w+ing)"
    r"|\bbuild (?:succeeded|successful|success|complete)|\b(?:compiled|built) successfully|\bbuilt in \d"
    r"|\b0 (?:errors|issues|problems)\b|\b0 Error\(s\)|\blint(?:ing)? passed)|^ *Finished .*target\(s\) in"
    r"|\bfiles? already formatted|^All matched files use|^Checked \d+ files? in .*No fixes"
    f"|{_MSBUILD_ERRORS.format(0)}"
)
_NO_TESTS = re.compile(
    r"(?im)no tests ran|collected 0 items(?! /)|^Ran 0 tests"
    r"|no tests? (?:files? |were )?(?:found|to run|executed|collected)"
    r"|\[no test files\]|^running 0 tests|^\s*0 (?:passing|examples)|^[#ℹ] (?:tests|pass) 0$|Tests run: 0,"
    r"|^ERROR: not found: |^[= ]*(?:\d+ (?:skipped|deselected|xfailed|warnings?),? )*\d+ (?:skipped|deselected|xfailed)"
    r"(?:, \d+ warnings?)? in [\d.]+s|^Tests:?\s+\d+ skipped(?:, \d+ total| \(\d+\))"
    r"|^Ran (\d+) tests? in \S+\s+OK \(skipped=\1\)"
)
_SOME_TESTS = re.compile(
    r"(?m)\b[1-9]\d* (?:passed|passing|failed|failing|errors?|examples?)\b|^[#ℹ] (?:pass|fail) [1-9]|Tests run: [1-9]"
    r"|^ok\s+\S+\s+(?:[\d.]+s|\(cached\))(?! \[no tests)|^(?:--- )?FAIL|^Ran [1-9]\d* tests? in \S+\s+OK$"
)
COUNT = re.compile(r"\b(\d{1,7}) (passed|passing|failed|failing|skipped|pending|ignored|deselected|filtered out)\b")
OTHER_COUNT = re.compile(r"^Ran (\d+) tests?|\bskipped=(\d+)", re.M)


class TestCounts(NamedTuple):
    ran: int
    left_out: int


def without_colour(text: str) -> str:
    return _COLOUR.sub("", text) if "\x1b" in text or "<" in text else text


def both_ends(output: str) -> str:
    """The head and the tail of an output, where errors stand, without colour."""
    return without_colour(output if len(output) <= HEAD + TAIL else f"{output[:HEAD]}\n{output[-TAIL:]}")


def is_transient(output: str) -> bool:
    """Whether a failure says nothing about the project: the network, a limit, a full disk, or a refusal."""
    return bool(TRANSIENT_FAILURE.search(output) or REFUSED_BY_USER.search(output))


def names_something_missing(output: str) -> bool:
    """Whether a file, module, target or option that the command asked for is not there."""
    return any(kind.search(output) for kind in (MISSING_FILE, MISSING_MODULE, NEVER_STARTED, BAD_USAGE))


def shows_failure(output: str) -> bool:
    """Whether the text of a run shows that it failed or ran no tests. A pipe may have hidden the exit status."""
    text = _without_test_names(output)
    return bool(_SHOWS_FAILURE.search(text)) or ran_no_tests(text)


def sums_up_a_failure(output: str) -> bool:
    """Whether a runner's summary reports a failure, with no summary of a pass in a later part of the output."""
    text = _without_test_names(output)
    failure, success = _last(f"{_TESTS_FAILED}|{_OTHER_FAILED}", text), _last(_TESTS_PASSED, text)
    return failure >= 0 and (success < failure or text.count("\n", failure, success) < SUMMARY_LINES)


def last_verdict(output: str, of_tests: bool | None = None) -> str:
    """The verdict by the output alone. `of_tests` reads only the words of tests, or only those of other checks."""
    text = _without_test_names(output)
    failed, passed = {
        True: (_TESTS_FAILED, _TESTS_PASSED),
        False: (_OTHER_FAILED, _OTHER_PASSED),
        None: (f"{_TESTS_FAILED}|{_OTHER_FAILED}", f"{_TESTS_PASSED}|{_OTHER_PASSED}"),
    }[of_tests]
    if _last(failed, text) >= 0:
        return "failed"
    success = _last(passed, text)
    if of_tests is None and _SHOWS_FAILURE.search(text, max(success, 0)):
        return "failed"
    return "passed" if success >= 0 else "unknown"


def failed_test_files(output: str) -> list[str]:
    """The files or packages in which a runner reports failed tests, if it names them."""
    return re.findall(_FAILED_FILE, both_ends(output))


def names_a_fault_in_the_source(output: str) -> bool:
    """Whether a line begins as a compiler's or a linter's finding does, in any language: `app.go:3:7: ...`."""
    return bool(re.search(_FAULT_IN_THE_SOURCE, both_ends(output)))


def _without_test_names(output: str) -> str:
    """Builds mark their success with the same tick, as in "✓ built in 2s", so only a line about failing goes."""
    return re.sub(
        _NAMES_A_TEST,
        lambda line: "" if re.search(r"(?i)fail|\b[1-9]\d* error", line[0]) else line[0],
        both_ends(output),
    )


def _last(pattern: str, text: str) -> int:
    return max((found.start() for found in re.finditer(pattern, text, re.M)), default=-1)


def ran_no_tests(output: str) -> bool:
    return bool(_NO_TESTS.search(output)) and not _SOME_TESTS.search(output)


def count_tests(output: str) -> TestCounts | None:
    """How many tests ran and how many were left out, if the runner says."""
    counts = [(int(number), word[:4] in ("pass", "fail")) for number, word in COUNT.findall(output)]
    for ran, skipped in OTHER_COUNT.findall(output):
        counts += [(int(ran), True)] if ran else [(-int(skipped), True), (int(skipped), False)]
    if not counts:
        return None
    return TestCounts(sum(number for number, ran in counts if ran), sum(number for number, ran in counts if not ran))
