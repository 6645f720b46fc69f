import shutil
import time
from unittest.mock import patch

import psutil
import pytest

from seasoned.checks.sandbox.snapshots import Snapshots
from seasoned.gate.cases.task_text import requests
from seasoned.memory.store.jobs import due
from tests.support.agent import Claude, episodes, steps
from tests.support.product import connect, wait_for
from tests.support.repos import commit, git

FIXED = "def add(a, b):\n    return a + b\n"


def test_an_episode_runs_over_follow_ups_with_its_snapshots(scope, repo):
    agent = Claude(repo)
    agent.prompt("Fix add")
    agent.shell("pip install x")
    agent.prompt("No, use uv, not pip")
    agent.prompt("Also add a docstring")
    (repo / "calc.py").write_text(FIXED)
    agent.stop()
    assert episodes(scope)[0].state == "open" and due(scope.store, scope.project.id, "mine")
    (repo / "mine.txt").write_text("the user's own later work")
    agent.end()
    [episode] = episodes(scope)
    assert (episode.task, episode.state, episode.corrected) == ("Fix add", "closed", False)
    assert [step.kind for step in steps(scope)] == ["prompt", "shell", "prompt", "prompt", "message"]
    assert Snapshots(scope.project).changed(episode.start_snapshot, episode.end_snapshot) == ["calc.py"]
    assert [job.subject for job in due(scope.store, scope.project.id, "verify")] == [episode.id]


def test_a_commit_closes_it_and_leaves_no_empty_episode_behind(scope, repo):
    agent = Claude(repo)
    agent.prompt("Fix add")
    agent.shell("git commit -m x", "a hook refused", code=1)
    agent.edit(repo / "calc.py")
    agent.shell("git add -A && git -c a=b commit -m x")
    agent.shell("git push")
    agent.stop()
    agent.prompt("Thanks!")
    agent.stop("Glad to help.")
    agent.prompt("Write a README")
    agent.edit(repo / "README")
    agent.stop()
    commit(repo, {"README": "by hand, in another terminal"})
    agent.prompt("Add a licence to it")
    agent.edit(repo / "README")
    agent.stop()
    expected = [("Fix add", "closed"), ("Write a README", "closed"), ("Add a licence to it", "open")]
    assert [(episode.task, episode.state) for episode in episodes(scope)] == expected


def test_a_new_request_begins_an_episode_unless_the_agent_is_at_work(scope, repo):
    agent = Claude(repo)
    agent.prompt("Fix add")
    agent.edit(repo / "calc.py")
    agent.prompt("Rename the billing module")
    agent.edit(repo / "billing.py")
    agent.stop()
    agent.prompt("tests still fail")
    agent.edit(repo / "calc.py")
    agent.stop()
    agent.send("UserPromptSubmit", prompt="Investigate the deploy", source="loop_wakeup")
    agent.prompt("<system_instruction>Be brief</system_instruction> Upgrade Django")
    assert [(each.task, each.state) for each in episodes(scope)] == [("Fix add", "closed"), ("Upgrade Django", "open")]


@pytest.mark.parametrize("intake", ["after each turn", "at the end"])
def test_two_finished_tasks_have_their_own_prompts_and_snapshots(intake, scope, repo):
    """The files are changed from the shell, so that only the snapshots show it."""
    agent, tasks = Claude(repo), {"Fix add in the calculator": FIXED, "Now document that function": f"# Sums\n{FIXED}"}
    for task, text in tasks.items():
        agent.prompt(task)
        (repo / "calc.py").write_text(text)
        agent.shell("./rewrite calc.py && pytest", "1 passed")
        agent.stop()
        (repo / "mine.txt").write_text(task)
        if intake == "after each turn":
            episodes(scope)
        agent.prompt("Thank you, that is just what I had hoped for!")
        if intake == "after each turn":
            episodes(scope)
        agent.stop("You are welcome.")
    first, second = episodes(scope)
    assert [(each.task, each.state) for each in (first, second)] == [*zip(tasks, ("closed", "open"), strict=True)]
    for each in (first, second):
        assert Snapshots(scope.project).changed(each.start_snapshot, each.end_snapshot) == ["calc.py"]
        assert requests(each, scope.store.steps(each.id)) == [each.task]
    assert [job.subject for job in due(scope.store, scope.project.id, "verify")] == [first.id]


def test_nothing_is_carried_over_a_clear(scope, repo):
    agent = Claude(repo)
    agent.prompt("Fix add in the calculator")
    agent.stop()
    agent.start("clear")
    agent.prompt("Why?")
    agent.stop()
    assert [each.task for each in episodes(scope)] == ["Fix add in the calculator", "Why?"]


@pytest.mark.anyio
async def test_a_plan_joins_the_discussion_that_led_to_it_and_not_the_task_before(scope, repo):
    agent, asked = Claude(repo), ["How could the calculator multiply?", "Rename the billing module"]
    async with connect(repo) as client:
        agent.prompt(asked[0])
        agent.stop("With a new function. Shall I write it?")
        for prompt in ("yes, do it", asked[1]):
            agent.prompt(prompt)
            for tool, arguments in (
                ("plan_task", {"task": "Work", "subtasks": [{"description": "write", "goal": "written"}]}),
                ("verify_subtask", {"goal": "written", "checks": [{"file": "calc.py", "contains": "def"}]}),
            ):
                result = await client.call_tool(tool, arguments)
                agent.tool(f"mcp__seasoned__{tool}", arguments, [block.model_dump() for block in result.content])
                agent.edit(repo / "calc.py")
            agent.stop()
    said = [[step.input for step in scope.store.steps(each.id) if step.kind == "prompt"] for each in episodes(scope)]
    assert said == [[asked[0], "yes, do it"], [asked[1]]]
    assert [(each.task, len(each.plan)) for each in episodes(scope)] == [(task, 1) for task in asked]


def test_idleness_closes_it(scope, repo):
    agent = Claude(repo)
    agent.prompt("Fix add")
    agent.stop()
    agent.prompt("bye")
    with patch("time.time", return_value=time.time() + 3 * 3600):
        assert [(each.task, each.state) for each in episodes(scope)] == [("Fix add", "closed")]


def test_a_second_delivery_counts_once_and_a_real_repeat_twice(scope, repo):
    agent = Claude(repo)
    for _ in range(2):
        agent.prompt("Try it")
        agent.again()
        agent.shell("make")
        episodes(scope)
        agent.again()
    assert [step.input for step in steps(scope)] == ["Try it", "make"] * 2


def test_an_intake_killed_before_it_cleared_the_spool_doubles_nothing(scope, repo, home):
    Claude(repo).send("UserPromptSubmit", prompt="Fix add")
    Claude(repo).shell("make")
    shutil.copytree(home / "spool", home / "copy")
    episodes(scope)
    shutil.copytree(home / "copy", home / "spool", dirs_exist_ok=True)
    assert len(steps(scope)) == 2


def test_two_agents_in_one_repository_make_two_episodes(scope, repo):
    one, two = Claude(repo, "one"), Claude(repo, "two")
    one.prompt("Fix add")
    two.prompt("Fix add")
    one.shell("first")
    two.shell("second")
    assert [scope.store.steps(each.id)[-1].input for each in episodes(scope)] == ["first", "second"]


@pytest.mark.anyio
async def test_work_seen_by_hooks_and_tools_is_one_episode_in_any_order(scope, repo):
    """Each round takes the spool in at other moments: never, before each hook, or after each."""
    async with connect(repo) as client:
        for order in ("late", "before", "after", "unseen"):
            agent, task = Claude(repo, order), f"Fix add the {order} way"
            git(repo, "checkout", "calc.py")

            async def call(tool, arguments, agent=agent, order=order):
                result = await client.call_tool(tool, arguments)
                if order == "before":
                    episodes(scope)
                if order != "unseen":
                    agent.tool(f"mcp__any__{tool}", arguments, [block.model_dump() for block in result.content])
                if order == "after":
                    episodes(scope)
                return result.structured_content["episode"]

            agent.prompt(task)
            (repo / "calc.py").write_text(FIXED)
            await call("plan_task", {"task": task, "subtasks": [{"description": "fix", "goal": "adds"}]})
            agent.edit(repo / "calc.py")
            await call("verify_subtask", {"goal": "adds", "checks": [{"file": "calc.py", "contains": "a + b"}]})
            retold = [{"tool": "Edit", "input": "calc.py", "output": ""}]
            reported = await call(
                "report_outcome", {"task": task, "outcome": "success", "lesson": "L", "steps": retold}
            )
            agent.stop()
            agent.end()

            episode = episodes(scope)[-1]
            assert [each.id for each in episodes(scope) if order in each.task] == [reported]
            assert (episode.outcome, episode.lesson, episode.state, episode.session) == (
                "success",
                "L",
                "closed",
                order,
            )
            assert episode.checks or episode.plan[0].checks
            assert Snapshots(scope.project).changed(episode.start_snapshot, episode.end_snapshot) == ["calc.py"]
            kinds = [step.kind for step in scope.store.steps(reported) if step.kind != "memory"]
            assert kinds == ["prompt", "edit", "message"]

        agent = Claude(repo, "committing")
        agent.prompt("Add mul")
        agent.shell("git commit -am mul")
        episodes(scope)
        result = await client.call_tool("report_outcome", {"task": "Multiplication", "outcome": "success"})
        agent.tool("mcp__seasoned__report_outcome", {}, result.content[0].text)
        Claude(repo, "bystander").prompt("Write a README")
        await client.call_tool("report_outcome", {"task": "Something else", "outcome": "failure"})
    last = [(episode.task, episode.outcome) for episode in episodes(scope)[4:]]
    assert last == [("Add mul", "success"), ("Write a README", None), ("Something else", "failure")]


def test_the_worker_takes_the_work_in_and_then_nothing_of_ours_is_left(scope, repo, home, monkeypatch):
    agent = Claude(repo)
    agent.prompt("Explain add")
    monkeypatch.delenv("SEASONED_NO_WORKER")
    agent.end()

    def ours():
        return [each for each in psutil.process_iter(["cwd"]) if each.info["cwd"] == str(home)]

    wait_for(lambda: scope.store.episodes.count("state = 'closed'"))
    wait_for(lambda: not ours())
    assert git(repo, "status", "--porcelain") == ""
