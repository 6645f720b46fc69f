import time
from collections import Counter

import pytest
from rich.cells import cell_len

from benchmarks.history import make_history
from seasoned.base.spool import note_capture, note_error
from seasoned.gate.process import TOO_FEW_CASES
from seasoned.hosts.setup.registry import HOST_NAMES
from seasoned.llm.budget import BudgetError, Cost, reserve
from seasoned.memory.releases import release_candidate
from seasoned.memory.store import jobs
from seasoned.memory.store.overview import memory_digest
from seasoned.memory.store.records import Case
from seasoned.memory.store.reports import recent_use
from tests.dashboard.history import decide
from tests.support.product import configure
from tests.support.records import candidate, episode
from tests.support.repos import make_repo
from tests.support.work import FIX, TEST, shell, work

LONG = " It goes on and on, 没完没了没完没了." * 40


def test_the_next_step_leads_from_a_new_home_to_unattended_learning(cli, scope):
    def step():
        return cli("status", "--json").json["next"]["command"]

    assert step() == "seasoned init"
    note_capture("codex")
    assert step() == "seasoned scan"
    episode(scope)
    waiting = candidate(scope, "lint-first")
    assert step() == "seasoned review"
    cli("review", "approve", waiting.id)
    assert step() == "seasoned config set model.name MODEL"
    configure(model={"name": "host:codex"})
    assert step() == "seasoned init" and "replay" not in cli("status").out  # learning needs no replays
    configure(replay={"agent": "codex"}, budget={"runs": 0})
    assert step() == "seasoned cases from-git"
    for _ in range(5):
        scope.store.cases.save(Case(project=scope.project.id, root="", origin="git", task="", start=""))
    assert step() == "seasoned config set budget.runs N"
    configure(budget={"runs": 25})
    assert step() == "seasoned init"
    cli("init", "--host", "gemini-cli", "--yes")
    assert step() == "" and "2 days of budget" in cli("status").out
    held = candidate(scope, "slow", **TOO_FEW_CASES.candidate_fields())
    assert step() == "seasoned cases add"
    with pytest.raises(BudgetError) as no_room, reserve(scope, "replay", Cost(usd=2)):
        pass
    scope.store.candidates.update(held.id, reason=str(no_room.value), reason_code=f"budget-{no_room.value.unit}")
    assert step() == "seasoned config set budget.usd N"
    configure(replay={"agent": "command"})
    assert step() == "seasoned config edit" and "replay.command" in cli("status").out
    note_error("codex", "The payload has no session.")
    assert step() == "seasoned doctor"
    cli("pause", "--here")
    assert step() == "seasoned resume --here"
    configure(budget={"runs": "many"})
    assert step() == "seasoned config edit" and "budget.runs" in cli("status", "--json").json["allowed"]["problem"]


def test_it_says_that_no_host_is_connected_though_hooks_once_ran(cli, scope):
    cli("init", "--host", "gemini-cli", "--yes")
    note_capture("gemini-cli")
    episode(scope)
    assert cli("status", "--json").json["connected"] == ["gemini-cli"]
    assert "None is connected" not in cli("status").out
    cli("uninstall", "--host", "gemini-cli", "--yes")
    assert "None is connected. `seasoned init`" in cli("status").out


def test_the_figures_are_those_of_the_history(cli, scope):
    make_history(scope, 200)
    facts = cli("status", "--json").json
    assert facts["learned"]["evidence"] == {"replayed": 3} and facts["waiting"]["review"] == 1
    assert facts["helps"]["proven"] == {"memories": 3, "cases_fixed": 3}
    assert "200 recorded. 100 had a check, and 10 can be replayed." in cli("status").out


def test_a_skill_stays_proven_by_replays_until_its_text_changes_or_it_leaves(cli, scope, tmp_path):
    def proven(*command, project="."):
        made = cli(*command, "--json").json if command else None
        figures = cli("status", "--json", "--project", project).json["helps"]["proven"]
        return made and made["id"], (figures["memories"], figures["cases_fixed"])

    tried = candidate(scope, "lint")
    decide(scope, tried, {"Fix add": ([False], [True])}, outcome="release")
    first = release_candidate(scope.store, tried, "replayed")
    undo, figures = proven("rollback", first.id)
    assert figures == (0, 0)
    for command in (["rollback", undo], ["pin", "lint"], ["unpin", "lint"], ["move", "lint", "--to", "all"]):
        assert proven(*command)[1] == (1, 1), command
    assert proven(project=str(make_repo(tmp_path / "other", {"a": "a"})))[1] == (1, 1)
    for command in (["edit", "lint", "-b", "Run ruff."], ["retire", "lint"]):
        change, figures = proven(*command)
        assert figures == (0, 0) and proven("rollback", change)[1] == (1, 1), command


def test_the_pass_rate_counts_only_verified_work(scope, repo, sandbox):
    def after(files, **fields):
        work(scope, repo, files, shell(TEST), **fields)
        verdicts = Counter()
        for _, _, verdict, episodes in recent_use(scope.store, scope.project.id, 100):
            verdicts[verdict] += episodes
        return verdicts["passed"], verdicts["passed"] + verdicts["failed"]

    assert after({}, task="Why does the test fail?") == (0, 0)
    assert after({}, outcome="success") == (0, 1)  # a false "done"
    assert after(FIX) == (1, 2)
    assert after({}, task="Do the tests pass?") == (1, 2)
    assert after({}, task="What does add do?", source="tool", outcome="success") == (1, 2)
    assert after({"NOTES": "a"}, outcome="failure") == (1, 2)  # only the agent says that it failed
    assert after({"NOTES": "b"}, source="tool") == (2, 3)  # the first snapshot came after the edit


def test_spending_is_shown_against_the_budget(cli, scope):
    with reserve(scope, "replay", Cost(usd=0.25, tokens=12_000, runs=3)):
        during = cli("status").out
    assert "Today: $0.00" in during and "Learning cost" not in during and "not ended: up to $0.25 and 12k" in during
    assert "Today: $0.25 of $1.00, 12k of 1M tokens, 3 of 60 replays" in cli("status").out
    assert "Learning cost $0.25, 12,000 tokens, 3 replays in 30 days." in cli("status").out


def test_everything_at_once_still_fits_one_screen(cli, scope, home):
    store, project = scope.store, scope.project.id
    make_history(scope, 60)
    configure(model={"name": "host:claude-code"}, replay={"agent": "claude-code"})
    candidate(scope, "odd", state="quarantined")
    candidate(scope, "slow", state="waiting", reason="Too few cases." + LONG)
    jobs.enqueue(store, project, "verify", "x")
    jobs.postpone(store, jobs.due(store, project, "verify")[0], "No budget." + LONG)
    store.set_fact(project, "learning_problems", ["The model is down." + LONG])
    store.set_fact(project, "notices", ["Took back a skill." + LONG])
    measured = {"time": time.time(), "cases": 8, "without": 0.5, "with": 0.75, "reason": ""}
    store.set_fact(project, "last_eval", measured | {"memory": memory_digest(store, project)})
    (home / "worker-crash.log").write_text("Traceback\nKeyError: 'x'\n")
    for host in HOST_NAMES[:5]:
        note_error(host, "Odd payload." + LONG)
        note_capture(host)
    shown = cli("status").out
    lines = shown.splitlines()
    assert len(lines) <= 23 and max(map(cell_len, lines)) <= 80
    wanted = ["1 quarantined", "Too few cases", "1 job: No budget", "model is down", "Took back", "KeyError"]
    wanted += ["75% pass with memory, 50% without", "Odd payload", "`seasoned review`", *HOST_NAMES[:5]]
    assert [text for text in wanted if text not in shown] == []
