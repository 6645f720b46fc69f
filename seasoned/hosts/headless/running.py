"""What it takes to run a host with nobody watching, as a replay agent or as a plain model."""

import os
import shlex
import shutil
import subprocess
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol, Self

from seasoned.base.errors import SeasonedError
from seasoned.hook.payloads import EVENTS
from seasoned.hosts.setup.host import HOOK_SECONDS
from seasoned.hosts.transcripts.records import records_in
from seasoned.memory.store.settings import ReplaySettings

OUTPUT = "events.jsonl"
SHARE_BEFORE_THE_LAST_REQUEST = 0.8  # of a cap on spending, which can be checked only after a request
STATUS_SECONDS = 15

Servers = dict[str, dict[str, Any]]  # each one's `command` and `args`, by name


@dataclass(frozen=True)
class Attachments:
    """What a replaying host is given in place of the user's own servers and hooks."""

    servers: Servers
    hook: str
    root: str
    hidden: list[str]  # folders that its commands may not read
    visible: list[str]  # what must be readable wherever it lies, such as toolchains and the host itself
    variables: list[str]  # the only ones that its commands may see

    def hooks(self, host: str) -> dict[str, Any]:
        handler = {"type": "command", "command": shlex.join([self.hook, host]), "timeout": HOOK_SECONDS}
        return {event: [{"hooks": [handler]}] for event in EVENTS[host]}


@dataclass(frozen=True)
class ModelQuestion:
    system: str
    prompt: str
    schema: dict[str, Any] | None
    output_cap: int
    cut_off_usd: float  # the least that an answer which reaches the cap can cost


@dataclass(frozen=True)
class Launch:
    argv: list[str]
    stdin: str  # the prompt, in a form in which the host expands no `@path`, `$skill` or `/command`
    env: dict[str, str] = field(default_factory=dict)

    def writing_to(self, folder: Path) -> Self:
        """The command with its events going to a file, where they can be read as they come and are never cut short."""
        return replace(self, argv=["/bin/sh", "-c", 'exec "$@" > "$0"', str(folder / OUTPUT), *self.argv])


@dataclass
class HostReport:
    """How a run stands, by the host's own account."""

    steps: int = 0
    tokens: int = 0  # leaving out cached input, which costs a small fraction
    output_tokens: int = 0  # of `tokens`; this and the next are given by a host that reports no dollars
    cached_tokens: int = 0
    usd: float | None = None  # None: not known
    message: str = ""
    ended: bool = False  # by finishing, or at one of the host's own caps
    capped: bool = False  # at one of those caps
    cut_off: bool = False  # its last answer reached the cap on output
    fault: str = ""  # the latest fault that it has not got over
    rate_limited: bool = False


class Headless(Protocol):
    """Each run gets a scratch folder. The host keeps its own sign-in, in `own_folder`, which it may renew there."""

    name: str
    program: str
    own_folder: Path
    model: str
    usual_model: str  # in litellm's price list: the family that it uses unless it is told otherwise
    own_bytes: int  # what it adds to a request by itself, as measured
    reports_dollars: bool
    project_settings: tuple[str, ...]  # files by which a project would add hooks or loosen the sandbox

    @property
    def on_subscription(self) -> bool:
        """Only if the host says so. Any other sign-in is taken to be billed by use."""

    def replay(self, folder: Path, task: str, attachments: Attachments, limits: ReplaySettings) -> Launch: ...

    def answer(self, folder: Path, question: ModelQuestion) -> Launch:
        """Have it make one request."""

    def report(self, folder: Path) -> HostReport: ...


def find_program(name: str) -> str:
    if not (found := shutil.which(name)):
        raise SeasonedError(f"Cannot find `{name}` on PATH. Install it, or choose another with `seasoned config`.")
    return os.path.abspath(found)


def json_lines(path: Path) -> list[dict[str, Any]]:
    """The whole events so far. The last line may still be being written."""
    return list(filter(None, records_in(path))) if path.exists() else []


def sign_in_status(*argv: str) -> str:
    """What a host says of its sign-in, which we never read ourselves. It calls no model. Empty if it does not say."""
    try:
        ran = subprocess.run(
            argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=STATUS_SECONDS, cwd=Path.home()
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return "" if ran.returncode else (ran.stdout or ran.stderr).decode(errors="replace")
