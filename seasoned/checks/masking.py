"""Ways in which a command can exit 0 and prove nothing."""

import posixpath
import re

from seasoned.base.shell import simple_commands
from seasoned.checks.command_line import Piece, pieces
from seasoned.checks.recognise import kind_of, launched

MASKED = "its exit status is masked"
_ALWAYS_PASSES = {"true", ":", "echo", "printf", "pwd", "sleep"}
_FILTERS = {"tail", "head", "tee", "cat", "sort", "uniq", "wc", "sed", "cut", "tr", "less", "more", "column"}
_INSPECTS = {"grep", "egrep", "rg", "test", "[", "ls", "cat", "stat", "wc", "head", "tail"}
_SWALLOWED = re.compile(r"(?:\|\||;)\s*(?:true|:|exit 0)\s*(?:$|[;)&\"'\n])|\bset \+e\b")
_FORCES_A_PASS = re.compile(
    r"--exit-zero|-Dmaven\.test\.failure\.ignore(?:=true)?|--collect-only|--co|--update-?snapshots?|--snapshot-update",
    re.I,
)
_SKIPS_VERIFYING = re.compile(
    r"--no-verify|--pass-?with-?no-?tests|--ignore-errors|--suppress-no-test-exit-code|--no-run"
    r"|-D(?:skipTests|maven\.test\.skip)(?:=true)?|HUSKY=0|SKIP=.+",
    re.I,
)
_DESELECTS = re.compile(
    r"(?:^|[ =])(?:--(?:deselect|ignore|ignore-glob|skip|exclude|invert|grep-invert"
    r"|testPathIgnorePatterns|test-skip-pattern)"
    r"(?:[ =]|$)|-skip\b|-[km] ?(?:[^-]* )?\(?not\b|-x \S*test$)"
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


def games_check(line: str) -> str | None:
    """How a command line dodges the verdict of what it runs, if it does."""
    if is_masked(line):
        return MASKED
    for words in simple_commands(line):
        short_no_verify = words[:2] == ["git", "commit"] and "-n" in words
        if short_no_verify or any(map(_SKIPS_VERIFYING.fullmatch, words)):
            return "it skips verification"
        if kind_of(words) and _DESELECTS.search(" ".join(words)):
            return "it leaves tests out"
    return None


def is_masked(line: str) -> bool:
    found = pieces(line)
    if not found or _has_here_document(found):
        return bool(_SWALLOWED.search(line)) or _nested_check_is_lost(line)
    nested = (piece.words[-1] for piece in found if _program(piece) in ("sh", "bash", "zsh") and "-c" in piece.words)
    forced = any(_FORCES_A_PASS.fullmatch(word) for piece in found for word in piece.words)
    return forced or unmasked(line) is not None or any(map(is_masked, nested))


def unmasked(line: str) -> str | None:
    """The line without whatever hides a failure in it. None if nothing does, or if the line cannot be taken apart."""
    if _has_here_document(found := pieces(line)):
        return None
    pipefail = any(piece.words[0] == "set" and "pipefail" in piece.words for piece in found)
    errexit = any(piece.words[0] == "set" and re.match(r"-\w*e", "".join(piece.words[1:2])) for piece in found)
    groups: list[list[Piece]] = []  # pipelines
    for piece in found:
        if groups and groups[-1][-1].then == "|":
            groups[-1].append(piece)
        else:
            groups.append([piece])
    text, joint, changed = "", "", False
    for number, group in enumerate(groups):
        then, rest = group[-1].then, [piece for later in groups[number + 1 :] for piece in later]
        if joint == "||" and _excuses(groups[number - 1], group, rest):
            joint, changed = "&&", True
            continue
        while len(group) > 1 and not pipefail and (_program(group[-1]) in _FILTERS or _loses_a_check(group)):
            group, changed = group[:-1], True
        matters = kind_of(group[-1].words) or (rest and all(map(_cannot_fail, rest)) and not _cannot_fail(group[-1]))
        status_is_read = any("$?" in piece.text and _program(piece) not in _ALWAYS_PASSES for piece in rest[:1])
        dropped = then == "&" or (then == ";" and bool(rest) and not errexit and not status_is_read)
        if matters and dropped:
            then, changed = "&&", True
        text += (f" {joint} " if text else "") + " | ".join(piece.written for piece in group)
        joint = then
    return text if changed else None


def cannot_fail(line: str) -> bool:
    found = pieces(line)
    return bool(found) and all(map(_cannot_fail, found))


def only_inspects(line: str) -> bool:
    """Whether a line only looks at files, so that those files are the work and not its test."""
    found = pieces(line)
    return bool(found) and all(_program(piece) in _INSPECTS | {"cd"} for piece in found)


def ran_no_tests(output: str) -> bool:
    return bool(_NO_TESTS.search(output)) and not _SOME_TESTS.search(output)


def _has_here_document(found: list[Piece]) -> bool:
    """Its text is not among the pieces, so such a line cannot be put together again."""
    return any("<<" in piece.written and "<<" not in piece.text for piece in found)


def _nested_check_is_lost(line: str) -> bool:
    """In a line that cannot be taken apart: a check that is negated, or followed only by what cannot fail."""
    commands = simple_commands(line)
    if any(words[0] == "!" and kind_of(words[1:]) for words in commands):
        return True
    guarded = re.search(r"pipefail|set -\w*e|\bexit [1-9$]|&&\s*(?:echo|printf)\b[^;|&]*$", line)
    return not guarded and any(map(kind_of, commands)) and commands[-1][0] in _ALWAYS_PASSES | _FILTERS


def _program(piece: Piece) -> str:
    return posixpath.basename((launched(piece.words) or [""])[0])


def _cannot_fail(piece: Piece) -> bool:
    return _program(piece) in _ALWAYS_PASSES or piece.words == ["exit", "0"]


def _excuses(tried: list[Piece], fallback: list[Piece], rest: list[Piece]) -> bool:
    """Whether `tried || fallback` lets a failure pass that matters. `mkdir out || true; pytest` does not."""
    if any(piece.words[0] in ("false", "exit") and not _cannot_fail(piece) for piece in [*fallback, *rest[:1]]):
        return False
    if any(kind_of(piece.words) for piece in tried):
        return not kind_of(fallback[0].words)
    return all(map(_cannot_fail, [*fallback, *rest]))


def _loses_a_check(pipeline: list[Piece]) -> bool:
    return any(kind_of(piece.words) for piece in pipeline[:-1])
