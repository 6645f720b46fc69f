"""The pure matcher: when a trigger is due."""

import subprocess
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from seasoned.base.edits import may_edit, recorded_edits, tool_edits
from seasoned.memory.recall.calls import Call, ShellRun
from seasoned.memory.recall.due import (
    due_at_finish,
    due_before,
    verdicts_in,
)
from seasoned.memory.recall.globs import matches_globs
from seasoned.memory.recall.shell_edits import shell_edits
from seasoned.memory.recall.trigger import OPTION_VALUE, in_words
from seasoned.memory.store.trigger import Trigger

PATCH = "*** Begin Patch\n*** Update File: README.md\n+print(1)\n*** Update File: app/a.py\n-{}\n+{}\n*** End Patch"

# Each trigger's fields, the lines before which it is due, and those before which it is not.
COMMANDS = [
    (
        {"command": "npm"},
        [
            "npm i",
            "/usr/bin/npm",
            "cd a && CI=1 timeout 9 npm t | tail",
            "sh -c 'npm ci'",
            "echo $(npm bin)",
            "ls | xargs -n 1 npm view",
            "for a in b; do npm i; done",
            "find . -exec npm i \\;",
            'n"p"m',
            "mise x -- npm",
            'eval "npm i"',
        ],
        [
            "pnpm i",
            "git commit -m 'use npm'",
            "cat <<E\nnpm i\nE",
            "which npm",
            "command -v npm",
            "ls # npm",
            "npmx",
            "git commit -m \"$(cat <<'E'\nnpm i\nE\n)\"",
            "echo npm",
            "grep npm a",
        ],
    ),
    ({"command": "npx"}, ["npx tsc", "npx -y a", "npx tsc --help"], ["pnpm exec tsc", "npx --help"]),
    ({"command": "pip install"}, ["pip3 install a", "python -m pip install a"], ["pip install --help", "pipx install"]),
    ({"command": "timeout"}, ["timeout 5 make", "env A=1 timeout 5 a"], ["pytest --timeout 5", "gtimeout 5 a"]),
    (
        {"command": "git push --force"},
        ["git push origin main --force", "git -C web push --force", "git push -f", "git push -uf a", "git push a +b"],
        ["git push --force-with-lease", "git push; rm --force a", "git --no-pager stash push --force"],
    ),
    ({"command": "git commit --no-verify"}, ["git commit -am x --no-verify"], ["git commit -m --no-verify"]),
    ({"command": "git push -f"}, ["git push --force"], ["git push --force-with-lease", "git push -u a"]),
    ({"command": "git commit --no-verify"}, ["git commit -nm x"], ["git commit -m -n", "git log -n 1"]),
    ({"command": "npm install -g"}, ["npm i --global a"], ["npm i a"]),
    ({"command": "cargo test --lib"}, ["cargo +nightly test -p a --lib"], ["cargo build --lib", "cargo test"]),
    ({"command": "rm -rf"}, ["rm -fr a", "rm -r -f a", "sudo rm -rfv a", "rm -R --force a"], ["rm -f a", "rm -r a"]),
    ({"command": "go test -race"}, ["go test -v -race ./..."], ["go test -run a -c -exec b"]),
    ({"command": "git add ."}, ["git add .", "git add ./"], ["git add .gitignore", "git add ./a"]),
    ({"command": "pytest", "unless": ["uv"]}, ["python3 -m pytest", ".venv/bin/pytest"], ["uv run pytest"]),
    ({"command": "./run.sh"}, ["bash run.sh", "./run.sh a"], ["cat run.sh", "bash -n run.sh"]),
    ({"command": "cd web && make"}, ["cd web; make", "(cd web/a && make)"], ["make", "(cd web); make"]),
    ({"command": "curl | sh"}, ["curl a | sudo sh"], ["curl a", "sh a"]),
    (
        {"command": "make test", "unless": ["APP_ENV=", "--dry-run"]},
        ["make test", "make -j4 lint test", "APP_ENV=a make lint && make test", "MY_APP_ENV=a make test"],
        [
            "APP_ENV=a make test",
            "make test APP_ENV=a",
            "export APP_ENV=a; make test",
            "make test --dry-run",
            "APP_ENV=a sh -c 'make test'",
            "make test-all",
        ],
    ),
    (
        {"unquoted_glob": OPTION_VALUE},
        ["grep -r a --include=*.go .", "ls && rg --glob=*.{a,b} x"],
        ["grep --include='*.go' a", 'grep "--include=*.go" a', "ls *.go", "a --b=\\*", "a --b=$?", "a --b=$(ls *)"],
    ),
    ({"command": "find", "unquoted_glob": "-name *"}, ["find . -name *.py"], ["find a/* -name '*.py'"]),
]


def is_due_before_command(trigger, line, unsandboxed=False):
    call = Call("shell", line, unsandboxed=unsandboxed, edits=lambda: shell_edits(line) if may_edit(line) else [])
    return due_before(trigger, call, None) is not None


def is_due_before_edit(trigger, edits):
    return due_before(trigger, Call("Edit", edits=lambda: edits), None) is not None


def is_due_at_finish(trigger, changed, runs):
    checks = {part: (1, passed) for run in runs for part, passed in verdicts_in(trigger, run).items()}
    return bool(
        due_at_finish(trigger, SimpleNamespace(changes=lambda: dict.fromkeys(changed, 1), checks=lambda *_: checks))
    )


@pytest.mark.parametrize(("fields", "refused", "not_before"), COMMANDS)
def test_commands_are_matched_as_parsed(fields, refused, not_before):
    due = Trigger(at="command", **fields)
    assert [line for line in refused + not_before if is_due_before_command(due, line)] == refused


def test_a_command_may_be_excused_outside_the_sandbox():
    due = Trigger(at="command", command="gh", unless_unsandboxed=True)
    assert [is_due_before_command(due, "gh pr view", unsandboxed=each) for each in (False, True)] == [True, False]


def test_edits_are_read_from_every_tool():
    due = Trigger(at="edit", paths=["app/"], adding="print(")
    adding = [
        {"file_path": "app/a.py", "old_string": "x", "new_string": "print(x)"},
        {"filePath": "app/b/a.py", "oldString": "print(1)", "newString": "print(1)\nprint(2)"},
        {"file_path": "app/a.py", "content": "print(1)"},
        {"file_path": "app/a.py", "edits": [{"old_string": "a", "new_string": "b"}, {"new_string": "print(1)"}]},
        {"command": PATCH.format("x", "print(x)")},
    ]
    others = [
        {"file_path": "app/a.py", "old_string": "print(1)", "new_string": "a = 1\nprint(2)"},
        {"file_path": "app/a.py", "content": "Blueprint(1)\npretty_print(1)"},
        {"file_path": "tests/a.py", "content": "print(1)"},
        {"file_path": "/tmp/app/a.py", "content": "print(1)"},
        {"patchText": PATCH.format("print(x)", "x")},
    ]
    assert [each for each in adding + others if is_due_before_edit(due, tool_edits(each))] == adding
    assert is_due_before_edit(due, recorded_edits("app/a.py", "-x\n+print(x)"))
    assert not is_due_before_edit(due, recorded_edits("README.md\napp/a.py", PATCH.format("x", "y")))


def test_edits_are_read_from_shell_lines():
    due = Trigger(at="edit", paths=["/app/*.py"], adding="print(")
    adding = ["echo 'print(1)' >> app/a.py", "cd app && cat > a.py <<E\nprint(1)\nE", "echo 'print(1)' | tee app/a.py"]
    adding += ["sed -i '' 's/log(/print(/' app/a.py", f"apply_patch <<'E'\n{PATCH.format('', 'print(1)')}\nE"]
    adding += ["git apply <<E\n--- a/app/a.py\n+++ b/app/a.py\n@@\n+print(1)\nE", "{ echo 'print(1)'; } > app/a.py"]
    others = ["sed -i 's/print(/log(/' app/a.py", "grep 'print(' app/a.py > a.py", "sed 's/a/print(/' app/a.py"]
    assert [line for line in adding + others if is_due_before_command(due, line)] == adding
    due = Trigger(at="edit", paths=["*.po"])
    editing = ["perl -pi -e 's/a/b/' de.po", "cp a de.po", "git rm de.po", "python -c \"open('de.po', 'w')\""]
    others = ["cat de.po", "cp de.po /tmp/de.po", "sed -n 1p de.po", "echo '> de.po'", "python -c \"open('de.po')\""]
    assert [line for line in editing + others if is_due_before_command(due, line)] == editing


@pytest.mark.parametrize(
    ("line", "exit_code", "output", "passed"),
    [
        ("make lint", 0, "", True),
        ("cd . && timeout 60 make lint test 2>&1", 0, "ERROR in a log\n3 passed", True),
        ("make lint", 2, "", False),
        ("make lint", 0, "Found 2 errors.", True),
        ("make lint", None, "", True),
        ("make -n lint", 0, "ruff check", False),
        ("make lint 2>&1 | tail -5", 0, "", True),
        ("make lint | grep -i error", 1, "", True),
        ("./configure && make lint | tail", 1, "", False),
        ("make lint --help", 0, "", False),
        ("make lint || true", 0, "a.py:1: E501", False),
        ("true || make lint", 0, "", False),
        ("false && make lint; true", 0, "", False),
        ("cd web && make lint; echo done", 0, "bash: line 1: cd: web: No such file or directory\ndone", False),
        ("echo make lint", 0, "All checks passed!", False),
        ("make lint | tail", 0, "All checks passed!", True),
        ("make lint | tail", 0, "All checks passed!\nmake: *** [lint] Error 1", False),
        ("make lint | tail; pytest | tail", 0, "3 passed", True),
        ("make lint && pytest", 1, "All checks passed!\n1 failed in 2s", True),
        ("set -o pipefail; make lint | tail", 0, "", True),
        ('make lint; echo "exit $?"', 0, "exit 0", True),
        ('make lint; echo "exit $?"', 0, "exit 2", False),
        ('make lint | tail; echo "exit $?"', 0, "exit 0", True),
        ("make lint && echo fine || echo bad", 0, "fine", True),
    ],
)
def test_a_check_that_ran_and_showed_no_failure_satisfies_a_trigger(line, exit_code, output, passed):
    due = Trigger(at="finish", require="make lint")
    assert is_due_at_finish(due, ["a.py"], [ShellRun(line, exit_code, output)]) != passed


@pytest.mark.parametrize("if_changed", [[], ["*.py"]])
def test_a_check_in_the_guarded_line_must_follow_its_edits_and_may_pass(if_changed):
    due = Trigger(at="command", command="git push", require="make lint", if_changed=if_changed)
    work = SimpleNamespace(changes=lambda: {"a.py": 1}, checks=lambda *_: {})
    refused = ["make lint || git push", "! make lint && git push", "make lint && sed -i s/a/b/ a.py && git push"]
    others = ["make lint || exit 1; git push", "touch a.py; make lint; git push", "make lint; ls > log; git push"]
    others += ["make lint && git push && touch a.py", "if make lint; then git push; fi"]
    calls = [Call("shell", line, edits=lambda line=line: shell_edits(line)) for line in refused + others]
    assert [call.line for call in calls if due_before(due, call, work) is not None] == refused


def test_finishing_depends_on_what_changed():
    both = Trigger(at="finish", require="npm run lint && npm test", if_changed=["*.ts"])
    lint, test, failing = ShellRun("npm run lint", 0, ""), ShellRun("npm run test", 0, ""), ShellRun("npm test", 1, "")
    runs = ([], [lint], [lint, test], [lint, test, failing])
    assert [is_due_at_finish(both, ["a.ts"], each) for each in runs] == [True, True, False, True]
    assert not is_due_at_finish(both, ["a.md"], [])
    log = Trigger(at="finish", paths=["CHANGELOG.md"])
    assert [is_due_at_finish(log, each, []) for each in ([], ["a"], ["a", "CHANGELOG.md"])] == [False, True, False]


def test_globs_name_what_git_would_ignore(repo):
    paths = ["a.po", "x/a.po", "app/a.py", "x/app/b/a.py", "app/b/c/d.py", "doc", "x/doc/a", "a*b", "axb", "B.py"]
    for glob in r"*.po /*.po app/ /app app/*.py app/** **/b/*.py app/**/d.py doc doc/ a\*b a?b [^a].py x/* **".split():
        (repo / ".gitignore").write_text(glob)
        ignored = subprocess.run(["git", "check-ignore", *paths], cwd=repo, capture_output=True, text=True).stdout
        assert [path for path in paths if matches_globs([glob], path)] == ignored.split(), glob
    assert [path for path in paths if matches_globs(["*.po", "!x/"], path)] == ["a.po"]
    assert not matches_globs(["**/" * 60 + "*a" * 60 + "?b"], "a/" * 200 + "a" * 250)


@given(st.lists(st.sampled_from([*" \n'\"\\;|&<>()$`*=-", "npm", "sed -i ", "tee ", "cd ", "sh -c ", "cp ", "<<E"])))
def test_no_line_raises(pieces):
    line = "".join(pieces)
    is_due_before_command(Trigger(at="edit", paths=["*"], adding="a"), line)
    is_due_at_finish(Trigger(at="finish", require="npm"), ["a"], [ShellRun(line, 1, line)])
    assert "npm" in line or not is_due_before_command(Trigger(at="command", command="npm"), line)


def test_a_trigger_is_said_in_plain_words_or_refused():
    said = in_words(Trigger(at="command", command="make test", unless=["APP_ENV="], unless_unsandboxed=True))
    assert said == "before running `make test`, unless it has `APP_ENV=` or runs outside the sandbox"
    said = in_words(Trigger(at="finish", require="make lint", if_changed=["*.py"]))
    assert said == "before finishing, if `*.py` changed and `make lint` has not passed since"
    for fields in ({}, {"command": "'"}, {"command": " "}, {"command": "a", "adding": "b"}, {"command": "a" * 501}):
        with pytest.raises(ValidationError):
            Trigger(at="command", **fields)
