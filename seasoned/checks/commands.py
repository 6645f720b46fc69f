"""Which commands are checks."""

import json
import posixpath
import re
from typing import Literal

from seasoned.base.commands import simple_commands
from seasoned.checks.shell import ASSIGNMENT

Kind = Literal["test", "lint", "build"]
KINDS: tuple[Kind, ...] = ("test", "lint", "build")

# Words that only start the real command.
_LAUNCHER = re.compile(
    r"(?:env|time|command|nice|xvfb-run|timeout(?: -\S+)* \d\S*|(?:npx|bunx|uvx)(?: -\S+)*"
    r"|(?:npm|pnpm|yarn|bundle) exec|(?:mise|rtx) (?:exec|x)(?: \S+@\S+)* --"
    r"|(?:uv|poetry|pipenv|pdm|rye|pixi)(?: -\S+)* run(?: --(?:with|extra|group|python|package) \S+| -\S+)*"
    r"|(?:python[\d.]*|py|coverage run)(?: -[WX] \S+| -[^m]\S*)* -m) "
)
_INTERPRETER = re.compile(r"python[\d.]*|py|node|tsx|ts-node|bun|bash|sh|zsh|ruby|perl|php|Rscript")
_PACKAGE = (
    r"(?:npm|pnpm|yarn|bun)(?: (?:--filter|-F|-C|--dir|--prefix|--cwd|-w|workspace) \S+| -\S+)*(?: run(?:-script)?)?"
)
_RECIPE = (
    rf"(?:{_PACKAGE}|(?:make|just|task|rake|turbo|nx|hatch|mise|poe|composer|deno task)(?: -[Cfj] \S+| -\S+| run)*)"
)
_JVM = r"(?:mvnw?|gradlew?|sbt)(?: \S+)*? \S*?"
_PATTERNS: dict[Kind, str] = {
    "test": r"pytest|py\.test|unittest|doctest|tox|nox|nose2|jest|vitest|mocha|ava|tap|tape|uvu|jasmine|rspec"
    r"|phpunit|pest|ctest|bats|prove|node(?: \S+)*? --test|cargo nextest|npm t"
    r"|(?:go|cargo|dotnet|swift|mix|deno|dart|flutter|bazel|rails|playwright|manage\.py|zig build|cabal|stack) test"
    rf"|{_RECIPE} (?:tests?|check|spec|verify)(?:[:_-]\S+)?|{_JVM}(?:test|verify|check)",
    "lint": r"ruff check|(?:ruff format|black|prettier|isort|cargo fmt)(?: \S+)*? --check|mypy|pyright|flake8"
    r"|pylint|eslint|biome (?:check|lint|ci)|tsc|rubocop|shellcheck|golangci-lint run|go vet|cargo (?:clippy|check)"
    r"|dotnet format(?: \S+)*? --verify-no-changes|vue-tsc|svelte-check|swiftlint|oxlint|staticcheck"
    rf"|{_RECIPE} (?:lint|type-?check)(?:[:_-]\S+)?",
    "build": r"(?:go|cargo|dotnet|swift|bazel|zig) build|cmake --build|make(?: -j ?\d*)?$"
    rf"|{_RECIPE} (?:build|all)(?::\S+)?"
    rf"|{_JVM}(?:build|package|compile)",
}
_COMMANDS = {kind: re.compile(rf"(?:{pattern})(?: |$)") for kind, pattern in _PATTERNS.items()}
_CHECK_SCRIPT = re.compile(r"(?:^|[/_.-])(?:run_?)?(?:tests?|checks?|spec|verify|validate|smoke)(?:$|[/_.-])", re.I)
# These watch, rewrite files or only describe: their exit status says nothing about the work.
_NOT_A_VERDICT = re.compile(
    r"--(?:help|version|watch\w*|fix|write|collect-only|co|list\w*|no-run|dry-run|init|update-?snapshots?|snapshot-update)"
    r"|-h|watch|\w+:(?:watch|fix|update)",
    re.I,
)


def is_check(line: str) -> bool:
    """Whether a line runs tests, a linter or a build."""
    return line_kind(line) is not None


def line_kind(line: str) -> Kind | None:
    """The most telling kind of check in a line."""
    kinds = set(map(kind_of, simple_commands(line)))
    return next((kind for kind in KINDS if kind in kinds), None)


def kind_of(words: list[str]) -> Kind | None:
    if any(map(_NOT_A_VERDICT.fullmatch, words)):
        return None
    real = launched(words)
    script = script_of(words)
    if script and posixpath.basename(script) == "manage.py":
        real = ["manage.py", *real[real.index(script) + 1 :]] if script in real else real
    line = " ".join([posixpath.basename(real[0]), *real[1:40]]) if real else ""
    for kind, pattern in _COMMANDS.items():
        if pattern.match(line):
            return kind
    return "test" if script and _CHECK_SCRIPT.search(script) else None


def launched(words: list[str]) -> list[str]:
    """The command itself, without variables and launchers such as `uv run` or `python -m`."""
    while words:
        head = [posixpath.basename(words[0]), *("_".join(word.split()) or "_" for word in words[1:20])]
        if ASSIGNMENT.match(words[0]):
            words = words[1:]
        elif launcher := _LAUNCHER.match(" ".join(head) + " "):
            words = words[launcher[0].count(" ") :]
        else:
            break
    return words


def script_of(words: list[str]) -> str | None:
    """The project's own file that a command executes, if it is one."""
    program, *arguments = launched(words) or [""]
    if not _INTERPRETER.fullmatch(posixpath.basename(program)):
        return posixpath.normpath(program) if "/" in program and not program.startswith("/") else None
    if {"-c", "-e", "-lc"} & set(arguments[:2]):
        return None
    return next((word for word in arguments if not word.startswith("-")), None)


def package_scripts(text: str) -> dict[str, str]:
    try:
        return {name: str(command) for name, command in json.loads(text)["scripts"].items()}
    except (ValueError, LookupError, TypeError, AttributeError):
        return {}
