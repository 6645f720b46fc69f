"""The settings in `config.toml`. Only the Seasoned home is read, so a repository can grant or raise nothing."""

import difflib
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import Field, ValidationError, field_validator

from seasoned.base.errors import SeasonedError
from seasoned.base.paths import CONFIG, in_home
from seasoned.memory.store.record_base import Value, first_fault

Role = Literal["critic", "proposer", "reviewer", "judge", "agent"]


class ModelSettings(Value):
    name: str = Field(
        default="", description="A litellm model, or `host:claude-code` or `host:codex`. Empty: no model."
    )
    critic: str = Field(default="", description="Names symptoms and labels. Empty: `model.name`.")
    proposer: str = Field(default="", description="Writes skills, principles and tool notes. Empty: `model.name`.")
    reviewer: str = Field(default="", description="Reviews claims and restates tasks. Empty: `model.name`.")
    judge: str = Field(default="", description="Compares what no check or trigger can grade. Empty: `model.name`.")
    agent: str = Field(
        default="", description="Answers probes, and drives the built-in replay agent. Empty: `model.name`."
    )
    api_base: str = Field(default="", description="The endpoint, where it is not the provider's own.")
    api_key_env: str = Field(
        default="", description="The variable that holds the key, where it is not the provider's usual."
    )
    timeout: float = Field(default=900, gt=0, description="Seconds for one answer, retries included.")
    max_output_tokens: int = Field(
        default=0,
        ge=0,
        description="The longest answer, thinking included. 0: what the task needs, and 8,000 to think.",
    )
    price: list[Annotated[float, Field(ge=0, allow_inf_nan=False)]] = Field(
        default=[],
        description="Dollars for a million input, output and (optionally) cached tokens, where none is known.",
    )
    context_chars: int = Field(default=40_000, ge=2000, description="How much of an episode goes into one prompt.")

    @field_validator("name", "critic", "proposer", "reviewer", "judge", "agent")
    @classmethod
    def _names_a_known_host(cls, name: str) -> str:
        if not name.lower().startswith("host:"):
            return name
        host, slash, model = name.partition("/")
        if host.lower() not in ("host:claude-code", "host:codex"):
            raise ValueError("a host's own model is host:claude-code or host:codex")
        return host.lower() + slash + model

    @field_validator("api_base")
    @classmethod
    def _is_an_address(cls, address: str) -> str:
        if address and not re.match(r"https?://[^\s/]", address, re.I):
            raise ValueError("it must begin with http:// or https://, as in http://localhost:8000/v1")
        return address

    @field_validator("price")
    @classmethod
    def _has_input_and_output(cls, price: list[float]) -> list[float]:
        if len(price) not in (0, 2, 3):
            raise ValueError("give the dollars for a million input tokens and for a million output tokens, as in 3 15")
        return price

    def names(self) -> list[str]:
        """Each model that some role uses."""
        return list(dict.fromkeys(filter(None, map(self.for_role, get_args(Role)))))

    def for_role(self, role: Role) -> str:
        return str(getattr(self, role) or self.name)


class BudgetSettings(Value):
    usd: float = Field(default=1.0, ge=0, description="Dollars a day, over all projects.")
    tokens: int = Field(default=1_000_000, ge=0, description="Tokens a day, over all projects.")
    runs: int = Field(default=60, ge=0, description="Replays a day, over all projects.")


class ReplaySettings(Value):
    agent: Literal["off", "builtin", "claude-code", "codex", "command"] = Field(
        default="off", description="Who replays cases."
    )
    command: str = Field(default="", description="The agent's command line, for `command`. It gets the task on stdin.")
    parallel: int = Field(default=2, ge=1, description="Replays that run side by side.")
    max_steps: int = Field(default=30, ge=1, description="Steps in one replay. Unless set, more for a long case.")
    timeout: float = Field(default=600, gt=0, description="Seconds for one replay. Unless set, more for a long case.")
    max_replays: int = Field(default=120, ge=1, description="Replays for one decision.")
    max_tokens: int = Field(
        default=200_000,
        ge=1,
        description="Tokens in one replay, leaving out cached input. Unless set, more for a long case.",
    )
    max_usd: float = Field(
        default=0.5,
        gt=0,
        description="Dollars for one replay by Claude Code or Codex. Unless set, more for a long case.",
    )
    model: str = Field(default="", description="The model of Claude Code or Codex. Empty: the one that you use there.")
    json_actions: bool = Field(default=False, description="The built-in agent acts in JSON, for a model without tools.")

    @field_validator("agent", mode="before")
    @classmethod
    def _in_any_case(cls, agent: object) -> object:
        return agent.lower() if isinstance(agent, str) else agent


class SandboxSettings(Value):
    waive: bool = Field(
        default=False, description="Where there is no sandbox, run commands on a scratch copy without one."
    )
    timeout: float = Field(default=600, gt=0, description="Seconds for one check.")
    memory_mb: int = Field(default=4096, gt=0, description="Memory for one command, its files in /dev/shm included.")
    disk_mb: int = Field(default=4096, gt=0, description="Disk space that one command may fill in its workspace.")
    readable: list[str] = Field(default=[], description="More folders that commands may read, such as a toolchain.")
    lend: list[str] = Field(default=[], description="More ignored paths that checks need, as glob patterns.")
    relocate: bool = Field(default=False, description="Put workspaces at another path than the project's, as on macOS.")


class CaptureSettings(Value):
    exclude: list[str] = Field(default=[], description="Folders or glob patterns in which nothing is recorded.")


class FinishSettings(Value):
    send_back: bool = Field(
        default=False,
        description="Send the agent back once if a check failed after its last edit. You are always told.",
    )


class StorageSettings(Value):
    retention_days: int = Field(
        default=180, gt=0, description="How long an episode is kept that no case or memory needs."
    )
    snapshot_mb: int = Field(default=2048, gt=0, description="Disk for one project's snapshots.")


class HttpSettings(Value):
    requests_per_minute: int = Field(default=2400, gt=0, description="From one address, for `serve --http`.")


class ClusterSettings(Value):
    scheduler: str = Field(default="", description="A Dask scheduler's address. Empty: replays run on this machine.")


class Settings(Value):
    model: ModelSettings = Field(default_factory=ModelSettings)
    budget: BudgetSettings = Field(default_factory=BudgetSettings)
    replay: ReplaySettings = Field(default_factory=ReplaySettings)
    sandbox: SandboxSettings = Field(default_factory=SandboxSettings)
    capture: CaptureSettings = Field(default_factory=CaptureSettings)
    finish: FinishSettings = Field(default_factory=FinishSettings)
    storage: StorageSettings = Field(default_factory=StorageSettings)
    http: HttpSettings = Field(default_factory=HttpSettings)
    cluster: ClusterSettings = Field(default_factory=ClusterSettings)

    def replay_problem(self) -> str | None:
        """What the chosen replay agent still needs. This is not an error, as keys are set one at a time."""
        model = self.model.for_role("agent")
        if self.replay.agent == "builtin" and (not model or model.startswith("host:")):
            return (
                "The built-in replay agent needs a litellm model. Set `model.name` or `model.agent`, or set "
                "`replay.agent` to claude-code or codex."
            )
        if self.replay.agent == "command" and not self.replay.command.strip():
            return "The replay agent's command is empty. Give it with `seasoned config set replay.command CMD`."
        return None

    def without_waiver(self) -> "Settings":
        """These settings without `sandbox.waive`, for someone else's commands, which must always run in the sandbox."""
        return self.model_copy(update={"sandbox": self.sandbox.model_copy(update={"waive": False})})


def known_keys() -> list[str]:
    return [f"{section}.{key}" for section, values in Settings() for key, _ in values]


def unknown_key(key: str) -> str:
    [nearest] = difflib.get_close_matches(key.lower(), known_keys(), n=1, cutoff=0)
    return f"{key[:80]!r} is not a setting. Did you mean {nearest!r}?"


def validate_settings(values: dict[str, Any]) -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        if first["type"] == "extra_forbidden":
            raise SeasonedError(unknown_key(".".join(map(str, first["loc"])))) from None
        raise SeasonedError(f"{first_fault(error)}.") from None


def load_settings() -> Settings:
    path = Path(in_home(CONFIG))
    try:
        return validate_settings(tomllib.loads(path.read_bytes().decode("utf-8-sig")))
    except FileNotFoundError:
        return Settings()
    except (OSError, ValueError, SeasonedError) as error:
        raise SeasonedError(f"Correct {path} (a UTF-8 TOML file): {error}") from None
