"""A round loses no work, whatever happens during one of its steps."""

from contextlib import nullcontext
from unittest.mock import Mock

from seasoned.gate.replay.run import Run
from seasoned.llm.model import ModelError
from seasoned.memory.releases import live_memory
from seasoned.memory.store import jobs
from seasoned.worker.backends import Backends
from seasoned.worker.round import learn_everywhere
from tests.support.gate import NAME, OTHERS, PRICES, PretendExecutor, add_cases, decided, propose
from tests.support.records import episode


def test_a_harmful_memory_is_taken_back_while_the_proposer_is_down(scope, model_server, monkeypatch):
    add_cases(scope, PRICES + OTHERS[:1])
    propose(scope)
    assert decided(scope).outcome == "release"
    for _ in range(3):
        episode(scope, verdict="failed", loaded=[NAME])
    now_harmful = PretendExecutor(scope, lambda case, has_it: Run(passed=not has_it, steps=6))
    monkeypatch.setattr(Backends, "executor", lambda self: nullcontext(now_harmful))
    model_server.use()
    monkeypatch.setattr("seasoned.worker.round.propose", Mock(side_effect=ModelError("It does not answer.")))

    assert learn_everywhere()[scope.project.id].problems == ["It does not answer."]
    assert not live_memory(scope.store, scope.project.id, NAME)


def test_an_episode_that_changes_while_it_is_studied_is_studied_again(scope, monkeypatch):
    subject, studied = episode(scope).id, []

    def corrected_meanwhile(scope, episode, reviewer):
        if not studied:
            jobs.enqueue(scope.store, scope.project.id, "verify", subject)
        studied.append(episode.id)

    monkeypatch.setattr("seasoned.worker.round.verify_episode", corrected_meanwhile)
    jobs.enqueue(scope.store, scope.project.id, "verify", subject)
    for _ in range(3):
        learn_everywhere()
    assert studied == [subject, subject]
