"""The agent that comes with Seasoned, for people who have an API key and want no host involved."""

import time
from contextlib import closing

from seasoned.base.project import Project
from seasoned.llm.budget import Cost
from seasoned.llm.model import Model
from seasoned.replay.loop import solve
from seasoned.replay.runs import Needs, Run, Stage
from seasoned.replay.toolbox import Toolbox
from seasoned.store.scope import Scope
from seasoned.store.store import Store
from seasoned.workspace.process import Ran

SHARE_OF_TIME_FOR_ONE_COMMAND = 0.5  # so that it can recover from one that hangs


class BuiltinAgent:
    on_subscription = False
    most = Cost(runs=1)  # its model books each request by itself
    needs = Needs()

    def __init__(self, model: Model) -> None:
        self.model, self.identity = model, f"builtin {model.name}"

    def work(self, stage: Stage) -> Run:
        request, limits = stage.request, stage.request.settings.replay
        deadline = time.monotonic() + limits.timeout

        def shell(command: str) -> Ran:
            seconds = min(limits.timeout * SHARE_OF_TIME_FOR_ONE_COMMAND, deadline - time.monotonic())
            return stage.workspace.run(command, timeout=max(seconds, 0), stop=stage.stop)

        with closing(Store(stage.home)) as store:
            toolbox = Toolbox(Scope(store, Project(stage.workspace.root)), shell, request.recording)
            return solve(request.case.task, self.model, toolbox, limits, stage.stop.is_set)
