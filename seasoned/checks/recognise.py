"""Recognises which commands are checks, and lifts them out of the lines that an agent wrapped them in."""

import json
import posixpath
import re
import shlex
from typing import Literal

from seasoned.base.redact import MARK
from seasoned.base.shell import simple_commands
from seasoned.checks.command_line import ASSIGNMENT, pieces
from seasoned.store.records import Check, Step

CheckKind = Literal["test", "lint", "build"]
KINDS: tuple[CheckKind, ...] = ("test", "lint", "build")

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
_PATTERNS: dict[CheckKind, str] = {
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

MAX_AGENT_CHECKS = 4
MAX_LINE = 4000
_SETS_UP = {"source", ".", "export", "unset"}
_SELECTS = {"-k", "-m", "-t", "-g", "-run", "--grep", "--filter", "--deselect", "--ignore", "--testNamePattern"}
_ONLY_SHAPES_OUTPUT = re.compile(r"-[qvxs]+|--(?:quiet|verbose|silent|no-header|tb=\w+|colou?r=\w+)")


def is_check(line: str) -> bool:
    """Whether a line runs tests, a linter or a build."""
    return line_kind(line) is not None


def line_kind(line: str) -> CheckKind | None:
    """The most telling kind of check in a line."""
    kinds = set(map(kind_of, simple_commands(line)))
    return next((kind for kind in KINDS if kind in kinds), None)


def kind_of(words: list[str]) -> CheckKind | None:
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


def checks_the_agent_ran(steps: list[Step], root: str) -> list[Check]:
    """The last few different checks, in the order in which they were last run, but builds first."""
    latest: dict[tuple[str, ...], Check] = {}
    for step in steps:
        for check in checks_in(step.input, step.cwd, root) if step.kind == "shell" else []:
            key = (check.cwd, *(word for word in check.run.split() if not _ONLY_SHAPES_OUTPUT.fullmatch(word)))
            latest.pop(key, None)
            latest[key] = check
    return sorted(list(latest.values())[-MAX_AGENT_CHECKS:], key=lambda check: line_kind(check.run) != "build")


def checks_in(line: str, cwd: str, root: str) -> list[Check]:
    """`cd sub && pytest -q 2>&1 | tail -20` holds the check `pytest -q`, in `sub`."""
    found: list[Check] = []
    setup: list[str] = []
    folder = began = posixpath.normpath(posixpath.join(root, cwd))
    previous = ""
    for piece in pieces(line) if len(line) <= MAX_LINE and MARK not in line else []:
        kind, program = kind_of(piece.words), piece.words[0]
        if program in ("cd", "pushd"):
            if len(piece.words) != 2 or re.search(r"^[-~]|\$", piece.words[1]):
                break
            folder, before = posixpath.normpath(posixpath.join(folder, piece.words[1])), folder
            if setup:
                setup.append(f"cd {shlex.quote(posixpath.relpath(folder, before))}")
            else:
                began = folder
        elif program in _SETS_UP or all(map(ASSIGNMENT.match, piece.words)):
            setup.append(piece.text)
        elif program == "git" and "stash" in piece.words:
            break  # what follows checks another state than the agent's own
        elif kind and previous != "|" and not any(_is_outside(each, root) for each in (folder, began)):
            relative = posixpath.relpath(began, root)
            # The root's own path is dropped, so that the check also holds in a relocated workspace.
            run = piece.text.replace(f" {folder}/", " ./")
            found.append(Check(run=" && ".join([*setup, run]), cwd="" if relative == "." else relative))
            if kind == "build":
                setup.append(run)
        previous = piece.then
    return found


def named_paths(check: Check) -> list[str]:
    """The words of a check that may be paths, relative to the project's root."""
    found, folder = [check.file] if check.file else [], check.cwd
    for piece in pieces(check.run):
        if piece.words[0] == "cd":
            folder = posixpath.join(folder, piece.words[-1])
        elif piece.words[0] not in _SETS_UP:
            words = [*filter(None, [script_of(piece.words)]), *launched(piece.words)[1:]]
            found += [posixpath.join(folder, word.partition("::")[0]) for word in words if not word.startswith("-")]
    return list(dict.fromkeys(map(posixpath.normpath, found)))


def selection(check: Check) -> set[str]:
    """The words with which a check picks some of the tests."""
    words = [word for piece in pieces(check.run)[-1:] for word in launched(piece.words)[1:]]
    scripts = {script_of(piece.words) for piece in pieces(check.run)}
    picks = {word for word in words if word.partition("=")[0] in _SELECTS or re.search(r"\w[/.]\w|::", word)}
    return picks - scripts


def _is_outside(folder: str, root: str) -> bool:
    return posixpath.relpath(folder, root).split("/")[0] == ".."
