import json
import shutil
import subprocess
import time
from datetime import UTC, datetime

import pytest

from seasoned.base.snapshot import take_snapshot
from seasoned.checks.sandbox.checkouts import borrow_checkout
from seasoned.checks.sandbox.sandbox import sandbox_problem
from seasoned.checks.sandbox.scratch import scratch_folder
from seasoned.checks.sandbox.snapshots import Snapshots
from seasoned.llm.budget import Cost, reserve, spent_today
from seasoned.memory.releases import release_candidate
from seasoned.memory.store import jobs
from seasoned.memory.store.forget import finish_scrubbing
from seasoned.memory.store.records import Case, Critique, DecisionRecord, Memory, StoredTrial
from seasoned.memory.store.store import Scope
from seasoned.worker.background import worker_lock
from tests.history.test_import import write
from tests.history.test_reading import calls, claude, user
from tests.support.history import fails, lesson
from tests.support.product import require, seed
from tests.support.records import candidate, episode
from tests.support.repos import git, make_repo

WORD = "zqxjkvwq"  # the search index stores it whole, as it has no stem and shares no prefix


def places_that_hold(home, word=WORD):
    """Every file's bytes, and every git object, which is compressed."""
    files = [path for path in home.rglob("*") if path.is_file()]
    found = [path for path in files if subprocess.run(["grep", "-qa", word, path]).returncode == 0 or word in path.name]
    for objects in home.rglob("objects"):
        command = ["git", "--git-dir", objects.parent, "cat-file", "--batch-all-objects", "--batch"]
        found += [objects] * (word.encode() in subprocess.run(command, check=True, capture_output=True).stdout)
    return found


def hook(repo, session, prompt="", event="UserPromptSubmit", **fields):
    payload = {"hook_event_name": event, "session_id": session, "cwd": str(repo), "prompt": prompt} | fields
    subprocess.run(
        ["seasoned-hook", "claude-code"], input=json.dumps(payload).encode(), check=True, capture_output=True
    )


def transcript(folder, repo, session, prompt, moment):
    record = {"type": "user", "uuid": f"u-{session}", "sessionId": session, "cwd": str(repo)}
    record |= {
        "timestamp": datetime.fromtimestamp(moment, UTC).isoformat(),
        "message": {"role": "user", "content": prompt},
    }
    path = folder / f"{session}.jsonl"
    path.write_text(json.dumps(record) + "\n")
    return path


@pytest.fixture
def private(scope, repo):
    """An episode whose word has spread to every place where one can get."""
    store, project = scope.store, scope.project.id
    (repo / "notes.txt").write_text(WORD)
    tree = take_snapshot(scope.project)
    (repo / "notes.txt").unlink()
    with scratch_folder() as scratch:
        borrow_checkout(scope.project, tree, scratch)
    steps = [{"kind": "shell", "input": "cat notes.txt", "output": f"{WORD} " * 2000}]
    source = episode(scope, f"Rename {WORD}", steps, session="s1", end_snapshot=tree)
    store.critiques.save(Critique(id=source.id, project=project, account=WORD))
    jobs.enqueue(store, project, "reflect", source.id)
    jobs.postpone(store, jobs.due(store, project, "reflect")[0], WORD)
    case = store.cases.save(Case(project=project, root="", origin="episode", task=WORD, start=tree, episode=source.id))
    store.trials.save(StoredTrial(project=project, case_id=case.id, arm="", passed=True, steps=1, diff=WORD))
    candidate(scope, "unreleased", WORD, episodes=[source.id])
    learned = candidate(scope, name := f"about-{WORD}", f"Mind {WORD}.", episodes=[source.id])
    store.decisions.save(
        DecisionRecord(project=project, candidate=learned.id, subject=name, outcome="ask", reason=WORD)
    )
    release_candidate(store, learned, "approved")
    loading = {"kind": "memory", "input": json.dumps({"name": name}), "output": f"Skill {name} [approved]"}
    episode(scope, "Later work", [loading], loaded=[name], end_snapshot=take_snapshot(scope.project))
    store.trials.save(StoredTrial(project=project, case_id="other", arm="", passed=True, steps=1, loaded=[name]))
    return source


def test_a_forgotten_episode_is_in_no_page_log_or_file_and_the_rest_stays(cli, scope, home, private):
    seed(scope, "unrelated")
    cli("pin", f"about-{WORD}")
    assert {path.name for path in places_that_hold(home)} >= {"seasoned.db-wal", "objects", "notes.txt"}
    erased = cli("forget", private.id, "--yes", "--json").json
    assert (erased["cases"], erased["candidates"], erased["memories_erased"]) == (1, 2, [f"about-{WORD}"])
    assert places_that_hold(home) == []
    [later] = scope.store.episodes.find("1")
    assert Snapshots(scope.project).read(later.end_snapshot, "calc.py")
    assert [each["name"] for each in cli("search", "unrelated", "--json").json] == ["unrelated"]
    assert take_snapshot(scope.project) == later.end_snapshot


def test_memories_are_kept_on_request(cli, private):
    cli("forget", private.id, "--keep-memories", "--yes")
    assert "Erased with" in cli("why", f"about-{WORD}").out
    assert len(cli("list", "--json").json) == 1


def test_a_memory_that_the_episode_only_edited_goes_back_to_its_earlier_text(cli, scope, home):
    seed(scope, "deploy", description="When deploying", body="By hand.")
    source = episode(scope)
    memory = Memory(name="deploy", kind="skill", description="When deploying", body=WORD)
    edit = candidate(scope, "", memory=memory, action="edit", replaces=["deploy"], episodes=[source.id])
    release_candidate(scope.store, edit, "replayed")
    seed(scope, "harmful")
    retiring = candidate(scope, "", memory=None, action="retire", replaces=["harmful"], episodes=[source.id])
    release_candidate(scope.store, retiring, "replayed")
    assert "Put back to an earlier text: deploy" in cli("forget", source.id, "--yes").out
    assert [(each["name"], each["body"]) for each in cli("list", "--json").json] == [("deploy", "By hand.")]
    assert places_that_hold(home) == []


def test_nothing_is_erased_unasked(cli, scope, private, terminal):
    assert "--yes" in cli("forget", private.id, status=2).err
    cli("forget", "--yes", status=2)
    terminal("seasoned", "forget", private.id).expect(f"about-{WORD}").expect("permanently?").type("\n").finish(1)
    assert scope.store.episodes.get(private.id)


def test_a_forgotten_project_leaves_only_its_spending_and_its_switch(cli, scope, repo, home, private, tmp_path):
    other = Scope.open(make_repo(tmp_path / "other", {"a": ""}))
    episode(other, "Other work")
    cli("move", f"about-{WORD}", "--to", "all")
    hook(repo, "s2", f"Still spooled: {WORD}")
    with reserve(scope, "critic", Cost(usd=0.5)):
        cli("pause", "--here")
    status = git(repo, "status", "--porcelain")
    cli("forget", "--all", "--yes")
    assert places_that_hold(home) == [] == places_that_hold(home, "my 项目")
    assert [each.task for each in scope.store.episodes.find("1")] == ["Other work"]
    assert spent_today(scope.store).usd == 0.5 and cli("status", "--json").json["switched_off"]
    assert git(repo, "status", "--porcelain") == status


def test_a_project_whose_folder_is_gone_can_be_forgotten(cli, home, tmp_path):
    gone = make_repo(tmp_path / "gone", {"a": WORD})
    hook(gone, "s1", WORD)
    assert len(cli("episodes", "--project", gone, "--json").json) == 1
    shutil.rmtree(gone)
    cli("forget", "--all", "--yes", "--project", gone)
    assert places_that_hold(home) == []


@pytest.mark.parametrize("whole_project", [False, True])
@pytest.mark.parametrize("seen_by", ["hooks", "import", "tools"])
def test_no_import_brings_it_back_and_later_work_is_still_read(
    cli, scope, repo, home, tmp_path, seen_by, whole_project
):
    file = transcript(tmp_path, repo, "s1", f"Rename {WORD}", time.time() - 5)
    {
        "hooks": lambda: hook(repo, "s1", WORD),
        "import": lambda: cli("import", file),
        "tools": lambda: episode(scope, WORD),
    }[seen_by]()
    [recorded] = cli("episodes", "--json").json
    cli("forget", "--all" if whole_project else recorded["id"], "--yes")
    assert cli("import", shutil.copy(file, tmp_path / "copy.jsonl"), "--json").json["episodes"] == 0
    assert places_that_hold(home) == []
    assert cli("import", transcript(tmp_path, repo, "s2", "New work", time.time()), "--json").json["episodes"] == 1


def test_old_pages_that_a_reader_holds_are_reported_and_cleared_later(cli, scope, home, monkeypatch):
    monkeypatch.setattr("seasoned.memory.store.database.BUSY_SECONDS", 0.1)
    source = episode(scope, WORD)
    scope.store.execute("BEGIN")
    scope.store.value("SELECT count(*) FROM episodes")
    assert "a copy stays" in cli("forget", source.id, "--yes", status=1).err
    scope.store.execute("COMMIT")
    assert finish_scrubbing(scope.store) and places_that_hold(home) == []


def test_work_that_went_through_hooks_learning_and_review_is_forgotten(cli, scope, repo, home):
    require(not sandbox_problem(scope.settings), "needs a sandbox")
    hook(repo, "s1", f"Fix add for {WORD}")
    (repo / "calc.py").write_text(f"def add(a, b):\n    return a + b  # {WORD}\n")
    call = {"tool_name": "Bash", "tool_input": {"command": "python test_calc.py"}, "tool_use_id": "t1"}
    hook(repo, "s1", event="PostToolUse", tool_response={"stdout": "1 passed"}, **call)
    hook(repo, "s1", event="Stop")
    hook(repo, "s1", f"No, never write {WORD} in a comment, always use a docstring.")
    hook(repo, "s1", event="SessionEnd")
    cli("learn")
    for waiting in cli("review", "--json").json:
        cli("review", "approve", waiting["id"])
    [recorded] = cli("episodes", "--json").json
    assert cli("forget", recorded["id"], "--yes", "--json").json["cases"] == 1
    assert places_that_hold(home) == []


def test_forgetting_waits_for_the_worker_and_ctrl_c_ends_the_wait(scope, terminal):
    source = episode(scope)
    with worker_lock():
        terminal("seasoned", "forget", source.id, "--yes").expect("Waiting for the running").type("\x03").finish(130)
    assert scope.store.episodes.get(source.id)


def test_what_judging_cost_an_erased_candidate_goes_with_it(cli, scope):
    source = episode(scope)
    erased, kept = candidate(scope, "erased", episodes=[source.id]), candidate(scope, "kept")
    for each in (erased, kept):
        scope.store.set_fact(scope.project.id, f"judging:{each.id}", [0.5, 100])
    cli("forget", source.id, "--yes")
    assert scope.store.query("SELECT key FROM facts WHERE key LIKE 'judging:%'") == [{"key": f"judging:{kept.id}"}]


@pytest.mark.parametrize("imported", [False, True])
def test_one_scanned_conversation_is_erased_by_its_id(cli, home, history, read, imported):
    private = history.add(f"From now on, never use {WORD} in this repo.")
    other = history.add("From now on, always answer in English.")
    if imported:
        cli("import", history.folder)
    lessons = read(lesson(f"Never use {WORD}.", WORD), lesson("Answer in English.", "English"))
    for each in lessons:
        cli("review", "approve", each["id"])
    assert len(lessons) == 2 and places_that_hold(home)
    assert "None of" in cli("forget", "no-such-id", "--yes", status=1).err
    assert cli("forget", private[:8], "--yes", "--json").json["conversations"] == [private]
    cli("import", history.folder)
    assert [each["conversations"] for each in cli("scan", history.folder, "--json").json] == [[other]]
    assert places_that_hold(home) == []


@pytest.mark.parametrize("is_shared", [True, False])
def test_a_forgotten_episode_leaves_a_fork_that_copied_it_and_nothing_else_does(is_shared, cli, home, repo, tmp_path):
    def task(words):
        edit = calls("Write", {"file_path": f"{len(words)}.py", "content": "x"})
        return [user(words), *edit, *calls("Bash", {"command": "git commit -am done"})]

    shared, own = (
        (f"Fix add for {WORD}", "Upgrade Flask") if is_shared else ("Fix add", f"Now upgrade the package {WORD} too")
    )
    write(tmp_path / "all/a.jsonl", claude(*task(shared), *task(own), cwd=str(repo)))
    write(tmp_path / "all/b.jsonl", claude(*task(shared), *task("Upgrade Django"), session="two", cwd=str(repo)))
    cli("import", tmp_path / "all/a.jsonl")
    cli("scan", tmp_path / "all")
    [private] = [each["id"] for each in cli("episodes", "--json").json if WORD in each["task"]]
    cli("forget", private, "--yes")
    (tmp_path / "all/b.jsonl").touch()
    prompt = cli("scan", tmp_path / "all", "--prompt").out
    assert "Upgrade Django" in prompt and WORD not in prompt and places_that_hold(home) == []


@pytest.mark.parametrize("keep_memories", [False, True])
@pytest.mark.parametrize("decision", ["approve", "reject", None])
def test_forgetting_a_conversation_erases_its_citations_and_quotations(
    cli, home, history, read, decision, keep_memories
):
    other = history.add("please run the linter")
    private = history.add(f"the linter again, as {WORD} told you", fails("make lint", f"error: {WORD} is not set"))
    [found] = read(lesson("Run the linter.", "the linter"), corrections=[WORD])
    assert WORD in str(found["quotes"])
    if decision:
        cli("review", decision, found["id"])
    cli("forget", private, "--yes", *["--keep-memories"] * keep_memories)
    is_kept = decision == "approve" and keep_memories
    assert len(cli("list", "--json").json) == is_kept
    assert all(each["conversations"] == [other] for each in cli("scan", history.folder, "--json").json)
    assert WORD not in cli("scan", history.folder, "--prompt").out and places_that_hold(home) == []


@pytest.mark.parametrize("options", [[], ["--all"], ["--all", "--keep-memories"]])
def test_the_export_of_a_forgotten_lesson_is_not_served_and_can_be_pruned(cli, home, repo, history, read, options):
    private = history.add("From now on, never use quokka in this repo.")
    [found] = read(lesson("Never use quokka.", "quokka"))
    cli("review", "approve", found["id"])
    cli("export", "--all")
    cli("forget", *options or [private], "--yes")
    assert cli("list", "--json").json == []
    cli("forget", "--all", "--yes")
    assert places_that_hold(home, "quokka") == [] and list(repo.glob(".agents/skills/*/SKILL.md"))
    cli("learn")
    assert cli("list", "--json").json == cli("review", "--json").json == []
    cli("export", "--prune")
    assert not list(repo.glob(".agents/skills/*"))


def test_a_lesson_that_went_with_one_conversation_can_be_found_again_in_the_others(cli, history, read):
    private = history.add("no npx for the quokka client")
    history.add("please, no npx")
    history.add("no npx, and never mind the tabs", "make the header blue")
    history.add("make the footer red")
    read(lesson("Never use npx.", "no npx"))
    cli("forget", private, "--yes")
    assert cli("review", "--json").json == []
    [found] = read(lesson("Never use npx.", "no npx"))
    assert len(found["conversations"]) == 2
    assert "quokka" not in read.prompt and "footer" not in read.prompt


def test_a_scan_says_why_an_erased_history_is_not_found(cli, history):
    history.add("always use npm")
    cli("scan", history.folder)
    assert "No conversation so far will be read again" in " ".join(cli("forget", "--all", "--yes").out.split())
    assert "What you erased" in " ".join(cli("scan", history.folder).out.split())


def test_forgetting_a_reversal_erases_it_from_the_reasons_that_quote_it(cli, home, history, read):
    history.add("always use npm", "always use tabs")
    kept, _ = read(lesson("Use npm here.", "use npm"), lesson("Use tabs here.", "use tabs"))
    cli("review", "approve", kept["id"])
    private = history.add(f"{WORD} wants pnpm and spaces")
    read(known=[{"id": each, "opposed": [WORD]} for each in ("Use npm here", "Use tabs here")])
    assert WORD in cli("review", "--json").out
    cli("forget", private, "--yes")
    assert places_that_hold(home) == []
