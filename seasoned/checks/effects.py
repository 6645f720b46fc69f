"""What a shell line does besides its work: it may only look, edit the source, or reach beyond the project."""

import re
from itertools import pairwise

from seasoned.base.commands import tokens
from seasoned.base.redact import MARK
from seasoned.checks.invocation import programs_of

ONLY_LOOKS = re.compile(
    r"cat|ls|ll|dir|tree|head|tail|less|more|wc|[ef]?grep|rg|ag|find|fd|sed|awk|cut|sort|uniq|tr|nl|diff|cmp|stat|file"
    r"|du|df|pwd|cd|pushd|popd|echo|printf|printenv|which|whereis|type|test|\[+|true|false|:|exit|sleep|date|ps|lsof|id"
    r"|whoami|uname|jq|yq|xxd|od|strings|realpath|readlink|basename|dirname|git|gh|man|xargs|for|do|done|if|then|else|fi"
)
READS_RECORDS = {"diff", "show", "log", "grep", "blame", "status", "view", "list", "checks", "api", "ls-files"}
EDITORS = re.compile(r"patch|apply_patch|applypatch|ed|ex|vim?|nano|tee|truncate|sd|black|isort|autopep8|dos2unix")
EDITS_IN_PLACE = re.compile(r"-[a-zA-Z]*i\S*|--in-place\S*")
REWRITING_FLAG = re.compile(r"--(?:fix|write|update-?snapshots?|snapshot-update|bless|accept)", re.I)
GIT_EDITS = {"apply", "am", "checkout", "switch", "restore", "reset", "revert", "stash", "pull", "merge", "rebase"}
GIT_EDITS |= {"cherry-pick", "mv", "rm"}
SOURCE_FILE = re.compile(r"\.(?:pyi?|[cm]?[jt]sx?|go|rs|rb|java|kt|swift|cc?|cpp|h|hpp|cs|php|sh|exs?|lua)$|Makefile$")
SCRATCH_FILE = re.compile(r"^/dev/|^/tmp/|\.log$")
INTERPRETER = re.compile(r"python[\d.]*|(?:ba|z|da)?sh|node|ruby|perl|php")
FAR_REACHING = re.compile(
    r"curl|wget|ssh|scp|rsync|nc|ncat|socat|telnet|sudo|su|doas|eval|base64|crontab|kill|pkill|killall|dd|mkfs|shutdown"
    r"|systemctl|launchctl|apt|apt-get|brew|dnf|yum|apk|chown|alias|trap"
)
OUTSIDE = re.compile(
    r"\w://(?!localhost\b|127\.0\.0\.1\b|/)|(?:^|[\s='\":])(?:~|\$\{?HOME|/(?!/|dev/null|usr/|bin/|opt/))"
    r"|\b(?:LD_PRELOAD|BASH_ENV|DYLD_INSERT_LIBRARIES|\w+_PROXY)=|\.git/|\$\{?\w*(?:TOKEN|SECRET|KEY|PASSWORD)"
)
PUBLISHES = {"push", "publish", "deploy", "upload", "release", "destroy"}


def only_looks(line: str) -> bool:
    return all(
        ONLY_LOOKS.fullmatch(words[0]) or {"--help", "--version"} & set(words) for words in programs_of(line)
    ) and not edits_source(line)


def only_reads(line: str) -> bool:
    """Whether all that the line prints is the text of files, of history or of a discussion."""
    return all(
        ONLY_LOOKS.fullmatch(program) and (program not in ("git", "gh") or bool(READS_RECORDS & set(arguments[:4])))
        for program, *arguments in programs_of(line)
    )


def edits_source(line: str) -> bool:
    return not all(map(SCRATCH_FILE.search, written_files(line))) or any(map(_edits, programs_of(line)))


def written_files(line: str) -> list[str]:
    return [word for (kind, mark), (_, word) in pairwise(tokens(line)) if kind == "redirect" and mark[-1] == ">"]


def reaches_far(line: str) -> bool:
    """Whether advice to run this could do harm that a sandbox hides: the agent will run it outside one."""
    if MARK in line or OUTSIDE.search(line):
        return True
    return any(
        FAR_REACHING.fullmatch(program)
        or PUBLISHES & set(arguments[:2])
        or (INTERPRETER.fullmatch(program) and {"-c", "-lc", "-e", "-"} & set(arguments[:2]))
        or (program == "rm" and any(word.startswith(("..", "*", "$")) or word in (".", ".git") for word in arguments))
        for program, *arguments in programs_of(line)
    )


def _edits(words: list[str]) -> bool:
    program, *arguments = words
    if program in ("sed", "perl", "awk", "ruby"):
        return any(map(EDITS_IN_PLACE.fullmatch, arguments))
    if program == "git":
        return bool(GIT_EDITS & set(arguments[:3]))
    if program in ("cp", "mv", "rm", "ln", "touch"):
        return any(map(SOURCE_FILE.search, arguments))
    return bool(EDITORS.fullmatch(program)) or any(map(REWRITING_FLAG.match, arguments))
