import os
import resource
import subprocess

import pytest

from seasoned.base.spool import host_health, read_events, spooled_files
from tests.support.agent import Claude, fire, steps
from tests.support.product import configure, run, seed

SECRET = "sk-ant-api03-" + "Zq7xT9vB2nK4mW8p" * 4


@pytest.mark.parametrize(
    ("payload", "cause"),
    [
        (b"", "empty"),
        (b"\xff\x00{", "not JSON"),
        (b"[1]", "names no event"),
        (b'{"hook_event_name": "PostToolUse", "session_id": "s"}', "names no tool"),
        (b"[" * 100_000, "RecursionError"),
        (b" " * 34_000_000, "over the limit"),
    ],
    ids=["empty", "binary", "list", "changed", "nested", "huge"],
)
def test_a_bad_payload_gets_no_reply_and_its_cause_is_kept(payload, cause):
    assert fire("codex", payload) == {}
    assert cause in host_health()["codex"]["last_error"]
    assert host_health()["codex"]["last_capture"] is None


def test_an_unknown_host_is_noted_and_an_unused_event_is_not():
    fire("codex", {"hook_event_name": "PreToolUse", "session_id": "s"})
    fire("../emacs", {})
    assert list(host_health()) == ["unknown"]


@pytest.mark.parametrize("sent", [b'{"hook_event_name": "Stop", "session_id": "s"}\n', b'{"half'])
def test_a_host_that_never_closes_stdin_is_not_waited_for(sent, home, tmp_path):
    with subprocess.Popen(["seasoned-hook", "codex"], stdin=subprocess.PIPE, cwd=tmp_path) as hook:
        hook.stdin.write(sent)
        hook.stdin.flush()
        assert hook.wait(20) == 0
    assert len(spooled_files(home)) + host_health()["codex"]["errors"] == 1


@pytest.mark.parametrize(("fault", "cause"), [("locked", "locked"), ("corrupt", "not a database"), ("hanging", "")])
def test_a_broken_database_loses_no_event(fault, cause, scope, repo, home):
    if fault == "locked":
        scope.store.connection.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
    else:
        scope.store.close()
        scope.store.path.unlink()
        os.mkfifo(scope.store.path) if fault == "hanging" else scope.store.path.write_bytes(b"rubbish" * 1000)
    assert Claude(repo).shell("make", code=2) == ""
    assert [event["input"] for event in read_events(home)] == ["make"]
    assert (
        "database" in host_health()["claude-code"]["last_error"] and cause in host_health()["claude-code"]["last_error"]
    )


def test_a_disk_that_takes_no_writes_still_lets_memory_through(scope, repo, home):
    seed(scope, "small-steps", "principle", "When unsure", "Take small steps.")
    start = {"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(repo)}
    reply = fire("codex", start, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)))
    assert "Take small steps." in reply["hookSpecificOutput"]["additionalContext"]
    assert list((home / "spool").iterdir()) == []


def test_a_home_that_cannot_be_made_is_survived(repo, home):
    home.write_text("a file")
    assert Claude(repo).prompt("Fix add") == ""


def test_a_damaged_spool_file_costs_only_itself(scope, repo, home):
    Claude(repo).shell("make")
    (home / "spool/0.json").write_text('{"mom')
    assert [step.input for step in steps(scope)] == ["make"]
    assert spooled_files(home) == []


def test_no_part_of_a_secret_is_written_even_where_the_output_is_cut(repo, home):
    agent = Claude(repo)
    agent.prompt(f"Use {SECRET}")
    agent.tool("mcp__db__query", {"headers": [f"x\n{SECRET}"]}, SECRET)
    for padding in (10_000, 3_000_000):
        agent.shell(f"deploy --password {SECRET[13:]}", f"{'x ' * 985}{SECRET}{' y' * padding} {SECRET}{' z' * 1975}")
    assert len(spooled_files(home)) == 4
    assert not any(b"Zq7xT9vB" in file.read_bytes() for file in home.rglob("*") if file.is_file())


def test_each_switch_stops_capture_but_not_delivery(scope, repo, tmp_path):
    seed(scope, "small-steps", "principle", "When unsure", "Take small steps.")
    agent, elsewhere = Claude(repo), Claude(tmp_path)
    run(repo, "pause")
    agent.shell("paused")
    assert "small steps" in agent.start()
    run(repo, "resume")
    run(tmp_path, "pause", "--here", "--project", repo)
    agent.shell("switched off")
    elsewhere.shell("elsewhere")
    run(repo, "resume", "--here")
    agent.shell("on again")
    assert [event["input"] for event in read_events(scope.store.home)] == ["elsewhere", "on again"]


def test_excluded_paths_are_not_recorded(scope, repo):
    configure(capture={"exclude": ["private/", "*.pem"]})
    Claude(repo / "private/deep").shell("ls")
    agent = Claude(repo)
    agent.tool("Read", {"file_path": f"{repo}/certs/a.pem"})
    agent.shell("cat private/notes.txt")
    agent.shell("cat privateer.txt")
    configure(capture={"exclude": [str(repo.parent)]})
    agent.shell("ls")
    assert [step.input for step in steps(scope)] == ["cat privateer.txt"]


def test_an_excluded_path_is_found_wherever_the_line_names_it(scope, repo):
    configure(capture={"exclude": ["private/", "test/", "dev/", "~/clients"]})
    agent = Claude(repo)
    for line in (
        "cat > private/plan.md <<EOF\nThe plan\nEOF",
        "bash -c 'sort <private/names'",
        "./private/report.sh",
        "grep --file=private/names log",
        'cat "$HOME/clients/acme.txt"',
        "test -f log 2>/dev/null",
    ):
        agent.shell(line)
    assert [step.input for step in steps(scope)] == ["test -f log 2>/dev/null"]


@pytest.mark.parametrize(
    "config",
    [
        b"[capture]\nexclude = [private]",
        b"[Capture]\nExclude = ['private']",
        b"excludes = ['private']",
        "[capture]\nexclude = ['private']".encode("utf-16"),
    ],
    ids=["syntax", "case", "key", "utf-16"],
)
def test_excludes_that_cannot_be_read_stop_capture_and_say_so(scope, repo, home, config):
    (home / "config.toml").write_bytes(config)
    Claude(repo).shell("ls")
    assert spooled_files(home) == []
    assert "config.toml" in host_health()["claude-code"]["last_error"]


def test_our_own_runs_are_neither_captured_nor_briefed(scope, repo, home, monkeypatch):
    seed(scope, "small-steps", "principle", "When unsure", "Take small steps.")
    monkeypatch.setenv("SEASONED_OWN_RUN", "1")
    assert Claude(repo).start() == ""
    assert spooled_files(home) == []
