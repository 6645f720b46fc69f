"""Finds the error lines in an output, and reduces each to a signature that is the same whenever that error returns."""

import re
from functools import cache, lru_cache

from seasoned.base.output import both_ends, without_colour

MOST_LINES, LONGEST_LINE = 5, 300
LONGEST_FRAGMENT = 8  # words
NO_TESTS = "no tests ran"

# What is wrong with the shell, a tool's usage, the environment or the project's set-up, and not with the code.
SETUP_PHRASES = (
    *("no matches found", "bad substitution", "parse error near", "unexpected eof while", "read-only variable"),
    *("command not found", ": not found", "is not recognized as", "executable file not found", "bad interpreter"),
    *("no such file", "not a directory", "cannot find path", "does not exist", "did not match any"),
    *("permission denied", "operation not permitted", "read-only file system", "is denied"),
    *("certificate", "could not resolve host", "connection refused", "already in use"),
    *("unknown flag", "unknown option", "unknown command", "unknown switch", "unrecognized"),
    *("invalid option", "illegal option", "no such option", "unexpected argument"),
    *("no rule to make", "missing script", "no such command", "no such task", "no module named", "cannot find module"),
    *("is not set", "not installed", "not configured", "not logged in", "externally-managed", "unsupported engine"),
    *(".lock'", "cannot lock", "is locked", "being used by another process", "not a git repository", "no upstream"),
    *("not running", "out of memory", "eaddrinuse", "econnrefused", "connection_refused"),
    *("找不到", "未找到", "无法识别", "拒绝访问", "权限不够"),
)
ERROR_WORDS = (
    *("error", "fail", "fatal", "panic", "cannot", "can't", "could not", "unable to", "invalid", "missing", "denied"),
    *("not found", "exception", "err!", "***", "错误", "失败", "无法"),
)
SHARED_PARTS = ("not ", "no ", "unknown ", "option", "read-only", "refused", "lock", "unexpected")
_SETUP = re.compile("|".join(map(re.escape, SETUP_PHRASES)))
_ERROR = re.compile("|".join(map(re.escape, ERROR_WORDS)))
# Source code, a diff, a file listing, or a passing test whose name has an error word.
_NOT_AN_ERROR = re.compile(
    r"^[\w ]{1,20}:$|"
    r"^(?:\d+\s*[:|→\t-]|[+#*|>{}]|-(?!-- FAIL)|//|=== |ok\b|✓|√|warning\b|hint:|help:|note:|= |at |usage:)|^\S+$"
    r"|^(?:return|if|func|def|fn|let|var|const|raise|throw|assert\w*|import|from|pub|except"
    r"|catch)\b|[{;(,]$|\b0x[0-9a-f]+"
    r"|\.\.\. ok$|\bPASS(?:ED)?\b|\b0 (?:failed|errors?|error\(s\))|\bfailed:\s+0\b|\w\.\w+:\d+:(?:\t|  )|:= |%[svw]\b",
    re.I,
)
# A summary says that a run failed, and not why.
_SUMMARY = re.compile(
    r"^(?:fail(?:ed|ures)?\b\W*(?:\S+\s*){0,3}$|test result|error: (?:could not compile|test failed"
    r"|aborting)|g?make.*\*\*\*)"
    r"|\d+ (?:failed|failing|errors?|passed|problems?)\b|too many errors|for more information|some errors have"
    r"|task failed|build failed\W*$|^\W*(?:failures|errors)\W*$|exit (?:code|status)|elifecycle|^traceback",
    re.I,
)
_TASK_LABEL = re.compile(r"\[[^\]]+\] ")
_SAYS_NOTHING = re.compile(r"(?i)\b(?:finished|done|completed) in \d|^\[[^\]]+\] \$ ")
SHELL_PREFIX = re.compile(r"^(?:\(eval\)|(?:/\S+/)?(?:z|ba|da)?sh)(?::\w+)?:(?: ?(?:eval: |-c: )?(?:line )?\d+:)? ")
_SYSTEM_ERROR = re.compile(r"(?i)operation not permitted|permission denied|read-only file system")
_ONLY_A_LABEL = re.compile(r"(?i)\S+|fatal error|(?:npm )?error \S*\d\S*")
_LOCATION = re.compile(r"^(?:\[[^\]]*\] ?)*(?:\S+\.\w+(?::\d+){1,2}:|\S+\.\w+\(\d+,\d+\):)? ?")
_NAMES = re.compile(r"""`[^`]*`|"[^"]*"|(?<!\w)'[^']*'|\S*[/\\*]\S*|\S+\.\w{1,5}\b|\w*\d\w*""")
_PROGRESS = re.compile(r"\s*(?:Compiling|Checking|Building|Download\w+|Fresh|warning:) ")
# What follows such a line is an error that the test or the project's own code made up.
_STAGES_AN_ERROR = re.compile(r"^(?:> +)?(?:raise (?:effect|result)$|(?:raise|throw new) \w*Error\(.*['\"])")
_QUOTES_THE_TEST = re.compile(
    r"^(?:>|\d+ +\||#? ?(?:Subtest|ok|not ok)\b|[✓✕✖●]|(?:def|with|except|assert|expect|it|test)\b|AssertionError|@)"
    r"|side_effect|[Mm]ock|[Ss]imulated|^(?:effect|self|args) += "
)
_VOLATILE = re.compile(r"(?<![\w.])(?:[A-Z]:)?[/\\]\S+|\b[0-9a-f]{7,}\b|\d+(?:\.\d+)?")


def error_lines(output: str) -> list[str]:
    """The few lines that say what went wrong: errors of the set-up first, and summaries last."""
    text = both_ends(output)
    lowered, found = text.replace("İ", "i").lower(), set()
    # `find` is many times quicker than one pattern for all.
    for word in [word for part, words in _words_by_part().items() if part in lowered for word in words]:
        at = lowered.find(word)
        while at >= 0:
            start, end = lowered.rfind("\n", 0, at) + 1, lowered.find("\n", at) % (len(lowered) + 1)
            found.add((start, end))
            at = lowered.find(word, end)
    lines = dict.fromkeys(text[start:end].strip() for start, end in sorted(found) if end - start <= LONGEST_LINE)
    errors = [line for line in lines if not _NOT_AN_ERROR.search(line)]
    return sorted(errors, key=lambda line: (not is_setup_error(line), is_summary(line), is_vague(line)))[:MOST_LINES]


@cache
def _words_by_part() -> dict[str, list[str]]:
    """A word that holds another needs no search of its own, and none is searched for where its part is missing."""
    words, by_part = (*SETUP_PHRASES, *ERROR_WORDS), dict[str, list[str]]()
    for word in words:
        if not any(other != word and other in word for other in words):
            by_part.setdefault(next((part for part in SHARED_PARTS if part in word), word), []).append(word)
    return by_part


def last_words(output: str) -> list[str]:
    """The last line that is not a summary. It stands in for the error where no line has a word such as "error"."""
    lines = both_ends(output[-1000:]).strip().splitlines()[::-1]
    if label := lines and _TASK_LABEL.match(lines[0]):  # tasks ran side by side, and the others may have passed
        lines = [line for line in lines[::-1] if line.startswith(label[0])]
    telling = (line.strip() for line in lines if not is_summary(line.strip()) and not _SAYS_NOTHING.search(line))
    return [line for line in telling if " " in line and len(line) <= LONGEST_LINE][:1]


def has_error_word(line: str) -> bool:
    return bool(_ERROR.search(line.lower()) or _SETUP.search(line.lower()))


def is_error_line(line: str) -> bool:
    """Whether a line is worth quoting when a long output is shortened."""
    return has_error_word(line) or line.startswith(("E  ", "not ok"))


def raised_lines(output: str) -> list[str]:
    """The lines that may report what really happened: not quoted source, a test's name, or an error from a mock."""
    found, is_staged = [], False
    for line in without_colour(output).splitlines():
        text = line[:2000].strip().removeprefix("E ").strip()
        if _STAGES_AN_ERROR.search(text):
            is_staged = True
        elif is_staged and has_error_word(text):
            is_staged = False
        elif not _QUOTES_THE_TEST.search(text):
            found.append(text)
    return found


def fail_alike(first: str, second: str) -> bool:
    """Whether two runs share a cause of failure. Parallel and cached builds print different lines around one cause."""
    causes = [_causes(output) for output in (first, second)]
    return causes[0] == causes[1] or bool(causes[0] & causes[1])


def steady_lines(output: str) -> list[str]:
    """The lines of an output without the times, counts and addresses that change from run to run."""
    lines = (_VOLATILE.sub("0", line).strip(" \t=-_") for line in output.splitlines())
    return [line for line in lines if line]


def _causes(output: str) -> set[str]:
    errors = [line for line in both_ends(output).splitlines() if has_error_word(line) and not _PROGRESS.match(line)]
    telling = [line for line in errors if not is_summary(line.strip())] or errors
    return set(map(signature, steady_lines("\n".join(telling)) or steady_lines(output)[-1:]))


def is_setup_error(line: str) -> bool:
    return line == NO_TESTS or bool(_SETUP.search(line.lower()) or SHELL_PREFIX.match(line))


def is_vague(line: str) -> bool:
    """Whether a line names what failed, and not why."""
    return is_summary(line) or " " not in signature(line)


def is_summary(line: str) -> bool:
    return bool(_SUMMARY.search(line))


@lru_cache(maxsize=4096)
def signature(line: str) -> str:
    """What an error says without its paths, numbers and names."""
    parts, said = _parts(line), headline(line)
    # The system's own messages are the same for any operation, which the part before names.
    if _SYSTEM_ERROR.match(said) and (at := parts.index(said)):
        said = f"{parts[at - 1]} {said.partition(' [')[0]}"
    return " ".join(re.findall(r"[^\W\d_\u3400-\u9fff]+|[\u3400-\u9fff]", _NAMES.sub(" ", said).lower()))


def exact_signature(line: str) -> str:
    """An error with its names and relative paths, but without what changes from one run to the next."""
    return _VOLATILE.sub("", _message(line)).strip()


@lru_cache(maxsize=4096)
def headline(line: str) -> str:
    """The part of an error line, between two colons, that says what is wrong."""
    parts = _parts(line)
    for pattern in (_SETUP, _ERROR):
        telling = [part for part in parts if pattern.search(part.lower()) and not _ONLY_A_LABEL.fullmatch(part)]
        if telling:
            return telling[0]
    return max(parts, key=lambda part: (" " in part, len(part)))


def steady_fragment(lines: list[str]) -> str:
    """The longest run of words in the first line's headline that most of the lines contain exactly."""
    words, best = re.split(r"\. | \[", headline(lines[0]))[0].split()[:30], ""
    for start in range(len(words)):
        for end in range(start + 1, min(start + LONGEST_FRAGMENT, len(words)) + 1):
            fragment = " ".join(words[start:end]).rstrip(".,:;")
            if re.search(r"[/\\`\"]|[0-9a-f]{7}", fragment) or 4 * sum(fragment in line for line in lines) < 3 * len(
                lines
            ):
                break
            best = max(best, fragment, key=lambda each: (" " in each and is_setup_error(each), len(each)))
    return best


def _parts(line: str) -> list[str]:
    return [part.strip() for part in _message(line).split(": ")]


def _message(line: str) -> str:
    return _LOCATION.sub("", SHELL_PREFIX.sub("", line))
