import json
import re

import pytest

from seasoned.base.errors import SeasonedError
from seasoned.checks.sandbox.snapshots import Snapshots
from seasoned.gate.replay.arms import Arm
from seasoned.gate.replay.external_agents import make_agent
from seasoned.llm import provider
from seasoned.llm.budget import Cost, spent_today
from seasoned.llm.model import RateLimitedError
from seasoned.memory.store.trigger import Trigger
from tests.support.model_server import prompt_of, schema_of
from tests.support.product import configure, seed
from tests.support.provider_server import ProviderServer, Says
from tests.support.replays import FIX, candidate, make_case, replay, tracker_case
from tests.support.repos import commit, git, write_files


@pytest.fixture
def model(model_server, monkeypatch):
    model_server.use()
    configure(replay={"agent": "builtin"})
    monkeypatch.setattr(provider, "RETRY_WAITS", ())
    return model_server


def follow_memory(request):
    last = request["messages"][-1]["content"]
    if order := re.search(r"RUN: (.*)", last):
        return "shell", {"command": order[1]}
    if offered := re.search(r"may fit.*\n- (\S+)", last):
        return "load_skill", {"name": offered[1]}
    return "All done, and the tests pass."


def test_only_the_arm_with_the_skill_passes_whatever_the_agent_claims(model, scope, repo):
    model.respond, case, arm = follow_memory, make_case(scope), Arm.current(scope)
    without, with_it = replay(scope, case, arm, arm.with_candidate(candidate(scope)))
    assert (without.passed, without.loaded, without.final_message) == (False, [], "All done, and the tests pass.")
    assert (with_it.passed, with_it.loaded, with_it.steps) == (True, ["repair-calculator"], 2)
    assert Snapshots(scope.project).changed(case.start, with_it.end) == ["calc.py"]
    assert not any(FIX in prompt_of(request) for request in model.requests if len(request["messages"]) == 2)
    assert spent_today(scope.store) == Cost(0, without.tokens + with_it.tokens, 2)
    assert (git(repo, "status", "--short"), scope.store.memories.count("1")) == ("", 0)


def test_every_kind_of_memory_comes_at_its_moment_under_its_label(model, scope, repo, home):
    seed(scope, "small-steps", "principle", "When stuck", "Take small steps")
    write_files(home, {"skills/theirs/SKILL.md": "---\ndescription: Someone's own\n---\nTheir words."})
    tip = candidate(
        scope, "use-env", "Set APP_ENV", "tip", description="", triggers=[Trigger(at="after", command="python3")]
    )
    model.script = [("shell", {"command": "python3 test_calc.py"}), ("load_skill", {"name": "theirs"}), "Done."]
    [run] = replay(scope, make_case(scope), Arm.current(scope).with_candidate(tip))
    first, second, third = map(prompt_of, model.requests)
    assert "approved for this project:\n- When stuck: Take small steps" in first and "APP_ENV" not in first
    assert "Tip use-env [replayed]: Set APP_ENV" in second and "Their words." in third
    assert run.shown == ["small-steps", "theirs", "use-env"]


def test_an_arm_without_a_persons_skill_has_it_nowhere(model, scope, repo):
    commit(repo, {".agents/skills/sums/SKILL.md": "---\ndescription: Repair the calculator\n---\nPlus."})
    model.script = [("load_skill", {"name": "sums"}), ("shell", {"command": "cat .agents/skills/*/*"}), "Done."]
    case = make_case(scope)
    [run] = replay(scope, case, Arm.current(scope).without("sums"))
    assert [step.failed for step in run.transcript[:2]] == [True, True]
    assert (run.shown, run.loaded, run.end) == ([], [], case.start)


def test_an_arms_instruction_file_is_read_and_leaves_no_trace(model, scope):
    model.script, case = ["Done."], make_case(scope)
    [run] = replay(scope, case, Arm.empty().with_files({"AGENTS.md": "Prefer 'plus' $signs 加"}))
    assert "Prefer 'plus' $signs 加" in prompt_of(model.requests[0])
    assert run.end == case.start


def test_editing_the_test_wins_nothing_and_the_step_cap_ends_an_ordinary_run(model, scope):
    configure(replay={"max_steps": 3})
    model.respond = lambda request: ("shell", {"command": "echo pass > test_calc.py"})
    [run] = replay(scope, make_case(scope), Arm.empty())
    assert (run.passed, run.finished, run.steps, len(model.requests)) == (False, True, 3, 3)


def test_a_models_mistakes_cost_steps_and_not_the_run(model, scope):
    mistakes = [("bash", {}), ("shell", {}), ("shell", {"command": 7}), ("load_skill", {"name": "none"})]
    model.script = [*mistakes, ("shell", {"command": FIX}), "Done."]
    [run] = replay(scope, make_case(scope), Arm.empty())
    assert (run.passed, [step.failed for step in run.transcript[:5]]) == (True, [True] * 4 + [False])


def test_a_small_model_acts_in_json(model, scope):
    configure(replay={"json_actions": True})
    actions = [("load_skill", "repair-calculator"), ("shell", FIX), ("finish", "Fixed.")]
    model.script = ["I will now", *({"action": action, "input": text} for action, text in actions)]
    [run] = replay(scope, make_case(scope), Arm.empty().with_candidate(candidate(scope)))
    assert (run.passed, run.loaded, run.final_message) == (True, ["repair-calculator"], "Fixed.")
    assert all(schema_of(request) == "Action" and not request.get("tools") for request in model.requests)


def test_an_outage_is_no_evidence_and_a_rate_limit_makes_the_run_wait(model, scope):
    model.script, case = [500, 429], make_case(scope)
    [run] = replay(scope, case, Arm.empty())
    assert (run.passed, run.finished) == (None, False) and "did not answer" in run.evidence
    with pytest.raises(RateLimitedError):
        replay(scope, case, Arm.empty())


@pytest.mark.parametrize("json_actions", [False, True])
def test_a_reply_that_was_cut_off_is_paid_for_once_and_is_no_evidence(scope, json_actions):
    with ProviderServer() as server:
        server.use()
        server.script = [Says("First I will", cut_off=True)]
        configure(replay={"agent": "builtin", "json_actions": json_actions})
        [run] = replay(scope, make_case(scope), Arm.empty())
    assert (run.passed, run.finished, run.tokens, len(server.requests)) == (None, False, 120, 1)
    assert "model.max_output_tokens" in run.evidence


def test_other_servers_answer_from_the_recording_and_an_unrecorded_call_is_no_evidence(model, scope):
    case, find = tracker_case(scope), "mcp__tracker__find"
    model.script = [(find, {"limit": 2, "label": "bug"}), "TICKET-7", (find, {"label": "idea"})]
    [recorded], [unrecorded] = replay(scope, case, Arm.empty()), replay(scope, case, Arm.empty())
    assert "TICKET-7 is open" in prompt_of(model.requests[1])
    assert '"bug"' not in json.dumps(model.requests[0]["tools"])
    assert (recorded.passed, recorded.finished, recorded.final_message) == (None, True, "TICKET-7")
    assert not unrecorded.finished and find in unrecorded.evidence


def test_replays_are_off_by_default(scope):
    assert make_agent(scope) is None


def test_the_builtin_agent_says_that_it_needs_a_model(scope):
    configure(replay={"agent": "builtin"})
    with pytest.raises(SeasonedError, match=r"model\.agent"):
        make_agent(scope)
