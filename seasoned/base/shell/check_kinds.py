"""Recognises which commands are checks: tests, linters and builds."""

import posixpath
import re
import shlex
from typing import Literal

from seasoned.base.shell import Command, commands, is_assignment, launched, program_name, shell_script
from seasoned.base.shell.launchers import (
    POSIX_SHELLS,
    WINDOWS_SHELLS,
    program_of,
    shell_options,
    windows_shell_operands,
)

CheckKind = Literal["test", "lint", "build"]
KINDS: tuple[CheckKind, ...] = ("test", "lint", "build")

INTERPRETER = re.compile(r"python[\d.]*|py|node|tsx|ts-node|bun|(?:ba|z|da|k)?sh|ruby|perl|php|Rscript")
# Options that may stand between a program and its subcommand.
_OPTIONS = r"(?: \+\S+| (?:-C|-Z|--config|--color|--manifest-path) [^-+ ]\S*| -\S+)*"
_PACKAGE = (
    r"(?:npm|pnpm|yarn|bun)(?: (?:--filter|-F|-C|--dir|--prefix|--cwd|-w|workspace) [^- ]\S*| -\S+)*"
    r"(?: run(?:-script)?)?"
)
_RECIPE = (
    rf"(?:{_PACKAGE}|(?:make|just|task|rake|turbo|nx|hatch|mise|poe|composer|deno task)"
    r"(?: -[Cfj] [^- ]\S*| -\S+| run)*)"
)
_JVM = r"(?:mvnw?|gradlew?|sbt)(?: \S+)*? \S*?"
_PATTERNS: dict[CheckKind, str] = {
    "test": r"pytest|py\.test|unittest|doctest|tox|nox|nose2|jest|vitest|mocha|ava|tap|tape|uvu|jasmine|rspec"
    rf"|phpunit|pest|ctest|bats|prove|node(?: \S+)*? --test|cargo{_OPTIONS} (?:nextest|t)|npm t"
    r"|(?:go|cargo|dotnet|swift|mix|deno|dart|flutter|bazel|rails|playwright|manage\.py|zig build|cabal|stack)"
    rf"{_OPTIONS} test"
    rf"|{_RECIPE} (?:tests?|check|spec|verify)(?:[:_-]\S+)?|{_JVM}(?:test|verify|check)",
    "lint": rf"ruff check|(?:ruff format|black|prettier|isort|cargo{_OPTIONS} fmt)(?: \S+)*? --check|mypy|pyright"
    r"|flake8|pylint|eslint|biome (?:check|lint|ci)|tsc|rubocop|shellcheck|golangci-lint run"
    rf"|go{_OPTIONS} vet|cargo{_OPTIONS} (?:clippy|check)"
    r"|dotnet format(?: \S+)*? --verify-no-changes|vue-tsc|svelte-check|swiftlint|oxlint|staticcheck"
    rf"|{_RECIPE} (?:lint|type-?check)(?:[:_-]\S+)?",
    "build": rf"(?:go|cargo|dotnet|swift|bazel|zig){_OPTIONS} build|cmake --build|make(?: -j ?\d*)?$"
    rf"|{_RECIPE} (?:build|all)(?::\S+)?"
    rf"|{_JVM}(?:build|package|compile)",
}
_COMMANDS = {kind: re.compile(rf"(?:{pattern})(?: |$)") for kind, pattern in _PATTERNS.items()}
_OWN_TASK = re.compile(r"(?:make|just|task|rake|poe|deno task|(?:npm|pnpm|yarn|bun|mise) run) \w[\w:-]*")
_SCRIPT_FILE = re.compile(r"\./\S+\.sh")
_CHECK_SCRIPT = re.compile(r"(?:^|[/_.-])(?:run_?)?(?:tests?|checks?|spec|verify|validate|smoke)(?:$|[/_.-])", re.I)
# These watch, rewrite files or only describe: their exit status says nothing about the work.
_NOT_A_VERDICT = re.compile(
    r"--(?:help|version|watch\w*|fix|write|collect-only|co|list\w*|no-run|dry-run|init|update-?snapshots?|snapshot-update)"
    r"|-h|watch|\w+:(?:watch|fix|update)",
    re.I,
)
_FORCES_A_PASS = re.compile(
    r"--exit-zero\S*|-Dmaven\.test\.failure\.ignore(?:=true)?|--collect-only|--co|--update-?snapshots?"
    r"|--snapshot-update|--fail-never|--issues-exit-code=0|--if-present|--setup-(?:only|plan)|--ignore-run-fail",
    re.I,
)
_FORCES_A_PASS_IN = {
    "make": re.compile(r"-[ks]*[int][ksint]*|--(?:ignore-errors|dry-run|just-print|touch)|MAKEFLAGS=-?[ks]*[int]\S*"),
    "mvn": re.compile(r"-fn"),
    "go": re.compile(r"-(?:list|exec)(?:=.*)?|-n"),
}
_PYTHON_IGNORES_FAILURES = re.compile(r"-[BbEIsSu]*[Oi][OiBbEIsSuc]*|PYTHON(?:OPTIMIZE|INSPECT)=[^0].*")


def is_check(line: str) -> bool:
    """Whether a line runs tests, a linter or a build."""
    return line_kind(line) is not None


def line_kind(line: str) -> CheckKind | None:
    """The kind of check in a line. A test outranks a linter, and a linter a build."""
    kinds = {kind_of(command.words) for command in commands(line)}
    return next((kind for kind in KINDS if kind in kinds), None)


def kind_of(words: list[str]) -> CheckKind | None:
    if any(map(_NOT_A_VERDICT.fullmatch, words)):
        return None
    real = launched(words)
    script = script_of(words)
    if script and posixpath.basename(script) == "manage.py":
        real = ["manage.py", *real[real.index(script) + 1 :]] if script in real else real
    line = " ".join([program_name(real[0]), *real[1:40]]) if real else ""
    for kind, pattern in _COMMANDS.items():
        if pattern.match(line):
            return kind
    return "test" if script and _CHECK_SCRIPT.search(script) else None


def is_recipe(words: list[str]) -> bool:
    """Whether a command runs one task that the project defines, with no argument that could change it."""
    return bool(_OWN_TASK.fullmatch(" ".join(words)))


def script_of(words: list[str]) -> str | None:
    """The project's own file that a command executes, if it is one."""
    program, *arguments = real = launched(words) or [""]
    if program_name(program) in POSIX_SHELLS:
        options, operands = shell_options(real)
        return operands[0] if operands and "-c" not in options else None
    if program_name(program) in WINDOWS_SHELLS:
        given, operands = windows_shell_operands(real)
        return operands[0].replace("\\", "/") if given == "file" and operands else None
    if program in ("source", "."):
        return next((word for word in arguments[:1] if _CHECK_SCRIPT.search(word) and word.endswith(".sh")), None)
    if not INTERPRETER.fullmatch(program_name(program)):
        return posixpath.normpath(program) if "/" in program and not program.startswith("/") else None
    source = _source_argument(arguments)
    return source[0] if source and not source[0].startswith("-") else None


def inline_code(command: Command) -> str | None:
    """The code that a line itself hands to an interpreter other than a shell: `python -c`, or a here-document."""
    name, arguments = program_of(command.words)
    if not INTERPRETER.fullmatch(name) or name in POSIX_SHELLS:
        return None
    source = _source_argument(arguments)
    if source and source[0] != "-":
        return source[1] if source[0].startswith("-") and source[1:] else None
    given = (each.target if each.operator == "<<<" else each.document for each in command.redirects)
    return next((text for text in given if text is not None), None)


def _source_argument(arguments: list[str]) -> list[str]:
    """An interpreter's arguments, from the one on that says where its code comes from."""
    for at, word in enumerate(arguments):
        is_value = at > 0 and arguments[at - 1] in ("-W", "-X", "--require", "--import", "--loader")
        gives_code = re.fullmatch(r"-|-[BEIOSbilnpsuw]*[ce]|-p|--eval|--print", word)
        if not is_value and (gives_code or not word.startswith("-")):
            return arguments[at:]
    return []


def wrapped_line(words: list[str]) -> str | None:
    """The check or shell script in the arguments of a program that is no known wrapper, such as `docker run`."""
    if not words or kind_of(words) or script_of(words) or INTERPRETER.fullmatch(program_name(words[0])):
        return None
    for at in range(1, min(len(words), 40)):
        word, rest = words[at], words[at:]
        if " " in word and is_check(word):
            return word
        may_be_a_program = "/" not in word or "/bin/" in word or _SCRIPT_FILE.fullmatch(word)
        if may_be_a_program and not is_assignment(word) and (kind_of(rest) or shell_script(rest)):
            return shlex.join(rest)
    return None


def forces_a_pass(words: list[str]) -> bool:
    """Whether an option makes a check exit 0 whatever it finds, as `make -i` does."""
    name = program_of(words)[0]
    values = [part for word in words if "OPTS=" in word for part in word.partition("=")[2].split()]
    if any(map(_FORCES_A_PASS.fullmatch, [*words, *values])):
        return True
    if name in _FORCES_A_PASS_IN and any(map(_FORCES_A_PASS_IN[name].fullmatch, words)):
        return True
    follows_python = False
    for word in words:  # `python -O` drops assertions, and `python -i` exits 0 after an error
        if (follows_python or "=" in word) and _PYTHON_IGNORES_FAILURES.fullmatch(word):
            return True
        follows_python = program_name(word).startswith("python") or (follows_python and word.startswith("-"))
    return False
