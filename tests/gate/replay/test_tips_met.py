import pytest

from seasoned.base.redact import CUT
from seasoned.gate.paired.trials import PairedTrials
from seasoned.gate.replay.arms import Arm
from seasoned.gate.replay.run import Run
from seasoned.memory.releases import release_candidate
from seasoned.memory.store.records import Candidate, Step
from seasoned.memory.store.trigger import Trigger
from tests.support.gate import PretendExecutor, shell
from tests.support.product import seed
from tests.support.replays import make_case

TRIGGER = Trigger(at="after", command="make docs", error="no theme")
MEETS = shell("cd site && make docs", output="error: no theme", failed=True)
MISSES = shell("make test", output="error: no theme", failed=True) + shell("make docs", output="Built")


def paid_runs(scope, case, transcript=MISSES, arm=None, **fields):
    executor = PretendExecutor(scope, lambda *_: Run(passed=True, steps=2, transcript=transcript, **fields))
    paired = PairedTrials(scope, executor, None, (arm or Arm.current(scope),) * 2, "test")
    paired.enter([case])
    paired.play([case.id], arms=[False])
    return len(executor.runs)


@pytest.mark.parametrize(
    ("transcript", "note", "paid"),
    [
        (MISSES, "", 0),
        (MISSES, "A note, which every briefing holds", 1),
        (MEETS, "", 1),
        (shell("make docs", output=f"Start{CUT}end", failed=True), "", 1),
        ([*MISSES, Step(kind="memory", tool="verify_subtask", input='{"steps": [{"input": "make docs"}]}')], "", 1),
        ([], "", 1),
    ],
)
def test_a_new_tip_ends_only_the_trials_that_could_have_met_it(scope, transcript, note, paid):
    case = make_case(scope)
    paid_runs(scope, case, transcript)
    seed(scope, "theme", "tip", note, evidence="executed", triggers=[TRIGGER])
    assert paid_runs(scope, case, transcript) == paid
    assert paid_runs(scope, case, transcript) == 0


@pytest.mark.parametrize("change", ["reworded", "retired"])
def test_a_trial_that_was_given_a_tip_lasts_as_long_as_the_tip(scope, change):
    case = make_case(scope)
    seed(scope, "theme", "tip", evidence="executed", triggers=[TRIGGER])
    paid_runs(scope, case, MEETS, shown=["theme"])
    seed(scope, "other", "tip", evidence="executed", triggers=[Trigger(at="after", command="cargo build")])
    assert paid_runs(scope, case) == 0
    if change == "reworded":
        seed(scope, "theme", "tip", evidence="executed", triggers=[Trigger(at="after", command="tox")])
    else:
        retiring = Candidate(project=scope.project.id, origin="person", action="retire", replaces=["theme"])
        release_candidate(scope.store, retiring, "approved")
    assert [paid_runs(scope, case), paid_runs(scope, case)] == [1, 0]


def test_a_run_without_a_released_tip_is_never_taken_for_one_with_it(scope):
    case, frozen_before = make_case(scope), Arm.current(scope)
    seed(scope, "theme", "tip", evidence="executed", triggers=[TRIGGER])
    assert paid_runs(scope, case, MEETS, frozen_before) == 1
    assert paid_runs(scope, case, MEETS, Arm.current(scope).emptied()) == 1
    assert paid_runs(scope, case) == 1
