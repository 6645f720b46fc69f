import sqlite3

import pytest

from seasoned.base.errors import SeasonedError
from seasoned.base.paths import EVERYWHERE
from seasoned.memory.releases import live_memories, live_memory, move_memory, roll_back
from seasoned.memory.store.trigger import Trigger
from tests.support.product import seed


def bodies(scope, project=None):
    return {memory.name: memory.body for memory in live_memories(scope.store, project or scope.project.id)}


def test_a_rollback_keeps_later_unrelated_releases(scope):
    first = seed(scope, "first", "tip", triggers=[Trigger(at="after", command="make test")])
    seed(scope, "second")
    undo = roll_back(scope.store, first)
    assert list(bodies(scope)) == ["second"]
    roll_back(scope.store, undo)
    assert live_memory(scope.store, scope.project.id, "first").after_call.command == "make test"


def test_a_rollback_under_a_later_edit_names_that_edit(scope):
    added, edited = seed(scope, "one", body="old"), seed(scope, "one", body="new")
    with pytest.raises(SeasonedError, match=edited.id):
        roll_back(scope.store, added)
    roll_back(scope.store, edited)
    assert bodies(scope) == {"one": "old"}
    with pytest.raises(SeasonedError, match="already"):
        roll_back(scope.store, edited)
    roll_back(scope.store, added)
    assert bodies(scope) == {}


def test_editing_a_shared_memory_changes_only_this_project(scope):
    seed(scope, "one", body="shared")
    move_memory(
        scope.store, scope.project.id, live_memory(scope.store, scope.project.id, "one"), EVERYWHERE, "approved"
    )
    seed(scope, "one", body="local")
    assert (bodies(scope), bodies(scope, "other")) == ({"one": "local"}, {"one": "shared"})


def test_a_move_is_not_rolled_back_onto_a_later_memory_of_its_name(scope):
    store, project = scope.store, scope.project.id
    seed(scope, "one", body="shared")
    moved = move_memory(store, project, live_memory(store, project, "one"), EVERYWHERE, "approved")
    edited = seed(scope, "one", body="local")
    with pytest.raises(SeasonedError, match=edited.id):
        roll_back(store, moved)
    roll_back(store, edited)
    roll_back(store, moved)
    assert (bodies(scope), bodies(scope, "other")) == ({"one": "shared"}, {})


def test_an_eleventh_principle_is_refused_and_nothing_changes(scope):
    for number in range(10):
        seed(scope, f"p{number}", "principle")
    with pytest.raises(SeasonedError, match="at most 10"):
        seed(scope, "one-more", "principle", evidence="replayed")
    assert len(bodies(scope)) == scope.store.releases.count("1") == 10


def test_an_approved_rule_becomes_a_skill_only_where_it_finds_no_place(scope):
    for name in [*(f"p{number}" for number in range(10)), "one-more", "p0"]:
        seed(scope, name, "principle", "When unsure", "Ask.")
    extra, reworded = (live_memory(scope.store, scope.project.id, name) for name in ("one-more", "p0"))
    assert (extra.kind, extra.description, extra.body) == ("skill", "When unsure: Ask.", "When unsure: Ask.")
    assert reworded.kind == "principle"


def test_a_release_cannot_be_rewritten(scope):
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        scope.store.releases.update(seed(scope, "one").id, summary="Something else")
