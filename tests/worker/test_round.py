"""A fault in one step of a round leaves the other steps their turn."""

from contextlib import nullcontext
from unittest.mock import Mock

from seasoned.gate.replay.runs import Run
from seasoned.llm.model import ModelError
from seasoned.memory.releases import live_memory
from seasoned.worker.round import learn_everywhere
from seasoned.worker.staff import Staff
from tests.cli.records import episode
from tests.support.gate import NAME, OTHERS, PRICES, PretendExecutor, add_cases, decided, propose


def test_a_harmful_memory_is_taken_back_while_the_proposer_is_down(scope, model_server, monkeypatch):
    add_cases(scope, PRICES + OTHERS[:1])
    propose(scope)
    assert decided(scope).outcome == "release"
    for _ in range(3):
        episode(scope, verdict="failed", loaded=[NAME])
    now_harmful = PretendExecutor(scope, lambda case, has_it: Run(passed=not has_it, steps=6))
    monkeypatch.setattr(Staff, "executor", lambda self: nullcontext(now_harmful))
    model_server.use()
    monkeypatch.setattr("seasoned.worker.round.propose", Mock(side_effect=ModelError("It does not answer.")))

    assert learn_everywhere()[scope.project.id].problems == ["It does not answer."]
    assert not live_memory(scope.store, scope.project.id, NAME)
