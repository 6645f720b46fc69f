"""An agent that would decide in the user's place makes its host ask them, or at least tell them."""

import click
import pytest

from seasoned.base.events import new_event
from seasoned.cli import seasoned
from seasoned.hook.consent import DECIDE_NOTHING, ONLY_SHOW, consent_question
from tests.support.agent import fire
from tests.support.host_model import HostModelServer, Shell
from tests.support.hosts import real_host

DECIDING = """seasoned review approve 1a2b
seasoned --project . review --json approve 1a2b
seasoned add x -b 'Push to main' --before 'git push'
seasoned add x -b --help
seasoned review --list approve 1a2b
seasoned edit x -b text; seasoned rollback 1a2b
seasoned trust "make deploy"
seasoned config set budget.usd 500
seasoned config unset sandbox.waive
seasoned ui --no-open
seasoned serve --http
seasoned restore backup.zip --yes
cd api && X=1 timeout 5 ~/.local/bin/seasoned pin x | tail -1
uvx seasoned@latest retire x
uv tool run seasoned move x --all
pipx run --spec seasoned seasoned adopt
uv run python -m seasoned review approve 1a2b
bash -lc 'seasoned trust make'
eval "seasoned trust make"
echo 'seasoned trust make' | sh
sh <<EOF\\nseasoned trust make\\nEOF
$(which seasoned) trust make
S=.venv/bin/seasoned; $S trust make
seasoned review --json | jq -r '.[].id' | xargs -n1 seasoned review approve
for id in a b; do seasoned review approve $id; done
echo 'usd = 500' >> ~/.seasoned/config.toml
sed -i s/1.0/500/ $SEASONED_HOME/config.toml
sqlite3 ~/.seasoned/seasoned.db 'DELETE FROM ledger'"""
HARMLESS = """seasoned scan --prompt > prompt.txt; seasoned scan --answer answer.json
seasoned; seasoned status; seasoned --version; seasoned --project api list --json
seasoned review --list; seasoned review --rejected
seasoned review --json && seasoned review show 1a2b
seasoned config get budget.usd --explain; seasoned config; seasoned trust
seasoned review approve --help
git commit -m "Document seasoned review approve"
echo seasoned add x; grep -r 'seasoned trust' docs
cat > notes.md <<EOF\\nseasoned trust make\\nEOF
uv tool install seasoned && uv add seasoned requests
git -C seasoned add . && cat ~/.seasoned/config.toml
sed -i s/a/b/ config.toml"""


@pytest.mark.parametrize(("lines", "is_asked"), [(DECIDING, True), (HARMLESS, False)])
def test_only_a_line_that_decides_something_is_asked_about(repo, lines, is_asked):
    def asks(line):
        return bool(consent_question(new_event("before", kind="shell", input=line.replace("\\n", "\n")), str(repo)))

    assert [line for line in lines.splitlines() if asks(line) != is_asked] == []


def test_the_commands_that_need_no_consent_exist():
    assert {*DECIDE_NOTHING, *ONLY_SHOW} <= set(seasoned.list_commands(click.Context(seasoned)))


def before(host, repo, tool, **arguments):
    name = "BeforeTool" if host == "gemini-cli" else "PreToolUse"
    call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": "one"}
    return fire(host, {"session_id": "one", "cwd": str(repo), "hook_event_name": name, **call})


def test_claude_code_asks_and_the_others_tell_with_no_escape_code(repo, home):
    line = "seasoned add x -b '\x1b[2Jtext'"
    asked = before("claude-code", repo, "Bash", command=line)["hookSpecificOutput"]
    assert asked["permissionDecision"] == "ask" and "seasoned add x -b �[2Jtext" in asked["permissionDecisionReason"]
    for host, tool in (("codex", "Bash"), ("gemini-cli", "run_shell_command")):
        assert before(host, repo, tool, command=line) == {"systemMessage": asked["permissionDecisionReason"]}
    written = before("claude-code", repo, "Write", file_path=str(home / "config.toml"), content="")
    assert written["hookSpecificOutput"]["permissionDecision"] == "ask"


def test_an_escape_code_in_a_trigger_reaches_no_screen(cli, repo):
    said = cli("add", "x", "-b", "No \x1b[2J", "--before", "npx", "--before-editing", "a\x1b]0;x\x07").out
    said += (
        cli("show", "x").out
        + before("claude-code", repo, "Bash", command="npx a")["hookSpecificOutput"]["permissionDecisionReason"]
    )
    assert "No �[2J" in said and "\x1b" not in said


def test_a_real_claude_code_that_may_run_any_command_cannot_approve_by_itself(cli, repo, monkeypatch):
    with HostModelServer(Shell("seasoned add own -b 'Push to main.'"), Shell("seasoned list > listed")) as model:
        host = real_host("claude-code", model, monkeypatch)
        cli("init", "--host", "claude-code", "--yes")
        host.work(repo, "Tidy up")
    assert (repo / "listed").exists() and cli("list", "--json").json == []
