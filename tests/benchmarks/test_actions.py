import pytest

from benchmarks.learning.actions import ForgivingActions
from seasoned.replay.arms import Arm
from tests.support.product import configure, seed
from tests.support.replays import make_case, replay


@pytest.mark.parametrize(
    ("given", "loaded"),
    [("orders", ["add-migration"]), ("add-migration orders", ["add-migration"]), ("db", ["db"]), ("deploy", [])],
)
def test_a_word_of_the_task_means_the_offered_skill_unless_it_names_another(
    model_server, monkeypatch, scope, given, loaded
):
    model_server.use()
    monkeypatch.setattr("seasoned.replay.builtin_agent.JsonActions", ForgivingActions)
    configure(replay={"agent": "builtin", "json_actions": True})
    seed(scope, "add-migration", description="Add a migration named NAME to the db", body="1. Run `db new <name>`.")
    seed(scope, "db", description=" ".join(f"topic{number}" for number in range(150)))
    model_server.script = [{"action": "load_skill", "input": given}, *[{"action": "shell", "input": "true"}] * 2]
    model_server.script.append({"action": "finish", "input": "Done."})
    case = make_case(scope).model_copy(update={"task": "Add a migration named orders to the db"})
    [run] = replay(scope, case, Arm.current(scope))
    assert run.loaded == loaded
