"""The real coding agents, connected by `seasoned init`, working against a scripted model."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from seasoned.checks.sandbox.sandbox import sandbox_problem
from seasoned.hook.payloads import EVENTS
from tests.support.history import answer_to, lesson
from tests.support.host_model import HostModelServer, Mcp, Shell, Tool
from tests.support.hosts import BINARIES, real_host
from tests.support.product import require, run, run_json, seed
from tests.support.repos import git, write_files

CHECKOUT = Path(__file__).parents[2]
TASK = "Fix the failing test of the calculator"
FAILING = "python3 test_calc.py"
PRINCIPLE, TIP = "Read the whole module before editing it", "The operator in calc.py is the usual suspect"


@pytest.fixture
def home(home, monkeypatch):
    """A Seasoned home that only the registered commands can know of."""
    awkward = home.parent / "the user's 记忆"
    monkeypatch.setenv("SEASONED_HOME", str(awkward))
    return awkward


@pytest.fixture
def memory(scope):
    seed(scope, "read-first", kind="principle", description="When a module is new to you", body=PRINCIPLE)
    trigger = {"at": "after", "command": FAILING}
    seed(
        scope,
        "suspect-operator",
        kind="tip",
        description="When the calculator test fails",
        body=TIP,
        triggers=[trigger],
    )


def unactivated():
    """The environment of a host that was started from a dock."""
    path = [folder for folder in os.environ["PATH"].split(os.pathsep) if folder != str(Path(sys.executable).parent)]
    return {name: value for name, value in os.environ.items() if name != "SEASONED_HOME"} | {
        "PATH": os.pathsep.join(path)
    }


def assert_recorded_and_advised(scope, name, model):
    run(scope.project.root, "learn")
    [listed] = run_json(scope.project.root, "episodes")
    assert TASK in listed["task"]
    assert scope.store.episodes.get(listed["id"]).host == name
    [failed] = [step for step in scope.store.steps(listed["id"]) if step.kind == "shell"]
    assert (failed.input, failed.exit_code, failed.failed) == (FAILING, 1, True)
    assert "add(1, 2) != 3" in failed.output
    assert TIP not in failed.output
    assert PRINCIPLE in model.turns[0].shown
    assert model.turns[1].shown.count(TIP) > model.turns[0].shown.count(TIP)
    assert "read-first" in scope.store.episodes.get(listed["id"]).shown


@pytest.mark.parametrize("name", BINARIES)
def test_a_host_is_recorded_and_gets_the_briefing_and_a_tip(name, scope, repo, memory, monkeypatch):
    seed(scope, "release-notes", description="Write the notes for a release")
    with HostModelServer(Shell(FAILING), Mcp("list_skills", {"query": "release notes"})) as model:
        host = real_host(name, model, monkeypatch)
        run(repo, "init", "--host", name, "--yes")
        host.work(repo, TASK, env=unactivated())

    assert_recorded_and_advised(scope, name, model)
    assert "- release-notes [approved]" in model.turns[-1].results[-1]
    assert not git(repo, "status", "--porcelain")


def test_an_opencode_subagent_works_within_its_parents_episode(scope, repo, memory, monkeypatch):
    delegate = Tool("task", {"description": "Test", "prompt": "Run the test", "subagent_type": "general"})
    with HostModelServer(delegate, Shell(FAILING), "It fails.") as model:
        host = real_host("opencode", model, monkeypatch)
        run(repo, "init", "--host", "opencode", "--yes")
        host.work(repo, TASK)

    run(repo, "learn")
    [episode] = run_json(repo, "episodes")
    steps = scope.store.steps(episode["id"])
    assert [step.input for step in steps if step.kind in ("prompt", "shell")] == [TASK, FAILING]


def test_claude_code_lists_loads_verifies_and_reports(scope, repo, home, monkeypatch):
    require(not sandbox_problem(scope.settings), "needs a sandbox")
    topics = {"arithmetic": "Repair a wrong sum in a calculator", "deploy": "Ship to staging", "style": "Format code"}
    skills = {
        f"{name}/SKILL.md": f"---\ndescription: {text}\n---\nSteps for {name}.\n" for name, text in topics.items()
    }
    write_files(home / "skills", skills)
    verify = Mcp("verify_subtask", {"goal": "The test passes", "checks": [{"run": FAILING}]})
    script = [
        Mcp("list_skills", {"query": "wrong sum in the calculator"}),
        Mcp("load_skill", {"name": "arithmetic"}),
        verify,
        Shell("printf 'def add(a, b):\\n    return a + b\\n' > calc.py"),
        verify,
        Mcp("report_outcome", {"task": TASK, "outcome": "success"}),
    ]
    with HostModelServer(*script) as model:
        host = real_host("claude-code", model, monkeypatch)
        run(repo, "init", "--host", "claude-code", "--yes")
        host.work(repo, TASK, env=unactivated())

    listing, skill, before, _, after, report = model.turns[-1].results
    assert "- arithmetic [untested]: Repair a wrong sum" in listing
    assert "Steps for arithmetic." not in listing
    assert "Steps for arithmetic." in skill
    assert '"verdict":"failed"' in before
    assert '"verdict":"passed"' in after
    run(repo, "learn")
    [episode] = run_json(repo, "episodes")
    assert episode["id"] in report
    assert (episode["verdict"], episode["basis"]) == ("passed", "checked")


@pytest.mark.parametrize(("name", "verb"), [("claude-code", "install"), ("codex", "add")])
def test_the_plugin_connects_a_host_without_init(name, verb, scope, repo, memory, tmp_path, monkeypatch):
    market = tmp_path / "market"
    for folder in (".claude-plugin", "plugin"):
        shutil.copytree(CHECKOUT / folder, market / folder)
    hooks = json.loads((market / "plugin" / "hooks" / f"{name}.json").read_text())["hooks"]
    assert tuple(hooks) == EVENTS[name]
    prefix = "plugin_seasoned_" if name == "claude-code" else ""
    seed(scope, "release-notes", description="Write the notes for a release")
    with HostModelServer(Shell(FAILING), Mcp("list_skills", {"query": "release notes"}, f"{prefix}seasoned")) as model:
        host = real_host(name, model, monkeypatch)
        if name == "codex":
            host.run(repo, "features", "enable", "plugins")
        host.run(repo, "plugin", "marketplace", "add", str(market))
        host.run(repo, "plugin", verb, "seasoned@seasoned")
        host.work(repo, TASK, *([] if prefix else ["-c", "mcp_optional_startup_grace_ms=30000"]))

    assert_recorded_and_advised(scope, name, model)
    assert "- release-notes [approved]" in model.turns[-1].results[-1]
    assert "through the plugin" in run(repo, "init", "--host", name, "--yes").stdout


def test_a_lesson_kept_in_scan_reaches_claude_code_in_the_next_conversation(repo, tmp_path, monkeypatch):
    rule = "never touch the .po files"
    with HostModelServer("Understood.") as model:
        host = real_host("claude-code", model, monkeypatch)
        host.work(repo, f"Remember for next time: {rule}")
        answer = answer_to(run(repo, "scan", "--prompt").stdout, lesson(rule, ".po files"))
        (tmp_path / "answer").write_text(json.dumps(answer))
        [found] = run_json(repo, "scan", "--answer", str(tmp_path / "answer"))
        run(repo, "review", "approve", found["id"])
        run(repo, "init", "--host", "claude-code", "--yes")
        host.work(repo, TASK)

    assert TASK in model.turns[-1].shown and "Remember for next time" not in model.turns[-1].shown
    assert rule in model.turns[-1].shown
