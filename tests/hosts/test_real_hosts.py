"""The real coding agents, connected by `seasoned init`, working against a scripted model."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from seasoned.checks.sandbox.sandbox import sandbox_problem
from seasoned.hook.payloads import EVENTS
from seasoned.memory.notices import tell
from tests.support.agent import Claude
from tests.support.history import answer_to, lesson
from tests.support.host_model import HostModelServer, Mcp, Shell, Tool
from tests.support.hosts import BINARIES, real_host
from tests.support.product import require, seed, wait_for
from tests.support.repos import git, write_files

CHECKOUT = Path(__file__).parents[2]
TASK = "Fix the failing test of the calculator"
FAILING = "python3 test_calc.py"
PRINCIPLE, TIP = "Read the whole module before editing it", "The operator in calc.py is the usual suspect"
BEFORE, AT_FILE = "Marker files confuse the build", "Sums are rounded here"
NEEDS, AFTER = "Check before publishing", "Read the comments next"
NEWS, DELEGATED = "Seasoned learned something.", "echo delegated"
DELEGATIONS = {
    "claude-code": Tool("Agent", {"description": "Look", "prompt": "SUBTASK", "run_in_background": False}),
    "codex": Tool("spawn_agent", {"task_name": "look", "message": "SUBTASK", "fork_turns": "none"}, "collaboration"),
    "gemini-cli": Tool("invoke_agent", {"agent_name": "generalist", "prompt": "SUBTASK"}),
    "opencode": Tool("task", {"description": "Look", "prompt": "SUBTASK", "subagent_type": "general"}),
}


@pytest.fixture
def home(home, monkeypatch):
    """A Seasoned home that only the registered commands can know of."""
    awkward = home.parent / "the user's 记忆"
    monkeypatch.setenv("SEASONED_HOME", str(awkward))
    return awkward


@pytest.fixture
def memory(scope):
    seed(scope, "read-first", kind="principle", description="When a module is new to you", body=PRINCIPLE)
    trigger = {"at": "after", "command": FAILING}
    seed(
        scope,
        "suspect-operator",
        kind="tip",
        description="When the calculator test fails",
        body=TIP,
        triggers=[trigger],
    )


def unactivated():
    """The environment of a host that was started from a dock."""
    path = [folder for folder in os.environ["PATH"].split(os.pathsep) if folder != str(Path(sys.executable).parent)]
    return {name: value for name, value in os.environ.items() if name != "SEASONED_HOME"} | {
        "PATH": os.pathsep.join(path)
    }


def assert_recorded_and_advised(cli, scope, name, before, after):
    """`before` and `after` are the requests around the failing command. Returns the episode's steps."""
    cli("learn")
    [listed] = cli("episodes", "--json").json
    assert TASK in listed["task"]
    assert scope.store.episodes.get(listed["id"]).host == name
    steps = scope.store.steps(listed["id"])
    [failed] = [step for step in steps if step.failed]
    assert (failed.kind, failed.input, failed.exit_code) == ("shell", FAILING, 1)
    assert "add(1, 2) != 3" in failed.output
    assert TIP not in failed.output
    assert PRINCIPLE in before.shown
    assert after.shown.count(TIP) > before.shown.count(TIP)
    assert "read-first" in scope.store.episodes.get(listed["id"]).shown
    return steps


class Conversation:
    """A model that meets every moment once, because a host takes seconds to start. It keeps each step's outcome."""

    def __init__(self, host):
        self.script = {
            "read": Shell("cat calc.py"),
            "fail": Shell(FAILING),
            "list": Mcp("list_skills", {"query": "release notes"}),
            "delegate": DELEGATIONS[host],
            "err": Shell("touch refused"),
            "err again": Shell("touch insisted"),
            "insist": Shell("touch insisted"),
            "edit": Shell("echo '# more' >> calc.py"),
            "publish early": Shell("mkdir early"),
            "check": Shell("python3 -c pass | tail -1"),
            "publish": Shell("mkdir late"),
            "finish": "Done.",
        }
        self.subagents_script = [Shell(DELEGATED)] if host == "opencode" else []
        self.turns, self.subagents_turns = [], []

    def __call__(self, request):
        if not request.offers_tools:
            return "Done."
        if TASK not in request.shown:
            self.subagents_turns.append(request)
            return self.subagents_script.pop(0) if self.subagents_script else "Done."
        step = dict(enumerate(self.script)).get(len(self.turns))
        self.turns.append(request)
        if step == "err":  # Codex does not wait for its subagent
            wait_for(lambda: self.subagents_turns)
        return self.script.get(step, "Done.")

    def before(self, step):
        return self.turns[list(self.script).index(step)]

    def after(self, step):
        return self.turns[list(self.script).index(step) + 1]


def assert_each_lesson_came_at_its_moment(talk, repo):
    assert AT_FILE not in talk.before("read").shown and AT_FILE in talk.after("read").shown
    assert BEFORE in talk.after("err").results[-1]
    assert NEEDS in talk.after("publish early").results[-1]
    assert talk.after("publish").shown.count(AFTER) > talk.before("publish").shown.count(AFTER)
    assert [name for name in ("refused", "insisted", "early", "late") if (repo / name).exists()] == ["insisted", "late"]


def assert_only_the_task_is_the_users(cli, scope):
    cli("import")
    steps = [step for each in cli("episodes", "--json").json for step in scope.store.steps(each["id"])]
    assert [step.input for step in steps if step.kind in ("prompt", "correction")] == [TASK]
    assert [step.input for step in steps if step.failed] == [FAILING]
    assert not cli("scan", "--json").json


@pytest.mark.parametrize("name", BINARIES)
def test_a_host_is_recorded_and_gets_each_lesson_at_its_moment(name, cli, scope, repo, memory, monkeypatch):
    seed(scope, "release-notes", description="Write the notes for a release")
    cli("add", "no-markers", "-b", BEFORE, "--before", "touch")
    cli("add", "changelog", "-b", "Every change needs its note", "--finish-changing", "CHANGELOG.md")
    cli("add", "sums", "-b", AT_FILE, "--for", "calc.py")
    cli("add", "check", "-b", NEEDS, "--before", "mkdir", "--require", "python3 -c pass", "--if-changed", "*.py")
    cli("add", "comments", "-b", AFTER, "--after", "mkdir", "--when", "worked")
    with HostModelServer() as model:
        model.respond = talk = Conversation(name)
        host = real_host(name, model, monkeypatch)
        cli("init", "--host", name, "--yes")
        tell(scope, NEWS)
        host.work(repo, TASK, env=unactivated())

    assert PRINCIPLE in talk.turns[0].shown and PRINCIPLE in talk.subagents_turns[0].shown
    assert "- release-notes [approved]" in talk.after("list").results[-1]
    assert_each_lesson_came_at_its_moment(talk, repo)
    assert git(repo, "status", "--porcelain").split() == ["M", "calc.py", "??", "insisted"]
    if name != "opencode":  # `opencode run` exits before it can be sent back
        assert len(talk.turns) == len(talk.script) + 1
        assert "CHANGELOG.md did not" in talk.after("finish").shown
    assert NEWS not in model.shown  # a script runs the host, so nobody would see the news
    assert [Claude(repo, session).notice_at("SessionStart") for session in ("one", "two")] == [NEWS, ""]
    steps = assert_recorded_and_advised(cli, scope, name, talk.before("fail"), talk.after("fail"))
    assert [step.input for step in steps].count(DELEGATED) == (name == "opencode")  # within its parent's episode
    assert_only_the_task_is_the_users(cli, scope)


def test_claude_code_lists_loads_verifies_and_reports(cli, scope, repo, home, monkeypatch):
    require(not sandbox_problem(scope.settings), "needs a sandbox")
    topics = {"arithmetic": "Repair a wrong sum in a calculator", "deploy": "Ship to staging", "style": "Format code"}
    skills = {
        f"{name}/SKILL.md": f"---\ndescription: {text}\n---\nSteps for {name}.\n" for name, text in topics.items()
    }
    write_files(home / "skills", skills)
    verify = Mcp("verify_subtask", {"goal": "The test passes", "checks": [{"run": FAILING}]})
    script = [
        Mcp("list_skills", {"query": "wrong sum in the calculator"}),
        Mcp("load_skill", {"name": "arithmetic"}),
        verify,
        Shell("printf 'def add(a, b):\\n    return a + b\\n' > calc.py"),
        verify,
        Mcp("report_outcome", {"task": TASK, "outcome": "success"}),
    ]
    with HostModelServer(*script) as model:
        host = real_host("claude-code", model, monkeypatch)
        cli("init", "--host", "claude-code", "--yes")
        host.work(repo, TASK, env=unactivated())

    listing, skill, before, _, after, report = model.turns[-1].results
    assert "- arithmetic [untested]: Repair a wrong sum" in listing
    assert "Steps for arithmetic." not in listing
    assert "Steps for arithmetic." in skill
    assert '"verdict":"failed"' in before
    assert '"verdict":"passed"' in after
    cli("learn")
    [episode] = cli("episodes", "--json").json
    assert episode["id"] in report
    assert (episode["verdict"], episode["basis"]) == ("passed", "checked")


@pytest.mark.parametrize(("name", "verb"), [("claude-code", "install"), ("codex", "add")])
def test_the_plugin_connects_a_host_without_init(name, verb, cli, scope, repo, memory, tmp_path, monkeypatch):
    market = tmp_path / "market"
    for folder in (".claude-plugin", "plugin"):
        shutil.copytree(CHECKOUT / folder, market / folder)
    hooks = json.loads((market / "plugin" / "hooks" / f"{name}.json").read_text())["hooks"]
    assert tuple(hooks) == EVENTS[name]
    prefix = "plugin_seasoned_" if name == "claude-code" else ""
    seed(scope, "release-notes", description="Write the notes for a release")
    with HostModelServer(Shell(FAILING), Mcp("list_skills", {"query": "release notes"}, f"{prefix}seasoned")) as model:
        host = real_host(name, model, monkeypatch)
        if name == "codex":
            host.run(repo, "features", "enable", "plugins")
        host.run(repo, "plugin", "marketplace", "add", str(market))
        host.run(repo, "plugin", verb, "seasoned@seasoned")
        host.work(repo, TASK, *([] if prefix else ["-c", "mcp_optional_startup_grace_ms=30000"]))

    steps = assert_recorded_and_advised(cli, scope, name, *model.turns[:2])
    assert [step.input for step in steps if step.kind == "shell"] == [FAILING]
    assert "- release-notes [approved]" in model.turns[-1].results[-1]
    assert "through the plugin" in cli("init", "--host", name, "--yes").out


def test_a_lesson_kept_in_scan_reaches_claude_code_in_the_next_conversation(cli, repo, tmp_path, monkeypatch):
    rule = "never touch the .po files"
    with HostModelServer("Understood.") as model:
        host = real_host("claude-code", model, monkeypatch)
        host.work(repo, f"Remember for next time: {rule}")
        answer = answer_to(cli("scan", "--prompt").out, lesson(rule, ".po files"))
        (tmp_path / "answer").write_text(json.dumps(answer))
        [found] = cli("scan", "--answer", str(tmp_path / "answer"), "--json").json
        cli("review", "approve", found["id"])
        cli("init", "--host", "claude-code", "--yes")
        host.work(repo, TASK)

    assert TASK in model.turns[-1].shown and "Remember for next time" not in model.turns[-1].shown
    assert rule in model.turns[-1].shown
