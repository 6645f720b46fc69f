"""What happened before and since a lesson's release, as `status`, `show` and the dashboard count it."""

import pytest

from seasoned.gate.inbox import approve
from seasoned.lessons.offer import found_lessons
from seasoned.memory.effects import effects, side_in_words, trigger_in_words
from seasoned.memory.releases import add, live_memories
from seasoned.store.records import Firing, Memory
from seasoned.store.trigger import Trigger
from tests.lessons.history import START, edits, fails, ran

NO_SETTINGS = "RuntimeError: no settings for this environment"


def release_after(scope, history):
    """Date every release to the end of the history so far."""
    for memory in live_memories(scope.store, scope.project.id):
        scope.store.memories.update(memory.id, created=START + (history.days + 0.5) * 86400)


def counted(scope):
    [effect] = effects(scope.store, scope.project.id)
    return [tuple(effect[side].values()) for side in ("before", "since")], effect["still_comes"]


@pytest.mark.parametrize(("repeats", "still_comes"), [(0, False), (1, False), (3, True)])
def test_a_kept_rule_is_counted_on_both_sides_of_its_release(scope, history, repeats, still_comes):
    history.add("add the footer", edits("app.py"), "Always write commit messages in English.", times=3)
    history.add("rename the cart model", edits("cart.py"))
    history.scan(scope)
    approve(scope, found_lessons(scope)[0][1])
    assert counted(scope) == ([(4, 3, 0), (0, 0, 0)], False)  # at once, with no round of learning in between

    release_after(scope, history)
    for _ in range(repeats):
        history.add("support coupons", edits("app.py"), "always write the commit messages in English")
    history.add("show me the last commit", ran("git log -1"), times=6 - repeats)
    history.scan(scope)
    assert counted(scope) == ([(4, 3, 0), (6, repeats, 0)], still_comes)


def test_a_rule_written_by_hand_is_counted_where_the_user_says_it_and_not_its_opposite(scope, history, cli):
    history.add("add the footer", "no, use pnpm", ran("ls"))
    history.add("why is pnpm so slow to start the storybook?", ran("ls"), "use npm, not pnpm")
    history.scan(scope)
    add(scope, Memory(name="pnpm", kind="principle", description="", body="Use pnpm, never npm. The lock file is its."))
    history.scan(scope)
    assert counted(scope) == ([(2, 1, 0), (0, 0, 0)], False)
    assert "No conversation since its release" in cli("status").out


def test_a_tip_counts_its_own_failure_and_its_trigger_counts_what_the_agent_did(scope, history, cli):
    history.add("add the footer", fails("make test", NO_SETTINGS), fails("make test", "AssertionError: 1 != 2"))
    trigger, due = (
        Trigger(at="after", command="make test", error="no settings"),
        Trigger(at="command", command="make test"),
    )
    add(scope, Memory(name="env", kind="tip", description="", body="Set APP_ENV.", triggers=[trigger, due]))
    release_after(scope, history)
    history.add("support coupons", ran("APP_ENV=test make test"), times=2)
    history.scan(scope)
    for outcome in ("complied", "complied", "overrode", ""):
        scope.store.firings.save(Firing(project=scope.project.id, memory="env", before="command", outcome=outcome))
    scope.store.firings.save(Firing(project="another", memory="env", before="command", outcome="complied"))

    [effect] = effects(scope.store, scope.project.id, "env")
    assert side_in_words(effect, effect["before"]) == "it failed 1 time in 1 conversation"
    assert side_in_words(effect, effect["since"]) == "it failed 0 times in 2 conversations"
    assert trigger_in_words(effect) == (
        "its trigger spoke 4 times; the agent complied 2 times, and went on regardless 1 time"
    )
    assert cli("status", "--json").json["working"] == [cli("show", "env", "--json").json["working"]] == [effect]
    assert "Failed 1× → 0× in 1 → 2 conversations, trigger spoke 4×, complied 2×" in cli("status").out
    assert "Before its release, it failed 1 time in 1 conversation." in cli("show", "env").out
