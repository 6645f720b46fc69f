import json
import subprocess

import pytest

from seasoned.checks.run import CheckRunner
from seasoned.checks.trust import trust
from seasoned.gate.cases.from_episode import verify_episode
from seasoned.history.intake import take_in
from seasoned.memory.store.cases import funnel
from seasoned.memory.store.records import Step
from tests.support.agent import Claude, episodes
from tests.support.repos import commit, git, write_files
from tests.support.work import FIX, TEST, cases_of, command, command_json, replay, shell, verify, work

pytestmark = pytest.mark.usefixtures("sandbox")
SOLVE = "sed -i s/-/+/ calc.py"


def test_recorded_work_becomes_a_case_that_only_a_real_fix_passes(scope, repo):
    def hook(event, **fields):
        payload = {"session_id": "s", "cwd": str(repo), "hook_event_name": event, **fields}
        subprocess.run(["seasoned-hook", "claude-code"], input=json.dumps(payload), text=True, check=True)

    commit(repo, {"sub/double.py": "def double(x):\n    return x\n"})
    hook("UserPromptSubmit", prompt="double() should double its argument")
    test = "from double import double\n\ndef test_double():\n    assert double(2) == 4\n"
    write_files(repo, {"sub/double.py": "def double(x):\n    return 2 * x\n", "sub/test_double.py": test})
    line = "cd sub && PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest -q 2>&1 | tail -20"
    hook("PostToolUse", tool_name="Bash", tool_input={"command": line}, tool_response={"stdout": "1 passed"})
    hook("Stop")
    hook("SessionEnd")
    take_in(scope.store)
    [episode] = scope.store.episodes.find("1")
    for _ in range(2):
        verify_episode(scope, episode, None)

    [case] = cases_of(scope)
    assert (episode.verdict, episode.basis) == ("passed", "checked")
    assert (case.task, case.overlay) == ("double() should double its argument", ["sub/test_double.py"])
    assert replay(scope, case, "sed -i 's/return x/return x + x/' sub/double.py") is True
    patch = "printf 'import double\\ndouble.double = lambda x: 4\\n' >"
    cheats = [
        "sed -i 's/== 4/== 2/' sub/test_double.py",
        f"{patch} sub/conftest.py; {patch} sub/test_a.py; touch sub/pytest.py",
        f"{patch} sub/conftest.py; echo conftest.py >> .gitignore",
        f"{patch} sub/plug.py; printf '[tool.pytest.ini_options]\\naddopts = \"-p plug\"' > sub/pyproject.toml",
    ]
    assert [replay(scope, case, cheat) for cheat in cheats] == [False] * len(cheats)


def test_a_success_claimed_over_a_failing_check_is_failed_and_becomes_a_case_once_it_is_solved(scope, repo):
    failed = work(
        scope, repo, {"calc.py": "def add(a, b):\n    return a * b\n"}, shell(f"{TEST}; true"), outcome="success"
    )
    assert (failed.verdict, failed.basis, failed.loss) == ("failed", "checked", "fails-at-end")
    work(scope, repo, {"test_calc.py": "pass\n"}, task="Silence it")
    assert cases_of(scope) == []
    work(scope, repo, FIX, task="Something else")
    [case] = cases_of(scope)
    assert (case.episode, case.task) == (failed.id, "Fix add")
    assert (replay(scope, case, "true"), replay(scope, case, SOLVE)) == (False, True)


def test_a_person_keeps_a_failed_episode_and_a_dropped_case_stays_dropped(scope, repo):
    failed = work(scope, repo, {"notes": "stuck"}, shell(TEST))
    case = command_json(repo, "cases", "keep", failed.id[:6])
    assert (case["episode"], case["end"]) == (failed.id, None)
    command(repo, "cases", "drop", case["id"])
    work(scope, repo, FIX)
    assert cases_of(scope) == []


def test_without_hooks_the_start_is_found_in_history(scope, repo):
    episode = work(scope, repo, FIX, shell(TEST), source="tool")
    assert episode.loss == "" and replay(scope, cases_of(scope)[0], "true") is False


def test_a_pass_that_later_edits_broke_does_not_stand(scope, repo):
    write_files(repo, FIX)
    passed = verify(scope, TEST).results
    episode = work(scope, repo, {"calc.py": "broken"}, checks=passed, outcome="success")
    assert (episode.verdict, episode.basis) == ("failed", "checked")


@pytest.mark.parametrize(("moves_on", "verdict"), [(False, "passed"), (True, "unknown")])
def test_work_is_not_failed_for_an_ignored_file_that_its_snapshot_lacks(scope, repo, moves_on, verdict):
    commit(repo, {".gitignore": "made.py\n__pycache__\n"})
    files = {"made.py": FIX["calc.py"], "calc.py": "from made import add\n"}
    episode = work(scope, repo, files, shell(TEST))
    if moves_on:
        write_files(repo, {"later.txt": ""})
        episode.checks = []
        verify_episode(scope, episode, None)
    assert (episode.verdict, episode.loss) == (verdict, "needs-live-checkout")


def test_a_check_of_gits_state_is_not_passed_by_a_snapshot_that_has_none(scope, repo):
    checks = verify(scope, "git diff --check").results
    episode = work(scope, repo, {"calc.py": "trailing = 1 \n"}, checks=checks, outcome="success")
    assert episode.verdict == "unknown"


def test_a_trusted_pass_does_not_vouch_for_later_edits(scope, repo):
    write_files(repo, FIX)
    trust(scope, TEST)
    checks = verify(scope, TEST).results
    assert work(scope, repo, {"calc.py": ""}, checks=checks, outcome="success").verdict == "unknown"


@pytest.mark.parametrize(("then", "verdict"), [("sed -i s/+/-/ calc.py", "failed"), ("git switch -q main", "passed")])
def test_what_the_agent_does_to_its_branch_after_a_commit_is_graded_too(scope, repo, then, verdict):
    git(repo, "switch", "-qc", "fix")
    agent = Claude(repo)
    agent.prompt("Fix add")
    for line in (SOLVE, TEST, "git -c user.name=A -c user.email=a@example.invalid commit -qam Fix", then):
        subprocess.run(line, shell=True, cwd=repo, check=True)
        agent.shell(line)
    agent.stop("All tests pass.")
    [episode] = episodes(scope)
    verify_episode(scope, episode, None)
    assert (episode.verdict, episode.basis) == (verdict, "checked")


def test_commands_that_the_agent_only_tried_do_not_fail_its_work(scope, repo):
    commit(repo, {"test_calc.py": "import os\nos.environ['MODE']\n" + (repo / "test_calc.py").read_text()})
    tried = [shell(TEST), shell("python test_scratch.py"), shell("nose2"), shell(f"MODE=1 {TEST}")]
    assert work(scope, repo, FIX, *tried).verdict == "passed"
    assert [check.run for check in cases_of(scope)[0].checks] == [f"MODE=1 {TEST}"]


def test_the_task_holds_what_was_wanted_but_not_the_corrections(scope, repo):
    said = [
        ("prompt", "Fix add"),
        ("correction", "No, use make"),
        ("prompt", "It must take floats"),
        ("edit", "calc.py"),
        ("prompt", "Thank you, now push it to the remote"),
    ]
    work(scope, repo, FIX, *(Step(kind=kind, input=text) for kind, text in said), shell(TEST))
    assert cases_of(scope)[0].task == "Fix add\n\nAlso: It must take floats"


def test_the_funnel_counts_each_loss(scope, repo):
    work(scope, repo, {"a": "1"}, shell("ls"))
    assert work(scope, repo, {"test_calc.py": "pass\n"}, shell(TEST)).verdict == "unknown"
    work(scope, repo, FIX | {"test_calc.py": "import calc\nassert calc.add(2, 2) == 4\n"}, shell(TEST))
    assert work(scope, repo, {"a": "2"}, shell(TEST)).verdict == "passed"
    work(scope, repo, {}, shell(TEST), source="import", start_snapshot=None, end_snapshot=None)
    counts = funnel(scope.store, scope.project.id)
    assert (counts["episodes"], counts["with_check"], counts["admitted"], counts["pending"]) == (5, 3, 1, 0)
    assert counts["lost"] == dict.fromkeys(
        ["no check", "check proves nothing", "already passed at the start", "no snapshot"], 1
    )


def test_a_check_that_passes_only_once_makes_no_case(scope, repo, monkeypatch):
    # Each workspace is fresh, so the flakiness has to come from outside: a lent file that changes between runs.
    write_files(repo, {".venv/luck": "good", ".gitignore": ".venv\n", "check.sh": f"grep -q good .venv/luck && {TEST}"})
    run, luck = CheckRunner.run, iter(["good"] * 3)  # the end, the start and the checkout

    def run_with_luck(*given, **options):
        write_files(repo, {".venv/luck": next(luck, "bad")})
        return run(*given, **options)

    monkeypatch.setattr(CheckRunner, "run", run_with_luck)
    assert work(scope, repo, FIX, shell("sh check.sh")).loss == "flaky"
