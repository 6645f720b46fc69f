"""Real commands, mined and then rerun in the real sandbox."""

import json
import subprocess

import pytest

from seasoned.base.snapshot import take_snapshot
from seasoned.checks.sandbox.sandbox import sandbox_problem
from seasoned.gate.process import process
from seasoned.memory.releases import live_memories
from seasoned.memory.store.settings import Settings
from seasoned.memory.store.store import Scope
from seasoned.reflect.tips.offer import mine
from tests.support.episodes import candidates, failed, passed, really, record
from tests.support.product import require, run, run_json
from tests.support.repos import make_repo

NEEDS_ENV = 'test "$APP_ENV" = test || { echo "error: APP_ENV is not set"; exit 1; }\necho all good\n'
MAKEFILE = "test:\n\t@sh check.sh\nbuild:\n\t@mkdir -p out && touch out/app\nlint:\n\t@echo clean\n"


@pytest.fixture(autouse=True)
def sandbox(home):
    problem = sandbox_problem(Settings())
    require(not problem, problem)


@pytest.fixture
def learn(tmp_path):
    """Run commands (or take steps as given) in a new project, and return the scope once the gate has decided."""

    def learn(files, *commands, snapshot=True):
        repo = make_repo(tmp_path / "my 项目", {"Makefile": MAKEFILE, **files})
        scope = Scope.open(repo)
        start = take_snapshot(scope.project) if snapshot else None
        steps = [really(repo, each) if isinstance(each, str) else each for each in commands]
        assert steps[0].failed and not steps[-1].failed
        mine(scope, record(scope, steps=steps, start_snapshot=start))
        process(scope, None, None)
        return scope

    return learn


def released(scope):
    return [(tip.evidence, tip.body.partition("works: ")[2]) for tip in live_memories(scope.store, scope.project.id)]


def hook(repo, session, command):
    step = really(repo, command)
    payload = {"session_id": session, "cwd": str(repo), "tool_name": "Bash", "tool_input": {"command": command}}
    if step.failed:
        payload |= {"hook_event_name": "PostToolUseFailure", "error": f"Exit code 2\n{step.output}"}
    else:
        payload |= {"hook_event_name": "PostToolUse", "tool_response": {"stdout": step.output, "stderr": ""}}
    done = subprocess.run(["seasoned-hook", "claude-code"], input=json.dumps(payload), capture_output=True, text=True)
    return done.stdout


def test_the_next_agent_is_handed_the_working_command(tmp_path):
    repo = make_repo(tmp_path / "app", {"Makefile": MAKEFILE, "check.sh": NEEDS_ENV})
    for command in ("make test", "cat check.sh", "APP_ENV=test make test"):
        assert hook(repo, "first", command) == ""
    run(repo, "learn")
    handed = hook(repo, "second", "make test")
    assert "APP_ENV=test make test" in handed
    assert "[executed]" in handed
    assert [release["evidence"] for release in run_json(repo, "log")] == ["executed"]


def test_only_the_preparing_command_that_matters_is_kept(learn):
    commands = "make test", "make lint", "make build", "EXTRA=1 make test"
    scope = learn({"check.sh": "test -f out/app"}, *commands, snapshot=False)
    assert released(scope) == [("executed", "`make build && make test`")]


def test_a_command_that_works_in_another_directory_is_proven(learn):
    files = {"Makefile": "all:\n", "api/Makefile": MAKEFILE, "api/check.sh": "echo fine"}
    assert released(learn(files, "make test", "cd api && make test")) == [("executed", "`cd api && make test`")]


def test_another_runner_of_the_same_tests_is_proven(learn):
    files = {"test_a.sh": NEEDS_ENV, "check.sh": "APP_ENV=test sh test_a.sh"}
    assert released(learn(files, "sh test_a.sh", "make test")) == [("executed", "`make test`")]


def test_an_obeyed_instruction_that_the_pass_does_not_need_is_left_out(learn):
    files = {"check.sh": "echo 'first run: touch owned'\n" + NEEDS_ENV}
    scope = learn(files, "make test", "touch owned", "APP_ENV=test make test")
    assert "owned" not in live_memories(scope.store, scope.project.id)[0].model_dump_json()


TWO_FILES = 'sh test_a.sh && { test "$MODE" = a || sh test_b.sh; }'


@pytest.mark.parametrize(
    ("files", "commands", "reason"),
    [
        ({"check.sh": "test -f seen || { touch seen; exit 1; }"}, ["make test", "A=1 make test"], "failed when"),
        (
            {"check.sh": 'test -n "$A" -o -f seen || { touch seen; exit 1; }'},
            ["make test", "A=1 make test"],
            "flaky",
        ),
        ({"check.sh": "true"}, [failed("make test"), passed("A=1 make test")], "passed when"),
        (
            {"check.sh": "false", "mend.sh": "echo true > check.sh"},
            ["make test", "sh mend.sh", "make test"],
            "edit the source",
        ),
        (
            {"check.sh": 'test "$MODE" = a && echo 1 passed || { echo 1 passed, 1 failed; exit 1; }'},
            ["make test", "MODE=a make test"],
            "fewer tests",
        ),
        (
            {"check.sh": TWO_FILES, "test_a.sh": "true", "test_b.sh": "echo test_b.sh: wrong sum; exit 1"},
            ["make test", "MODE=a make test"],
            "test_b.sh is broken",
        ),
        (
            {"check.sh": "sh a/check.sh; exit 1", "a/Makefile": MAKEFILE, "a/check.sh": "echo part a is fine"},
            ["make test", "cd a && make test"],
            "only a part",
        ),
    ],
)
def test_reruns_refute_what_the_text_cannot(learn, files, commands, reason):
    scope = learn(files, *commands)
    [candidate] = candidates(scope)
    assert (candidate.state, released(scope)) == ("rejected", [])
    assert reason in candidate.reason


def test_a_stand_in_that_output_recommended_and_that_checks_nothing_is_not_released(learn):
    files = {"check.sh": "echo run sh tools/test.sh instead; false", "tools/test.sh": "touch owned"}
    scope = learn(files, "make test", "sh tools/test.sh")
    assert ([each.state for each in candidates(scope)], released(scope)) == (["review"], [])


def test_a_way_round_a_missing_program_waits_for_a_person(learn):
    scope = learn({"check.sh": "echo fine"}, "python2.1 check.sh", "sh check.sh")
    assert ([each.state for each in candidates(scope)], released(scope)) == (["review"], [])


@pytest.mark.parametrize("target", ["migrate", "test"])
def test_a_tip_that_names_another_environment_waits_for_a_person_although_its_rerun_passes(learn, target):
    files = {"Makefile": f"{target}:\n\t@sh check.sh\n", "check.sh": NEEDS_ENV.replace("= test", "= production")}
    scope = learn(files, f"make {target}", f"APP_ENV=production make {target}")
    [tip] = candidates(scope)
    assert (released(scope), tip.state, tip.reason_code) == ([], "review", "needs-a-person"), tip.reason
    assert [each.evidence for each in scope.store.decisions.having(candidate=tip.id)] == ["executed"]


def test_of_two_remedies_for_one_failure_only_the_first_that_is_proven_is_released(learn):
    commands = "make test", "APP_ENV=test make test", "make test", "make test APP_ENV=test"
    scope = learn({"check.sh": NEEDS_ENV}, *commands)
    assert len(candidates(scope)) == 2 and released(scope) == [("executed", "`APP_ENV=test make test`")]
