import os
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from seasoned.base.errors import SeasonedError
from seasoned.base.paths import FROZEN
from seasoned.memory.index import copy_index, refresh
from seasoned.memory.library import find_skill, listing, load, problems, visible_skills
from seasoned.memory.store.store import Scope, Store
from seasoned.memory.watch import watch_skill_files
from tests.support.repos import git, write_files


def served(scope):
    return {skill.name: skill.description for skill in visible_skills(scope)}


def test_of_one_name_in_many_places_the_nearest_is_served(scope, repo, home, put, learn):
    places = [repo / ".agents", repo / ".claude", home, home.parent / ".agents", home.parent / ".claude"]
    folders = [put("deploy", str(place), into=place / "skills") for place in places]
    refresh(scope)
    learned = learn("deploy")
    assert served(scope) == {"deploy": "Learned"}
    scope.store.memories.delete("id = ?", learned.id)
    for place, folder in zip(places, folders, strict=True):
        assert served(scope) == {"deploy": str(place)}
        shutil.rmtree(folder)
        refresh(scope)
    assert served(scope) == {}


def test_a_worktree_shares_what_was_learned_but_not_its_siblings_files(scope, repo, tmp_path, put, learn):
    git(repo, "worktree", "add", "-q", str(tmp_path / "sibling"))
    sibling = Scope.open(tmp_path / "sibling")
    put("mine"), learn("shared"), learn("foreign", project="another")
    refresh(scope), refresh(sibling)
    assert (set(served(scope)), set(served(sibling))) == ({"mine", "shared"}, {"shared"})


def test_a_bad_file_costs_only_itself(scope, skills_folder, put):
    put("good"), put("collection/nested")
    (put("latin") / "SKILL.md").write_bytes(b"caf\xe9")
    put("huge", body="x" * 2_000_001), put("two\n- lines")
    (put("empty") / "SKILL.md").write_text("\n")
    (skills_folder / "loop").symlink_to("loop")
    (skills_folder / "collection" / "up").symlink_to(skills_folder)
    (skills_folder / "pipe").mkdir()
    os.mkfifo(skills_folder / "pipe" / "SKILL.md")
    refresh(scope)
    assert set(served(scope)) == {"good", "nested"}
    causes = {Path(path).relative_to(skills_folder).parts[0]: cause for path, cause in problems(scope)}
    expected = {"latin": "UTF-8", "huge": "limit", "loop": "links", "pipe": "regular", "two\n- lines": "line break"}
    expected["empty"] = "empty"
    assert causes.keys() == expected.keys()
    assert all(word in causes[name] for name, word in expected.items())


def test_servers_that_start_together_index_each_file_once(scope, repo, put):
    for number in range(150):
        put(f"skill-{number}")

    def start(_):
        own = Scope.open(repo)
        refresh(own)
        return len(served(own)), own.store.connection.total_changes > 0

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(start, range(8))) == [(150, False)] * 7 + [(150, True)]


def test_no_secret_reaches_the_index(scope, home, put):
    put("database", "Run mysql -phunter2xy9", "DB_PASSWORD=hunter2xy9")
    refresh(scope)
    assert find_skill(scope, "database")
    assert not any(b"hunter2" in file.read_bytes() for file in home.glob("seasoned.db*"))


def test_a_replay_arm_keeps_copied_skills_when_their_files_are_hidden(scope, skills_folder, tmp_path, put):
    put("deploy", body="先构建 then ship")
    refresh(scope)
    arm = Scope(Store(tmp_path / "arm"), scope.project)
    (arm.store.home / FROZEN).touch()
    copy_index(scope, arm.store)
    shutil.rmtree(skills_folder)
    refresh(arm)
    assert listing(arm, "构建").startswith("- deploy [untested]")
    assert "先构建 then ship" in load(arm, "deploy")


def test_changes_show_while_watching(scope, skills_folder, tmp_path, put):
    def shows(expected):
        deadline = time.monotonic() + 20
        while served(scope) != expected:
            assert time.monotonic() < deadline, served(scope)
            time.sleep(0.02)

    stop = threading.Event()
    watcher = threading.Thread(target=watch_skill_files, args=(scope, stop))
    watcher.start()
    try:
        for description in ("new folder", "edited"):
            put("a", description)
            shows({"a": description})
        (skills_folder / "b").symlink_to(put("b", "linked", into=tmp_path))
        shows({"a": "edited", "b": "linked"})
        put("b", "edited behind a link", into=tmp_path)
        shows({"a": "edited", "b": "edited behind a link"})
        shutil.rmtree(skills_folder)
        shows({})
        put("c", "back")
        shows({"c": "back"})
        time.sleep(1)  # until the new folder is watched
        shutil.rmtree(skills_folder)  # as on a switch of branches. The new folder may get the same inode
        for description in ("replaced", "edited again"):
            put("d", description)
            shows({"d": description})
    finally:
        stop.set()
        watcher.join()


def test_a_listing_has_one_line_a_skill_and_says_how_to_get_the_rest(scope, put, learn):
    for number in range(120):
        put(f"own-{number}", "word " * 400)
    refresh(scope)
    learn("learned", "First\n- second"), learn("pinned", pinned=True)
    text = listing(scope, "", 5000)
    lines = [line for line in text.splitlines() if line.startswith("- ")]
    assert lines[:2] == ["- pinned [replayed]: Learned", "- learned [replayed]: First - second"]
    assert len(lines) == 100 and len(text) < 20_000 and "22 more" in text


def test_a_long_skill_comes_in_pages_that_lose_nothing(scope, put):
    folder = put("long", body="".join(f"line {number}\n" for number in range(55_000)))
    refresh(scope)
    text, page = "", load(scope, "long").removeprefix("Skill long [untested]\n\n")
    while "offset=" in page:
        assert len(page) < 25_000
        text += page.rpartition("\n[")[0]
        page = load(scope, "long", offset=int(page.rpartition("=")[2][:-2])).partition("\n\n")[2]
    assert text + page == (folder / "SKILL.md").read_text()


def test_only_text_inside_the_skills_folder_is_loaded(scope, repo, put):
    folder = put("tool")
    write_files(folder, {"docs/notes.md": "Notes", "image.png": "\0"})
    (folder / "out.md").symlink_to(repo / "calc.py")
    (folder / "up").symlink_to(repo)
    refresh(scope)
    assert load(scope, "tool").splitlines()[1].endswith(": image.png, docs/notes.md")
    assert load(scope, "tool", "docs/notes.md") == "Notes"
    refusals = dict.fromkeys(["../../../calc.py", str(repo / "calc.py"), "out.md", "up/calc.py"], "outside")
    for file, cause in (refusals | {"image.png": "binary", "docs": "no file", "a\0": "printable"}).items():
        with pytest.raises(SeasonedError, match=cause):
            load(scope, "tool", file)


def test_a_tip_loads_by_name_and_a_typo_gets_a_suggestion(scope, learn):
    learn("build-first", "", "Run make.", kind="tip", evidence="executed"), learn("deploy-staging")
    assert load(scope, "build-first") == "Tip build-first [executed]\n\nRun make."
    with pytest.raises(SeasonedError, match="Did you mean deploy-staging"):
        load(scope, "deplyo-staging")
