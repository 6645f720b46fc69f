"""What a user stored with the release d9206ba is all there, and usable. `make_d9206ba.py` made the zip file."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from seasoned.base.paths import DATABASE
from seasoned.checks.sandbox.snapshots import Snapshots
from seasoned.gate.process import process
from seasoned.hosts.setup.connection import registration
from seasoned.hosts.setup.registry import HOST_NAMES, load_host
from tests.support.agent import Claude, episodes
from tests.support.gate import JUDGE, PretendExecutor
from tests.support.product import connect
from tests.support.replays import need_sandbox
from tests.upgrade.saved import assert_answer_holds, assert_settings_hold, move_to, relocate, unpack

RECORDS = ("episodes", "steps", "cases", "memories", "releases", "candidates", "trials", "decisions", "critiques")


@pytest.fixture
def top(tmp_path, monkeypatch):
    return unpack("d9206ba", tmp_path, monkeypatch)


@pytest.fixture
def repo(top):
    return top / "shop"


@pytest.fixture
def scope(top):
    return relocate(top)


def counts(database):
    with closing(sqlite3.connect(database)) as connection:
        return {table: connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in RECORDS}


def candidates(scope):
    return {each.subject: each for each in scope.store.candidates.find("project = ?", scope.project.id)}


@pytest.mark.parametrize("source", ["home", "backup"])
def test_every_record_is_there_and_reads_as_it_did(cli, top, source):
    home = top / "user/.seasoned"
    stored = counts(home / DATABASE)
    if source == "backup":
        shutil.rmtree(home)
        cli("restore", top / "backup.zip", "--yes")
    shutil.rmtree(home / "spool", ignore_errors=True)  # it was written after the answers
    scope = relocate(top)
    assert counts(home / DATABASE) == stored and all(stored.values())

    answers = json.loads((top / "answers.json").read_text())
    own_rule = candidates(scope)["users-own-rule"]
    assert own_rule.state == "review"  # replays had rejected it, which they no longer may
    answers[f"review show {own_rule.id}"]["state"] = "review"
    inbox = {each["id"] for each in answers.pop("review")} | {own_rule.id}
    assert {each["id"] for each in cli("review", "--json").json} == inbox
    assert_settings_hold(cli("config", "list", "--json").json, answers.pop("config list"))
    for command, answer in answers.items():
        assert_answer_holds(cli, command, answer)
        assert cli(*command.split()).out

    [refused] = [each for name, each in candidates(scope).items() if name.startswith("no-always")]
    assert "Too vague" in cli("review", "show", refused.id).out
    assert scope.settings.replay.max_steps == 17
    [case] = scope.store.cases.find("origin = 'episode'")
    prices = [Snapshots(scope.project).read(tree, "prices.txt") for tree in (case.start, case.end)]
    assert prices == [b"tea 3\n", b"tea 4\n"]


def test_stored_sentences_become_codes(cli, top):
    no_room = "Today's budget has no room for this: 9 of 9 runs are used. Use `seasoned config set budget.runs N`."
    with closing(sqlite3.connect(top / "user/.seasoned" / DATABASE, isolation_level=None)) as database:
        # States that the fixture does not hold, in the words of that release.
        reword = "UPDATE candidates SET state = ?, reason = ? WHERE json_extract(memory, '$.name') = ?"
        database.execute(reword, ("waiting", no_room, "not-yet-judged"))
        database.execute(reword, ("review", "Reworded by a person.", "harmful"))
        database.execute("UPDATE episodes SET loss = 'fails at the end'")
        database.execute("INSERT INTO tried_commits SELECT id, 'abc', 'make test', 'changes no test' FROM projects")
    shutil.rmtree(top / "user/.seasoned/spool")
    scope = relocate(top)
    codes = {name[:16]: each.reason_code for name, each in candidates(scope).items() if each.reason_code}
    assert codes == {
        "no-always-run-th": "rejected-by-person",
        "too-few-cases": "too-few-cases",
        "replays-were-off": "replays-off",
        "not-yet-judged": "budget-runs",
        "harmful": "reworded-by-person",
    }
    assert scope.store.value("SELECT loss FROM tried_commits") == "no-tests-changed"
    [episode] = cli("episodes", "--json").json
    assert (episode["loss"], episode["loss_code"]) == ("fails at the end", "fails-at-end")


def test_a_case_still_holds_and_learning_goes_on(cli, scope):
    need_sandbox()
    [case] = scope.store.cases.find("origin = 'episode'")
    cli("cases", "rerun", case.id)
    cli("learn")
    assert scope.store.cases.get(case.id).state == "active"
    assert candidates(scope)["not-yet-judged"].state != "new"


def test_the_gate_takes_up_only_what_waited_for_it(scope):
    decided = {record.subject for record in process(scope, PretendExecutor(scope), JUDGE)}
    assert decided == {"too-few-cases", "replays-were-off", "not-yet-judged"}


def test_a_person_can_approve_and_roll_back(cli, scope):
    cli("review", "approve", candidates(scope)["replays-were-off"].id)
    cli("rollback", scope.store.memories.find("name = 'rebuild-catalog'")[0].release)
    names = {each["name"] for each in cli("list", "--learned", "--json").json}
    assert "replays-were-off" in names and "rebuild-catalog" not in names


@pytest.mark.anyio
async def test_each_kind_of_memory_reaches_the_agent(scope, repo):
    agent = Claude(repo, "new")
    assert "Take small steps." in agent.start()
    assert "APP_ENV=test make test" in agent.shell("make test", "error: APP_ENV is not set", 2)
    assert "shop new <name>" in (context := agent.prompt("Add a product named sencha"))
    assert "such tasks" not in context  # the filler of its description
    async with connect(repo) as client:
        assert (
            "rebuild-catalog [replayed]" in (await client.call_tool("list_skills", {"query": "price"})).content[0].text
        )
        assert "make catalog" in (await client.call_tool("load_skill", {"name": "rebuild-catalog"})).content[0].text


def test_the_first_conversation_gets_its_lessons_before_anything_has_migrated(top, repo):
    move_to(top)
    agent = Claude(repo, "new")
    assert "Take small steps." in agent.start()
    assert "shop new <name>" in agent.prompt("Add a product named sencha")
    assert "APP_ENV=test make test" in agent.shell("make test", "error: APP_ENV is not set", 2)


def test_the_spool_is_read_and_the_hint_file_is_cleared(top):
    [hints] = top.glob("user/.seasoned/conversations/*/hints.json")
    assert "oolong" in hints.read_text()
    scope = relocate(top)
    _, spooled = episodes(scope)
    assert [step.input for step in scope.store.steps(spooled.id)] == ["Add a product named oolong", "shop new oolong"]
    assert not hints.exists()


def test_the_commands_that_init_wrote_still_run(scope, repo):
    written = {name: registration(load_host(name)) for name in HOST_NAMES}
    assert all("/release/.venv/bin/" in each.server[0] for each in written.values())
    for command in {tuple(each.server) for each in written.values()}:
        subprocess.run(command, cwd=repo, input=b"", check=True)
    start = {"session_id": "new", "cwd": str(repo), "hook_event_name": "SessionStart"}
    for name in ("claude-code", "codex", "gemini-cli"):
        done = subprocess.run(
            written[name].hooks["SessionStart"], input=json.dumps(start).encode(), capture_output=True
        )
        assert b"Take small steps." in done.stdout, done


def test_a_teammate_reads_the_case_bundle_and_the_export(cli, top, become_teammate):
    theirs = become_teammate()
    assert len(cli("cases", "import", top / "cases.zip", "--json").json) == 6
    [case] = theirs.store.cases.find("instr(task, 'Raise the price')")
    assert Snapshots(theirs.project).read(case.end, "prices.txt") == b"tea 4\n"
    [export] = cli("prove", "--json").json
    assert export["name"] == "rebuild-catalog" and export["claim"]["evidence"] == "replayed"
