import time
from pathlib import Path

import pytest

from seasoned.base.paths import EVERYWHERE
from seasoned.gate.inbox import waiting
from seasoned.gate.monitor import RETRY_SECONDS, monitor, needs_retest
from seasoned.gate.replay.run import Run
from seasoned.memory.recall.delivery import briefing
from seasoned.memory.releases import live_memories, live_memory, move_memory
from seasoned.memory.store.records import Episode
from seasoned.memory.store.store import Scope
from seasoned.memory.store.trigger import Trigger
from tests.support.gate import NAME, PretendExecutor, decided, propose, shell
from tests.support.product import seed
from tests.support.repos import make_repo


@pytest.fixture
def released(scope, cases):
    Path(scope.project.root, "Makefile").write_text("catalog:\n")
    propose(scope)
    assert decided(scope).outcome == "release"
    seed(scope, "later-and-unrelated")
    assert monitor(scope, PretendExecutor(scope)) == []


def live_use(scope, verdict, times, how="loaded"):
    for _ in range(times):
        where = {"project": scope.project.id, "root": scope.project.root}
        scope.store.episodes.save(Episode(**where, source="hook", verdict=verdict, **{how: [NAME]}))


def names(scope):
    return [memory.name for memory in live_memories(scope.store, scope.project.id)]


def now_harmful(scope):
    return PretendExecutor(scope, lambda case, has_it: Run(passed=not has_it, steps=6))


def test_a_regression_in_live_use_is_replayed_rolled_back_and_announced(scope, released):
    live_use(scope, "failed", 3)
    [record] = monitor(scope, now_harmful(scope))
    assert record.fixed
    assert names(scope) == ["later-and-unrelated"]
    assert scope.store.releases.find("1")[-1].undoes == scope.store.releases.find("1")[0].id
    told = briefing(scope.store.connection, scope.project).text
    assert "Seasoned took back “" in told and f"`seasoned rollback {scope.store.releases.find('1')[-1].id}`" in told


def test_failures_that_replays_do_not_confirm_change_nothing_and_are_tried_once(scope, released):
    live_use(scope, "failed", 3)
    assert len(monitor(scope, PretendExecutor(scope))) == 1
    assert monitor(scope, PretendExecutor(scope)) == []
    assert NAME in names(scope)


def test_replays_that_do_not_finish_leave_the_doubt_open_for_later(scope, released, monkeypatch):
    live_use(scope, "failed", 3)
    assert monitor(scope, PretendExecutor(scope, lambda case, has_it: Run().spoiled("not signed in"))) == []
    assert monitor(scope, now_harmful(scope)) == []
    later = time.time() + RETRY_SECONDS
    monkeypatch.setattr(time, "time", lambda: later)
    monitor(scope, now_harmful(scope))
    assert NAME not in names(scope)


def test_unknown_outcomes_and_a_few_failures_among_passes_raise_no_doubt(scope, released):
    live_use(scope, "unknown", 5)
    live_use(scope, "passed", 5)
    live_use(scope, "failed", 3)
    assert monitor(scope, now_harmful(scope)) == []


def test_a_change_in_the_file_behind_its_command_brings_a_new_trial(scope, released):
    Path(scope.project.root, "Makefile").write_text("other:\n")
    [record] = monitor(scope, PretendExecutor(scope))
    assert "Makefile" in record.reason


@pytest.mark.parametrize(
    ("evidence", "body", "how", "retested", "asked"),
    [
        ("approved", "Short.", "shown", True, False),
        ("approved", "Short.", "loaded", True, True),
        ("approved", "Long. " * 200, "shown", False, False),
        ("replayed", "Short.", "shown", False, False),
    ],
    ids=["given whole", "loaded", "too long to give", "only named"],
)
def test_a_skill_that_the_briefing_gives_in_full_is_used_without_being_loaded(
    scope, evidence, body, how, retested, asked
):
    seed(scope, NAME, body=body, evidence=evidence)
    live_use(scope, "failed", 3, how)
    assert needs_retest(scope) == retested
    monitor(scope, None)
    assert bool(waiting(scope)) == asked


def test_without_replays_a_doubt_goes_to_a_person(scope, released):
    live_use(scope, "failed", 3)
    monitor(scope, None)
    assert [(each.action, each.subject) for each in waiting(scope)] == [("retire", NAME)]


@pytest.mark.parametrize(("ran", "doubted"), [("pytest", []), ("APP_ENV=test make test", ["test-env"])])
def test_a_tip_is_doubted_only_when_its_own_advice_fails(scope, ran, doubted):
    seed(
        scope,
        "test-env",
        "tip",
        body="Run `APP_ENV=test make test`.",
        triggers=[Trigger(at="after", command="make test")],
    )
    seed(scope, "small-steps", "principle")
    for _ in range(3):
        where = {"project": scope.project.id, "root": scope.project.root, "source": "hook"}
        episode = scope.store.episodes.save(Episode(**where, verdict="failed", shown=["test-env", "small-steps"]))
        scope.store.add_steps(episode.id, shell(ran, failed=True))
    monitor(scope, None)
    assert [each.subject for each in waiting(scope)] == doubted


def test_a_change_of_model_marks_evidence_as_old(scope, released):
    monitor(scope, PretendExecutor(scope, identity="newer"))
    assert live_memory(scope.store, scope.project.id, NAME).old_evidence


def test_only_what_is_proven_in_two_projects_serves_a_third(scope, tmp_path):
    second, third = (Scope.open(make_repo(tmp_path / name, {"a": ""})) for name in ("second", "third"))
    for project, evidence in ((scope, "replayed"), (second, "replayed")):
        seed(project, "proven", body="Run `make catalog`.", evidence=evidence)
        seed(project, "approved", body="Use pnpm.")
        monitor(project, None)
        assert names(third) == ["proven"] * (project is second)
    assert sorted(names(scope)) == sorted(names(second)) == ["approved", "proven"]


@pytest.mark.parametrize(("shared", "outcome"), [(False, "release"), (True, "ask")])
def test_a_merge_proven_in_one_project_takes_nothing_from_the_others(scope, cases, shared, outcome):
    seed(scope, "older", description="Use when a footer is reworded.", body="Keep it short.")
    if shared:
        older = live_memory(scope.store, scope.project.id, "older")
        move_memory(scope.store, scope.project.id, older, EVERYWHERE, "approved")
    propose(scope, action="merge", replaces=["older"])
    assert decided(scope).outcome == outcome
    assert names(scope) == ["older" if shared else NAME]


def test_a_memory_that_was_pinned_during_its_retest_stays(scope, released):
    def behave(case, has_it):
        scope.store.memories.update(live_memory(scope.store, scope.project.id, NAME).id, pinned=True)
        return Run(passed=not has_it, steps=6)

    live_use(scope, "failed", 3)
    [record] = monitor(scope, PretendExecutor(scope, behave))
    assert NAME in names(scope) and record.outcome == "reject" and "pinned" in record.reason
