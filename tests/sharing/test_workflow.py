"""The example workflow's own steps, in a fresh clone and home, with a scripted model."""

import os
import re
import subprocess
from pathlib import Path

import pytest
import yaml

from seasoned.memory.records.checks import Check
from tests.support.gate import add_cases
from tests.support.replays import need_sandbox
from tests.support.repos import commit, git

JOB = yaml.safe_load((Path(__file__).parents[2] / "docs" / "workflow.yml").read_text())["jobs"]["judge"]
SKILL = "---\nname: publish\ndescription: {}\n---\nDo as it says.\n"
BETTER = {f"{top}/skills/publish/SKILL.md": SKILL.format("Run `touch built`.") for top in (".agents", ".claude")}


def agent(request):
    """Runs a command from the project's instructions or a skill's description, if one suits its task."""
    told, task, *later = (message["content"] for message in request["messages"])
    commands = re.findall(rf"`({'touch' if 'Publish' in task else 'rm'} \w+)`", told + task)
    return ("shell", {"command": commands[0]}) if commands and not later else "Done."


@pytest.mark.parametrize(
    ("change", "status", "heading", "flip"),
    [
        (BETTER, 0, "`.agents/skills/publish`: helps", "| fixed | 0/4 (0-49%) | 4/4 (51-100%) | Publish it |"),
        ({"AGENTS.md": "Run `rm calc`.\n", ".agents/cases.zip": ""}, 1, "`AGENTS.md`: hurts", "| broken | 4/4"),
    ],
    ids=["skill", "instructions"],
)
def test_a_pull_request_is_judged(cli, scope, repo, become_teammate, model_server, change, status, heading, flip):
    need_sandbox()
    commit(repo, {"calc": "", "AGENTS.md": "Be brief.\n", ".agents/skills/publish/SKILL.md": SKILL.format("Be calm.")})
    add_cases(scope, ["Publish it"], checks=[Check(run="test -f built")])
    add_cases(scope, ["Tidy up"], checks=[Check(run="test -f calc")])
    cli("cases", "export", JOB["env"]["CASES"])
    base = commit(repo, {})
    git(repo, "checkout", "-q", "-b", "pull-request")
    commit(repo, change)
    become_teammate()
    model_server.respond, summary = agent, Path.home() / "summary.md"
    from_github = {"BASE": base, "RUNNER_TEMP": str(Path.home()), "GITHUB_STEP_SUMMARY": str(summary)}
    model = {"MODEL": "openai/scripted", "OPENAI_API_KEY": "dummy", "OPENAI_BASE_URL": f"{model_server.url}/v1"}
    env = os.environ | JOB["env"] | from_github | model
    scripts = [step["run"] for step in JOB["steps"] if "run" in step and step["name"] != "Install"]
    done = [subprocess.run(["bash", "-eo", "pipefail", "-c", each], env=env, capture_output=True) for each in scripts]
    assert [each.returncode for each in done] == [0, status], done
    assert re.findall("(?m)^### (.*)", summary.read_text()) == [heading]
    assert flip in summary.read_text()
