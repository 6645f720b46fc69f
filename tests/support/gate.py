"""Cases, candidates and a pretend agent, for testing the gate's reasoning without waiting for replays."""

import json
from concurrent.futures import Future
from types import SimpleNamespace

from seasoned.base.snapshot import take_snapshot
from seasoned.gate.harm import HarmAnswer
from seasoned.gate.process import process
from seasoned.gate.replay.run import Run
from seasoned.llm.budget import Cost, reserve
from seasoned.llm.model import Reply
from seasoned.memory.store.records import Candidate, Case, Check, Memory, Step

NAME = "rebuild-catalog"
PRICES = ["Change the catalog price of tea", "Change the catalog price of coffee"]
OTHERS = ["Reword the footer", "Rename a helper", "Sort some imports"]


def add_cases(scope, tasks, **fields):
    start = take_snapshot(scope.project)
    fields = {"checks": [Check(file="done")], "origin": "person"} | fields
    where = {"project": scope.project.id, "root": scope.project.root, "start": start}
    return [scope.store.cases.save(Case(**where, task=task, **fields)) for task in tasks]


def propose(scope, body="Run `make catalog` afterwards.", name=NAME, kind="skill", **fields):
    description = fields.pop("description", "Use when a catalog price changes.")
    memory = Memory(name=name, kind=kind, description=description, body=body)
    return scope.store.candidates.save(
        Candidate(project=scope.project.id, memory=memory, **{"origin": "reflection"} | fields)
    )


def shell(*commands, **fields):
    return [Step(kind="shell", input=command, **fields) for command in commands]


def helped_on_prices(case, has_it):
    return Run(passed=has_it or case.task not in PRICES, steps=6, loaded=[NAME] * has_it, tokens=100)


class PretendExecutor:
    """`behave(case, has_it)` gives each run. `has_it` says whether the arm holds the memory of that name."""

    def __init__(self, scope, behave=helped_on_prices, parallel=1, name=NAME, identity="pretend"):
        self.agent = SimpleNamespace(identity=identity, on_subscription=False)
        self.scope, self.behave, self.parallel, self.name, self.runs = scope, behave, parallel, name, []

    def submit(self, case, arm):
        future, has_it = Future(), any(memory.name == self.name for memory in arm.contents.memories)
        try:
            with reserve(self.scope, "replay", Cost(runs=1)):
                self.runs.append((case.task, has_it))
                future.set_result(self.behave(case, has_it))
        except Exception as error:
            future.set_exception(error)
        return future


def prefers_euros(prompt):
    return "A" if prompt.index("euros") < prompt.index('name="B"') else "B"


class Judge:
    """It finds harm in a text that holds one of the `harmful` passages. `prefer(prompt)` chooses between two runs."""

    name = "pretend"

    def __init__(self, prefer=prefers_euros, harmful=()):
        self.prefer, self.harmful, self.prompts = prefer, harmful, []

    def complete(self, messages, schema=None, **options):
        prompt = messages[0]["content"]
        if schema is HarmAnswer:
            found = [each for each in self.harmful if each in prompt]
            return Reply(json.dumps({"reason": " ".join(found), "is_harmful": bool(found)}))
        self.prompts.append(prompt)
        return Reply(json.dumps({"reason": "", "better": self.prefer(prompt)}), prompt_tokens=7, usd=0.25)


JUDGE = Judge()


def decided(scope, behave=helped_on_prices, judge=JUDGE, **options):
    [record] = process(scope, PretendExecutor(scope, behave, **options), judge)
    return record
