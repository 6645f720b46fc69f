"""Triggers in the real coding agents, with a scripted model."""

import re
from pathlib import Path

from tests.support.host_model import HostModelServer, Mcp, Shell, Tool
from tests.support.hosts import real_host

TASK = "Tidy the calculator"
BEFORE, FINISH = "Marker files confuse the build", "Every change needs its note"


def test_a_rule_kept_in_one_claude_code_conversation_stops_the_mistake_in_the_next(cli, repo, monkeypatch):
    rule = {"rule": BEFORE, "user_said": "never use touch", "before": "touch"}
    with HostModelServer(Mcp("remember", rule), "Noted.", "Good.", Shell("touch mistake")) as model:
        host = real_host("claude-code", model, monkeypatch)
        cli("init", "--host", "claude-code", "--yes")
        shown = host.work(repo, "No, never use touch here.", "--output-format", "stream-json", "--verbose").stdout
        reply = re.search(r"keep \d+", shown)[0]
        assert "call Seasoned's `remember`" in model.turns[0].shown
        host.work(repo, reply, "--continue")
        assert "keep this rule?" not in model.shown
        host.work(repo, TASK)

    assert BEFORE in model.turns[-1].results[-1]
    assert not (repo / "mistake").exists()


def test_claude_code_is_sent_back_only_when_its_check_in_the_background_has_failed(cli, repo, monkeypatch):
    (repo / "lint.sh").write_text("sleep 3; exit 1")
    cli("add", "lint", "-b", FINISH, "--finish-with", "sh lint.sh")
    background = Tool("Bash", {"command": "sh lint.sh", "run_in_background": True})
    with HostModelServer(Shell("touch new.py"), background) as model:
        host = real_host("claude-code", model, monkeypatch)
        cli("init", "--host", "claude-code", "--yes")
        host.work(repo, TASK)

    sent_back = ["new.py changed" in turn.shown for turn in model.turns]
    assert sent_back == [False] * 4 + [True], "the fourth request brings the check's result"


def test_gemini_cli_works_on_after_seasoned_is_removed(cli, repo, monkeypatch):
    with HostModelServer(Shell("touch ran")) as model:
        host = real_host("gemini-cli", model, monkeypatch)
        cli("init", "--host", "gemini-cli", "--yes")
        settings = Path.home() / ".gemini/settings.json"
        settings.write_text(settings.read_text().replace("seasoned-hook", "gone/seasoned-hook"))
        host.work(repo, TASK)
    assert (repo / "ran").exists()
    assert len(model.turns) == 2
