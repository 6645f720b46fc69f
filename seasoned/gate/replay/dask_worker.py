"""What runs on a cluster's worker, in that worker's own Seasoned home."""

import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from seasoned import __version__
from seasoned.base.errors import SeasonedError
from seasoned.base.git import Git, make_repository
from seasoned.base.paths import DATABASE, Project, folder_in_home
from seasoned.base.redact import has_secret, redact
from seasoned.checks.sandbox.files import remove
from seasoned.checks.sandbox.process import run_capped
from seasoned.checks.sandbox.sandbox import choose_sandbox
from seasoned.checks.sandbox.scratch import remove_abandoned, scratch_folder
from seasoned.checks.sandbox.snapshots import Snapshots, pack_unscanned
from seasoned.gate.cases.manage import case_settings
from seasoned.gate.replay.builtin_agent import BuiltinAgent
from seasoned.gate.replay.external_agents import make_agent
from seasoned.gate.replay.run import Agent, Request, Run, play
from seasoned.llm.budget import BudgetError, Cost
from seasoned.llm.model import ContextTooSmallError, Message, Model, Reply
from seasoned.memory.store.settings import BudgetSettings, Settings, load_settings
from seasoned.memory.store.store import Scope, Store

SETUP_SECONDS = 3600
HELD_NAMED = 8  # snapshots that a worker names as its own, so that only what differs from them is sent


class SharedInputs(NamedTuple):
    """What all the replays of one executor share."""

    version: str
    project: str
    folder: str
    object_format: str
    environment: str  # a hash of all that the set-up depends on
    tree: str  # the snapshot in which `setup` runs; empty if there is no set-up
    setup: str
    scripts: dict[str, str]  # files of the project that the agent's command names
    programs: list[str]  # folders of the project that are on the user's PATH
    template: str
    settings: Settings
    identity: str
    most: Cost


class MissingParts(NamedTuple):
    trees: list[str]
    held: list[str]
    template: bool


class Upload(NamedTuple):
    trees: list[str]
    pack: bytes
    template: bytes


def missing_parts(inputs: SharedInputs, snapshot: str, stop: threading.Event) -> MissingParts:
    if inputs.version != __version__:
        raise SeasonedError(f"A worker has Seasoned {__version__}, not {inputs.version}. Install the same one there.")
    remove_abandoned()
    snapshots = Snapshots(_project(inputs))
    with FileLock(_place(inputs).parent / "lock"):
        if not os.path.isdir(store := snapshots.project.in_state("snapshots")):
            make_repository(store, inputs.object_format, bare=True)
    wanted = {snapshot} | ({inputs.tree} if inputs.tree and not _place(inputs, "ready").exists() else set())
    log = _place(inputs).parent / "received"
    held = log.read_text().split()[-HELD_NAMED:] if log.exists() else []
    missing = sorted(tree for tree in wanted if not snapshots.exists(tree))
    return MissingParts(missing, list(filter(snapshots.exists, held)), not _template(inputs).exists())


def receive(inputs: SharedInputs, upload: Upload, stop: threading.Event) -> None:
    """Store the upload and set the project up. Several workers may share a home, so this takes a lock."""
    project, place = _project(inputs), _place(inputs)
    with FileLock(place.parent / "lock"):
        if upload.pack:
            Snapshots(project).unpack(upload.pack)
            with (place.parent / "received").open("a") as log:
                log.writelines(f"{tree}\n" for tree in upload.trees)
        if upload.template:
            (draft := place / "draft").write_bytes(upload.template)
            draft.replace(_template(inputs))
        if not (place / "ready").exists():
            _set_up(inputs, project, stop)
            (place / "ready").touch()
    choose_sandbox(_settings(inputs))
    with _agent(inputs):  # a worker that cannot play says so before anything is booked
        pass


def replay(inputs: SharedInputs, sent: str, most: Cost, stop: threading.Event) -> tuple[Run, bytes]:
    """The run, and a pack of what its agent changed. `most` is what was reserved for it."""
    request, project = Request.model_validate_json(sent), _project(inputs)
    inputs = inputs._replace(settings=request.settings, most=most)  # the limits of this case
    request.settings = case_settings(_settings(inputs), request.case)
    request.programs = [os.path.join(project.root, folder) for folder in inputs.programs]
    with _agent(inputs) as agent:
        run = play(request, agent, project, _template(inputs), stop)
    return run, pack_unscanned(Snapshots(project), [run.end], [request.case.start]) if run.end else b""


@contextmanager
def _agent(inputs: SharedInputs) -> Iterator[Agent]:
    """The agent for one run, with an empty ledger and the budget that the user's machine reserved for it."""
    with scratch_folder() as folder:
        shutil.copyfile(_template(inputs), folder / DATABASE)
        with closing(Store(folder)) as store:
            scope = Scope(store, _project(inputs))
            scope.settings = _settings(inputs)
            agent = make_agent(scope)
            if not agent or agent.identity != inputs.identity:
                raise SeasonedError(
                    f"A worker's agent is `{agent and agent.identity}`, not `{inputs.identity}`. Set `replay.model`, "
                    "or name the agent's script by its path from the project's root."
                )
            yield BuiltinAgent(_WithinBooking(agent.model)) if isinstance(agent, BuiltinAgent) else agent


class _WithinBooking:
    """Makes an exhausted budget end a run like any other limit, so that the work so far is graded."""

    def __init__(self, model: Model) -> None:
        self.name, self._model = model.name, model

    def complete(self, messages: list[Message], **options: Any) -> Reply:
        try:
            return self._model.complete(messages, **options)
        except BudgetError as error:
            raise ContextTooSmallError(f"`replay.max_usd` or `replay.max_tokens` allows no request. {error}") from None


def _settings(inputs: SharedInputs) -> Settings:
    own, sent = load_settings(), inputs.settings
    return Settings(
        model=own.model.model_copy(
            update={"agent": sent.model.name, **sent.model.model_dump(include={"max_output_tokens", "price"})}
        ),
        budget=BudgetSettings(**inputs.most._asdict()),
        replay=sent.replay,
        sandbox=own.sandbox.model_copy(update=sent.sandbox.model_dump(include={"timeout", "memory_mb", "lend"})),
    )


def _set_up(inputs: SharedInputs, project: Project, stop: threading.Event) -> None:
    """Prepare the checkout that lends replays their dependencies, as the live one does on the user's machine."""
    root, store = Path(project.root), Snapshots(project).git
    remove(root)
    make_repository(str(root / ".git"), inputs.object_format, bare=False)
    if inputs.tree:
        index = str(root / ".git" / "seasoned-index")
        Git(store.git_dir, project.root, index=index)("read-tree", "-u", "--reset", inputs.tree)
    for path, text in inputs.scripts.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text, encoding="utf-8")
    if inputs.setup:  # install scripts get the network, and so none of the worker's keys
        env = {name: value for name, value in os.environ.items() if not has_secret(f"{name}={value}")}
        env.pop(load_settings().model.api_key_env, None)
        ran = run_capped(["/bin/sh", "-c", inputs.setup], root, timeout=SETUP_SECONDS, stop=stop, env=env)
        if ran.stopped:
            raise BudgetError("Learning was paused during a worker's set-up. `seasoned resume` continues it.")
        if ran.exit_code:
            raise SeasonedError(
                f"The set-up command failed on a worker: {redact(ran.output)[-600:].strip() or ran.exit_code}\n"
                "Change it with `seasoned cluster --setup COMMAND`."
            )


def _project(inputs: SharedInputs) -> Project:
    """All of a project's environments share one store of snapshots."""
    root = _place(inputs, "checkout", inputs.folder)
    project = Project(str(root), str(root / ".git"), str(root / ".git"))
    project.id = f"cluster-{inputs.project}"  # apart from the project's own, if the worker shares its user's home
    return project


def _template(inputs: SharedInputs) -> Path:
    return _place(inputs).parent / f"{inputs.template}.db"


def _place(inputs: SharedInputs, *names: str) -> Path:
    return Path(folder_in_home("cluster", inputs.project, inputs.environment), *names).resolve()
