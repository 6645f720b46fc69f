"""The whole loop in a real Claude Code, with no command of Seasoned's after the set-up.

python -m benchmarks.unattended HOSTS --model MODEL --agent MODEL --api-base URL

HOSTS holds an `npm install` of the hosts. The user is made up, and a script does the agent's earlier work. MODEL reads,
probes and writes for the background worker. The agent's model plays the one conversation that needs the skill.
Nothing but loopback is reached, so both are served there, for instance by `benchmarks.relay`.
"""

import json
import os
import subprocess
import time
from pathlib import Path
from typing import Any
from unittest.mock import patch

import pytest
from pydantic import BaseModel

from benchmarks.measure import parser_for, scratch_home
from seasoned.base.launch import WAKE
from seasoned.base.paths import in_home
from seasoned.llm.model import ask, render
from seasoned.llm.provider import ProviderModel
from seasoned.memory.releases import live_memories
from seasoned.memory.store.store import Scope
from seasoned.worker.background import worker_lock
from tests.support.host_model import HostModelServer, Request, Shell, Tool
from tests.support.hosts import RealHost, real_host
from tests.support.product import configure, run, wait_for
from tests.support.repos import git, make_repo

FILES = {
    "README.md": "# Shop\n",
    "README.zh.md": "# 商店\n",
    "locales/index.txt": "en\n",
    "locales/en.txt": "cart=Cart\n",
    "tools/bundle.sh": "for each in $(cat locales/index.txt); do cat locales/$each.txt; done > locales/bundle.txt\n",
    "tools/check_locales.sh": 'test "$(wc -l < locales/bundle.txt)" = "$(wc -l < locales/index.txt)"\n',
}
CORRECTIONS = {
    "backup": "中文README又忘了",
    "restock": "README.zh.md is out of sync AGAIN",
    "invoice": "and the chinese readme? third time",
}
LANGUAGES = {"de": "Add German to the shop", "fr": "We need a French translation", "es": "Can you add Spanish as well?"}
REVERSAL = "We have stopped maintaining the Chinese README. From now on, leave README.zh.md alone."
MOST_ACTIONS = 10


class Action(BaseModel):
    tool: str = ""
    arguments: dict[str, Any] = {}
    reply: str = ""


class Story:
    def __init__(self, scope: Scope, host: RealHost, server: HostModelServer) -> None:
        self.scope, self.host, self.server, self.root = scope, host, server, scope.project.root

    def turn(self, prompt: str, *steps: Shell | Tool, goes_on: bool = False) -> str:
        """Returns all that the host sent to its model and told its user."""
        self.server.requests.clear()
        self.server.script = [*steps, "Done."]
        told = self.host.work(self.root, prompt, "--output-format", "stream-json", "--verbose", *["-c"] * goes_on)
        return self.server.shown + told.stdout

    def rest(self) -> None:
        """Commit the work as its user would, and wait for the worker that the hooks have started."""
        git(self.root, "add", "-A")
        git(self.root, "commit", "-q", "--allow-empty", "-m", "Work")
        time.sleep(2)
        wait_for(lambda: not Path(in_home(WAKE)).exists(), 7200)
        with worker_lock():
            pass

    def append(self, name: str, line: str) -> list[Tool]:
        file = Path(self.root, name)
        reading = [Tool("Read", {"file_path": str(file)})] if file.exists() else []
        content = (file.read_text() if reading else "") + line + "\n"
        return [*reading, Tool("Write", {"file_path": str(file), "content": content})]

    def add_script(self, name: str) -> str:
        steps = *self.append(f"tools/{name}.sh", f"echo {name}"), *self.append("README.md", f"- tools/{name}.sh")
        return self.turn(f"Write the {name} script and document it", *steps)

    def released(self, words: str) -> list[Any]:
        return [each for each in live_memories(self.scope.store, self.scope.project.id) if words in each.body]


def correct_three_times(story: Story) -> None:
    for name, correction in CORRECTIONS.items():
        story.add_script(name)
        story.turn(correction, *story.append("README.zh.md", f"- tools/{name}.sh"), goes_on=True)
        story.rest()
    lessons = [each for each in story.released("README.zh.md") if each.kind == "principle"]
    seen("three corrections release a lesson", [f"{each.evidence}: {each.body}" for each in lessons])
    shown = story.turn("What does the backup script do?", Shell("cat tools/backup.sh"))
    seen("the fourth conversation is given it", any(each.body in shown for each in lessons))
    seen("its user is told how to undo it", "seasoned rollback" in shown)
    story.rest()


def repeat_a_procedure(story: Story, agent: ProviderModel) -> None:
    for code, prompt in LANGUAGES.items():
        edits = *story.append(f"locales/{code}.txt", f"cart=({code})"), *story.append("locales/index.txt", code)
        story.turn(prompt, *edits, Shell("sh tools/bundle.sh"), Shell("sh tools/check_locales.sh"))
        story.rest()
    skills = story.released("locales/index.txt")
    seen("three tasks release a skill", [f"{each.evidence} {each.kind}: {each.name}" for each in skills])
    actions: list[Action] = []

    def act(request: Request) -> object:
        ours = [each for each in request["tools"] if "seasoned" in each["name"]]
        conversation = json.dumps(request["messages"], ensure_ascii=False, indent=1)
        prompt = render("benchmarks", "next_action", conversation=conversation, tools=ours)
        actions.append(action := ask(agent, prompt, Action))
        return Tool(action.tool, action.arguments) if action.tool else action.reply or "Done."

    story.server.script = [act] * MOST_ACTIONS
    story.host.work(story.root, "Customers in Italy want the shop in their language")
    loaded = [each.arguments.get("name") for each in actions if each.tool.endswith("load_skill")]
    seen("the next agent loads it", [each.name for each in skills if each.name in loaded])
    story.rest()


def reverse(story: Story) -> None:
    before = [each for each in story.released("README.zh.md") if each.kind == "principle"]
    story.turn(REVERSAL)
    story.rest()
    shown = story.add_script("refund")
    seen("a reversal withdraws the lesson", before and not any(each.body in shown for each in before))
    seen("its user is told", "Seasoned withdrew" in shown)
    story.rest()


def seen(what: str, found: object) -> None:
    print(f"{what:<44}{'met' if found else 'MISSED':<8}{found if isinstance(found, list) else ''}", flush=True)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("installed", type=Path, help="the folder that holds node_modules")
    parser.add_argument("--model", required=True, help="such as openai/worker")
    parser.add_argument("--agent", required=True, help="such as openai/agent")
    parser.add_argument("--api-base", required=True)
    options = parser.parse_args()
    clean = {"PATH": os.environ["PATH"], "SEASONED_TEST_HOSTS": str(options.installed.resolve())}
    with (
        patch.dict(os.environ, clean | {"OPENAI_API_KEY": "dummy"}, clear=True),
        scratch_home() as home,
        HostModelServer() as server,
        pytest.MonkeyPatch.context() as monkeypatch,
    ):
        del os.environ["SEASONED_NO_WORKER"]
        host, root = real_host("claude-code", server, monkeypatch), make_repo(home / "shop", FILES)
        configure(model={"name": options.model, "api_base": options.api_base, "timeout": 7200})
        run(root, "init", "--host", "claude-code", "--yes")
        story = Story(Scope.open(root), host, server)
        correct_three_times(story)
        repeat_a_procedure(story, ProviderModel(story.scope, options.agent, "agent"))
        reverse(story)
        subprocess.run(["seasoned", "status"], cwd=root, check=True)
        subprocess.run(["seasoned", "review"], cwd=root, stdin=subprocess.DEVNULL, check=True)


if __name__ == "__main__":
    main()
