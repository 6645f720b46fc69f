"""`seasoned test`, `eval` and `learn` with a real agent process, real workspaces and real checks."""

import shlex
import subprocess
import sys

import pytest

from seasoned.memory.records.checks import Check
from seasoned.memory.scope import Scope
from seasoned.workspace.scratch import scratch_root
from tests.support.gate import add_cases, propose
from tests.support.product import configure, run, run_json, seed, wait_for
from tests.support.replays import need_sandbox
from tests.support.repos import commit, make_repo, write_files

# Asks the hook what memory fits its task, reads AGENTS.md, and runs the commands there that suit the task.
AGENT = r"""
import json, os, re, subprocess, sys
start = {"session_id": "s", "cwd": os.getcwd(), "hook_event_name": "SessionStart", "source": "startup"}
told = subprocess.run(["seasoned-hook", "claude-code"], input=json.dumps(start), capture_output=True, text=True).stdout
if os.path.exists("AGENTS.md"):
    told += open("AGENTS.md").read()
verb = "touch" if "Publish" in sys.stdin.read() else "rm"
for command in re.findall(f"`({verb} [a-z]+)`", told):
    subprocess.run(command, shell=True)
"""


@pytest.fixture
def project(tmp_path):
    need_sandbox()
    scope = Scope.open(make_repo(tmp_path / "project", {"kept": "", "AGENTS.md": "Be brief.\n"}))
    add_cases(scope, ["Publish the catalog price | list"], checks=[Check(run="test -f built")])
    add_cases(scope, ["Tidy up"], checks=[Check(run="test -f kept")])
    return scope


@pytest.fixture
def agent(tmp_path):
    (tmp_path / "agent.py").write_text(AGENT)
    return shlex.join([sys.executable, str(tmp_path / "agent.py")])


@pytest.mark.parametrize(
    ("advice", "verdict", "effects", "status"),
    [
        ("Run `touch built`.", "helps", ["fixed", "unchanged"], 0),
        ("Run `rm kept`.", "hurts", ["unchanged", "broken"], 1),
        ("Be careful.", "no-evidence", ["unchanged", "unchanged"], 0),
    ],
)
def test_any_skill_can_be_tried_and_nothing_is_released(project, agent, tmp_path, advice, verdict, effects, status):
    write_files(tmp_path / "trial", {"SKILL.md": f"---\ndescription: {advice}\n---\n{advice}"})
    result = run_json(project.project.root, "test", tmp_path / "trial", "--agent-command", agent, status=status)
    assert (result["verdict"], [case["effect"] for case in result["cases"]]) == (verdict, effects)
    assert result["runs"] == project.store.trials.count("1")
    assert project.store.releases.count("1") == project.store.candidates.count("1") == 0


def test_an_agent_that_always_crashes_is_given_up_on_and_fails_the_command(project, tmp_path):
    write_files(tmp_path / "trial", {"SKILL.md": "Be careful."})
    result = run_json(project.project.root, "test", tmp_path / "trial", "--agent-command", "sh nope.sh", status=3)
    assert (result["verdict"], result["runs"] <= 6) == ("no-evidence", True)
    assert "nope.sh" in result["reason"]


def test_a_change_to_agents_md_is_tried_against_its_base_and_summarised(project, agent, tmp_path):
    root, summary = tmp_path / "project", tmp_path / "summary.md"
    assert "same as in HEAD" in run(root, "test", "AGENTS.md", "--agent-command", agent, status=1).stderr
    commit(root, {"AGENTS.md": "Run `touch built`.\n"})
    run(root, "test", "AGENTS.md", "--base", "HEAD~", "--agent-command", agent, "--summary", summary, "--require-help")
    assert "`AGENTS.md`: helps" in summary.read_text()
    assert "| fixed | 0/4 (0-49%) | 4/4 (51-100%) | Publish the catalog price \\| list |" in summary.read_text()


def test_eval_runs_only_held_out_cases_against_no_memory(project, agent):
    assert "no held-out cases" in run_json(project.project.root, "eval", "--agent-command", agent)["reason"]
    [held_out] = add_cases(project, ["Publish"], checks=[Check(run="test -f built")], held_out=True)
    seed(project, "build", "principle", "Always", "Run `touch built`.")
    result = run_json(project.project.root, "eval", "--agent-command", agent)
    assert (result["verdict"], [case["id"] for case in result["cases"]]) == ("helps", [held_out.id])
    assert project.store.fact(project.project.id, "last_eval")["with"] == 1


def test_a_killed_gate_resumes_to_the_same_decision_and_leaves_nothing(project, agent, home):
    configure(replay={"agent": "command", "command": agent, "parallel": 1})
    propose(project, "Run `touch built`.", kind="principle")
    store, survivors = project.store, set()
    for stored in (1, 4, 9):
        with subprocess.Popen(["seasoned", "learn"], cwd=project.project.root, stdout=subprocess.DEVNULL) as learner:
            wait_for(lambda stored=stored: store.trials.count("1") >= stored, 120)
            learner.kill()
        survivors |= {trial.id for trial in store.trials.find("1")}
    [decision] = run_json(project.project.root, "learn")["decisions"]
    used = set(decision["trials_with"] + decision["trials_without"])
    assert decision["outcome"] == "release"
    assert survivors < used == {trial.id for trial in store.trials.find("1")}
    assert list(scratch_root().iterdir()) == []
