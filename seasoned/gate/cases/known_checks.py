"""Finds the commands with which a project runs all its tests, its linters and its build."""

import re
from collections import Counter
from pathlib import Path

from seasoned.base.shell.check_kinds import KINDS, is_check, line_kind
from seasoned.base.shell.invocation import programs_of
from seasoned.checks.masking import is_masked
from seasoned.checks.recognise import checks_in, package_scripts, selection
from seasoned.checks.trust import trusted_commands
from seasoned.memory.store.cases import passing_commands
from seasoned.memory.store.records import Check
from seasoned.memory.store.store import Scope

_MARKERS = {
    "Cargo.toml": "cargo test",
    "go.mod": "go test ./...",
    "gradlew": "./gradlew test",
    "mix.exs": "mix test",
    ".rspec": "bundle exec rspec",
}
# The files that show which package manager a project uses, the surest first.
_PYTHON_MARKS = {"uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm", "pixi.lock": "pixi", "Pipfile": "pipenv"}
_JAVASCRIPT_MARKS = {"bun.lock": "bun", "bun.lockb": "bun", "pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn"}
_JAVASCRIPT_MARKS |= {"package-lock.json": "npm", "bunfig.toml": "bun", "pnpm-workspace.yaml": "pnpm"}
_JAVASCRIPT_MARKS |= {".yarnrc.yml": "yarn", "deno.json": "deno", "deno.jsonc": "deno", "deno.lock": "deno"}
RECENT_STEPS = 2000

# Each runner has its own ways to pick tests, so only the arguments that are known to pick none are listed.
_PICKS_NO_TESTS = re.compile(
    r"(?: (?:run|run-script|t|exec|task|nextest|discover|build|clean|install|verify|check|all|ci|manage\.py"
    r"|(?:\./)?(?:tests?|spec)(?:/|[:_-](?:all|ci|run|cov|coverage))?|\.|\./\.\.\.|//\.\.\.|--"
    r"|(?:\S*/)?(?:run[_-]?)?(?:all[_-]?)?(?:tests?|check|verify)(?:[_-]all)?(?:\.\w+)?"
    r"|(?:-[nj]|--?(?:jobs|features|tags|count|timeout|reporter|color|tb|cov|cov-report|maxfail|maxWorkers|test-threads"
    r"|config|configuration|settings|profile|parallel|durations))[ =]?[^-\s]\S*"
    r"|-[qvxsbBj]+|-ra|--?(?:quiet|silent|verbose|no-header|colou?r|no-colou?r|race|cover|coverage|cov|ci|run|test|bail"
    r"|workspace|workspaces|all|all-features|all-targets|release|locked|offline|frozen|nocapture|no-fail-fast|runInBand"
    r"|no-daemon|batch-mode|output-on-failure|doctest-modules|watchAll=false|watch=false))(?= |$))*"
)
_FILTER_VARIABLE = re.compile(r"\b(?:TESTS?|SPECS?|\w*(?:FILTER|GREP|PATTERN|ONLY|ADDOPTS|ARGS|TEST_NAME|GOFLAGS)\w*)=")


def known_checks(scope: Scope) -> list[str]:
    """The project's likely checks, tests first: those that have passed here, then those that its files declare."""
    likely = dict.fromkeys([*_used(scope), *_declared(Path(scope.project.root))])
    return sorted(likely, key=lambda line: KINDS.index(line_kind(line) or "build"))


def _used(scope: Scope) -> list[str]:
    project, root = scope.project.id, scope.project.root
    recent = passing_commands(scope.store, project, RECENT_STEPS)
    checks = [check for line, cwd in recent if not is_masked(line) for check in checks_in(line, cwd, root)]
    # An imported check is someone else's command, and what is named here an agent may run outside the sandbox.
    cases = scope.store.cases.having(project=project, state="active", origin=("episode", "git", "person"))
    checks += [check for case in cases for check in case.checks]
    whole = Counter(check.run for check in checks if not check.cwd and _is_whole(check.run))
    return [line for line, _ in whole.most_common(5)] + list(filter(_is_whole, trusted_commands(scope)))


def _is_whole(line: str) -> bool:
    """Whether the line is a check of the whole project: `npm test` is, and `npm test -- base` is not."""
    if line_kind(line) != "test":
        return is_check(line) and not selection(Check(run=line))
    arguments = "".join(f" {word}" for word in programs_of(line)[-1][1:])
    return bool(_PICKS_NO_TESTS.fullmatch(arguments)) and not _FILTER_VARIABLE.search(line)


def _declared(root: Path) -> list[str]:
    found = [command for marker, command in _MARKERS.items() if (root / marker).exists()]
    found += ["./mvnw test" if (root / "mvnw").exists() else "mvn test"] if (root / "pom.xml").exists() else []
    targets = re.findall(r"(?m)^(test|check|lint)\s*:(?!=)", _text(root / "Makefile"))
    return [*found, *_in_python(root), *_in_javascript(root), *(f"make {target}" for target in targets)]


def _in_python(root: Path) -> list[str]:
    project = _text(root / "pyproject.toml")
    settings = project + _text(root / "setup.cfg") + _text(root / "tox.ini")
    has_tests = any(next(root.glob(glob), None) for glob in ("test_*.py", "test*/test_*.py", "test*/*/test_*.py"))
    if not ("pytest" in settings or (root / "pytest.ini").exists() or has_tests):
        return []
    # A lock file says which tool is in use. A table of settings may be left from another, or be for the build alone.
    if manager := _first_present(root, _PYTHON_MARKS):
        return [f"{manager} run pytest"]
    if environment := _first_present(root, {f"{name}/bin/python": name for name in (".venv", "venv")}):
        return [f"{environment}/bin/python -m pytest"]
    configured = re.search(r"(?m)^\[tool\.(uv|poetry|pdm|rye|pixi)(?!\.build|\.version)[.\]]", project)
    return [f"{configured[1]} run pytest" if configured else "pytest"]


def _in_javascript(root: Path) -> list[str]:
    package = _text(root / "package.json")
    named = re.search(r'"packageManager"\s*:\s*(?:\{[^}]*?"name"\s*:\s*)?"(npm|pnpm|yarn|bun)\b', package)
    manager = named[1] if named else _first_present(root, _JAVASCRIPT_MARKS) or "npm"
    scripts = package_scripts(package)
    run = "deno task" if manager == "deno" else f"{manager} run"
    found = [f"{run} {name}" for name in ("lint", "typecheck", "build") if name in scripts]
    if "no test specified" not in scripts.get("test", "no test specified"):
        # `bun test` and `deno test` are runners of their own, which pass the script by.
        return [f"{run} test" if manager in ("bun", "deno") else f"{manager} test", *found]
    return [f"{manager} test", *found] if manager in ("bun", "deno") else found


def _first_present(root: Path, tools: dict[str, str]) -> str | None:
    return next((tool for name, tool in tools.items() if (root / name).exists()), None)


def _text(file: Path) -> str:
    return file.read_text("utf-8-sig", "replace") if file.is_file() else ""
