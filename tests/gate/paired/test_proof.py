import random

import pytest

from seasoned.gate import decide, pace
from seasoned.gate.inbox import approve, waiting
from seasoned.gate.paired import trials as paired_trials
from seasoned.gate.paired.compare import compare_arms
from seasoned.gate.paired.judge import judging_cost
from seasoned.gate.paired.select_cases import select
from seasoned.gate.paired.trials import PairedTrials
from seasoned.gate.process import process
from seasoned.gate.replay.arms import Arm
from seasoned.gate.replay.run import Run
from seasoned.llm import budget
from seasoned.memory.releases import live_memories
from seasoned.memory.store.records import Episode
from tests.support.gate import (
    NAME,
    OTHERS,
    PRICES,
    Judge,
    PretendExecutor,
    add_cases,
    decided,
    helped_on_prices,
    propose,
)
from tests.support.product import configure, seed
from tests.support.replays import need_sandbox
from tests.support.repos import write_files


def labels(scope):
    return {memory.name: memory.evidence for memory in live_memories(scope.store, scope.project.id)}


def test_a_helpful_skill_is_released_with_a_full_record(scope, cases):
    propose(scope)
    record = decided(scope)
    assert (record.outcome, labels(scope)) == ("release", {NAME: "replayed"})
    assert set(record.targets) == {case.id for case in cases[:2]} >= set(record.fixed) != set()
    assert set(record.guards) == {case.id for case in cases[2:]}
    assert "+Run `make catalog`" in record.diff
    assert record.runs == len(record.trials_with + record.trials_without) == record.tokens / 100
    assert record.intended_share == 1


def test_a_skill_that_breaks_a_guard_is_rejected_for_that_case(scope, cases):
    propose(scope)
    record = decided(
        scope,
        lambda case, has_it: helped_on_prices(case, has_it).model_copy(
            update={"passed": False} if has_it and case.task == OTHERS[1] else {}
        ),
    )
    assert (record.outcome, record.broken, labels(scope)) == ("reject", [cases[3].id], {})
    assert OTHERS[1] in record.reason


@pytest.mark.parametrize(
    ("behave", "why"),
    [
        (lambda case, has_it: Run(passed=case.task in OTHERS, steps=6, loaded=[NAME] * has_it), "no gain"),
        (lambda case, has_it: Run(passed=has_it or case.task in OTHERS, steps=6), "never read it"),
    ],
)
def test_a_useless_or_unread_skill_wins_nothing(scope, cases, behave, why):
    propose(scope)
    record = decided(scope, behave)
    assert record.outcome == "reject"
    assert why in record.reason


def test_the_same_result_in_fewer_steps_is_a_gain(scope, cases):
    propose(scope)
    record = decided(scope, lambda case, has_it: Run(passed=True, steps=8 if has_it else 24, loaded=[NAME] * has_it))
    assert (record.outcome, record.aim) == ("release", "shorten")


def test_the_run_that_chose_the_targets_is_not_evidence(scope, cases, monkeypatch):
    """A case becomes a target because that run failed, so counting the run would favour any candidate."""

    seen, answers = set(), []

    def behave(case, has_it):
        is_first = not has_it and case.id not in seen
        seen.add(case.id)
        return helped_on_prices(case, has_it).model_copy(update={"steps": 99 if is_first else 6})

    def recording_decide(targets, guards, replay, *limits):
        def recorded(case, with_candidate):
            answers.append((with_candidate, trial := replay(case, with_candidate)))
            return trial

        return decide(targets, guards, recorded, *limits)

    monkeypatch.setattr(paired_trials, "decide", recording_decide)
    propose(scope)
    record = decided(scope, behave)
    assert record.outcome == "release"
    assert sum(scope.store.trials.get(each).steps == 99 for each in record.trials_without) == len(cases)
    steps_without = {trial.steps for with_candidate, trial in answers if not with_candidate}
    assert 6 in steps_without and 99 not in steps_without


@pytest.mark.parametrize("action", ["reject", "approve", "edit"])
def test_the_gate_does_not_override_what_a_person_decided_during_its_replays(cli, scope, cases, action):
    candidate, left_by_the_person = propose(scope), []
    if action == "edit":  # an edit then changes the text alone, and not the state
        process(scope, None, None)

    def behave(case, has_it):
        if not left_by_the_person:
            cli("review", action, candidate.id, *(["-b", "Run `make prices`."] if action == "edit" else []))
            left_by_the_person.append(scope.store.candidates.get(candidate.id))
        return helped_on_prices(case, has_it)

    assert process(scope, PretendExecutor(scope, behave), None) == []
    assert [scope.store.candidates.get(candidate.id)] == left_by_the_person
    assert labels(scope) == ({NAME: "approved"} if action == "approve" else {})


def test_a_win_only_on_its_own_source_is_no_proof(scope, cases):
    scope.store.cases.update(cases[0].id, episode="source")
    propose(scope, episodes=["source"])

    def behave(case, has_it):
        return Run(passed=case.task in OTHERS or (has_it and case.id == cases[0].id), steps=6, loaded=[NAME] * has_it)

    assert "written from" in decided(scope, behave).reason
    assert labels(scope) == {}


def test_with_too_few_cases_it_waits_for_free_and_goes_on_when_one_comes(scope):
    add_cases(scope, PRICES[:1], episode="source")
    add_cases(scope, PRICES[1:], held_out=True)
    add_cases(scope, OTHERS[:1])
    candidate, executor = propose(scope, episodes=["source"]), PretendExecutor(scope)
    assert [record.outcome for record in process(scope, executor, None)] == ["wait"]
    assert (process(scope, executor, None), executor.runs) == ([], [])
    assert [each.id for each in waiting(scope)] == [candidate.id]
    add_cases(scope, PRICES[1:])
    assert decided(scope).outcome == "release"


def test_fixes_that_were_mostly_not_intended_go_to_a_person(scope):
    configure(budget={"runs": 1000})
    add_cases(scope, PRICES[:1] + OTHERS)
    propose(scope)
    record = decided(scope, lambda case, has_it: Run(passed=has_it, steps=6, loaded=[NAME] * has_it))
    assert (record.outcome, record.intended_share) == ("ask", 0.25)


def test_with_replays_off_a_person_decides_until_they_are_allowed(scope, cases):
    propose(scope)
    assert [record.outcome for record in process(scope, None, None)] == ["ask"]
    assert decided(scope).outcome == "release"


def test_a_person_can_approve_what_waits(scope):
    propose(scope)
    process(scope, None, None)
    approve(scope, waiting(scope)[0])
    assert (labels(scope), waiting(scope)) == ({NAME: "approved"}, [])


def test_runs_that_never_finish_are_no_evidence_and_are_not_paid_for_without_end(scope, cases):
    propose(scope)
    executor = PretendExecutor(
        scope, lambda case, has_it: Run().spoiled("crash") if has_it else helped_on_prices(case, False)
    )
    assert [record.outcome for record in process(scope, executor, None)] == ["wait"]
    assert sum(has_it for _, has_it in executor.runs) == 3


def test_an_exhausted_budget_resumes_the_next_day_without_paying_twice(scope, cases, monkeypatch):
    scope.settings.budget.runs = 15
    propose(scope)
    first = decided(scope)
    assert (first.outcome, first.runs) == ("wait", 15)
    assert waiting(scope)[0].reason_code == "budget-runs"
    scope.settings.budget.runs = 1000
    monkeypatch.setattr(budget, "today", lambda: "2999-01-01")
    second = decided(scope)
    assert second.outcome == "release"
    assert second.runs == len(second.trials_with + second.trials_without)


def test_the_incumbents_trials_serve_the_next_candidate_unless_the_model_or_a_limit_changes(scope, cases):
    def incumbent_runs(body, identity):
        propose(scope, body)
        executor = PretendExecutor(scope, lambda case, has_it: helped_on_prices(case, False), identity=identity)
        process(scope, executor, None)
        return sum(not has_it for _, has_it in executor.runs)

    assert incumbent_runs("Run `one`.", "a") > 0
    assert incumbent_runs("Run `two`.", "a") == 0
    assert incumbent_runs("Run `three`.", "b") > 0
    scope.settings.replay.parallel += 1
    assert incumbent_runs("Run `four`.", "b") == 0
    scope.settings.replay.max_steps += 1
    assert incumbent_runs("Run `five`.", "b") > 0


def test_the_arms_run_in_no_fixed_order(scope, cases):
    executor, arms = PretendExecutor(scope), (Arm.empty(), Arm.empty().with_candidate(propose(scope)))
    paired = PairedTrials(scope, executor, None, arms, "test")
    paired.enter(cases)
    paired.play(paired.cases)
    assert {dict(reversed(executor.runs))[case.task] for case in cases} == {False, True}


def test_a_target_whose_own_solution_fails_is_retired_and_counts_against_nobody(scope, cases):
    need_sandbox()
    scope.store.cases.update(cases[0].id, end=cases[0].start)
    propose(scope)
    assert decided(scope).outcome == "wait"
    assert scope.store.cases.get(cases[0].id).state == "retired"
    record = decided(scope)
    assert (record.outcome, record.targets) == ("release", [cases[1].id])


@pytest.mark.parametrize(
    "body", ["Run `sh build.sh`.", "1. bin/build <name>", "Edit a.txt, see docs/ and ../b/c, run ./bin/build."]
)
def test_a_repair_is_tried_only_on_cases_with_the_newest_version_of_its_script(scope, repo, body):
    seed(scope, NAME, body=body)
    write_files(repo, {"build.sh": "old", "bin/build": "#!/bin/sh\nold"})
    add_cases(scope, PRICES[:1])
    write_files(repo, {"build.sh": "new", "bin/build": "#!/bin/sh\nnew"})
    newer = add_cases(scope, PRICES[:1])
    write_files(repo, {"a.txt": "no script"})
    newer += add_cases(scope, PRICES[1:])
    propose(scope, "Run `sh build.sh --all`.", action="edit", replaces=[NAME])
    assert set(decided(scope).targets) == {case.id for case in newer}


@pytest.mark.parametrize("seed", range(3))
def test_the_decision_is_the_same_at_any_parallelism(scope, cases, seed):
    def outcome(parallel):
        streams = {}

        def noisy(case, has_it):
            luck = streams.setdefault((case.id, has_it), random.Random(f"{seed}{case.task}{has_it}")).random()
            return Run(passed=luck < (0.85 if has_it or case.task in OTHERS else 0.2), steps=6, loaded=[NAME])

        scope.store.execute("DELETE FROM memories")
        scope.store.execute("DELETE FROM candidates")
        propose(scope)
        record = decided(scope, noisy, parallel=parallel, identity=str(parallel))
        return record.outcome, record.reason, len(record.trials_with), len(record.trials_without)

    assert outcome(1) == outcome(8)


@pytest.fixture
def rubric_cases(scope):
    configure(budget={"runs": 1000})
    return add_cases(scope, PRICES, checks=[], rubric=["Says the currency"])


def names_the_currency(case, has_it):
    said = f"4 euros, as {NAME} says" if has_it else "4"
    return Run(steps=3, loaded=[NAME] * has_it, final_message=said, tokens=100)


def test_a_blind_judge_in_both_orders_gives_a_judged_release(scope, rubric_cases):
    propose(scope)
    record = decided(scope, names_the_currency, judge := Judge())
    assert (record.outcome, labels(scope)) == ("release", {NAME: "judged"})
    assert not any(NAME in prompt for prompt in judge.prompts)


def test_a_judge_that_always_picks_the_first_makes_only_ties(scope, rubric_cases):
    propose(scope)
    assert decided(scope, names_the_currency, Judge(lambda prompt: "A")).outcome == "reject"


def test_a_decisions_cost_includes_its_judging_in_every_sitting(scope, rubric_cases):
    propose(scope)
    scope.settings.budget.runs, judge = 8, Judge()
    assert decided(scope, names_the_currency, judge).outcome == "wait" and judge.prompts
    scope.settings.budget.runs = 1000
    record = decided(scope, names_the_currency, judge)
    assert (record.tokens, record.usd) == (100 * record.runs + 7 * len(judge.prompts), len(judge.prompts) / 4)


def test_trying_a_skill_reports_only_the_judging_that_it_paid_for_now(scope, rubric_cases):
    arms, judge = (Arm.empty(), Arm.empty().with_candidate(propose(scope))), Judge()
    first, second = (
        compare_arms(
            PairedTrials(scope, PretendExecutor(scope, names_the_currency), judge, arms, "test"), rubric_cases, 120
        )
        for _ in range(2)
    )
    assert (first.verdict, first.usd) == ("helps", len(judge.prompts) / 4)
    assert (second.verdict, second.tokens, second.usd) == ("helps", 0, 0)


def test_forgetting_a_project_erases_what_its_judging_cost(cli, scope, rubric_cases):
    candidate = propose(scope)
    decided(scope, names_the_currency, Judge())
    assert judging_cost(scope, candidate.id).usd > 0
    cli("forget", "--all", "--yes")
    assert judging_cost(scope, candidate.id) == budget.Cost()


def test_learning_rests_after_repeated_regressions_until_there_is_new_work(scope, cases):
    for number in range(3):
        assert pace.is_resting(scope.store, scope.project.id) is None
        propose(scope, f"Run `step{number}`.")
        decided(scope, lambda case, has_it: Run(passed=has_it == (case.task in PRICES), steps=6, loaded=[NAME]))
    assert "broke a case" in pace.is_resting(scope.store, scope.project.id)
    for _ in range(pace.EPISODES_THAT_END_A_REST):
        scope.store.episodes.save(Episode(project=scope.project.id, root=scope.project.root, source="tool"))
    assert pace.is_resting(scope.store, scope.project.id) is None


def test_rejected_corrections_do_not_make_reflection_rest(scope, cases):
    for number in range(3):
        propose(scope, f"Run `step{number}`.", origin="correction")
        record = decided(
            scope, lambda case, has_it: Run(passed=has_it == (case.task in PRICES), steps=6, loaded=[NAME])
        )
        assert record.broken
    assert pace.is_resting(scope.store, scope.project.id) is None


def test_a_task_in_the_same_words_about_another_thing_is_of_the_candidates_kind(scope):
    prices = [f"Set the price of {drink} to 7" for drink in ("coffee", "cocoa")]
    cases = add_cases(scope, [*prices, "Set the footer to bold", "Note why some price tags are red"])
    source = Episode(project=scope.project.id, root=scope.project.root, source="hook", task="Set the price of tea to 4")
    candidate = propose(scope, episodes=[scope.store.episodes.save(source).id])
    assert sorted(case.task for case in select(scope, candidate, candidate.memory, cases).related) == sorted(prices)


@pytest.mark.parametrize("harms", [False, True])
def test_a_users_own_rule_is_never_rejected_by_replays(scope, cases, harms):
    propose(scope, origin="correction")
    record = decided(scope, lambda case, has_it: Run(passed=not (harms and has_it), steps=6, loaded=[NAME] * has_it))
    [candidate] = scope.store.candidates.find("1")
    assert record.outcome != "reject" and candidate.state in ("review", "waiting")
    assert bool(record.broken) == harms == ("breaks" in candidate.reason)
