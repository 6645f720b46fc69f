"""Backups, and what is kept for how long."""

import gc
import os
import shutil
import sqlite3
import threading
import time
import zipfile
from contextlib import closing

import pytest

from seasoned.base.snapshot import take_snapshot
from seasoned.checks.sandbox.files import disk_bytes
from seasoned.checks.sandbox.snapshots import Snapshots
from seasoned.history.threads import load_threads
from seasoned.llm.budget import Cost, reserve, spent_today
from seasoned.memory.store import jobs
from seasoned.memory.store.records import Case
from seasoned.memory.store.store import Scope
from seasoned.worker.cleanup import TIDIED_FACT, tidy
from seasoned.worker.round import learn_everywhere
from tests.support.product import configure, connect, seed
from tests.support.records import candidate, episode


def names(cli):
    return sorted(each["name"] for each in cli("list", "--json").json)


def case_on(scope, tree, **fields):
    return scope.store.cases.save(Case(project=scope.project.id, root="", origin="git", task="", start=tree, **fields))


@pytest.fixture
def backup(cli, scope, tmp_path):
    seed(scope, "saved", description="When saving")
    case_on(scope, take_snapshot(scope.project))
    configure(budget={"usd": 3})
    cli("backup", tmp_path / "backup.zip")
    return tmp_path / "backup.zip"


def test_a_lost_home_comes_back_with_its_cases_snapshots_and_settings(cli, scope, repo, home, backup):
    assert backup.stat().st_mode & 0o077 == 0
    scope.store.close()
    shutil.rmtree(home)
    cli("restore", backup, "--yes")
    restored = Scope.open(repo)
    [case] = restored.store.cases.find("1")
    assert Snapshots(restored.project).read(case.start, "calc.py") == (repo / "calc.py").read_bytes()
    assert (names(cli), restored.settings.budget.usd) == (["saved"], 3)
    assert restored.store.value("PRAGMA journal_mode") == "wal"


def test_a_restore_keeps_todays_spending_and_settings_and_can_be_undone(cli, scope, backup):
    seed(scope, "later")
    with reserve(scope, "critic", Cost(usd=0.5)):
        configure(budget={"usd": 2})
    assert "--yes" in cli("restore", backup, status=2).err
    previous = cli("restore", backup, "--yes", "--json").json["previous"]
    assert (names(cli), spent_today(scope.store).usd, cli("config", "get", "budget.usd").out) == (
        ["saved"],
        0.5,
        "2.0\n",
    )
    cli("restore", previous, "--yes")
    assert names(cli) == ["later", "saved"]


def test_a_damaged_database_is_replaced(cli, scope, home, backup, tmp_path, monkeypatch):
    monkeypatch.setenv("SEASONED_HOME", str(broken := tmp_path / "broken"))
    broken.mkdir()
    (broken / "seasoned.db").write_bytes(b"rubbish" * 1000)
    assert "seasoned restore" in cli("status", status=1).err
    cli("restore", backup, "--yes")
    assert names(cli) == ["saved"]


@pytest.mark.anyio
async def test_a_running_server_serves_and_records_across_a_restore(cli, scope, repo, backup):
    seed(scope, "later", description="When late")
    async with connect(repo) as client:
        assert "- later" in (await client.call_tool("list_skills", {})).content[0].text
        cli("restore", backup, "--yes")
        listed = (await client.call_tool("list_skills", {})).content[0].text
        assert "- saved" in listed and "later" not in listed
        assert not (await client.call_tool("report_outcome", {"task": "After", "outcome": "success"})).is_error
    assert [each["task"] for each in cli("episodes", "--json").json] == ["After"]


def test_a_backup_made_during_writes_is_whole(cli, scope, tmp_path):
    stop, began = threading.Event(), threading.Event()

    def write():
        while not stop.is_set():
            with scope.store.transaction():
                episode(scope, steps=[{"kind": "shell"}] * 3)
            began.set()

    (writer := threading.Thread(target=write)).start()
    try:
        assert began.wait(60)
        saved = cli("backup", tmp_path, "--json").json
    finally:
        stop.set()
        writer.join()
    cli("restore", saved["file"], "--yes")
    assert scope.store.value("SELECT count(*) FROM steps") == 3 * saved["episodes"] > 0


def rewritten(backup, member, change):
    with zipfile.ZipFile(backup) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(backup, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, change(content) if name.endswith(member) else content)


def altered_database(sql):
    def change(content):
        with closing(sqlite3.connect(":memory:")) as connection:
            connection.deserialize(content)
            connection.executescript(sql)
            return connection.serialize()

    return lambda backup: rewritten(backup, ".db", change)


def flipped(content):
    middle = len(content) // 2
    return content[:middle] + bytes(byte ^ 255 for byte in content[middle : middle + 9]) + content[middle + 9 :]


DAMAGE = {
    "empty": lambda backup: backup.write_bytes(b""),
    "cut short": lambda backup: backup.write_bytes(backup.read_bytes()[:-300]),
    "flipped bits": lambda backup: backup.write_bytes(flipped(backup.read_bytes())),
    "another zip": lambda backup: zipfile.ZipFile(backup, "w").close(),
    "no database": lambda backup: rewritten(backup, ".db", lambda content: b"rubbish" * 1000),
    "another database": altered_database("DROP TABLE _sqlite_migrations"),
    "a newer one": altered_database("UPDATE _sqlite_migrations SET name = '99_future' WHERE rowid = 1"),
    "bad pack": lambda backup: rewritten(backup, ".pack", flipped),
    "odd project": lambda backup: rewritten(
        backup, ".json", lambda text: text.replace(b'"packs": {', b'"packs": {"../x": "sha1",')
    ),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_or_foreign_file_is_refused_before_anything_is_touched(cli, scope, home, backup, damage):
    seed(scope, "later")
    DAMAGE[damage](backup)
    assert "Nothing was changed" in cli("restore", backup, "--yes", status=1).err
    assert names(cli) == ["later", "saved"] and not list((home / "before-restore").iterdir())


def test_a_backup_replaces_no_file_unasked(cli, home, backup):
    cli("backup", home / "seasoned.db", "--force", status=1)
    assert "--force" in cli("backup", backup, status=1).err
    cli("backup", backup, "--force")


def test_old_episodes_go_once_a_day_unless_something_needs_them(scope):
    configure(storage={"retention_days": 30})
    old = {
        task: episode(scope, task, updated=time.time() - 31 * 86400) for task in ("case", "memory", "review", "idle")
    }
    episode(scope, "young")
    case_on(scope, "0" * 40, episode=old["case"].id)
    seed(scope, "learned", sources=[old["memory"].id])
    candidate(scope, "waits", episodes=[old["review"].id])
    tidy(scope)
    assert [each.task for each in scope.store.episodes.find("1")] == ["case", "memory", "review", "young"]
    late = episode(scope, "late", updated=0)
    tidy(scope)
    assert scope.store.episodes.get(late.id)
    scope.store.set_fact(scope.project.id, TIDIED_FACT, time.time() - 86401)
    tidy(scope)
    assert not scope.store.episodes.get(late.id)


def test_over_the_disk_cap_only_needed_snapshots_stay(scope, repo, monkeypatch):
    monkeypatch.setattr(Snapshots.collect, "__defaults__", (0,))  # as if the hour of grace were over
    configure(storage={"snapshot_mb": 1})
    trees = {}
    for use in ("studied", "case", "open", "unstudied"):
        (repo / "data.bin").write_bytes(os.urandom(400_000))
        trees[use] = take_snapshot(scope.project)
    (repo / "data.bin").unlink()
    take_snapshot(scope.project)
    episode(scope, end_snapshot=trees["studied"])
    case_on(scope, trees["case"])
    episode(scope, state="open", steps=[{"kind": "prompt", "snapshot": trees["open"]}])
    jobs.enqueue(scope.store, scope.project.id, "verify", episode(scope, start_snapshot=trees["unstudied"]).id)
    tidy(scope)
    assert [use for use, tree in trees.items() if Snapshots(scope.project).exists(tree)] == [
        "case",
        "open",
        "unstudied",
    ]


def learn_at(days_from_now, monkeypatch, now=time.time):
    with monkeypatch.context() as patched:
        patched.setattr(time, "time", lambda: now() + days_from_now * 86400)
        learn_everywhere(asked=True)


def test_expiring_gives_the_space_back(scope, repo, home, monkeypatch):
    monkeypatch.setattr(Snapshots.collect, "__defaults__", (0,))
    for number in range(10):
        (repo / "data.bin").write_bytes(os.urandom(100_000))
        steps = [{"kind": "shell", "output": "some output " * 10_000}]
        episode(scope, steps=steps, end_snapshot=take_snapshot(scope.project), updated=time.time() if number > 7 else 0)
    before = disk_bytes([home])
    tidy(scope)
    assert scope.store.episodes.count_having() == 2 and disk_bytes([home]) < 0.4 * before


@pytest.mark.parametrize(
    ("days", "kept"),
    [([365], True), ([365, 366, 0, 1], True), ([365, 730], True), ([365, 366, 373], False)],
)
def test_a_clock_that_jumps_ahead_expires_nothing_until_it_has_run_on_for_a_week(
    scope, cli, history, monkeypatch, days, kept
):
    episode(scope)
    history.add("Fix the build")
    cli("scan", history.folder)
    for day in days:
        learn_at(day, monkeypatch)
    assert (scope.store.episodes.count_having(), len(load_threads(scope))) == ((1, 1) if kept else (0, 0))


def test_work_recorded_by_a_clock_that_is_behind_is_kept(scope, monkeypatch):
    episode(scope, updated=(wrong := time.time() - 365 * 86400), taken_in=wrong)
    for day in (-365, 0, 2):
        learn_at(day, monkeypatch)
    assert scope.store.episodes.count_having() == 1


def test_a_deleted_project_expires_and_leaves_only_its_memories(scope, repo, monkeypatch):
    configure(storage={"retention_days": 10})
    episode(scope, "old", updated=0)
    case_on(scope, take_snapshot(scope.project), episode=episode(scope, "made a case").id)
    seed(scope, "learned")
    shutil.rmtree(repo)

    def left():
        return [table.count_having() for table in (scope.store.episodes, scope.store.cases, scope.store.memories)]

    learn_at(0, monkeypatch)
    assert left() == [1, 1, 1]
    for day in (6, 12):
        learn_at(day, monkeypatch)
    assert left() == [0, 0, 1] and not os.listdir(scope.project.in_state())


def test_a_database_that_is_empty_or_missing_is_reported(cli, scope, home, backup):
    scope.store.close()
    gc.collect()  # closes the connections of the commands that ran in this process
    (home / "seasoned.db").write_bytes(b"")
    assert "is empty" in cli("status", status=1).err and "is empty" in cli("list", status=1).err
    cli("restore", backup, "--yes")
    assert names(cli) == ["saved"] and not cli("status", "--json").json["started_afresh"]
    gc.collect()
    (home / "seasoned.db").unlink()
    assert "The database was missing" in cli("status").out
