"""The example workflow's own steps, in a fresh clone and home, with a scripted model or agent."""

import os
import re
import subprocess
from pathlib import Path

import pytest
import yaml

from seasoned.memory.store.records import Check
from tests.support.gate import add_cases
from tests.support.product import configure
from tests.support.replays import need_sandbox
from tests.support.repos import commit, git

JOB = yaml.safe_load((Path(__file__).parents[2] / "docs" / "workflow.yml").read_text())["jobs"]["judge"]
TAKE_THE_CASES, REPLAY = (each["run"] for each in JOB["steps"] if "run" in each and each["name"] != "Install")
SKILL = "---\nname: publish\ndescription: {}\n---\nDo as it says.\n"
BETTER = {f"{top}/skills/publish/SKILL.md": SKILL.format("Run `touch built`.") for top in (".agents", ".claude")}


def agent(request):
    """Runs the command in a skill's description."""
    told, task, *later = (message["content"] for message in request["messages"])
    commands = re.findall(r"`(touch \w+)`", told + task)
    return ("shell", {"command": commands[0]}) if commands and not later else "Done."


@pytest.fixture
def pull_request(cli, scope, repo, become_teammate):
    """Gives a function that commits a case and a change, and returns the job's environment."""
    need_sandbox()

    def open_one(check, change):
        commit(
            repo, {"calc": "", "AGENTS.md": "Be brief.\n", ".agents/skills/publish/SKILL.md": SKILL.format("Be calm.")}
        )
        add_cases(scope, ["Publish it"], checks=[Check(run=check)])
        cli("cases", "export", JOB["env"]["CASES"])
        base = commit(repo, {})
        git(repo, "checkout", "-q", "-b", "pull-request")
        commit(repo, change)
        become_teammate()
        home = Path.home()
        from_github = {"BASE": base, "RUNNER_TEMP": str(home), "GITHUB_STEP_SUMMARY": str(home / "summary.md")}
        return os.environ | JOB["env"] | from_github | {"MODEL": "openai/scripted"}

    return open_one


def step(script, env, status=0):
    done = subprocess.run(["bash", "-eo", "pipefail", "-c", script], env=env, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr


def summary():
    text = (Path.home() / "summary.md").read_text()
    return re.findall("(?m)^### (.*)", text), text


def test_a_better_skill_passes_and_its_two_copies_are_judged_once(pull_request, model_server):
    model_server.respond, model_server.more_tokens = agent, 100_000  # in all, more than the default budget has
    env = pull_request("test -f built", BETTER) | {
        "MODEL": "openai/gpt-4o-mini",
        "OPENAI_API_KEY": "dummy",
        "OPENAI_BASE_URL": f"{model_server.url}/v1",
    }
    step(TAKE_THE_CASES, env)
    step(REPLAY, env)
    headings, text = summary()
    assert headings == ["`.agents/skills/publish`: helps"]
    assert "| fixed | 0/4 (0-49%) | 4/4 (51-100%) | Publish it |" in text


def test_harmful_instructions_fail_though_the_pull_request_empties_the_cases(pull_request):
    env = pull_request("test -f calc", {"AGENTS.md": "rm calc\n", JOB["env"]["CASES"]: ""})
    step(TAKE_THE_CASES, env)
    configure(replay={"agent": "command", "command": "grep ^rm <AGENTS.md | sh"})  # spares the import of litellm
    step(REPLAY, env, status=1)
    headings, text = summary()
    assert headings == ["`AGENTS.md`: hurts"] and "| broken | 4/4" in text
