import pytest

from seasoned.base.snapshot import take_snapshot
from seasoned.checks.subtasks import final_verdict, record_verification, set_plan
from seasoned.checks.verify import Verification
from seasoned.memory.store.records import Check, CheckResult, Episode, StoredSubtask
from tests.support.product import seed
from tests.support.repos import git, write_files
from tests.support.work import FIX, TEST, shell, verify

PLAN = [
    StoredSubtask(description="Write a database migration", goal="the migration applies"),
    StoredSubtask(description="Show the column", goal="the page lists it"),
]


def new_episode(scope):
    return scope.store.episodes.save(Episode(project=scope.project.id, root=scope.project.root, source="tool"))


@pytest.fixture
def episode(scope):
    return new_episode(scope)


def record(scope, episode, goal, verdict, run="pytest"):
    result = CheckResult(check=Check(run=run), verdict=verdict, evidence="noise\nModuleNotFoundError: db", exit_code=1)
    return record_verification(scope, episode, goal, Verification(verdict, [result], None))


def test_a_plan_advances_to_a_check_of_the_whole_goal_and_shares_drafts_only_within_its_task(scope, episode):
    seed(scope, "database-migration", description="Use when you write a database migration")
    plan = set_plan(scope, episode, "Add a birthday column", PLAN)
    assert [each.skills for each in plan.subtasks] == [["database-migration"], []]
    scope.store.add_steps(episode.id, [shell("make wrong", failed=True), shell("make migration NAME=birthday")])
    advice = record(scope, episode, "The migration applies cleanly.", "passed")
    assert advice.action == "continue" and "Show the column" in advice.next
    [draft] = advice.drafts
    assert draft.startswith("[draft") and "make migration" in draft and "make wrong" not in draft
    assert set_plan(scope, new_episode(scope), "Another", PLAN).drafts == [] and not scope.store.memories.count(
        "evidence != 'approved'"
    )
    assert record(scope, episode, "the page lists it", "passed").action == "verify-task"
    assert record(scope, episode, "Add a birthday column", "passed").action == "report"


@pytest.mark.parametrize("subtasks", [PLAN, []])
def test_one_failure_asks_for_a_retry_and_a_second_for_a_new_plan(scope, episode, subtasks):
    set_plan(scope, episode, "Task", subtasks)
    first = record(scope, episode, "the migration applies", "failed")
    assert first.action == "retry" and "memory aside" in first.next
    report = first.failure_report
    assert (report.checked, report.found) == ("`pytest`", "Exit status 1. ModuleNotFoundError: db")
    assert "import" in report.likely_cause
    assert record(scope, episode, "the migration applies", "unknown").action == "check-again"
    assert record(scope, episode, "the migration applies", "failed").action == "replan"
    set_plan(scope, episode, "Task", subtasks)
    assert record(scope, episode, "the migration applies", "failed").action == "retry"


def test_twenty_actions_without_progress_ask_for_a_new_plan(scope, episode):
    set_plan(scope, episode, "Task", PLAN)
    scope.store.add_steps(episode.id, [shell("ls") for _ in range(20)])
    assert record(scope, episode, "the migration applies", "failed").action == "replan"


def test_a_revised_plan_keeps_what_was_verified(scope, episode):
    set_plan(scope, episode, "Task", PLAN)
    record(scope, episode, "the migration applies", "passed")
    revised = set_plan(scope, episode, "Task", [PLAN[0], StoredSubtask(description="Other", goal="other")])
    assert [each.state for each in revised.subtasks] == ["passed", "pending"] and len(revised.drafts) == 1


def test_a_masked_line_stops_counting_once_its_check_is_given_bare(scope, episode):
    masked = CheckResult(
        check=Check(run="(pytest || true)"), verdict="unknown", evidence="", exit_code=0, doubt="masked"
    )
    record_verification(scope, episode, "goal", Verification("unknown", [masked], None))
    assert record(scope, episode, "goal", "passed", "mypy").action == "check-again"
    assert record(scope, episode, "goal", "passed", "pytest").action == "report"


def test_a_claim_never_raises_a_verdict_and_only_the_same_check_clears_a_failure(scope, episode):
    episode.outcome = "success"
    assert final_verdict(episode) == ("unknown", "claimed")
    record(scope, episode, "goal", "failed", "pytest 2>&1 | tail")
    assert record(scope, episode, "goal", "passed", "true").action == "check-again"
    assert final_verdict(episode) == ("failed", "checked")
    record(scope, episode, "goal", "passed", "pytest")
    assert final_verdict(episode) == ("passed", "checked") == final_verdict(scope.store.episodes.get(episode.id))
    episode.outcome = "failure"
    assert final_verdict(episode) == ("failed", "claimed")


def test_a_pass_says_nothing_of_files_that_changed_after_it(scope, repo, episode):
    checked = take_snapshot(scope.project)
    episode.checks = [CheckResult(check=Check(run="pytest"), verdict="passed", evidence="", snapshot=checked)]
    episode.state, episode.end_snapshot = "closed", checked
    assert final_verdict(episode) == ("passed", "checked")
    write_files(repo, {"calc.py": "broken"})
    episode.end_snapshot = take_snapshot(scope.project)
    assert final_verdict(episode) == ("unknown", "claimed")


def test_only_a_check_that_failed_before_the_work_verifies_it(sandbox, scope, repo):
    def answer(*checks):
        return record_verification(scope, new_episode(scope), "Fix add", verify(scope, *checks)).next

    write_files(repo, FIX)
    git(repo, "tag", "v1")
    assert answer("grep -q add calc.py", {"file": "calc.py"}).startswith("Every check already passed")
    assert answer("grep -q add calc.py", TEST).startswith("Verified.")
    assert answer("git rev-parse --verify v1").startswith("The checks pass.")  # no tags are stored with the start
