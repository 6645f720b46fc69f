"""The replay agent that the user chose."""

from seasoned.base.errors import SeasonedError
from seasoned.hosts.cli_model import headless_host
from seasoned.llm.provider import ProviderModel
from seasoned.replay.builtin import BuiltinAgent
from seasoned.replay.command import CommandAgent
from seasoned.replay.host_agent import HostAgent
from seasoned.replay.runs import Agent
from seasoned.store.scope import Scope


def make_agent(scope: Scope, command: str | None = None) -> Agent | None:
    """None while replays are off. `command` names an agent for this once, whatever the settings say."""
    replay = scope.settings.replay
    if command is None and (problem := scope.settings.replay_problem()):
        raise SeasonedError(problem)
    if command is not None or replay.agent == "command":
        return CommandAgent(replay.command if command is None else command, scope.project.root)
    if replay.agent == "off":
        return None
    if replay.agent != "builtin":
        return HostAgent(headless_host(replay.agent, replay.model), replay)
    return BuiltinAgent(ProviderModel(scope, scope.settings.model.for_role("agent"), "replay"))
