"""Opens what a user of an earlier release had on disk, and compares today's answers with those of that release."""

import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from seasoned.base.paths import DATABASE, find_project, locations
from seasoned.memory.store.store import Scope

MADE_IN = "/tmp/seasoned-fixture"
OWN_SENTENCES = ("reason", "summary", "rationale", "diff", "when")


def unpack(release, folder, monkeypatch):
    """Returns the folder that holds the user's home, their project `shop`, and the files that they saved."""
    top = folder.resolve()
    shutil.unpack_archive(Path(__file__).with_name(f"{release}.zip"), top)
    monkeypatch.setenv("HOME", str(top / "user"))
    monkeypatch.setenv("SEASONED_HOME", str(top / "user/.seasoned"))
    return top


def relocate(top):
    """Move all to `top`, and then open it."""
    move_to(top)
    return Scope.open(top / "shop")


def move_to(top):
    """Make it look as if all had been stored in `top`. The database stays as that release left it."""
    home = top / "user/.seasoned"
    with closing(sqlite3.connect(home / DATABASE, isolation_level=None)) as database:
        [[project]] = database.execute("SELECT id FROM projects")
        triggers = database.execute("SELECT name, sql FROM sqlite_master WHERE type = 'trigger'").fetchall()
        database.executescript("".join(f"DROP TRIGGER {name};" for name, _ in triggers))
        columns = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'"
        for table, column in database.execute(f"{columns} AND c.type = 'TEXT'").fetchall():
            database.execute(f'UPDATE {table} SET "{column}" = replace("{column}", ?, ?)', (MADE_IN, str(top)))
        database.executescript("".join(f"{sql};" for _, sql in triggers))
    shutil.rmtree(home / "locations", ignore_errors=True)  # they name inodes
    locations().save(find_project(top / "shop").location()._replace(id=project))
    for file in top.rglob("*"):
        if file.is_file() and b"\0" not in (data := file.read_bytes()) and MADE_IN.encode() in data:
            text = data.decode().replace(f"{MADE_IN}/release/.venv/bin/python", sys.executable)
            file.write_text(text.replace(MADE_IN, str(top)), encoding="utf-8")
    for script in (top / "release/.venv/bin").iterdir():
        script.chmod(0o755)


def assert_answer_holds(cli, command, then):
    now = cli(*command.split(), "--json").json
    if command == "list":  # it was in order of name, and is now in the order in which they were kept
        now, then = (sorted(each, key=lambda entry: entry["name"]) for each in (now, then))
    assert_holds(now, then, command)


def assert_holds(now, then, where):
    """Today's JSON may have more keys. Our own sentences may be reworded, but not lost."""
    if isinstance(then, dict):
        for key, value in then.items():
            if key in OWN_SENTENCES:
                assert bool(now[key]) == bool(value), f"{where} {key}"
            else:
                assert_holds(now[key], value, f"{where} {key}")
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for number, pair in enumerate(zip(now, then, strict=True)):
            assert_holds(*pair, f"{where} {number}")
    else:
        assert now == then, where


def assert_settings_hold(now, then):
    """Settings may be added, and a default may change."""
    settings = {each["key"]: each for each in now}
    for old in then:
        new = settings[old["key"]]
        assert new.keys() >= old.keys() and new["set"] == old["set"]
        assert new["value"] == (old["value"] if old["set"] else new["default"])
