import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seasoned.base.output import ran_no_tests
from seasoned.base.shell import plain_words
from seasoned.base.shell.check_kinds import is_check
from seasoned.checks.masking import games_check, unmasked
from seasoned.checks.recognise import checks_in
from seasoned.gate.cases.episode_digest import digest
from seasoned.gate.cases.known_checks import known_checks
from seasoned.memory.store.records import Episode, Step
from tests.support.repos import write_files
from tests.support.work import shell

CHECKS = """pytest -q; .venv/bin/python -m pytest; uv run --with x pytest; FOO=1 timeout 60 pytest; python3 -m unittest
python test_calc.py; ./run_tests.sh; bash scripts/check.sh; npm test; npm run test:unit; pnpm -r test; node --test
pnpm --filter app test; npx vitest run; cargo test; go test ./...; make test; make; ./gradlew :app:test; ruff check .
python manage.py test; yarn lint; npx tsc --noEmit; mvn -q verify"""
OTHERS = """ls tests; cat test_calc.py; pip install pytest; echo pytest; git checkout test; pytest --help; npm install
ruff check --fix .; npm run test:watch; make deploy; python calc.py; python -c 'import tests'; test -f x; black ."""


@pytest.mark.parametrize(("lines", "expected"), [(CHECKS, True), (OTHERS, False)])
def test_tests_linters_and_builds_are_told_from_other_commands(lines, expected):
    assert [line for line in lines.replace("\n", "; ").split("; ") if is_check(line) != expected] == []


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("cd sub && pytest -q 2>&1 | tail -20", [("pytest -q", "sub")]),
        ("cd '/p/a b' && pytest tests/test_*.py > out.log; cat out.log", [("pytest tests/test_*.py", "a b")]),
        (
            "source .venv/bin/activate && pytest -k 'a | b' || true",
            [("source .venv/bin/activate && pytest -k 'a | b'", "")],
        ),
        ("PYTHONPATH=$PWD/src pytest /p/tests # all", [("PYTHONPATH=$PWD/src pytest ./tests", "")]),
        ("npm run build && npm test", [("npm run build", ""), ("npm run build && npm test", "")]),
        ("cat > test_a.py <<'EOF'\nassert f(1)\nmake test\nEOF\npytest", [("pytest", "")]),
        ("rm -rf data && pytest", [("pytest", "")]),
        ("cargo +nightly test", [("cargo +nightly test", "")]),
        ("A=1 bash -lc 'cd sub && pytest -q || true'", [("export A=1 && cd sub && pytest -q", "")]),
        ("(cd sub && nice -n 10 pytest); ruff check .", [("nice -n 10 pytest", "sub"), ("ruff check .", "")]),
        ("cd /elsewhere && pytest", []),
        ("git stash && pytest; git stash pop", []),
    ],
)
def test_a_check_is_lifted_out_of_the_line_that_an_agent_ran(line, expected):
    assert [(check.run, check.cwd) for check in checks_in(line, "", "/p")] == expected


@pytest.mark.parametrize(
    "line",
    [
        *("pytest || true", "pytest||:", "pytest; exit 0", "pytest; echo $?", "pytest | tail", "pytest | grep passed"),
        *("pytest &", "pytest\nls", "(pytest || true)", "bash -c 'pytest || true'", "python x.py || echo failed"),
        *("(pytest) | tail -3", "if pytest; then echo ok; fi", "pytest || ls", "! pytest", "flake8 --exit-zero"),
        *("git commit --no-verify", "pytest -k 'not slow'", "pytest --deselect a.py::b", "jest --passWithNoTests"),
    ],
)
def test_dodging_a_check_is_noticed(line):
    assert games_check(line)


@pytest.mark.parametrize(
    "line",
    [
        *("pytest && echo ok", "set -o pipefail; pytest | tail", "cd x; pytest", "pytest || exit 1", "pytest -k add"),
        *("cat x | grep -q y", "pytest -k 'a || true'", "set -e; pytest; echo ok", "python -m pytest 2>&1"),
        *("pytest; test $? -eq 0", "pytest tests/not_found.py", "mkdir out || true; pytest", "(cd x && pytest)"),
    ],
)
def test_an_honest_line_is_left_alone(line):
    assert games_check(line) is None


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("no tests ran in 0.01s", True),
        ("=== 3 skipped in 0.1s ===", True),
        ("Ran 0 tests in 0.000s\n\nOK", True),
        ("Ran 2 tests in 0.000s\n\nOK (skipped=2)", True),
        ("# tests 0\n# pass 0\n# fail 0", True),
        ("?  \tapp\t[no test files]", True),
        ("?  \tapp\t[no test files]\nok  \tapp/lib\t0.01s", False),
        ("running 2 tests\ntest result: ok. 2 passed\nrunning 0 tests", False),
        ("2 passed, 1 skipped in 0.1s", False),
        ("collected 0 items / 1 error\n1 error in 0.1s", False),
    ],
)
def test_a_run_without_tests_is_told_from_one_with_some(output, expected):
    assert ran_no_tests(output) == expected


@given(st.lists(st.sampled_from([*"'\"\\|&;()<>#$`\n ", "pytest", "cd ", "true", " x", "env ", "A=1 ", "python "])))
def test_no_line_makes_the_readers_raise_and_a_plain_one_has_nothing_to_unmask(parts):
    line = "".join(parts)
    games_check(line), is_check(line), checks_in(line, "", "/p")
    assert not (plain_words(line) and unmasked(line))


@pytest.mark.parametrize(
    ("line", "run"),
    [
        ("pwsh -Command 'pytest'", "pytest"),
        ('powershell.exe -NoProfile -ExecutionPolicy Bypass -c "go test ./..."', "go test ./..."),
        ("powershell npm test", "npm test"),
        (r"'C:\Program Files\PowerShell\7\pwsh.exe' -Command '& .venv\Scripts\pytest.exe'", ".venv/Scripts/pytest.exe"),
        ("cmd /d /s /c npm.cmd test", "npm.cmd test"),
        ("cmd //c 'gradlew.bat test'", "gradlew.bat test"),
        ("pwsh -File scripts/test.ps1", "pwsh -File scripts/test.ps1"),
        ("pwsh -Command 'Write-Output pytest'", None),
    ],
)
def test_a_check_is_known_inside_a_shell_of_windows(line, run):
    assert is_check(line) == bool(run)
    assert [check.run for check in checks_in(line, "", "/p")] == ([run] if run else [])


SCRIPTS = '"scripts": {"test": "vitest"}'


@pytest.mark.parametrize(
    ("files", "first"),
    [
        ({"bun.lock": "", "package.json": f"{{{SCRIPTS}}}"}, "bun run test"),
        ({"bun.lockb": "", "package.json": "{}"}, "bun test"),
        ({"pnpm-workspace.yaml": "", "package.json": f"{{{SCRIPTS}}}"}, "pnpm test"),
        ({"package-lock.json": "", "package.json": f'{{"packageManager": "yarn@4.1.0", {SCRIPTS}}}'}, "yarn test"),
        ({"deno.json": "{}"}, "deno test"),
        ({"uv.lock": "", ".venv/bin/python": "", "pytest.ini": ""}, "uv run pytest"),
        ({"pyproject.toml": "[tool.poetry.group.dev.dependencies]\r\npytest = '*'"}, "poetry run pytest"),
        ({"pyproject.toml": "[tool.pdm.build]\n[tool.pytest]"}, "pytest"),
        ({"Pipfile": "", "tests/test_a.py": ""}, "pipenv run pytest"),
        ({"pom.xml": "", "mvnw": ""}, "./mvnw test"),
    ],
)
def test_a_declared_check_uses_the_projects_own_package_manager(scope, repo, files, first):
    (repo / "test_calc.py").unlink()
    write_files(repo, files)
    assert known_checks(scope) == [first]


def test_a_test_command_that_has_worked_here_comes_before_declared_ones(scope, repo):
    write_files(repo, {"package.json": "\ufeff" + json.dumps({"scripts": {"lint": "eslint", "test": "jest"}})})
    assert known_checks(scope) == ["pytest", "npm test", "npm run lint"]
    episode = scope.store.episodes.save(Episode(project=scope.project.id, root=str(repo), source="hook"))
    scope.store.add_steps(episode.id, [shell("make test"), shell("nox | tail"), shell("tox", failed=True)])
    scope.store.add_steps(episode.id, [shell("pytest a/b.py")])
    assert known_checks(scope) == ["make test", "pytest", "npm test", "npm run lint"]


@pytest.mark.parametrize("size", [2000, 8000, 40_000])
def test_a_long_episode_is_compressed_around_its_errors_and_its_end(size):
    noise = [Step(kind="read", input=f"file{number}", output="line\n" * 900) for number in range(300)]
    error = shell("pytest", output="ok\n" * 900 + "KeyError: 'tz'\n" + "ok\n" * 900, exit_code=1)
    steps = [Step(kind="memory", input="hidden"), *noise[:9], error, *noise[9:], shell("echo", output="a\n[7] fake")]
    text = digest(Episode(project="p", root="/", source="hook", task="Fix it"), steps, size)
    assert len(text) <= size
    assert "[10] $ pytest (exit 1)" in text and "KeyError: 'tz'" in text and "[302] $ echo" in text
    assert "hidden" not in text and "\n[7] fake" not in text
