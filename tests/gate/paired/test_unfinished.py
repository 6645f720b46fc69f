"""`seasoned test` and `eval` never let a judgement that they could not finish pass for a harmless change."""

from contextlib import nullcontext

import pytest

from seasoned.gate.replay.run import Run
from seasoned.llm.budget import COMPARISON, BudgetError, Cost, reserve, spent_today
from seasoned.worker.backends import Backends
from tests.support.gate import NAME, OTHERS, PRICES, PretendExecutor, add_cases
from tests.support.product import configure, seed
from tests.support.repos import write_files


class TriesAFolder(PretendExecutor):
    """The skill breaks the first price case, unless a test says otherwise."""

    def __init__(self, scope):
        super().__init__(scope)
        self.with_skill = lambda case: Run(passed=case.task != PRICES[0])

    def submit(self, case, arm):
        self.behave = lambda case, _: self.with_skill(case) if arm.contents.skill_folders else Run(passed=True)
        return super().submit(case, arm)


@pytest.fixture
def executor(scope, repo, monkeypatch):
    write_files(repo, {"trial/SKILL.md": "Be careless.", "NOTES.md": "# Notes\n\nBuy milk.\n"})
    pretend = TriesAFolder(scope)
    monkeypatch.setattr(Backends, "executor", lambda self, command: nullcontext(pretend))
    return pretend


def why_unfinished(cli, *options):
    result = cli("test", "trial", "--json", *options, status=3).json
    assert (result["finished"], result["verdict"]) == (False, "no-evidence")
    return result["reason"]


def test_no_cases_a_pause_and_an_empty_budget_each_exit_3(cli, scope, executor, repo):
    assert "no cases" in why_unfinished(cli)
    add_cases(scope, PRICES)
    cli("pause")
    assert "seasoned resume" in why_unfinished(cli, "--summary", "summary.md")
    assert "`trial`: unfinished" in (repo / "summary.md").read_text()
    cli("resume")
    scope.settings.budget.runs = 3
    assert "no room" in cli("test", "trial", status=3).err


def test_the_limit_is_named_and_a_higher_one_goes_on_from_the_stored_runs(cli, scope, executor):
    add_cases(scope, PRICES)
    reason = why_unfinished(cli, "--max-replays", 7)
    assert "Raise --max-replays" in reason and "budget" not in reason and len(executor.runs) == 7
    result = cli("test", "trial", "--json", status=1).json
    assert (result["verdict"], result["finished"], result["runs"]) == ("hurts", True, 3)


def test_a_case_that_never_finishes_with_the_change_is_not_taken_for_unharmed(cli, scope, executor):
    crashing, *_ = add_cases(scope, PRICES + OTHERS)
    executor.with_skill = lambda case: Run().spoiled("It crashed.") if case == crashing else Run(passed=True)
    assert f"{crashing.id}. It crashed." in why_unfinished(cli)


def test_bad_input_is_found_before_any_run_is_paid_for(cli, scope, executor):
    add_cases(scope, PRICES + OTHERS[:1])
    add_cases(scope, OTHERS[1:], held_out=True)
    assert "--summary" in cli("test", "trial", "--summary", "nowhere/summary.md", status=2).err
    assert "neither a skill nor an instruction file" in cli("test", "NOTES.md", status=3).err
    assert "Cannot read the revision 'origin/main'" in why_unfinished(cli, "--base", "origin/main")
    assert "Nothing is learned yet" in cli("eval", status=3).err
    assert executor.runs == []


def test_a_measurement_holds_only_while_memory_says_the_same(cli, scope, executor):
    add_cases(scope, PRICES, held_out=True)
    seed(scope, NAME)
    cli("eval")
    assert "100% pass with memory" in cli("status").out
    later = seed(scope, "another")
    assert "Not measured since memory changed" in cli("status").out
    cli("rollback", later.id)
    assert "100% pass with memory" in cli("status").out


def test_a_persons_runs_leave_the_gate_its_own_but_not_its_money(scope):
    configure(budget={"runs": 1})
    with reserve(scope, COMPARISON, Cost(usd=0.75, runs=5)), reserve(scope, "replay", Cost(runs=1)):
        assert spent_today(scope.store) == Cost(usd=0.75, runs=1)
    with pytest.raises(BudgetError, match=r"budget\.usd"), reserve(scope, COMPARISON, Cost(usd=0.5, runs=1)):
        pass
