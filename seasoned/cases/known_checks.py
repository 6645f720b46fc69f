"""The checks that a project uses."""

import re
from collections import Counter
from pathlib import Path

from seasoned.checks.commands import KINDS, is_check, line_kind, package_scripts
from seasoned.checks.harvest import checks_in, selection
from seasoned.checks.trust import trusted_commands
from seasoned.checks.weakening import is_masked
from seasoned.store.scope import Scope

_MARKERS = {
    "Cargo.toml": "cargo test",
    "go.mod": "go test ./...",
    "pom.xml": "mvn test",
    "gradlew": "./gradlew test",
    "mix.exs": "mix test",
    ".rspec": "bundle exec rspec",
}
RECENT_STEPS = 2000


def known_checks(scope: Scope) -> list[str]:
    """The project's likely checks, tests first: those that have passed here, then those that its files declare."""
    likely = dict.fromkeys([*_used(scope), *_declared(Path(scope.project.root))])
    return sorted(likely, key=lambda line: KINDS.index(line_kind(line) or "build"))


def _used(scope: Scope) -> list[str]:
    project, root = scope.project.id, scope.project.root
    recent = scope.store.execute(
        "SELECT input, cwd FROM steps JOIN episodes ON episodes.id = episode "
        "WHERE project = ? AND kind = 'shell' AND NOT failed ORDER BY steps.id DESC LIMIT ?",
        *(project, RECENT_STEPS),
    )
    checks = [check for line, cwd in recent.fetchall() if not is_masked(line) for check in checks_in(line, cwd, root)]
    # An imported check is someone else's command, and what is named here an agent may run outside the sandbox.
    cases = scope.store.cases.find("project = ? AND state = 'active' AND origin != 'imported'", project)
    checks += [check for case in cases for check in case.checks]
    whole = Counter(check.run for check in checks if is_check(check.run) and not check.cwd and not selection(check))
    return [line for line, _ in whole.most_common(5)] + list(filter(is_check, trusted_commands(scope)))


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
