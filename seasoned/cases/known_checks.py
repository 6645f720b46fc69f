"""Finds the commands with which a project runs all its tests, its linters and its build."""

import re
from collections import Counter
from pathlib import Path

from seasoned.base.shell.check_kinds import KINDS, is_check, line_kind
from seasoned.checks.invocation import programs_of
from seasoned.checks.masking import is_masked
from seasoned.checks.recognise import checks_in, package_scripts, selection
from seasoned.checks.verify import trusted_commands
from seasoned.store.cases import passing_commands
from seasoned.store.records import Check
from seasoned.store.store import Scope

_MARKERS = {
    "Cargo.toml": "cargo test",
    "go.mod": "go test ./...",
    "pom.xml": "mvn test",
    "gradlew": "./gradlew test",
    "mix.exs": "mix test",
    ".rspec": "bundle exec rspec",
}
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
    def text(name: str) -> str:
        return (root / name).read_text("utf-8-sig", "replace") if (root / name).is_file() else ""

    targets = re.findall(r"(?m)^(test|check|lint)\s*:(?!=)", text("Makefile"))
    found = [command for marker, command in _MARKERS.items() if (root / marker).exists()]
    settings = text("pyproject.toml") + text("setup.cfg") + text("tox.ini")
    python_tests = any(
        next(root.glob(pattern), None) for pattern in ("test_*.py", "test*/test_*.py", "test*/*/test_*.py")
    )
    if "pytest" in settings or (root / "pytest.ini").exists() or python_tests:
        environment = next((name for name in (".venv", "venv") if (root / name / "bin/python").exists()), None)
        found.append(f"{environment}/bin/python -m pytest" if environment else "pytest")
    manager = "pnpm" if (root / "pnpm-lock.yaml").exists() else "yarn" if (root / "yarn.lock").exists() else "npm"
    scripts = package_scripts(text("package.json"))
    if "no test specified" not in scripts.get("test", "no test specified"):
        found.append(f"{manager} test")
    found += [f"{manager} run {name}" for name in ("lint", "typecheck", "build") if name in scripts]
    return found + [f"make {target}" for target in targets]
