"""Replays on a real Dask cluster. The tests share one, so the test that kills a worker comes last."""

import socket
import sys
import threading

import pytest

from seasoned.gate.process import process
from seasoned.gate.replay import dask_client
from seasoned.gate.replay.arms import Arm
from seasoned.llm.budget import BudgetError, spent_today
from seasoned.memory.store.records import Check
from seasoned.memory.store.store import Scope
from seasoned.worker.backends import Backends
from tests.support.dask_cluster import AGENT_COMMAND, AGENT_FILES, dask_cluster
from tests.support.gate import JUDGE, add_cases, propose
from tests.support.model_server import ModelServer, prompt_of
from tests.support.product import configure, wait_for
from tests.support.replays import FIX, make_case, need_sandbox
from tests.support.repos import commit, write_files

SETUP = "mkdir -p node_modules && touch node_modules/installed && echo once >> ~/set-ups"


@pytest.fixture(scope="module")
def model():
    with ModelServer() as server:
        server.handle_error = lambda *request: None  # agents are ended while they wait for an answer
        yield server


@pytest.fixture(scope="module")
def running_cluster(tmp_path_factory, model):
    need_sandbox()
    with dask_cluster(tmp_path_factory.mktemp("cluster"), 2, model.url, [tmp_path_factory.getbasetemp()]) as cluster:
        yield cluster


@pytest.fixture
def cluster(running_cluster, model, repo):
    model.requests.clear()
    commit(repo, AGENT_FILES)
    configure(cluster={"scheduler": running_cluster.address}, replay={"agent": "command", "command": AGENT_COMMAND})
    return running_cluster


def test_a_missing_extra_and_an_absent_scheduler_are_explained(cli, scope, tmp_path, monkeypatch):
    make_case(scope)
    write_files(tmp_path, {"skill/SKILL.md": "Do it."})
    monkeypatch.setattr(dask_client, "CONNECT_SECONDS", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        configure(cluster={"scheduler": f"tcp://127.0.0.1:{deaf.getsockname()[1]}"}, replay={"agent": "builtin"})
        assert "Cannot reach" in cli("test", tmp_path / "skill", "--agent-command", "true", status=3).err
        monkeypatch.setitem(sys.modules, "distributed", None)
        assert "`dask` extra" in cli("cluster", status=1).err
    assert spent_today(scope.store).runs == 0


def test_a_failed_set_up_or_a_secret_stops_the_work_before_anything_is_booked(cli, cluster, scope, repo, tmp_path):
    make_case(scope)
    write_files(tmp_path, {"skill/SKILL.md": "Do it."})
    cli("cluster", "--setup", 'echo "no such package, key [$MODEL_KEY]"; exit 3')
    assert "failed on a worker: no such package, key []" in cli("test", tmp_path / "skill", status=3).err
    write_files(repo, {"settings.py": f"TOKEN = 'ghp_{'a1B2c3D4e5' * 4}'\n"})
    cli("cluster", "--setup", "true")
    assert "settings.py seems to hold a secret" in cli("test", tmp_path / "skill", status=3).err
    assert spent_today(scope.store).runs == 0


def test_the_built_in_agent_uses_the_workers_endpoint_and_the_users_ledger(cluster, scope, model):
    configure(replay={"agent": "builtin"}, model={"name": "openai/scripted", "api_base": f"{model.url}/clients-own"})
    model.respond = lambda request: ("shell", {"command": FIX}) if len(request["messages"]) == 2 else "Done."
    with Backends(scope).executor() as executor:
        run = executor.submit(make_case(scope), Arm.empty()).result()
        assert "clients-own" not in repr(executor._uploader.inputs)
    assert run.passed and run.tokens > 0
    assert run.usd > 0, "the worker's endpoint takes a key, so it may bill"
    assert spent_today(scope.store) == (run.usd, run.tokens, 1)


def test_pausing_ends_a_replay_on_its_worker(cli, cluster, scope, model):
    answer = threading.Event()
    model.respond = lambda request: answer.wait(60) and "true"
    with Backends(scope).executor() as executor:
        future = executor.submit(make_case(scope), Arm.empty())
        wait_for(lambda: model.requests)
        cli("pause")
        with pytest.raises(BudgetError, match="paused"):
            future.result(dask_client.STOPPING_SECONDS - 5)
    assert [each for home in cluster.homes for each in home.glob(".seasoned/workspaces/*")] == []
    answer.set()


def test_the_decision_equals_the_local_one_though_a_worker_is_killed(cli, cluster, repo, model, monkeypatch, tmp_path):
    def respond(request):
        if request["model"] == "worker-0" and sum(each["model"] == "worker-0" for each in model.requests) == 2:
            cluster.workers[cluster.homes[0]].kill()
            cluster.workers[cluster.homes[0]].wait()
        return "touch built" if "`touch built`" in prompt_of(request) else "true"

    def decide():
        scope = Scope.open(repo)
        for case in ("tea", "coffee"):
            check = Check(run="test -f built -a -f node_modules/installed")
            add_cases(scope, [f"Put the catalog price of {case} into the file built"], id=case, checks=[check])
        propose(scope, "Run `touch built`.", kind="principle")
        with Backends(scope).executor() as executor:
            [decision] = process(scope, executor, JUDGE)
        runs = map(scope.store.trials.get, decision.trials_without + decision.trials_with)
        evidence = [(run.case_id, run.passed, run.changed) for run in runs]
        return scope.store, decision.model_dump(include={"outcome", "reason", "evidence", "targets", "fixed"}), evidence

    model.respond = respond
    cli("cluster", "--setup", SETUP)
    store, *on_the_cluster = decide()
    assert {request["model"] for request in model.requests} == {"worker-0", "worker-1"}
    assert spent_today(store).runs == store.trials.count("1") == len(model.requests)
    [lost] = store.trials.find("NOT finished")
    assert lost.passed is None and "was lost" in lost.evidence
    for home in cluster.homes:
        assert (home / "set-ups").read_text() == "once\n"
        received = home / ".seasoned" / "cluster" / lost.project / "received"
        assert received.read_text().split() == [store.cases.get("tea").start]

    write_files(repo, {"node_modules/installed": ""})
    for name, value in {"SEASONED_HOME": tmp_path / "local", "MODEL_KEY": "local", "MODEL_URL": model.url}.items():
        monkeypatch.setenv(name, str(value))
    configure(replay={"agent": "command", "command": AGENT_COMMAND, "parallel": 1})
    _, *here = decide()
    assert on_the_cluster == here and here[0]["outcome"] == "release", here
