import re
from pathlib import Path

import pytest

from seasoned.memory.recall.calls import Call
from seasoned.memory.recall.delivery import briefing
from seasoned.memory.recall.triggered import lessons_after
from seasoned.memory.releases import release_candidate
from seasoned.memory.store.records import Case, DecisionRecord, StoredTrial
from tests.support.product import seed
from tests.support.records import candidate, editor, episode
from tests.support.repos import make_repo, write_files


def names(done):
    return [each["name"] for each in done.json]


@pytest.fixture
def three_kinds(cli):
    cli("add", "migrate", "-d", "When the database schema changes", "-b", "Run alembic.")
    cli("add", "ask", "--kind", "principle", "-d", "The scope is unclear", "-b", "Ask first. 先问清楚需求")
    cli("add", "use-make", "--after", "pytest", "-b", "Run `make test`.")


def test_memories_written_by_hand_reach_the_agent(cli, scope, three_kinds):
    assert names(cli("list", "--json")) == ["ask", "use-make", "migrate"]
    assert names(cli("list", "--kind", "tip", "--json")) == ["use-make"]
    assert briefing(scope.store.connection, scope.project).names == ["ask", "migrate", "use-make"]
    tip = lessons_after(scope.store.connection, scope.project.id, Call("shell", "pytest -q", failed=True), set())
    assert "make test" in tip.text


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("changing schemas", ["migrate"]),
        ("pytest", ["use-make"]),
        ("需求", ["ask"]),
        ('c++ "(', []),
        ("what's up?", []),
    ],
)
def test_search_covers_all_three_kinds(cli, three_kinds, query, found):
    assert names(cli("search", query, "--json")) == found


def test_each_change_is_a_release_that_can_be_undone(cli, scope):
    seed(scope, "migrate", description="When", body="Old.", evidence="replayed")
    for change in (["pin"], ["edit", "-b", "New."], ["move", "--to", "all"], ["retire"]):
        before = cli("show", "migrate", "--json").json
        release = cli(*change, "migrate", "--json").json
        assert cli("diff", release["id"]).out
        cli("rollback", release["id"])
        after = cli("show", "migrate", "--json").json
        assert all(after[key] == before[key] for key in ("body", "evidence", "pinned", "shared")), change


def test_only_new_words_lose_the_evidence_and_no_change_makes_no_release(cli, scope):
    seed(scope, "migrate", description="When", body="Old.", evidence="replayed")
    cli("pin", "migrate")
    assert cli("show", "migrate", "--json").json["evidence"] == "replayed"
    for idle in (["pin"], ["edit", "-b", "Old."], ["move", "--to", "here"]):
        assert cli(*idle, "migrate", "--json").json is None
    cli("edit", "migrate", "-b", "New.")
    shown = cli("show", "migrate", "--json").json
    assert (shown["evidence"], shown["pinned"], len(cli("log", "--json").json)) == ("approved", True, 3)


def test_a_shared_memory_is_edited_for_all_and_traced_from_any_project(cli, three_kinds, tmp_path):
    other = make_repo(tmp_path / "other", {"a": ""})
    cli("move", "migrate", "--to", "all")
    cli("edit", "migrate", "-b", "Run alembic twice.", "--project", other)
    assert cli("show", "migrate", "--json").json["body"] == "Run alembic twice."
    assert len(cli("--project", other, "why", "migrate", "--json").json["releases"]) == 3


def test_peoples_own_skills_are_shown_and_never_written(cli, repo):
    text = "---\ndescription: When deploying\n---\nShip it.\n"
    write_files(repo, {".claude/skills/deploy/SKILL.md": text})
    assert "Ship it." in cli("show", "deploy").out and "not learned here" in cli("why", "deploy").out
    for change in (["edit", "-b", "No."], ["retire"], ["pin"], ["move", "--to", "all"], ["add", "-d", "x", "-b", "y"]):
        assert "your own" in cli(*change, "deploy", status=1).err
    assert (repo / ".claude/skills/deploy/SKILL.md").read_text() == text
    assert "Did you mean 'deploy'?" in cli("show", "Deplyo", status=1).err


def test_a_file_as_people_save_it_gives_the_same_memory(cli, tmp_path):
    file = tmp_path / "tip.md"
    file.write_bytes("\ufeff\r\n---\r\nAfter: npm test\r\nwhen: Always\r\n---\r\n\r\nOne.\r\nTwo.\r\n".encode())
    cli("add", "from-file", "--kind", "tip", "--file", file)
    tip = cli("show", "from-file", "--json").json
    assert (tip["body"], tip["trigger"]["command"], tip["trigger"]["on_failure"]) == ("One.\nTwo.", "npm test", False)
    file.write_bytes("café".encode("latin-1"))
    assert "not UTF-8" in cli("edit", "from-file", "--file", file, status=1).err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["My Skill", "-d", "x", "-b", "y"], "Try 'my-skill'"),
        (["a", "-b", "y"], "description"),
        (["a", "--kind", "tip", "-b", "y"], "when to show it"),
        (["a", "--kind", "principle", "-d", "x", "-b", "y" * 900], "limit of 800"),
        (["a", "-d", "x", "-b", "mysql --password hunter2hunter2"], "secret"),
    ],
)
def test_an_unfit_memory_is_refused_with_its_cause(cli, arguments, cause):
    assert cause in cli("add", *arguments, status=1).err
    assert cli("log", "--json").json == []


def test_without_a_terminal_no_editor_opens(cli):
    assert "--body" in cli("add", "a", "-d", "x", status=2).err


def test_text_that_is_refused_in_the_editor_is_not_lost(terminal, tmp_path):
    writing = terminal("seasoned", "add", "a", EDITOR=editor(tmp_path, 'sleep 0.01; echo "Hard work." >> "$1"'))
    shown = writing.expect("Edit it again?").type("n\n").finish(1)
    draft = Path(re.search(r"Your text was saved to (\S+)\. Use", shown)[1])
    assert "Hard work." in draft.read_text()
    draft.unlink()


def test_diff_compares_any_two_releases_in_either_order(cli, scope):
    first = seed(scope, "migrate", description="When", body="One.").id
    cli("edit", "migrate", "-b", "Two.")
    seed(scope, "passing")
    cli("retire", "passing")
    last = cli("edit", "migrate", "-b", "Three.", "--json").json["id"]
    assert names(cli("diff", first, last, "--json")) == ["migrate"]
    assert "-One.\n+Three." in cli("diff", first, last).out
    assert "-Three.\n+One." in cli("diff", last, first).out
    assert cli("diff", last, last, "--json").json == []


def test_why_traces_a_retired_memory_from_its_episode_through_its_trials(cli, scope):
    store, project = scope.store, scope.project.id
    source = episode(scope, "Add an index")
    proposed = candidate(scope, "migrate", episodes=[source.id], origin="reflection")
    case = store.cases.save(Case(project=project, root="", origin="git", task="Add a column", start="0"))
    without, with_it = (
        store.trials.save(StoredTrial(project=project, case_id=case.id, arm="", passed=passed, steps=steps)).id
        for passed, steps in ((False, 9), (True, 4))
    )
    trials = {"targets": [case.id], "fixed": [case.id], "trials_without": [without], "trials_with": [with_it]}
    store.decisions.save(
        DecisionRecord(
            project=project, candidate=proposed.id, subject="", outcome="release", reason="It won.", **trials
        )
    )
    release = release_candidate(store, proposed, "replayed")
    cli("retire", "migrate")
    story = [
        "not in use",
        "Add an index",
        "0/1 passed, about 9 steps -> 1/1 passed, about 4 steps: Add a column",
        "It won.",
        release.id,
        "Retire",
    ]
    assert re.search(".*".join(map(re.escape, story)), cli("why", "migrate").out, re.S)
    [traced] = cli("why", "migrate", "--json").json["candidates"]
    assert traced["decisions"][0]["cases"][0]["with"] == [{"id": with_it, "passed": 1, "steps": 4}]


def test_episodes_lists_all_in_json_and_a_screenful_for_people(cli, scope):
    for number in range(25):
        last = episode(scope, f"Task {number}", [{"kind": "shell", "input": "make", "exit_code": 2, "failed": True}])
    listed = cli("episodes", "--json").json
    assert len(listed) == 25 and listed[0].items() >= {"id": last.id, "verdict": "unknown", "basis": "claimed"}.items()
    assert "5 older episodes" in cli("episodes").out
    assert "shell (exit 2): make" in cli("episodes", "show", last.id).out
