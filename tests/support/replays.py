"""Cases and candidates for tests that replay."""

from seasoned.base.snapshot import take_snapshot
from seasoned.checks.sandbox.sandbox import sandbox_problem
from seasoned.gate.replay.executor import LocalExecutor
from seasoned.gate.replay.external_agents import make_agent
from seasoned.memory.store.records import Candidate, Case, Check, Episode, Memory, Step
from seasoned.memory.store.settings import load_settings
from tests.support.product import require

TASK = "Repair the add function in the calculator"
FIX = "sed -i 's/a - b/a + b/' calc.py"


def need_sandbox():
    problem = sandbox_problem(load_settings())
    require(not problem, problem)


def make_case(scope, task=TASK, **fields):
    """A case of the `repo` fixture as it is now."""
    fields = {"checks": [Check(run="python3 test_calc.py")], "overlay": ["test_calc.py"]} | fields
    project = scope.project
    start = take_snapshot(project, requested=True)
    return scope.store.cases.save(
        Case(project=project.id, root=project.root, origin="person", task=task, start=start, **fields)
    )


def tracker_case(scope):
    """Work with no check, which used another MCP server."""
    episode = scope.store.episodes.save(Episode(project=scope.project.id, root=scope.project.root, source="hook"))
    call = Step(kind="mcp", tool="mcp__tracker__find", input='{"label": "bug", "limit": 2}', output="TICKET-7 is open")
    scope.store.add_steps(episode.id, [call])
    return make_case(scope, "List the open bugs", checks=[], overlay=[], rubric=["Names them"], episode=episode.id)


def candidate(scope, name="repair-calculator", body=f"RUN: {FIX}", kind="skill", **fields):
    fields.setdefault("description", "Use to repair a function in the calculator")
    memory = Memory(name=name, kind=kind, body=body, **fields)
    return Candidate(project=scope.project.id, origin="reflection", memory=memory)


def replay(scope, case, *arms, agent=None):
    """One run for each arm, side by side."""
    need_sandbox()
    with LocalExecutor(scope, agent or make_agent(scope)) as executor:
        return [future.result() for future in [executor.submit(case, arm) for arm in arms]]
