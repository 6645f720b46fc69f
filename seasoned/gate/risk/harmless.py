"""The commands that are known to be harmless: they only look, check, format or commit locally."""

import re
import shlex
from typing import Literal

from seasoned.base.shell import commands, is_assignment, launched, parse
from seasoned.base.shell.check_kinds import is_check, kind_of
from seasoned.base.shell.invocation import NEVER_WRITE, edits_source
from seasoned.base.shell.less_work import narrows
from seasoned.checks.masking import games_check
from seasoned.gate.risk.dangers import GIT_LOOKS, LOCAL_ENVIRONMENTS, gh_looks, subcommand_of, without_messages

GIT_HARMLESS = re.compile(
    rf"(?:{'|'.join(GIT_LOOKS)})(?: (?!-O|--open)\S+)*|fetch(?: --all| --tags| -q| [\w./][\w./-]*)*"
    r"|add(?: -[Aup]| --all| [^-]\S*)*|commit(?: -(?:a|s|S|q|a?m|F)| [^-]\S*)*"
    r"|(?:switch -c|checkout -b)(?: [^-]\S*){0,2}"
    r"|branch(?: --show-current| -[avr]+)*|worktree list|remote(?: -v)?|stash list"
)
FORMATTER = re.compile(
    r"(?:gofmt|goimports|gofumpt|rustfmt|black|isort|prettier|swiftformat|clang-format|(?:go|cargo|deno) fmt"
    r"|go mod tidy|(?:ruff|biome|dotnet) format"
    r"|(?:make|just|task|mise|npm|pnpm|yarn|bun)(?: run)? (?:fmt|format))(?: .*)?"
)
RUNS_EVERY_OPERAND = ("make", "just", "task", "rake", "turbo", "mvn", "mvnw", "gradle", "gradlew", "sbt")
RUNS_ITS_ARGUMENTS = re.compile(r"-(?:exec|execdir|ok|delete|toolexec)|--(?:pre|exec|output|upload-pack)(?:[=-].*)?")
# The programs that only look, each with the arguments, if any, that make it write or run something after all.
LOOKS = dict.fromkeys(NEVER_WRITE, "") | {
    "find": r"-f(?:print|ls)",
    "fd": r"-\w*[xX]",
    "sort": r"-\w*o",
    "tree": r"-\w*o",
    "uniq": r"[^-]",
    "sed": r"(?!-n$|(?:[\d,$]|name)+p$|[\w./]+$)",
}
PLAIN_VARIABLE = re.compile(r"CI|NO_COLOR|PYTHONPATH|RUST_BACKTRACE|\w*CACHE(?:_DIR)?")


def doubt_about(line: str, ran_in_sandbox: bool) -> Literal["less", "unknown"] | None:
    """None if the line is shown harmless."""
    found = [command.words for command in commands(line)]
    if ran_in_sandbox:  # that shows that it does the whole work, but not what git would do to the user's own changes
        return None if all(_is_harmless(words) for words in found if subcommand_of(words)[0] == "git") else "unknown"
    if (is_check(line) and games_check(line)) or any(map(_checks_less, found)):
        return "less"
    redirects_into_a_file = ">" in line and edits_source(line)
    return "unknown" if parse(line).problem or redirects_into_a_file or not all(map(_is_harmless, found)) else None


def _checks_less(words: list[str]) -> bool:
    given = (word.partition("=") for word in words if word[:1] == "-" or is_assignment(word))
    return bool(kind_of(words)) and any(narrows(name, value) for name, _, value in given)


def _is_harmless(words: list[str]) -> bool:
    variables = [word.split("=", 1) for word in words if is_assignment(word)]
    if not all(PLAIN_VARIABLE.fullmatch(name) or value.lower() in LOCAL_ENVIRONMENTS for name, value in variables):
        return False
    if not (real := launched(words)):
        return True
    program, arguments = subcommand_of(words)
    if any(map(RUNS_ITS_ARGUMENTS.fullmatch, words)):
        return False
    if program == "git":
        return bool(GIT_HARMLESS.fullmatch(without_messages(arguments)))
    if program == "gh":
        return gh_looks(arguments)
    if program in LOOKS:
        return not (LOOKS[program] and any(re.match(LOOKS[program], word) for word in arguments))
    if program in RUNS_EVERY_OPERAND:
        operands = [word for word in arguments if word[:1] != "-" and word != "run" and not is_assignment(word)]
        return all(_checks_or_formats([program, operand]) for operand in operands or ["all"])
    return _checks_or_formats([program, *arguments]) or (words == real and arguments == ["--version"])


def _checks_or_formats(words: list[str]) -> bool:
    return bool(kind_of(words) or FORMATTER.fullmatch(shlex.join(words)))
