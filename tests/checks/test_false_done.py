"""The user is told that a check still fails only if it does."""

import pytest

from seasoned.memory.recall.check_runs import ShellRun, still_failing

GO_FAILS, GO_PASSES = "--- FAIL: TestAdd (0.00s)\nFAIL\nFAIL\tshop\t0.1s", "ok  \tshop\t0.1s"
VET = "# shop\n./cart.go:9:2: unreachable code"
TSC = ("npm run typecheck", 2, "> tsc --noEmit\n\nsrc/a.ts(3,1): error TS2304: Cannot find name 'x'.")
DOTNET = ("dotnet build", 1, "A.cs(1,1): error CS1002: ; esperado")
IN_A = ("pytest", 1, "FAILED tests/a.py::test_sum\n1 failed, 8 passed")
BOTH = "go vet ./... && go test ./..."


def built(errors, words=("Aviso(s)", "Erro(s)", "Tempo Decorrido")):
    return f"    2 {words[0]}\n    {errors} {words[1]}\n\n{words[2]} 00:00:01.52"


@pytest.mark.parametrize(
    "runs",
    [
        [(BOTH, 1, GO_FAILS), ("go test ./...", 0, GO_PASSES)],
        [("go vet ./... | head && go test ./... | tail", 0, GO_FAILS), ("go test ./... | tail", 0, GO_PASSES)],
        [(BOTH, 1, VET), ("go vet ./...", 0, "")],
        [(BOTH, 1, VET), (BOTH, 1, GO_FAILS), ("go test ./...", 0, GO_PASSES)],
        [("npm run lint && npm run build && npm test", 1, "Segmentation fault"), ("npm test", 0, "")],
        [("ruff check; pytest", 1, "All checks passed!\nboom"), ("pytest", 0, "3 passed")],
        [DOTNET, ("dotnet build | tail -4", 0, built(0))],
        [DOTNET, ("dotnet build | tail -4", 0, built(0, ("个警告", "个错误", "已用时间")))],
        [DOTNET, ("dotnet build | grep Erro", 0, "    0 Erro(s)")],
        [TSC, ("npx tsc --noEmit | head", 0, "")],
        [TSC, ("npm run typecheck 2>&1 | tail -5", 0, "> tsc --noEmit")],
        [TSC, ("tsc | grep error", 1, "")],
        [TSC, ("tsc | grep -c error", 1, "0")],
        [TSC, ("tsc; echo done", 0, "done")],
        [TSC, ("tsc && git push", 1, "error: failed to push some refs")],
        [TSC, ("tsc 2>&1 | Select-Object -Last 3", 0, "")],
        [("npm test", 0, "✓ locks after 3 failures")],
        [("pytest -s", 0, "worker: 2 failed\nFAIL is logged")],
        [("npm test | tail", 0, "Login after 3 failures\n  ✔ reports 2 failed, 1 sent\n\n  2 passing")],
        [("go build ./... && ./shop --nope; echo $?", 0, "Error: unknown flag\n1")],
        [('gh pr create --body "Ran `go test`"', 1, "fatal: no remote")],
        *(
            [IN_A, (f"pytest {words}", 0, "1 passed")]
            for words in ("tests/a.py::test_sum", "tests/", "--lf", "-c ci/pytest.ini", "--ignore tests/b.py", "t/*.py")
        ),
        [IN_A, ("./scripts/test.sh", 0, "9 passed")],
        [("go test ./...", 1, "FAIL\tshop/cart\t0.1s"), ("go test ./cart/...", 0, "ok")],
        [("git stash && pytest; git stash pop", 0, "1 failed")],
        [("git stash -u", 0, ""), IN_A, ("git stash pop", 0, "")],
        [("pytest; git stash -q; pytest; git stash pop", 0, "9 passed\n1 failed")],
        [("git switch main && pytest; git switch -", 0, "1 failed")],
    ],
)
def test_no_alarm_is_raised(runs):
    assert still_failing([ShellRun(*run) for run in runs]) == []


@pytest.mark.parametrize(
    "runs",
    [
        [(BOTH, 1, VET), ("go test ./...", 0, GO_PASSES)],
        [(BOTH, 1, GO_FAILS), ("go vet ./...", 0, "")],
        [("npm run lint && npm test", 1, "Segmentation fault")],
        [("dotnet build | tail -4", 0, built(1, ("Warnung(en)", "Fehler", "Verstrichene Zeit")))],
        [("dotnet build | grep Erro", 0, "    1 Erro(s)")],
        [("ruff check", 1, "Found 1 error."), ("ruff check | head -5", 0, "a.py:1:1: F401 unused import")],
        [("pytest", 1, "1 failed"), ("pytest | head -2", 0, "test session starts\nplatform linux")],
        [("pytest", 1, "1 failed"), ("pytest -k nothing | tail", 0, "no tests ran")],
        [("make lint", 2, "bad style"), ("make lint | tail -1", 0, "bad style")],
        *([TSC, (line, 0, "")] for line in ("tsc | grep other.ts", "tsc > log; true", "tsc &", "true || tsc")),
        [TSC, ("tsc | grep -c error", 0, "4")],
        [TSC, ("tsc | head", None, "")],
        [IN_A, ("pytest -q tests/b.py", 0, "1 passed")],
        [("npm test", 1, " FAIL  src/a.test.ts"), ("npm test -- src/b.test.ts", 0, "1 passed")],
        [IN_A, ("git stash && pytest; git stash pop", 0, "9 passed")],
        [("git stash && pytest", 1, "1 failed")],
        [("rspec | tail", 0, "5 examples, 3 failures")],
        [("pwsh -Command 'pytest'", 1, "")],
    ],
)
def test_the_first_failure_stands(runs):
    assert still_failing([ShellRun(*run) for run in runs]) == [runs[0][0]]
