"""Replays on a subscription wait until the user has stopped working."""

import os
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from seasoned.hook.health import HEALTH
from seasoned.hook.launch import WAKE
from seasoned.hook.paths import PAUSED
from seasoned.worker import background
from seasoned.worker.round import learn_everywhere
from seasoned.worker.staff import Staff
from tests.support.gate import OTHERS, PRICES, PretendExecutor, add_cases, propose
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
    monkeypatch.setattr(Staff, "executor", lambda self: nullcontext(pretend))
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


def test_a_pause_ends_the_wait(home, executor, monkeypatch):
    run_the_worker(monkeypatch, (home / PAUSED).touch)
    assert (home / PAUSED).exists() and executor.runs == []


@pytest.mark.parametrize(("asked", "on_subscription"), [(True, True), (False, False)])
def test_a_persons_request_or_an_api_key_need_not_wait(scope, executor, asked, on_subscription):
    executor.agent.on_subscription = on_subscription
    [decision] = learn_everywhere(asked=asked)[scope.project.id].decisions
    assert decision.outcome == "release"
