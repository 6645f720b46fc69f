"""Builds the models and the replay agent that the user has configured."""

from collections.abc import Iterator
from contextlib import contextmanager

from seasoned.gate.probes.decide import ModelProber
from seasoned.gate.probes.sampling import ProbeModels
from seasoned.gate.replay.dask_client import ClusterExecutor
from seasoned.gate.replay.executor import Executor, LocalExecutor, Occasion
from seasoned.gate.replay.external_agents import make_agent
from seasoned.hosts.headless.cli_model import HostModel
from seasoned.llm.model import HOST_PREFIX, Model
from seasoned.llm.provider import ProviderModel
from seasoned.memory.store.settings import Role
from seasoned.memory.store.store import Scope


class Backends:
    def __init__(self, scope: Scope, occasion: Occasion = "asked") -> None:
        self.scope, self.occasion = scope, occasion

    def model(self, role: Role, purpose: str = "") -> Model | None:
        """`purpose` is what its spending is booked as, if not the role."""
        name = self.scope.settings.model.for_role(role)
        if name.startswith(HOST_PREFIX):
            return HostModel(self.scope, name.removeprefix(HOST_PREFIX), purpose or role)
        return ProviderModel(self.scope, name, purpose or role) if name else None

    def prober(self) -> ModelProber | None:
        """None while no model is allowed."""
        agent, judge = self.model("agent", "probe"), self.model("judge")
        return ModelProber(self.scope, ProbeModels(agent, agent, judge or agent)) if agent else None

    @contextmanager
    def executor(self, command: str | None = None) -> Iterator[Executor | None]:
        """The executor for replays, or None while they are off. `command` overrides the configured agent."""
        agent = make_agent(self.scope, command)
        if agent is None:
            yield None
            return
        scope, occasion = self.scope, self.occasion
        cluster = ClusterExecutor(scope, agent, occasion, command) if scope.settings.cluster.scheduler else None
        with cluster or LocalExecutor(scope, agent, occasion) as executor:
            yield executor
