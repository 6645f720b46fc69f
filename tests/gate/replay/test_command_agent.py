import shlex
import sys
import venv
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from seasoned.base.errors import SeasonedError
from seasoned.base.paths import PAUSED
from seasoned.gate.replay.arms import Arm
from seasoned.gate.replay.executor import LocalExecutor
from seasoned.gate.replay.external_agents import make_agent
from seasoned.llm.budget import BudgetError, spent_today
from tests.support.product import configure, wait_for
from tests.support.replays import FIX, TASK, candidate, make_case, need_sandbox, replay
from tests.support.repos import git, write_files

MCP_AGENT = """
import asyncio, os, re, subprocess, sys
from mcp import Client, StdioServerParameters
from words import DONE

async def main():
    bare = {name: os.environ[name] for name in ("HOME", "PATH")}
    async with Client(StdioServerParameters(command="seasoned", args=["serve"], env=bare)) as client:
        listing = (await client.call_tool("list_skills", {"query": sys.stdin.read()})).content[0].text
        for name in re.findall(r"(?m)^- (\\S+)", listing):
            skill = (await client.call_tool("load_skill", {"name": name, "file": "how.txt"})).content[0].text
            subprocess.run(skill, shell=True)
        await client.call_tool("report_outcome", {"task": "x", "outcome": "success"})
    print(DONE)

asyncio.run(main())
"""
HOOK = """printf '{"hook_event_name": "%s", "session_id": "s", "cwd": "%s", "tool_name": "Bash", "tool_use_id": "%s",
"tool_input": {"command": "ls"}, "tool_response": {"stdout": ""}}' $1 "$PWD" $2 | seasoned-hook claude-code"""


def played(scope, command, *arms):
    return replay(scope, make_case(scope), *(arms or [Arm.empty()]), agent=make_agent(scope, command))


def test_an_agent_outside_the_project_gets_its_arms_skill_through_a_bare_mcp_client(scope, tmp_path, home):
    skill = {"sums/SKILL.md": "---\ndescription: Repair the calculator\n---\nSee how.txt", "sums/how.txt": FIX}
    write_files(tmp_path, {"agent.py": MCP_AGENT, "words.py": "DONE = 'Finished'", **skill})
    command, arm = shlex.join([sys.executable, str(tmp_path / "agent.py")]), Arm.current(scope)
    without, with_it = played(scope, command, arm, arm.with_skill_folder(tmp_path / "sums"))
    assert (without.passed, without.loaded, without.final_message) == (False, [], "Finished")
    assert (with_it.passed, with_it.loaded) == (True, ["sums"])
    assert scope.store.episodes.count("1") == 0
    assert not list((home / "workspaces").iterdir())


def test_hooks_brief_it_and_count_its_steps_up_to_the_cap(scope):
    configure(replay={"max_steps": 2})
    steps = f"hook SessionStart 0; {FIX}; hook PostToolUse 1; hook PostToolUse 2; sleep 100"
    principle = candidate(scope, "small-steps", "Take small steps", "principle")
    [run] = played(scope, f"hook() {{ {HOOK}; }}; {steps}", Arm.empty().with_candidate(principle))
    assert (run.passed, run.steps, run.shown) == (True, 2, ["small-steps"])
    assert "Take small steps" in run.final_message


def test_a_hook_that_fails_to_deliver_makes_the_run_no_evidence(scope):
    [run] = played(scope, f'hook() {{ {HOOK}; }}; echo damaged > "$SEASONED_HOME/seasoned.db"; hook SessionStart 0')
    assert (run.passed, run.finished) == (None, False) and "could not deliver" in run.evidence


def test_it_has_the_task_and_its_key_but_not_the_real_home_or_checkout(scope, repo, home, monkeypatch):
    monkeypatch.setenv("AGENT_SETTING", "kept")
    database, live = shlex.quote(str(scope.store.path)), shlex.quote(str(repo / "calc.py"))
    script = home.parent / "agent.sh"
    script.write_text(f"cat; echo $AGENT_SETTING; test -e {database} && echo seen; echo x > {live}; touch ~/x; true")
    [run] = played(scope, f"sh {script} {database} {home.parent.parent}")  # naming them must not show them
    assert run.final_message == f"{TASK}kept"
    assert git(repo, "status", "--short") == "" and not (Path.home() / "x").exists()


def test_what_one_run_writes_to_its_arm_reaches_no_other(scope):
    configure(replay={"parallel": 1})
    runs = played(scope, 'ls "$SEASONED_HOME/skills"; touch "$SEASONED_HOME/skills/left"', Arm.empty(), Arm.empty())
    assert [(run.finished, run.final_message) for run in runs] == [(True, "")] * 2


def test_a_script_newer_than_the_case_is_there_and_editing_it_makes_another_agent(scope, repo):
    case = make_case(scope)
    write_files(repo, {"agent.sh": FIX})
    agent = make_agent(scope, "sh agent.sh")
    assert replay(scope, case, Arm.empty(), agent=agent)[0].passed
    write_files(repo, {"agent.sh": "true"})
    assert make_agent(scope, "sh agent.sh").identity != agent.identity


def test_a_script_runs_under_the_environment_that_its_first_line_names(scope, tmp_path_factory):
    environment, script = tmp_path_factory.mktemp("environment"), tmp_path_factory.mktemp("tools") / "agent"
    venv.create(environment, symlinks=True)
    write_files(next(environment.glob("lib/*/site-packages")), {"greeting.py": "print('Hello')"})
    script.write_text(f"#!{environment}/bin/python\nimport greeting")
    script.chmod(0o755)
    [run] = played(scope, str(script))
    assert run.final_message == "Hello", run.evidence


def test_a_crash_is_no_evidence_but_running_out_of_time_is_graded(scope):
    configure(replay={"timeout": 1})
    [crashed], [slow] = played(scope, "no-such-agent"), played(scope, "sleep 100")
    assert (crashed.passed, crashed.finished) == (None, False) and "no-such-agent" in crashed.evidence
    assert (slow.passed, slow.finished) == (False, True)


@pytest.mark.parametrize("command", ["", " ", "python 'agent.py"])
def test_an_unreadable_command_is_refused(scope, command):
    with pytest.raises(SeasonedError, match="agent's command"):
        make_agent(scope, command)


def test_parallel_runs_stop_at_the_budget(scope):
    need_sandbox()
    configure(budget={"runs": 2}, replay={"parallel": 4})
    case = make_case(scope)
    with LocalExecutor(scope, make_agent(scope, "true")) as executor:
        errors = [future.exception() for future in [executor.submit(case, Arm.empty()) for _ in range(4)]]
    assert sum(isinstance(error, BudgetError) for error in errors) == errors.count(None) == 2
    assert spent_today(scope.store).runs == 2


def test_pausing_ends_a_running_agent(scope, home):
    need_sandbox()

    def sleepers():
        with suppress(psutil.NoSuchProcess):
            return [child for child in psutil.Process().children(recursive=True) if child.name() == "sleep"]

    with LocalExecutor(scope, make_agent(scope, "sleep 100")) as executor:
        future = executor.submit(make_case(scope), Arm.empty())
        [sleeper] = wait_for(sleepers)
        (home / PAUSED).touch()
        with pytest.raises(BudgetError, match="paused"):
            future.result()
    wait_for(lambda: not sleeper.is_running())
