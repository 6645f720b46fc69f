"""`seasoned test`, `eval` and `learn` with a real agent process, real workspaces and real checks."""

import shlex
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from seasoned.checks.sandbox.scratch import scratch_root
from seasoned.llm.budget import spent_today
from seasoned.memory.store.records import Check
from tests.support.gate import add_cases, propose
from tests.support.model_server import schema_of
from tests.support.product import configure, seed, wait_for
from tests.support.replays import need_sandbox
from tests.support.repos import commit, write_files

# Sends the hook the event that its argument names, reads AGENTS.md, and runs the commands there that suit the task.
AGENT = r"""
import json, os, re, subprocess, sys
task = sys.stdin.read()
event = {"session_id": "s", "cwd": os.getcwd(), "hook_event_name": sys.argv[1], "source": "startup", "prompt": task}
told = subprocess.run(["seasoned-hook", "claude-code"], input=json.dumps(event), capture_output=True, text=True).stdout
if os.path.exists("AGENTS.md"):
    told += open("AGENTS.md").read()
verb = "touch" if "Publish" in task else "rm"
for command in re.findall(f"`({verb} [a-z]+)`", told):
    subprocess.run(command, shell=True)
"""


def add_a_case_to_fix(scope):
    return add_cases(scope, ["Publish the catalog price | list"], checks=[Check(run="test -f built")])


def add_a_case_to_break(scope):
    add_cases(scope, ["Tidy the catalog price list"], checks=[Check(run="test -f kept")])


@pytest.fixture
def no_cases(repo, scope):
    need_sandbox()
    commit(repo, {"kept": "", "AGENTS.md": "Be brief.\n"})
    return scope


@pytest.fixture
def project(no_cases):
    add_a_case_to_fix(no_cases)
    add_a_case_to_break(no_cases)
    return no_cases


@pytest.fixture
def agent(tmp_path):
    """It reads the briefing, which holds principles and only the names of skills."""
    (tmp_path / "agent.py").write_text(AGENT)
    return shlex.join([sys.executable, "-S", str(tmp_path / "agent.py"), "SessionStart"])


@pytest.mark.parametrize(
    ("advice", "verdict", "effects", "status"),
    [
        ("Run `touch built`.", "helps", ["fixed", "unchanged"], 0),
        ("Run `rm kept`.", "hurts", ["unchanged", "broken"], 1),
        ("Be careful.", "no-evidence", ["unchanged", "unchanged"], 0),
    ],
)
def test_any_skill_can_be_tried_and_nothing_is_released(
    cli, project, agent, tmp_path, advice, verdict, effects, status
):
    write_files(
        tmp_path / "trial", {"SKILL.md": f"---\ndescription: For the catalog price list. {advice}\n---\nDo it."}
    )
    prompted = agent.replace("SessionStart", "UserPromptSubmit")
    result = cli("test", tmp_path / "trial", "--agent-command", prompted, "--json", status=status).json
    assert (result["verdict"], [case["effect"] for case in result["cases"]]) == (verdict, effects)
    assert result["runs"] == project.store.trials.count("1")
    assert project.store.releases.count("1") == project.store.candidates.count("1") == 0


def test_a_name_from_the_list_can_be_tried(cli, no_cases, repo, agent):
    [fixed] = add_a_case_to_fix(no_cases)
    seed(no_cases, "build", "principle", "Always", "Run `touch built`.")
    skill = "---\ndescription: For the catalog price list. Run `rm kept`.\n---\nDo it."
    write_files(repo, {"build/notes.txt": "A folder that holds no skill.", ".agents/skills/tidy/SKILL.md": skill})
    assert {each["name"] for each in cli("list", "--json").json} == {"build", "tidy"}
    assert cli("test", "build", "--agent-command", agent, "--json").json["verdict"] == "helps"
    no_cases.store.cases.delete_having(id=fixed.id)
    add_a_case_to_break(no_cases)
    prompted = agent.replace("SessionStart", "UserPromptSubmit")
    assert cli("test", "tidy", "--agent-command", prompted, "--json", status=1).json["verdict"] == "hurts"
    assert "Did you mean 'build'?" in cli("test", "biuld", status=2).err
    assert "is a learned memory" in cli("test", "build", "--base", "HEAD", status=2).err


def test_an_agent_that_always_crashes_is_given_up_on_and_fails_the_command(cli, project, tmp_path):
    write_files(tmp_path / "trial", {"SKILL.md": "Be careful."})
    result = cli("test", tmp_path / "trial", "--agent-command", "sh nope.sh", "--json", status=3).json
    assert (result["verdict"], result["runs"] <= 6) == ("no-evidence", True)
    assert "nope.sh" in result["reason"]


def test_a_change_to_agents_md_is_tried_against_its_base_and_summarised(cli, no_cases, repo, agent, tmp_path):
    add_a_case_to_fix(no_cases)
    summary = tmp_path / "summary.md"
    assert "same as in HEAD" in cli("test", "AGENTS.md", "--agent-command", agent, status=3).err
    commit(repo, {"AGENTS.md": "Run `touch built`.\n"})
    cli("test", "AGENTS.md", "--base", "HEAD~", "--agent-command", agent, "--summary", summary, "--require-help")
    assert "`AGENTS.md`: helps" in summary.read_text()
    assert "| fixed | 0/4 (0-49%) | 4/4 (51-100%) | Publish the catalog price \\| list |" in summary.read_text()


def test_eval_runs_only_held_out_cases_against_no_memory(cli, project, agent):
    seed(project, "build", "principle", "Always", "Run `touch built`.")
    assert "no held-out cases" in cli("eval", "--agent-command", agent, "--json", status=3).json["reason"]
    [held_out] = add_cases(project, ["Publish"], checks=[Check(run="test -f built")], held_out=True)
    result = cli("eval", "--agent-command", agent, "--json").json
    assert (result["verdict"], [case["id"] for case in result["cases"]]) == ("helps", [held_out.id])
    assert project.store.fact(project.project.id, "last_eval")["with"] == 1
    assert (spent_today(project.store).runs, cli("status", "--json").json["cost"]["recent"]["runs"]) == (0, 8)


def processes_of(agent):
    script, found = shlex.split(agent)[2], []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            found += [process] * (script in " ".join(process.cmdline()))
    return found


def test_a_killed_gate_resumes_to_the_same_decision_and_leaves_nothing(cli, project, agent, model_server):
    model_server.use()
    harmless = {"reason": "It only builds.", "is_harmful": False}
    model_server.respond = lambda request: harmless if schema_of(request) == "HarmAnswer" else 418
    configure(replay={"agent": "command", "command": agent, "parallel": 1})
    propose(project, "Run `touch built`.", kind="principle")
    store, survivors = project.store, set()
    for stored in (1, 9):
        with subprocess.Popen(["seasoned", "learn"], cwd=project.project.root, stdout=subprocess.DEVNULL) as learner:
            wait_for(lambda stored=stored: store.trials.count("1") >= stored, 120)
            learner.kill()
        survivors |= {trial.id for trial in store.trials.find("1")}
    [decision] = cli("learn", "--json").json["decisions"]
    used = set(decision["trials_with"] + decision["trials_without"])
    assert decision["outcome"] == "release"
    assert survivors < used == {trial.id for trial in store.trials.find("1")}
    assert list(scratch_root().iterdir()) == []
    wait_for(lambda: not processes_of(agent))
