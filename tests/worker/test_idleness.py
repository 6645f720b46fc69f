"""Replays on a subscription wait until the user has stopped working."""

import os
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from seasoned.base.launch import WAKE
from seasoned.base.paths import PAUSED
from seasoned.base.spool import HEALTH
from seasoned.gate.monitor import mark_tested
from seasoned.gate.replay.executor import ReplayBudget
from seasoned.llm.budget import Cost
from seasoned.memory.releases import live_memory
from seasoned.worker import background
from seasoned.worker.backends import Backends
from seasoned.worker.round import learn_everywhere
from tests.support.gate import JUDGE, OTHERS, PRICES, PretendExecutor, add_cases, helped_on_prices, propose
from tests.support.product import seed
from tests.support.repos import write_files

LAST_HOOK = f"{HEALTH}/claude-code.captured"


@pytest.fixture
def executor(scope, home, monkeypatch):
    """An agent on a subscription, with a candidate to prove, just after a hook has run."""
    add_cases(scope, PRICES + OTHERS[:1])
    propose(scope)
    write_files(home, {LAST_HOOK: "", WAKE: ""})
    pretend = PretendExecutor(scope)
    pretend.agent.on_subscription = True
    monkeypatch.setattr(Backends, "executor", lambda self: nullcontext(pretend))
    monkeypatch.setattr(Backends, "model", lambda self, role, purpose="": JUDGE if role == "judge" else None)
    return pretend


def run_the_worker(monkeypatch, while_it_waits):
    def sleep(seconds):
        if seconds == background.IDLE_POLL_SECONDS:
            while_it_waits()

    monkeypatch.setattr(background, "time", SimpleNamespace(sleep=sleep))
    monkeypatch.setattr(background, "NICENESS", 0)
    background.main()


def test_the_worker_stays_and_replays_once_the_user_is_idle(scope, home, executor, monkeypatch):
    runs_while_busy = []

    def walk_away():
        runs_while_busy.append(len(executor.runs))
        os.utime(home / LAST_HOOK, (1, 1))

    run_the_worker(monkeypatch, walk_away)
    assert runs_while_busy == [0]
    assert [each.outcome for each in scope.store.decisions.find("1")] == ["release"]


def test_replays_stop_when_the_user_returns_and_go_on_from_there(scope, home, executor, monkeypatch):
    def within_the_allowance(backends):
        allowance = ReplayBudget(scope, SimpleNamespace(on_subscription=True, most=Cost()), backends.occasion)

        def behave(case, has_it):
            with allowance.one_run(Cost(runs=1)):
                if len(executor.runs) == 5:
                    (home / LAST_HOOK).touch()
                return helped_on_prices(case, has_it)

        executor.behave = behave
        return nullcontext(executor)

    def walk_away():
        stored_while_busy.append(scope.store.trials.count("1"))
        os.utime(home / LAST_HOOK, (1, 1))

    stored_while_busy = []
    os.utime(home / LAST_HOOK, (1, 1))
    monkeypatch.setattr(Backends, "executor", within_the_allowance)
    run_the_worker(monkeypatch, walk_away)
    [decision] = scope.store.decisions.find("1")
    assert (stored_while_busy, decision.outcome) == ([5], "release")
    assert decision.runs == len(decision.trials_with + decision.trials_without)


def test_a_waiting_candidate_or_a_doubt_keeps_the_worker_too(scope, repo, executor):
    def is_deferred():
        return learn_everywhere()[scope.project.id].deferred

    scope.store.execute("UPDATE candidates SET state = 'waiting'")
    assert is_deferred()
    scope.store.candidates.delete("1")
    seed(scope, "add", body="Read calc.py first.")
    mark_tested(scope, live_memory(scope.store, scope.project.id, "add"))
    assert not is_deferred()
    write_files(repo, {"calc.py": "changed"})
    assert is_deferred()


def test_a_pause_ends_the_wait(home, executor, monkeypatch):
    run_the_worker(monkeypatch, (home / PAUSED).touch)
    assert (home / PAUSED).exists() and executor.runs == []


@pytest.mark.parametrize(("asked", "on_subscription"), [(True, True), (False, False)])
def test_a_persons_request_or_an_api_key_need_not_wait(scope, executor, asked, on_subscription):
    executor.agent.on_subscription = on_subscription
    [decision] = learn_everywhere(asked=asked)[scope.project.id].decisions
    assert decision.outcome == "release"
