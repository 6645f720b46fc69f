import json
import subprocess

import pytest
from seasoned.lessons.offer import MOST_WAITING_UNASKED

from tests.support.history import History, edits, fails, ran
from tests.support.product import configure, run, run_json

SECRET = "ghp_" + "a1B2" * 9


@pytest.fixture
def history(tmp_path):
    return History(tmp_path / "conversations")


def briefing(repo):
    payload = {"hook_event_name": "SessionStart", "session_id": "next", "cwd": str(repo), "source": "startup"}
    done = subprocess.run(["seasoned-hook", "claude-code"], input=json.dumps(payload), capture_output=True, text=True)
    return json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"]


def test_with_no_history_it_names_the_next_step(repo):
    said = run(repo, "scan").stdout
    assert "No past conversations" in said and "seasoned init" in said
    assert run_json(repo, "scan") == []
    assert "does not exist" in run(repo, "scan", "nowhere", status=1).stderr


def test_it_reads_only_this_project_from_the_hosts_folder_and_a_kept_lesson_is_served(repo, home, tmp_path):
    projects = home.parent / ".claude" / "projects"
    ours = History(projects / "ours", repo).add("never touch the .po files", ran(f"deploy --token {SECRET}"))
    History(projects / "theirs", tmp_path).add("always use tabs")
    [lesson] = run_json(repo, "scan")
    assert (lesson["text"], lesson["conversations"], lesson["state"]) == (
        "never touch the .po files",
        [ours],
        "waiting",
    )
    run(repo, "review", "approve", lesson["id"])
    assert [(each["id"], each["state"]) for each in run_json(repo, "scan")] == [(lesson["id"], "released")]
    assert "never touch the .po files" in briefing(repo)
    stored = b"".join(file.read_bytes() for file in home.glob("seasoned.db*"))
    assert SECRET.encode() not in stored and b"always use tabs" not in stored


def test_one_key_keeps_rewords_or_drops(repo, history, terminal):
    for rule in ("never edit vendored code", "always squash before merging", "never touch the .po files"):
        history.add(rule)
    screen = terminal("seasoned", "scan", str(history.folder))
    screen.expect(".po files").expect("[q]uit").press("k").expect("squash").expect("[q]uit").press("r")
    screen.expect("to cancel): ").type("Squash each branch.\n").expect("vendored").expect("[q]uit").press("d")
    assert "Dropped" in screen.finish()
    assert [each["text"] for each in run_json(repo, "scan")] == ["never touch the .po files", "Squash each branch."]


def test_the_worker_finds_the_same_lessons_in_imported_work_and_offers_few(repo, history):
    history.add("go on", fails("make test", "Error: no settings"), ran("APP_ENV=test make test 2>&1 | tail"), times=3)
    for tool in "ruff tabs rebase podman vitest sqlite poetry black docker nix bazel helm".split():
        history.add(f"always use {tool}", edits("a.py"))
    run(repo, "import", history.folder)
    run(repo, "learn")
    rules = [each for each in run_json(repo, "review") if each["origin"] == "correction"]
    assert len(rules) == MOST_WAITING_UNASKED
    lessons = run_json(repo, "scan", history.folder)
    assert sorted(len(each["conversations"]) for each in lessons) == [1] * 12 + [3]
    assert [each["state"] for each in lessons if "APP_ENV" in each["text"]] == ["released"]


def test_what_is_forgotten_or_excluded_is_not_scanned(repo, home, history):
    configure(capture={"exclude": ["private"]})
    history.add("never mention the acquisition", edits("a.py"), ran("cat private/merger-plan.txt"))
    run(repo, "scan", history.folder)
    assert b"merger-plan" not in b"".join(file.read_bytes() for file in home.glob("seasoned.db*"))
    run(repo, "import", history.folder)
    run(repo, "forget", *(each["id"] for each in run_json(repo, "episodes")), "--yes")
    assert run_json(repo, "scan", history.folder) == []
    assert b"acquisition" not in b"".join(file.read_bytes() for file in home.glob("seasoned.db*"))
