import os
import random
import shlex
import shutil
import subprocess

import pytest

from seasoned.checks.masking import CANNOT_FAIL, read_check

HONEST = r"""
cd x && pytest
FOO=1 make test
set -o pipefail; pytest | tail
set -euo pipefail; pytest 2>&1 | tee log | grep -v noise; echo done
./scripts/check.sh
./run.sh --fast
grep -q x file
! grep -q TODO file
if grep -q TODO file; then exit 1; fi
test -f a && test -s b
[ "$(python calc.py)" = 3 ]
test -z "$(gofmt -l .)"
python calc.py | grep -q 3
diff <(python calc.py) expected.txt
python -c 'from calc import add; assert add(1, 2) == 3'
python -c 'import subprocess; subprocess.run(["./cli"], check=True)'
node -e 'require("./calc")'
bash -lc 'cd x && pytest -q'
bash --noprofile -e -o pipefail -c 'pytest | tail; echo ok'
nice -n 10 timeout -k 5 60 env -u X pytest
source .venv/bin/activate && pytest
test -d build || mkdir build; pytest
if pytest; then echo ok; else echo no; exit 1; fi
if ! pytest; then exit 1; fi
pytest || { echo failed; exit 1; }
pytest; status=$?; rm -f log; exit $status
pytest; s=$?; if [ $s -ne 0 ]; then cat log; fi; exit $s
bad=0; pytest || bad=1; ruff check . || bad=1; exit $bad
pytest | tail; exit ${PIPESTATUS[0]}
out=$(pytest) && echo "$out"
for f in test_*.py; do python $f || exit 1; done
trap 'rm -f log' EXIT; pytest
python server.py & sleep 1; curl -f localhost:8000
go test $(go list ./...)
docker compose exec -T app pytest -q
git diff --exit-code
ls dist/app.js
pip install pytest
awk '$1 == "system" { exit 1 }' file
grep -q 'system("x")' file
node -e 'require("child_process").execSync("npm test")'
pwsh -NoProfile -ExecutionPolicy Bypass -Command 'cd x && pytest'
cmd.exe /d /c npm test
"""
HIDDEN = r"""
nice -n 10 python test_calc.py; git status => nice -n 10 python test_calc.py
bash -lc 'python test_calc.py || true' => bash -lc 'python test_calc.py'
cd x; pytest 2>&1 | tail -5 => cd x; pytest 2>&1
pytest && echo ok || echo failed => pytest && echo ok
pytest; rm -f log; ruff check . => pytest || exit; rm -f log; ruff check .
./run.sh | ts => set -o pipefail; ./run.sh | ts
grep -q x file; ls file => grep -q x file || exit; ls file
set -e; set +e; pytest; echo => set -e; set +e; pytest
(pytest) | cat => (pytest)
pytest & => pytest
pytest || pytest --lf
test -f calc.py || pytest
exit 0; pytest
set -e; (pytest; echo done) || exit 1 => set -e; (pytest; echo done)
for f in test_*.py; do python $f; done
export out=$(pytest)
sh -c 'pytest &> log'
bash -c "pytest; exit $?"
zsh -c 'true | exit 0; pytest'
bash -n test.sh
eval 'pytest || true'
echo 'pytest || true' | sh
echo 'pytest || true' > x.sh; sh x.sh
trap 'exit 0' EXIT; pytest
pytest() { true; }; pytest
$RUN
env -S 'sh -c true'
setsid -f pytest
unknown-wrapper python test_calc.py
docker run image sh -c 'pytest || true'
make -i test
PYTEST_ADDOPTS=--co pytest
python -O test_calc.py
python -m pdb test_calc.py
python -c 'import os; os.system("pytest")'
awk 'BEGIN { system("pytest") }'
gawk 'BEGIN { system("./run"); exit }'
awk 'BEGIN { while (("./run" | getline line) > 0) print line }'
awk 'BEGIN { print "" | "./run" }'
sed -n '1e pytest' file
sed 's/.*/pytest/e' file
perl -e 'use strict; print `pytest`'
ruby -e 'require "json"; system "./run"'
php -r 'shell_exec("pytest"); exit;'
python -c 'from subprocess import run; run(["./run"])'
lua -e 'os.execute("./run")'
node -e 'require("child_process").exec("npm test")'
sqlite3 :memory: '.shell pytest'
vim -es -c '!pytest' -c q
pwsh -NoProfile -Command 'pytest; echo done'
powershell -c 'try { pytest } catch {}'
cmd /c "pytest & echo done"
pytest 'unclosed
"""
EMPTY = r"""echo ok; true; :; exit 0; sleep 1; env true; /bin/true; sh -c 'echo ok'; git status; ls; cd x; [ 1 = 1 ]
echo ok | grep -q ok; python -c 'print("ok")'; python --version; pytest --help; find . -exec pytest {} \;"""


def test_honest_lines_have_no_flaw():
    assert {line: flaw for line in HONEST.strip().splitlines() if (flaw := read_check(line).flaw)} == {}


@pytest.mark.parametrize("row", HIDDEN.strip().splitlines())
def test_a_line_that_may_hide_a_failure_is_rewritten_or_proves_nothing(row):
    line, _, bare = row.partition(" => ")
    assert "masked" in read_check(line).flaw and read_check(line).bare == (bare or None)


def test_lines_that_cannot_fail_are_known():
    assert [line for line in EMPTY.replace("\n", "; ").split("; ") if read_check(line).flaw != CANNOT_FAIL] == []


WRAPPERS = ["", "", "", "A=1 ", "env A=1 ", "nice -n 5 ", "command ", "exec ", "env -u B nice "]
NEIGHBOURS = [
    *("true", "false", ":", "echo $?", "exit 0", "exit 1", "exit", "exit $?", "cd .", "cd nowhere", "ls", "mypy"),
    *("set -e", "set +e", "set -o pipefail", "s=$?", "s=0", "s=1", "exit $s", "test $? -eq 0", '[ "$s" != 0 ]'),
    *("test -f nothing", "cat", "grep -q x", "exit ${PIPESTATUS[0]}", "trap 'exit 0' EXIT", "trap 'echo bye' EXIT"),
]
JOINERS = ["; ", "\n", " && ", " && ", " || ", " | ", " & "]
FRAMES = [
    *("( {} )", "{{ {}; }}", "! {}", "x=$( {} )", "echo `{}`", "{} &> /dev/null", "{} 2>&1", "set -e; {}"),
    *("if {}; then {other}; fi", "if {}; then {other}; else exit 1; fi", "if {other}; then {}; fi"),
    *("for i in 1 2; do {}; done", "case a in a) {};; esac", "while {}; do exit 0; done", "until {}; do exit 1; done"),
]
SHELLS = [shell for shell in ("bash", "sh", "dash", "zsh") if shutil.which(shell)]


def random_line(chance, depth):
    if depth == 0:
        return chance.choice(WRAPPERS) + "pytest"
    inner, other, draw = random_line(chance, depth - 1), chance.choice(NEIGHBOURS), chance.random()
    if draw < 0.55:
        return chance.choice(JOINERS).join(chance.sample([inner, other], 2))
    if draw < 0.8:
        return chance.choice(FRAMES).format(inner, other=other)
    options = chance.choice(["-c", "-ec", "-e -c", "-c -e", "-xc", "-o errexit -c"])
    return f"{chance.choice(WRAPPERS)}{chance.choice(SHELLS)} {options} {shlex.quote(inner)}"


def test_real_shells_never_hide_a_failure_in_a_line_that_we_accept(tmp_path, seed=16, lines=400):
    for name in ("pytest", "mypy"):
        (tmp_path / name).write_text(f'#!/bin/sh\necho {name} >> "$LOG"\ntest "$FAILING" != {name}\n')
        (tmp_path / name).chmod(0o755)
    chance, log, passes = random.Random(seed), tmp_path / "log", 0
    for _ in range(lines):
        reading = read_check(line := random_line(chance, chance.randint(1, 5)))
        if reading.flaw and not reading.bare:
            continue
        for failing in ("pytest", "mypy") if "mypy" in line else ("pytest", ""):
            log.write_text("")
            env = {"PATH": f"{tmp_path}:{os.defpath}", "FAILING": failing, "LOG": str(log)}
            argv = ["bash", "-c", reading.bare or line]
            done = subprocess.run(argv, cwd=tmp_path, env=env, input=b"", capture_output=True, timeout=60)
            if done.returncode == 0:
                ran, passes = log.read_text().split(), passes + 1
                assert "pytest" in ran and failing not in ran, (line, reading.bare)
    assert passes > lines / 5  # refusing every line would also hide nothing
