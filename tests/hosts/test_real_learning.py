"""The learn command in the real coding agents, with a scripted model."""

import re
import shutil
from pathlib import Path

import pytest

from seasoned.hosts.setup import learn_command
from tests.support.agent import Claude
from tests.support.history import History, answer_to, lesson
from tests.support.host_model import HostModelServer, Mcp, Request, Tool
from tests.support.hosts import real_host

CHECKOUT = Path(__file__).parents[2]
KEPT, DROPPED = "Update the Chinese README too.", "Write the changelog first."
REQUESTS = 330  # more than any host passes on from an ordinary result
START = {
    "claude-code": ("/seasoned:learn", []),
    "codex": ("$seasoned:learn", ["-c", "mcp_optional_startup_grace_ms=30000"]),
    "gemini-cli": ("", ["-p", "/seasoned:learn"]),
    "opencode": ("", ["--command", "seasoned:learn"]),
}
RESUME = {"claude-code": ["--continue"], "gemini-cli": ["--resume", "latest"], "opencode": ["--continue"]}


class Reader:
    """A model that does as the command says, and notes the request in which it answered."""

    def __init__(self, host, server):
        self.host, self.server, self.answered_in = host, server, None

    def __call__(self, request: Request):
        last = request.results[-1] if request.results else ""
        is_subagent = "complete_task" in request.shown
        if not request.offers_tools or "made a digest" not in request.shown:
            return "Done."
        if self.answered_in:
            finishes = is_subagent and "Lessons that wait" in last
            return Tool("complete_task", {"result": {"response": "Two wait."}}) if finishes else "Two wait."
        if self.host == "gemini-cli" and not is_subagent:
            return Tool("invoke_agent", {"agent_name": "generalist", "prompt": learn_command.orders(forks=True)})
        if "That was the last page" not in last:
            page = re.search(r"Call learn with page=(\d+)", last)
            return Mcp("learn", {"page": int(page[1])} if page else {}, self.server)
        self.answered_in = request
        digest = "\n".join(request.results).replace("\\n", "\n")  # Codex shows a result as JSON
        answer = answer_to(digest, lesson(KEPT, "中文README"), lesson(DROPPED, "changelog again"))
        return Mcp("learn", {"answer": answer}, self.server)


def install_plugin(host, repo, market):
    for folder in (".claude-plugin", "plugin"):
        shutil.copytree(CHECKOUT / folder, market / folder)
    if host.name == "codex":
        host.run(repo, "features", "enable", "plugins")
    host.run(repo, "plugin", "marketplace", "add", str(market))
    host.run(repo, "plugin", "add" if host.name == "codex" else "install", "seasoned@seasoned")


@pytest.mark.parametrize(
    ("name", "by"), [*((name, "init") for name in START), ("claude-code", "plugin"), ("codex", "plugin")]
)
def test_one_command_gives_the_lessons_and_the_next_conversation_has_the_kept_one(
    name, by, cli, scope, repo, tmp_path, monkeypatch
):
    past = History(Path.home() / ".claude/projects/earlier", repo)
    past.add(*(f'Request {number}. Make the "{number}" page {"much " * 30}faster' for number in range(REQUESTS)))
    past.add("中文README又忘了", "you forgot the changelog again", times=2)
    with HostModelServer() as model:
        is_prefixed = (name, by) == ("claude-code", "plugin")
        model.respond = reader = Reader(name, "plugin_seasoned_seasoned" if is_prefixed else "seasoned")
        host = real_host(name, model, monkeypatch)
        if by == "plugin":
            install_plugin(host, repo, tmp_path / "market")
        else:
            cli("init", "--host", name, "--yes")
        command, arguments = START[name]
        if name == "claude-code":  # with no --allowedTools: the command brings its own permission
            host.run(repo, "-p", command)
        else:
            host.work(repo, command, *arguments)
        assert len(set(re.findall(r"Request (\d+)\. .*?faster", reader.answered_in.shown))) == REQUESTS
        if by == "plugin":
            return
        if name == "codex":
            host.run(repo, "exec", "--dangerously-bypass-hook-trust", "resume", "--last", "keep 1")
        else:
            host.work(repo, "keep 1", *RESUME[name])

    assert f"Follow this from now on: {KEPT}" in model.turns[-1].shown
    assert name == "codex" or "Request 7." not in model.turns[-1].shown  # it was read in a context of its own
    briefing = Claude(repo, "next").start()
    assert KEPT in briefing and DROPPED not in briefing
    assert not cli("scan", "--prompt").out  # nothing in that conversation counts as the user's words


def test_the_plugins_commands_are_the_ones_that_init_writes():
    assert (CHECKOUT / "plugin/commands/learn.md").read_text() == learn_command.for_claude_code()
    assert (CHECKOUT / "plugin/codex-skills/learn/SKILL.md").read_text() == learn_command.for_codex("learn")
