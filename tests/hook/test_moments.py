"""Each lesson at its own moment, through the real hook, with commands that really run."""

import subprocess

import pytest

from seasoned.base.paths import PAUSED
from seasoned.memory.store.trigger import triggers_from_flags
from seasoned.memory.store.triggers import firings_of
from tests.support.agent import Claude, episodes
from tests.support.product import seed
from tests.support.repos import git, make_repo, write_files

LESSON = "Mind the house rule."


class Agent(Claude):
    def run(self, command):
        """Run a command between its two hooks."""
        assert not self.before(command)
        subprocess.run(command, shell=True, cwd=self.base["cwd"], check=True, capture_output=True)
        return self.shell(command)

    def write(self, path, text="x = 1\n"):
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        return self.tool("Write", {"file_path": str(path), "content": text})


@pytest.fixture
def rule(scope):
    def add(evidence="approved", **flags):
        seed(scope, "rule", "principle", "Always", LESSON, evidence, triggers=triggers_from_flags(flags))

    return add


@pytest.fixture
def agent(repo):
    agent = Agent(repo)
    agent.prompt("Work on the calculator")
    return agent


def test_a_command_needs_its_check_after_the_last_change_in_any_turn(rule, agent, repo):
    rule(before="git push", require="make lint", if_changed="*.py")
    agent.write(repo / "notes.md")
    assert not agent.before("git push")
    agent.write(repo / "calc.py")
    git(repo, "commit", "-am", "x")
    assert not agent.stop()
    agent.prompt("Push it")
    assert not agent.before("make lint 2>&1 | tail -3 && git push")
    assert "calc.py changed" in agent.before("git push && make lint")
    agent.shell("make lint", "error", 2)
    assert agent.before("git push origin")
    agent.shell("make lint | tail")
    agent.stop()
    agent.prompt("Go on")
    assert not agent.before("git push origin main")
    agent.run('echo \'y = 2\' | python3 -c \'import sys; print(sys.stdin.read(), file=open("gen" + ".py", "w"))\'')
    assert "gen.py" in agent.before("git push origin main")


def test_neither_a_run_on_the_old_code_nor_one_of_other_tests_changes_a_verdict(rule, agent, repo):
    rule(before="git push", require="pytest")
    agent.shell("pytest", "FAILED tests/a.py::test_sum", 1)
    agent.shell("pytest tests/b.py", "1 passed")
    assert agent.before("git push")
    agent.shell("pytest tests/a.py", "1 passed")
    agent.shell("git stash && pytest; git stash pop", "1 failed")
    assert not agent.before("git push origin")


def test_one_stop_names_all_that_a_lesson_still_needs(scope, agent, repo):
    moments = [{"before": "git push", "require": check, "finish_with": check} for check in ("make lint", "make fmt")]
    triggers = [trigger for flags in moments for trigger in triggers_from_flags(flags)]
    seed(scope, "rule", "principle", "Always", LESSON, triggers=triggers)
    agent.write(repo / "calc.py")
    for told in (agent.before("git push"), agent.stop()):
        assert "`make lint` has not passed" in told and "`make fmt` has not passed" in told


def test_a_push_in_another_repository_needs_no_check_of_this_one(rule, agent, repo):
    rule(before="git push", require="make lint")
    other = make_repo(repo.parent / "other", {"a.py": ""})
    git(repo, "worktree", "add", "../second")
    for line in ("cd ../other && git push", f"git -C {other} push"):
        assert not agent.before(line)
    for line in ("cd ../second && git push", "git -C ../other push; git push", 'cd "$WHERE" && git push'):
        assert LESSON in agent.before(line)


def test_unpushed_work_of_others_needs_the_check_too_and_any_conversation_may_run_it(rule, agent, repo):
    rule(before="git push", require="make lint", if_changed="*.py")
    git(repo, "update-ref", "refs/remotes/origin/main", "HEAD")
    write_files(repo, {"calc.py": "by the user"})
    git(repo, "commit", "-am", "x")
    assert agent.before("git push")
    agent.shell("make lint")
    agent.stop()
    agent.end()
    later = Agent(repo, "two")
    later.prompt("Push it")
    assert not later.before("git push")


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("Read", {"file_path": "db/migrations/1.sql"}),
        ("Write", {"file_path": "db/migrations/2.sql", "content": ""}),
        ("Bash", {"command": "cd db && sed -n 1,9p migrations/1.sql"}),
    ],
)
def test_a_lesson_at_a_file_comes_once_with_that_file_whatever_its_label(rule, agent, tool, arguments):
    rule("probed", **{"for": "**/migrations/**"})
    assert "rule" not in agent.start()
    assert not agent.shell("git commit -m db/migrations/1.sql; cat calc.py")
    assert not agent.before_tool(tool, arguments)
    assert LESSON in agent.tool(tool, arguments)
    assert not agent.tool(tool, arguments)


def test_a_lesson_follows_a_command_only_if_it_worked(rule, agent):
    rule(after="gh pr create")
    assert not agent.shell("gh pr create", "no remote", 1)
    assert not agent.shell("gh pr create 2>&1 | tail -1", "error: no remote")
    assert not agent.shell("gh pr create --help")
    assert LESSON in agent.shell("git push && gh pr create --fill")


def test_an_error_alone_matches_any_tool_that_fails_with_it(rule, agent):
    rule(error="Unknown skill")
    assert not agent.tool("Read", {"file_path": "notes.md"}, "Unknown skill")
    assert LESSON in agent.tool("Skill", {"skill": "pr"}, error="Unknown skill: pr")


def test_a_subagent_is_briefed_once_and_leaves_the_news_to_its_parent(rule, agent, scope):
    rule()
    scope.store.set_fact(scope.project.id, "notices", ["Some news"])
    briefing = agent.send("SubagentStart", agent_id="a")
    assert LESSON in briefing and "Some news" not in briefing
    assert not agent.shell("ls", agent_id="a")
    assert LESSON in agent.shell("ls", agent_id="b"), "its host sent no start"
    assert "Some news" in agent.notice_at("SessionStart")


@pytest.mark.parametrize("line", ["git switch -q other", "git stash -q; git stash pop", "git merge -q other && sync"])
def test_what_git_puts_in_the_files_is_not_the_agents_work(rule, repo, line):
    rule(finish_with="make lint")
    git(repo, "switch", "-c", "other")
    write_files(repo, {"other.py": ""})
    git(repo, "add", "-A")
    git(repo, "commit", "-m", "x")
    git(repo, "switch", "-")
    agent = Agent(repo)
    agent.prompt("Look at it")
    agent.write(repo / "calc.py")
    agent.shell("make lint")
    agent.run(line)
    assert not agent.stop()


def test_what_the_user_or_another_conversation_edits_is_not_the_agents_work(rule, agent, repo):
    rule(finish_with="make lint")
    write_files(repo, {"before.py": ""})
    assert not agent.before("./report")
    other = Agent(repo, "two")
    other.prompt("Something else")
    other.write(repo / "theirs.py")
    agent.shell("./report")
    assert not agent.before("grep -r x .")
    write_files(repo, {"during.py": ""})
    agent.shell("grep -r x .")
    assert not agent.stop()
    assert "theirs.py changed" in other.stop()


@pytest.mark.parametrize(("status", "is_sent_back"), [("completed", False), ("failed", True)])
def test_the_finish_waits_for_a_check_in_the_background(rule, agent, repo, status, is_sent_back):
    rule(finish_with="make lint")
    agent.write(repo / "calc.py")
    agent.tool("Bash", {"command": "make lint", "run_in_background": True}, {"backgroundTaskId": "b"})
    call, server = agent.last["tool_use_id"], {"type": "shell", "status": "running", "command": "npm run dev"}
    assert not agent.send("Stop", background_tasks=[server, server | {"command": "make lint"}])
    agent.prompt(f"<task-notification>\n<tool-use-id>{call}</tool-use-id>\n<status>{status}</status>\n")
    assert bool(agent.send("Stop", background_tasks=[server])) == is_sent_back


@pytest.mark.parametrize("tasks", [{"background_tasks": [{"type": "subagent", "status": "running"}]}, {}])
def test_the_finish_waits_for_a_subagent(rule, agent, repo, tasks):
    rule(finish_with="make lint")
    agent.send("SubagentStart", agent_id="a")
    agent.write(repo / "calc.py")
    assert not agent.send("Stop", **tasks)
    agent.send("SubagentStop", agent_id="a")
    assert LESSON in agent.stop()


@pytest.mark.parametrize("answers", [{}, {"Which table?": "Users"}])
def test_a_question_tool_holds_the_finish_only_until_it_is_answered(rule, agent, repo, answers):
    rule(finish_with="make lint")
    agent.write(repo / "calc.py")
    agent.tool("AskUserQuestion", {"questions": [{"question": "Which table?"}]}, {"answers": answers})
    assert bool(agent.stop()) == bool(answers)


@pytest.mark.parametrize(
    "question",
    [
        "Half done. **Which table?**",
        "どちらですか？",
        "Which?\n\n1. Users\n2. Orders",
        "Users or orders? Let me know.",
        "Which?\n\n**Users** is quick.\n**Orders** is safe.",
    ],
)
def test_a_question_is_no_finish_and_the_work_before_it_is_checked_later(rule, agent, repo, question):
    rule(finish_with="make lint")
    agent.write(repo / "calc.py")
    assert not agent.stop(question)
    agent.prompt("Users")
    told = agent.stop("Why did it fail? A typo.\n\nChanges:\n- calc.py has `a ? b : c`")
    assert LESSON in told and "<" not in told and "rule:" not in told


@pytest.mark.parametrize("is_paused", [False, True])
def test_the_next_prompt_arms_a_refusal_again(rule, agent, home, is_paused):
    rule(before="git push --force")
    if is_paused:
        (home / PAUSED).touch()
    for _ in range(2):
        agent.prompt("Push it")
        assert agent.before("git push -f")


def test_each_edit_of_a_batch_is_refused_and_none_counts_as_an_override(rule, agent, repo, scope):
    rule(before_editing="*.py", adding="print(")
    edits = [{"file_path": str(repo / "calc.py"), "old_string": old, "new_string": f"print({old})"} for old in "ab"]
    assert all(agent.before_tool("Edit", each) for each in edits)
    agent.stop()
    episodes(scope)
    assert [each.outcome for each in firings_of(scope.store, scope.project.id, "rule")] == ["complied"]


def test_a_file_that_is_written_anew_goes_through_only_with_the_same_offence(rule, agent, repo):
    rule(before_editing="*.py", adding="print(")
    texts = ["print(1)", "print(2)", "# Why\nprint(2)"]
    refused = [bool(agent.before_tool("Write", {"file_path": str(repo / "new.py"), "content": it})) for it in texts]
    assert refused == [True, True, False]


def test_a_deletion_stays_checked_when_its_folder_changes_again(rule, agent, repo):
    rule(before="git push", require="make lint", finish_with="make lint", if_changed="*.py")
    agent.run("rm calc.py")
    agent.shell("make lint")
    agent.run("python3 -m compileall -q . && mkdir build")
    assert not agent.before("git push")
    assert not agent.stop()


@pytest.mark.parametrize("folder", ["../{}-footer", ".claude/worktrees/footer"])
def test_an_edit_in_another_worktree_is_refused(rule, agent, repo, folder):
    rule(before_editing="/locale/*.po")
    other = (repo / folder.format(repo.name)).resolve()
    git(repo, "worktree", "add", "--detach", str(other))
    assert agent.before_tool("Write", {"file_path": str(other / "locale/de.po"), "content": "x"})
    assert agent.before(f"cd '{other}' && touch locale/fr.po")
    assert not agent.before_tool("Write", {"file_path": str(repo.parent / "locale/de.po"), "content": "x"})


@pytest.mark.parametrize(
    ("host", "payload"),
    [
        ("cursor", b"not JSON"),
        ("cursor", b'{"hook_event_name": "unknown"}'),
        ("claude-code", b'{"hook_event_name": "preToolUse", "conversation_id": "c", "tool_name": "Read"}'),
    ],
)
def test_cursor_always_gets_json(host, payload, repo):
    assert subprocess.run(["seasoned-hook", host], input=payload, capture_output=True, cwd=repo).stdout == b"{}"
