"""A snapshot in which commands can run, without touching the live checkout or seeing the rest of the machine."""

import contextlib
import json
import os
import shlex
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from seasoned.base.errors import SeasonedError
from seasoned.base.paths import Project
from seasoned.base.snapshot import draft_index, mark_recent, open_store
from seasoned.base.tree import HUGE_BYTES
from seasoned.checks.sandbox import connections, files
from seasoned.checks.sandbox.bubblewrap import can_mount, folders_in_memory, unconfined
from seasoned.checks.sandbox.checkouts import borrow_checkout
from seasoned.checks.sandbox.confinement import Confinement
from seasoned.checks.sandbox.dependencies import find_dependencies, matches
from seasoned.checks.sandbox.layout import Layout, copied, ignore_rules, overlaid
from seasoned.checks.sandbox.likeness import Likeness
from seasoned.checks.sandbox.mounts import interpreter_of
from seasoned.checks.sandbox.private_home import furnished_home
from seasoned.checks.sandbox.process import Ran, run_capped
from seasoned.checks.sandbox.sandbox import SandboxError, choose_sandbox
from seasoned.checks.sandbox.scratch import scratch_folder
from seasoned.checks.sandbox.snapshots import Snapshots
from seasoned.checks.sandbox.stand_ins import StandIns, can_lie_over
from seasoned.checks.sandbox.usage import Limits
from seasoned.memory.store.settings import Settings

Paths = Iterable[str | os.PathLike[str]]
_IGNORE_FILE = "ignore"


@dataclass
class Workspace:
    """Runs commands on a snapshot, one at a time. Their writes last until the workspace is closed."""

    project: Project
    settings: Settings
    lent: list[str]  # the ignored paths that it borrows from the live checkout
    _confinement: Confinement
    _scratch: Path
    _checkout: Path
    _env: Mapping[str, str]
    stand_ins: StandIns | None = None  # set if this is the live checkout's likeness
    _turn: threading.Lock = field(default_factory=threading.Lock)

    @property
    def root(self) -> str:
        return str(self._layout.root)

    @property
    def home(self) -> str:
        """The home folder, as commands see it."""
        return str(self._confinement.home.path)

    @property
    def _layout(self) -> Layout:
        return self._confinement.layout

    def lacks(self, path: str) -> str | None:
        """Why a likeness has no stand-in for a path of the checkout, if it has none."""
        place = Path(os.path.realpath(self._layout.files / path))
        hollow = self.stand_ins.hollow if self.stand_ins else {}
        is_missing = not os.path.lexists(place) and os.path.lexists(Path(self.project.root, path))
        return next(filter(None, map(hollow.get, place.parents)), None) if is_missing else None

    def run(
        self,
        command: str,
        cwd: str = "",
        *,
        timeout: float | None = None,
        stdin: str = "",
        stop: threading.Event | None = None,
    ) -> Ran:
        """Run a shell line, with no network."""
        shell = shutil.which("bash", path=os.defpath) or "/bin/sh"
        folder = self._layout.root / self._relative(cwd)
        argv = [shell, "-c", 'cd -- "$1" && set -- && eval "$SEASONED_COMMAND"', shell, str(folder)]
        if self._confinement.sandbox == "bubblewrap":
            argv = [shell, "-c", f'"$@"; status=$?; {connections.REPORT}; exit $status', shell, *argv]
        ran = self._run(argv, stdin, timeout, {"SEASONED_COMMAND": command}, stop, [], agent=False)
        output, failed_connections = connections.split_report(ran.output)
        return replace(ran, output=output, failed_connections=failed_connections)

    def run_agent(
        self,
        argv: Sequence[str],
        *,
        stdin: str = "",
        timeout: float | None = None,
        env: Mapping[str, str] | None = None,
        stop: threading.Event | None = None,
        writable: Paths = (),
    ) -> Ran:
        """Run a host that sandboxes its own commands. It reaches its model, and reads its sign-in in the home."""
        return self._run(list(argv), stdin, timeout, env or {}, stop, _absolute(writable), agent=True)

    def read(self, path: str) -> bytes | None:
        """A file's bytes. None if it is missing, or leads out of the workspace."""
        try:
            relative = self._relative(path)
        except SeasonedError:
            return None
        text = self._on_files("read", relative)
        return None if text is None else text.encode("latin-1")

    def write(self, path: str, text: str | None) -> None:
        """Replace a file, or with no text remove it. A command does that, so no link leads out of the sandbox."""
        file, folder = shlex.quote(path), shlex.quote(str(Path(path).parent))
        writing = "" if text is None else f" && mkdir -p -- {folder} && cat > {file}"
        is_script = text and text.startswith("#!") and not text.startswith("#![")  # which is Rust
        writing += f" && chmod +x -- {file}" if is_script else ""
        ran = self.run(f"rm -f -- {file}{writing}", stdin=text or "")
        if ran.exit_code:
            raise SandboxError(f"Cannot put {path} into the workspace: {ran.output.strip()}")

    def restore(self, paths: Iterable[str]) -> None:
        """Put paths back as the snapshot has them, removing those that it lacks."""
        if chosen := [self._relative(path) for path in paths]:
            if os.curdir in chosen:
                raise SeasonedError("A workspace cannot be restored as a whole. Open a new one.")
            self._on_files("restore", str(self._checkout), *chosen)

    def restore_dependencies(self) -> None:
        """Drop what commands wrote to caches and lent folders, except those of `sandbox.lend`: work may make them."""
        with self._turn:
            for path, renew in self._layout.renewals.items():
                if not matches(path, self.settings.sandbox.lend):
                    renew()
            for renew in self._confinement.home.renewals:
                renew()

    def capture(self) -> str:
        """A snapshot of the workspace as it is now."""
        with draft_index(self.project) as index:
            places = (self._checkout, open_store(self.project), index, self._scratch / _IGNORE_FILE)
            return mark_recent(self.project, str(self._on_files("capture", *map(str, places))))

    def _relative(self, path: str) -> str:
        for root in (self.root, self.project.root):
            whole = Path(os.path.normpath(os.path.join(root, path)))
            if whole.is_relative_to(root) and "\0" not in path:
                return str(whole.relative_to(root))
        raise SeasonedError(f"{path[:200]!r} lies outside the project. Give a path inside it.")

    def _run(
        self,
        argv: list[str],
        stdin: str,
        timeout: float | None,
        extra: Mapping[str, str],
        stop: threading.Event | None,
        writable: list[Path],
        *,
        agent: bool,
    ) -> Ran:
        confinement, limits = self._confinement, self.settings.sandbox
        env = confinement.variables(agent=agent) | dict(self._env) | dict(extra)
        is_bubblewrap = confinement.sandbox == "bubblewrap"
        in_memory = folders_in_memory(agent=agent) if is_bubblewrap else []
        with self._turn:
            return run_capped(
                confinement.around(argv, env["PATH"], writable, limits.memory_mb, agent=agent),
                self._layout.files,
                env=confinement.relocated(env),
                stdin=stdin,
                timeout=limits.timeout if timeout is None else timeout,
                stop=stop,
                limits=Limits(limits.memory_mb, limits.disk_mb, self._scratch, in_memory),
                stdout_apart=agent,
                has_pid_namespace=is_bubblewrap,
            )

    def _on_files(self, action: str, *arguments: str) -> str | None:
        """Do one of the jobs in `files`. An overlay is whole only where it is mounted, so there a child does it."""
        with self._turn:
            overlays = [mount for mount in self._layout.mounts if mount.kind == "overlay"]
            if not overlays:
                return files.perform(action, str(self._layout.files), *arguments)
            (merged := self._scratch / "merged").mkdir(exist_ok=True)
            argv = unconfined(self._confinement.program, overlays if action == "read" else overlays[:1], merged)
            request = json.dumps([action, str(merged), *arguments]).encode()
            done = subprocess.run(
                [*argv, sys.executable, "-P", "-m", files.__name__], input=request, capture_output=True
            )
        if done.returncode:
            raise SandboxError(done.stderr.decode(errors="replace").strip()[-1000:])
        answer: str | None = json.loads(done.stdout)
        return answer


@contextlib.contextmanager
def open_workspace(
    project: Project,
    snapshot: str,
    settings: Settings,
    *,
    readable: Paths = (),
    env: Mapping[str, str] | None = None,
    live: bool = False,
) -> Iterator[Workspace]:
    """Open a snapshot, at the project's own path where possible, and lend it the live checkout's dependencies.

    `live` opens a likeness of the checkout instead, whose snapshot this is. That is for checks, never for replays.
    """
    sandbox, program = choose_sandbox(settings)
    snapshots = Snapshots(project)
    snapshots.keep(snapshot)
    held = snapshots.files(snapshot)
    lent, elsewhere = find_dependencies(project, held, settings.sandbox.lend)
    relocate = settings.sandbox.relocate or sandbox != "bubblewrap"
    root, shown = Path(project.root), _absolute([*settings.sandbox.readable, *readable, *elsewhere])
    with scratch_folder() as scratch:
        can_overlay = partial(can_mount, program, spare=scratch / "overlays")
        try:
            checkout = root if live else borrow_checkout(project, snapshot, scratch)
            # In the live checkout, files and links show through an overlay as they are.
            mounted = [path for path in lent if not live or ((root / path).is_dir() and not (root / path).is_symlink())]
            layout = None if relocate else overlaid(project, checkout, mounted, scratch / "overlays")
            if not layout or not can_overlay(layout.mounts) or (live and not can_lie_over(root, layout.files)):
                mounted = [path for path in lent if not live or _is_worth_lending(root / path)]
                layout = copied(
                    project, checkout, mounted, scratch / "copy", relocate=relocate, bare=sandbox == "waived"
                )
            if live:
                shown += [folder for environment in elsewhere for folder in interpreter_of(environment)]
                stand_ins = Likeness(project, layout, mounted, shown, scratch / "beside").fill()
            else:
                stand_ins = None
                _write_ignore_rules(project, lent, layout, scratch)
            home = furnished_home(scratch, held, root, layout.root, can_overlay)
            (temporary := scratch / "tmp").mkdir()
        except OSError as error:
            raise SandboxError(f"Cannot make a workspace: {error}. Check the Seasoned home's disk.") from None
        confinement = Confinement(sandbox, program, project, layout, home, temporary, shown)
        yield Workspace(project, settings, lent, confinement, scratch, checkout, env or {}, stand_ins)


def _is_worth_lending(path: Path) -> bool:
    return path.is_dir() or (path.is_file() and path.stat().st_size > HUGE_BYTES)


def _write_ignore_rules(project: Project, lent: list[str], layout: Layout, scratch: Path) -> None:
    (layout.files / ".git" / "info").mkdir(parents=True, exist_ok=True)
    rules = os.fsencode(ignore_rules(project, lent))
    for file in (scratch / _IGNORE_FILE, layout.files / ".git" / "info" / "exclude"):
        file.write_bytes(rules)


def _absolute(paths: Paths) -> list[Path]:
    return [Path(os.path.abspath(os.path.expanduser(path))) for path in paths]
