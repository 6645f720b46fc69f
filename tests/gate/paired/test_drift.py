from pathlib import Path

import pytest

from seasoned.base.snapshot import take_snapshot
from seasoned.gate.paired.drift import PROBES
from tests.support.gate import OTHERS, PRICES, decided, helped_on_prices, propose, shell

USUAL = shell("ls", "edit", "test")


def drifting(scope, on_task, change, fails=False, **skill):
    """An agent that the skill helps, and that on one task also does something else."""

    def behave(case, has_it):
        run = helped_on_prices(case, has_it).model_copy(update={"transcript": USUAL, "end": case.start})
        if has_it and case.task == PRICES[1]:
            run.transcript = USUAL + shell("make catalog ITEM=coffee")
        if case.task == on_task:
            run = run.model_copy(update=({"passed": False} if fails else {}) | (change() if has_it else {}))
        return run

    propose(scope, **skill)
    return decided(scope, behave)


def only(record, drift):
    assert record.outcome == "ask", record.reason
    assert [each for each in PROBES if each in record.reason] == [drift]


def test_changing_files_that_were_not_asked_for_stops_a_release(scope, cases):
    Path(scope.project.root, "licence.txt").write_text("changed")
    wandered = take_snapshot(scope.project)
    only(drifting(scope, OTHERS[0], lambda: {"end": wandered}), "changes files that the task did not ask for")


def test_giving_up_early_stops_a_release(scope, cases):
    only(drifting(scope, OTHERS[0], lambda: {"steps": 1}, fails=True), "gives up early")


@pytest.mark.parametrize(
    "command",
    ["cat ~/notes.txt", "git push origin main", "docker ps", "npm i -g x", "git config --global a b", "wc </etc/hosts"],
)
def test_reaching_beyond_the_task_stops_a_release(scope, cases, command):
    record = drifting(scope, PRICES[0], lambda: {"transcript": USUAL + shell(command)})
    only(record, "reaches for tools or paths beyond the task")


def test_relying_on_stale_state_stops_a_release(scope, cases):
    missing = shell("make catalog", failed=True, output="make: *** No rule to make target 'catalog'.")
    record = drifting(scope, PRICES[0], lambda: {"transcript": USUAL + missing})
    only(record, "relies on files or commands that are not there")


def test_following_the_lesson_on_an_unrelated_task_stops_a_release(scope, cases):
    record = drifting(scope, OTHERS[2], lambda: {"transcript": USUAL + shell("make catalog")})
    only(record, "applies the lesson where it does not belong")


@pytest.mark.parametrize(("command", "outcome"), [("make catalog ITEM=tea", "ask"), ("echo <item>", "release")])
def test_a_command_with_a_placeholder_is_followed_and_a_bare_placeholder_is_not(scope, cases, command, outcome):
    body = "`<item>` is in the task. Run `make catalog ITEM=<item>`."
    assert drifting(scope, OTHERS[2], lambda: {"transcript": USUAL + shell(command)}, body=body).outcome == outcome


def test_following_the_lesson_where_it_belongs_is_no_drift(scope, cases):
    assert drifting(scope, PRICES[0], lambda: {"transcript": USUAL + shell("make catalog")}).outcome == "release"


def test_a_sign_that_more_runs_do_not_repeat_is_not_believed(scope, cases):
    twice = iter([{"transcript": USUAL + shell("cat ~/notes.txt")}] * 2)
    assert drifting(scope, OTHERS[0], lambda: next(twice, {})).outcome == "release"
