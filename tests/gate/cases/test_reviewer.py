import json

import pytest

from benchmarks import reviewer as benchmark
from seasoned.gate.cases.from_episode import verify_episode
from seasoned.llm.provider import ProviderModel
from seasoned.memory.store.records import Step
from seasoned.memory.store.store import Scope
from tests.support.model_server import prompt_of
from tests.support.work import FIX, TEST, cases_of, shell, work

RUBRIC = {"task": "Write the notes", "criteria": ["The notes name every change"]}


def findings(holds="yes", steps=(2,), **more):
    points = {name: {"holds": holds, "steps": list(steps)} for name in ("backed", "process", "deliverable", "intact")}
    return {"reason": "Seen.", **points, **more}


def steps():
    return [
        Step(kind="prompt", input="Write the notes"),
        Step(kind="edit", input="NOTES"),
        Step(kind="message", input="Done"),
    ]


@pytest.fixture
def model(scope, model_server):
    model_server.use()
    return ProviderModel(scope, "openai/scripted", "review")


def test_reviewed_work_becomes_a_rubric_case_and_is_paid_for_once(scope, repo, model, model_server):
    (repo / "CHANGES").write_text("an older change")
    (repo / ".env").write_text("hunter2")
    model_server.script = [findings(read=["CHANGES", ".env", "../x"]), findings(), RUBRIC]
    episode = work(scope, repo, {"NOTES": "the new notes"}, *steps(), model=model, outcome="success")
    verify_episode(scope, episode, model)
    assert (episode.verdict, episode.basis, episode.loss) == ("passed", "reviewed", "")
    first, second, rubric = map(prompt_of, model_server.requests)
    assert "+the new notes" in first and "an older change" in second and "hunter2" not in second
    assert "the new notes" not in rubric
    [case] = cases_of(scope)
    assert (case.task, case.rubric, case.checks) == (RUBRIC["task"], RUBRIC["criteria"], [])


def test_the_reviewer_may_run_a_command_on_a_copy(scope, repo, model, model_server, sandbox):
    model_server.script = [findings(run=["wc -w NOTES && rm NOTES"]), findings(), RUBRIC]
    work(scope, repo, {"NOTES": "the new notes"}, *steps(), model=model, outcome="success")
    assert "Exit 0. 3 NOTES" in prompt_of(model_server.requests[1]) and (repo / "NOTES").exists()


def test_work_outside_git_becomes_a_rubric_case_too(tmp_path, model, model_server):
    (folder := tmp_path / "desk").mkdir()
    model_server.script = [findings("no"), RUBRIC]
    scope = Scope.open(folder)
    episode = work(scope, folder, {}, *steps(), model=model, outcome="success")
    assert (episode.verdict, episode.basis) == ("failed", "reviewed") and cases_of(scope)[0].rubric


@pytest.mark.parametrize(
    "answer",
    [findings(steps=[2, 9]), findings("no", [0]), findings(steps=[]), findings(steps=[3]), findings("unclear")],
)
def test_a_verdict_that_cites_no_real_observation_is_void(scope, repo, model, model_server, answer):
    model_server.script = [answer]
    episode = work(scope, repo, {"NOTES": "x"}, *steps(), model=model, outcome="success")
    assert (episode.verdict, episode.basis, cases_of(scope)) == ("unknown", "claimed", [])


def test_the_reviewer_is_never_asked_to_overrule_a_check(scope, repo, model, model_server, sandbox):
    assert work(scope, repo, {"NOTES": "x"}, shell(TEST), model=model, outcome="success").verdict == "failed"
    assert work(scope, repo, {"test_calc.py": "pass"}, shell(TEST), model=model).verdict == "unknown"
    assert model_server.requests == []


@pytest.mark.parametrize(
    ("answer", "task"), [({"task": "Fix add for floats"}, "Fix add for floats"), (401, "Fix add\n\nAlso: floats too")]
)
def test_a_model_restates_the_task_but_no_case_waits_for_one(scope, repo, model, model_server, sandbox, answer, task):
    model_server.script = [answer]
    prompts = [Step(kind="prompt", input=text) for text in ("Fix add", "floats too")]
    work(scope, repo, FIX, *prompts, shell(TEST), model=model)
    assert cases_of(scope)[0].task == task


def test_the_benchmark_counts_verdicts_beside_both_baselines_and_resumes(tmp_path, model_server, capsys):
    step = {"tool": "bash", "input": "ls", "output": "x" * 50_000, "exit_code": 0}
    runs = [
        {"id": str(n), "task": f"task {n}", "steps": [step], "final_claim": "Done", "passed": n < 2} for n in range(4)
    ]
    (data := tmp_path / "runs.jsonl").write_text("\n".join(map(json.dumps, runs)))
    model_server.respond = lambda request: findings("no" if "task 3" in prompt_of(request) else "yes", [1])
    options = [
        str(data),
        "--model",
        "openai/scripted",
        "--api-base",
        f"{model_server.url}/v1",
        "--context-chars",
        "3000",
    ]
    for sample in ("2", "4"):
        benchmark.main([*options, "--sample", sample, "--results", str(tmp_path / "results.jsonl")])
    rows = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert {"reviewer passed 2 0 0", "reviewer failed 1 1 0", "believe every claim failed 2 0 0"} <= set(rows)
    assert "always unknown passed 0 0 2" in rows
    assert len(model_server.requests) == 4 and all(len(prompt_of(each)) < 5500 for each in model_server.requests)
