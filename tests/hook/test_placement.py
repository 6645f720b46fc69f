"""Work goes to the project that the user means: in a submodule, and in an editor with several roots."""

import os
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from mcp.types import Implementation, ListRootsResult, Root

from seasoned.memory.store.store import Scope
from tests.support.agent import Claude, episodes, fire, steps
from tests.support.product import connect, seed
from tests.support.repos import commit, git, make_repo
from tests.support.serving import call, listed


@pytest.fixture
def second(tmp_path):
    scope = Scope.open(make_repo(tmp_path / "second one", {"app.js": "let a"}))
    seed(scope, "pnpm", description="When installing", body="Use pnpm.")
    return scope


def cursor(roots, event, **fields):
    return fire("cursor", {"conversation_id": "c", "workspace_roots": roots, "hook_event_name": event, **fields})


@pytest.mark.parametrize("nested_as", ["submodule", "clone"])
@pytest.mark.parametrize("host_names_the_top", [False, True])
def test_entering_a_nested_checkout_keeps_the_episode_and_the_briefing(
    scope, repo, second, monkeypatch, nested_as, host_names_the_top
):
    adding = ["submodule", "add"] if nested_as == "submodule" else ["clone"]
    git(repo, "-c", "protocol.file.allow=always", *adding, "-q", second.project.root, "lib")
    commit(repo, {})
    seed(scope, "small-steps", "principle", "When unsure", "Take small steps.")
    agent = Claude(repo)
    if host_names_the_top:
        monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(repo))
    agent.prompt("Update the library")
    agent.base["cwd"] = str(repo / "lib")
    agent.shell("make")
    assert "Take small steps." in agent.start("compact")
    assert [each.task for each in episodes(scope)] == ["Update the library"]
    assert [each.cwd for each in steps(scope, "shell")] == ["lib"]
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    assert Claude(repo / "lib", "opened there").start() == ""


@pytest.mark.parametrize("shown_by", ["edit", "cwd", "cd"])
def test_a_turn_goes_to_the_root_that_it_works_in(scope, repo, second, home, shown_by):
    roots = [str(repo), root := second.project.root]
    calls = {
        "edit": {"tool_name": "Write", "tool_input": {"file_path": f"{root}/app.js"}, "cwd": str(repo)},
        "cwd": {"tool_name": "Shell", "tool_input": {"command": "make"}, "cwd": root},
        "cd": {"tool_name": "Shell", "tool_input": {"command": f"cd '{root}' && make"}},
    }
    assert f"For work in {root}:" in (briefing := cursor(roots, "sessionStart")["additional_context"])
    assert "Use pnpm." in briefing
    cursor(roots, "beforeSubmitPrompt", prompt="Rename the variable", generation_id="g")
    cursor(roots, "postToolUse", tool_name="Grep", tool_input={"pattern": "let"}, tool_use_id="1")
    cursor(roots, "postToolUse", tool_use_id="2", **calls[shown_by])
    cursor(roots, "stop")
    [done] = episodes(second)
    assert (done.task, episodes(scope)) == ("Rename the variable", []) and done.start_snapshot and done.end_snapshot
    assert [each.cwd for each in steps(second)] == ["", "", ""] and not list(home.glob("conversations/*/held/*/*"))
    assert shown_by != "edit" or steps(second, "edit")[0].input == "app.js"


def test_a_turn_that_names_no_path_goes_to_one_root(scope, repo, second):
    roots = [str(repo), second.project.root]
    cursor(roots, "beforeSubmitPrompt", prompt="Explain the design", generation_id="g")
    cursor(roots, "stop")
    assert ([each.task for each in episodes(scope)], episodes(second)) == (["Explain the design"], [])


@pytest.mark.anyio
@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_a_server_in_the_home_folder_asks_for_the_clients_roots(second, mode):
    async def roots(context):
        return ListRootsResult(roots=[Root(uri=Path(second.project.root).as_uri())])

    async with connect(Path.home(), mode=mode, list_roots_callback=roots) as client:
        assert await listed(client) == ["pnpm"]


@pytest.mark.anyio
async def test_a_server_in_the_home_folder_follows_the_editors_hooks(second):
    async with connect(Path.home()) as client:
        assert "`project`" in await call(client, "list_skills")
        cursor([second.project.root], "beforeSubmitPrompt", prompt="Install it")
        assert await listed(client) == ["pnpm"]
    async with connect(Path.home(), client_info=Implementation(name="claude-code", version="1")) as client:
        assert await listed(client) == []


@pytest.mark.anyio
async def test_a_server_serves_the_root_of_its_own_window_that_the_agent_works_in(repo, second, tmp_path):
    roots = [str(repo), second.project.root]
    env = os.environ | {"WORKSPACE_FOLDER_PATHS": ",".join(roots)}
    async with Client(StdioServerParameters(command="seasoned", args=["serve"], cwd=Path.home(), env=env)) as client:
        assert await listed(client) == [] and roots[1] in await call(client, "list_skills")
        cursor(roots, "postToolUse", tool_name="Shell", tool_input={"command": "ls"}, cwd=roots[1])
        assert await listed(client) == ["pnpm"]
        cursor([str(tmp_path)], "sessionStart")  # another window
        assert await listed(client) == ["pnpm"]


@pytest.mark.anyio
async def test_a_running_server_follows_its_folder(second, tmp_path):
    async with connect(second.project.root) as client:
        assert await listed(client) == ["pnpm"]
        os.rename(second.project.root, moved := tmp_path / "moved")
        answer = await call(client, "report_outcome", task="Tidy up", outcome="success")
    assert second.store.episodes.get(answer["episode"]).root == str(moved)
