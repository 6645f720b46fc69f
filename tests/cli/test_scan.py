import json
import subprocess

from tests.support.history import History, answer_to, edits, fails, lesson, ran
from tests.support.product import configure, run, run_json

SECRET = "ghp_" + "a1B2" * 9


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
    prompt = run(repo, "scan", "--prompt").stdout
    answer = answer_to(prompt, lesson("never touch the .po files", ".po files"))
    [found] = json.loads(run(repo, "scan", "--answer", "-", "--json", stdin=json.dumps(answer)).stdout)
    assert SECRET not in prompt and "always use tabs" not in prompt
    assert (found["text"], found["conversations"], found["state"]) == (
        "never touch the .po files",
        [ours],
        "waiting",
    )
    run(repo, "review", "approve", found["id"])
    assert [(each["id"], each["state"]) for each in run_json(repo, "scan")] == [(found["id"], "released")]
    assert "never touch the .po files" in briefing(repo)
    stored = b"".join(file.read_bytes() for file in home.glob("seasoned.db*"))
    assert SECRET.encode() not in stored and b"always use tabs" not in stored


def test_one_key_keeps_rewords_or_drops(repo, history, read, terminal):
    rules = ("never touch the .po files", "always squash before merging", "never edit vendored code")
    for rule in rules:
        history.add(rule)
    read(*map(lesson, rules, rules))
    screen = terminal("seasoned", "scan", str(history.folder))
    screen.expect(".po files").expect("[q]uit").press("k").expect("squash").expect("[q]uit").press("r")
    screen.expect("to cancel): ").type("Squash each branch.\n").expect("[q]uit").press("k")
    screen.expect("vendored").expect("[q]uit").press("d")
    assert "Dropped" in screen.finish()
    assert [each["text"] for each in run_json(repo, "scan")] == ["never touch the .po files", "Squash each branch."]


def test_the_worker_with_no_model_finds_only_what_it_can_prove_in_imported_work(repo, history):
    unquoted = fails("grep -r x --include=*.go .", "(eval):1: no matches found: --include=*.go")
    history.add("go on", unquoted, ran("grep -r x --include='*.go' ."), times=3)
    for tool in ("ruff", "tabs"):
        history.add(f"always use {tool}", edits("a.py"))
    run(repo, "import", history.folder)
    run(repo, "learn")
    assert run_json(repo, "review") == [] and len(run_json(repo, "log")) == 1
    [tip] = run_json(repo, "scan", history.folder)
    assert (len(tip["conversations"]), tip["state"]) == (3, "released") and "Quote patterns" in tip["text"]


def test_what_is_forgotten_or_excluded_is_not_scanned(repo, home, history, read):
    configure(capture={"exclude": ["private"]})
    history.add("never mention the acquisition", edits("a.py"), ran("cat private/merger-plan.txt"))
    assert read(lesson("Keep the acquisition quiet.", "acquisition")) and "merger-plan" not in read.prompt
    assert b"merger-plan" not in b"".join(file.read_bytes() for file in home.glob("seasoned.db*"))
    run(repo, "import", history.folder)
    run(repo, "forget", *(each["id"] for each in run_json(repo, "episodes")), "--yes")
    assert run_json(repo, "scan", history.folder) == [] and run(repo, "scan", history.folder, "--prompt").stdout == ""
    assert b"acquisition" not in b"".join(file.read_bytes() for file in home.glob("seasoned.db*"))
