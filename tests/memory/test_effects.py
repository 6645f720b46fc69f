"""What "Is it helping?" counts, and what it refuses to."""

import pytest

from seasoned.memory.releases import release_candidate
from seasoned.memory.store.records import Firing
from tests.dashboard.history import cite_at, later
from tests.support.history import fails, lesson
from tests.support.records import candidate


@pytest.fixture
def keep(cli, history, read):
    """Keep a lesson from six conversations, in three of which the user asked for notes and a command failed."""
    for day in range(6):
        history.add(f"add page {day}", *[f"write notes {day}", fails("make doc", "error: no theme")] * (day % 2))

    def kept(*words, **fields):
        [found] = read(lesson("Do it the agreed way.", *words, **fields))
        cli("review", "approve", found["id"])
        return found["name"]

    return kept


def answer(cli):
    return " ".join(each["text"] for each in cli("status", "--json").json["helps"]["answer"])


def figures(cli, name):
    effect = cli("show", name, "--json").json["working"]
    return [(effect[side]["said"], effect[side]["conversations"]) for side in ("before", "since")], effect["complied"]


def test_conversations_that_no_agent_had_it_in_or_no_model_read_are_not_counted(cli, scope, keep):
    name = keep("write notes")
    later(scope, "imported", source="import")
    assert answer(cli).startswith("No agent has received anything yet. None is connected")
    assert "Not counted: no agent has received it" in cli("show", name).out
    later(scope, "unread", shown=[name], is_read=False)
    assert answer(cli).startswith("Repeats are not counted in 1 conversation that no model has read.")
    assert "0 times" not in cli("show", name).out and cli("status", "--json").json["helps"]["plot"] == []


def test_a_gain_is_claimed_only_once_some_repeats_were_to_be_expected(cli, scope, keep):
    name = keep("write notes")
    later(scope, "first", shown=[name])
    assert "0 times in 1 conversation, against 3 in 6 before. That is too few to tell." in answer(cli)
    for number in range(7):
        later(scope, f"then-{number}")
    assert "0 times in 8 conversations, against 3 in 6 before. At the earlier rate it would be 4." in answer(cli)
    plot = cli("status", "--json").json["helps"]["plot"]
    assert [sum(each[key] for each in plot) for key in ("conversations", "before", "since")] == [14, 3, 0]
    assert (plot[-1]["conversations"], plot[-2]["conversations"]) == (8, 0)


def test_an_error_that_stays_away_is_no_gain_and_one_that_returns_still_fails(cli, scope, keep):
    name = keep("no theme")
    work = later(scope, "first", shown=[name])
    assert answer(cli).startswith("Nothing can be counted yet.")
    assert "Perhaps no task called for it" in cli("show", name).out
    cite_at(scope, name, work, "failed")
    assert answer(cli).startswith("Still fails (error 1×)")
    for number in range(10):
        later(scope, f"then-{number}")
    assert "Still fails" not in answer(cli)


def test_asking_for_a_procedure_again_is_no_repeat(cli, scope, keep):
    name = keep("write notes", kind="procedure", name="write-notes")
    cite_at(scope, name, later(scope, "first", loaded=[name]))
    shown = cli("show", name).out
    assert "6 conversations counted, its kind of task came up 3 times" in shown
    assert "1 conversation counted, its kind of task came up 1 time" in shown
    assert answer(cli).startswith("Nothing can be counted yet.")
    assert "You asked for such a task in 4 conversations" in cli("why", name).out


def test_what_was_read_before_a_lesson_existed_was_not_checked_for_it(cli, scope, keep, history, read):
    keep("write notes")
    cli("add", "tabs", "--kind", "principle", "-d", "Always", "-b", "Use tabs.")
    assert "Before    Not counted" in cli("show", "tabs").out
    history.add("be brief")
    [new] = [each for each in read(lesson("Keep it short.", "be brief")) if each["state"] == "waiting"]
    cli("review", "approve", new["id"])
    assert figures(cli, new["name"])[0][0] == (1, 1)
    history.add("add a page", "and another", times=3)  # the history has grown by half, so all is read afresh
    read()
    assert figures(cli, new["name"])[0][0] == (1, 10)


def test_figures_follow_a_lesson_through_rewording_sharing_and_a_restore(cli, scope, keep):
    name = keep("write notes")
    cite_at(scope, name, later(scope, "first", shown=[name]))
    scope.store.firings.save(Firing(project=scope.project.id, memory=name, before="command", outcome="complied"))
    expected = [(3, 6), (1, 1)], 1
    for command in (
        ["edit", name, "-b", "Write notes."],
        ["move", name, "--to", "all"],
        ["move", name, "--to", "here"],
    ):
        cli(*command)
        assert figures(cli, name) == expected, command
    retired = cli("retire", name, "--json").json["id"]
    cite_at(scope, name, later(scope, "without-it"))
    cli("rollback", retired)
    assert figures(cli, name) == expected
    reworded = release_candidate(scope.store, candidate(scope, "better", action="edit", replaces=[name]), "approved")
    assert figures(cli, "better") == expected and "write notes 3" in cli("why", "better").out
    cli("rollback", reworded.id)
    assert figures(cli, name) == expected


def test_a_lesson_that_reverses_another_starts_afresh(cli, scope, keep):
    name = keep("write notes")
    cite_at(scope, name, later(scope, "first", shown=[name]), "opposed")
    release_candidate(scope.store, candidate(scope, "no-notes", action="edit", replaces=[name]), "approved")
    assert figures(cli, "no-notes") == ([(0, 0), (0, 0)], 0)
