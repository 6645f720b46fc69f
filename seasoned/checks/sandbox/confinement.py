"""Decides what a workspace's commands see of this machine: its folders and its variables."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from seasoned.base.paths import Project, home
from seasoned.checks.sandbox.bubblewrap import bubblewrap_command
from seasoned.checks.sandbox.layout import Layout
from seasoned.checks.sandbox.links import linked_tools
from seasoned.checks.sandbox.mounts import (
    SYSTEM_FOLDERS,
    Mount,
    View,
    blanked,
    clean_environment,
    installation,
    lies_in,
    secret_files,
    toolchain_folders,
)
from seasoned.checks.sandbox.private_home import PrivateHome, java_options
from seasoned.checks.sandbox.sandbox import SandboxKind
from seasoned.checks.sandbox.seatbelt import listening_ports, seatbelt_command, seatbelt_variables

_SYSTEM_SECRETS = (
    *("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssh", "/etc/ssl/private"),
    *("/etc/environment", "/Library/Keychains"),
)


@dataclass(frozen=True)
class Confinement:
    """An `agent` is a host that sandboxes its own commands. It keeps the network, and reads the user's home."""

    sandbox: SandboxKind
    program: str  # the sandbox's
    project: Project
    layout: Layout
    home: PrivateHome
    temporary: Path
    readable: list[Path]

    def variables(self, *, agent: bool) -> dict[str, str]:
        is_seatbelt = self.sandbox == "seatbelt"
        # mise asks before it runs a project's code, which is what a sandbox is for.
        variables = clean_environment() | {"MISE_TRUSTED_CONFIG_PATHS": str(self.layout.root)}
        variables |= {} if self.sandbox == "bubblewrap" else {"TMPDIR": str(self.temporary)}
        if agent:
            return variables
        variables |= self.home.variables | java_options(self.home.path, self.temporary if is_seatbelt else None)
        variables["DOTNET_CLI_HOME"] = f"{self.home.path}/.dotnet-cli"  # ~/.dotnet may hold the SDK, and is read-only
        return variables | (seatbelt_variables(self.temporary) if is_seatbelt else {})

    def relocated(self, env: Mapping[str, str]) -> Mapping[str, str]:
        """The variables, leading to the workspace wherever they led to the live checkout."""
        if not (mirror := self.layout.mirror):
            return env
        programs = [env["PATH"], *(str(folder / "bin") for folder in self.home.environments)]
        imports = mirror.outside_editables(os.pathsep.join(programs))
        repointed = {name: mirror.repoint(value) for name, value in env.items()}
        return repointed | ({"PYTHONPATH": os.pathsep.join(imports)} if imports else {})

    def around(
        self, argv: list[str], search_path: str, writable: list[Path], memory_mb: int, *, agent: bool
    ) -> list[str]:
        """The command that runs `argv` in the sandbox."""
        if self.sandbox == "waived" or (self.sandbox == "seatbelt" and agent):  # Seatbelt profiles do not nest
            return argv
        readable = list(self.readable)
        if agent and (found := shutil.which(argv[0], path=search_path)):
            readable += [Path(found).absolute(), *installation(Path(found).resolve().parent)]
        view = self._view(search_path, readable, writable, agent)
        if self.sandbox == "seatbelt":
            return seatbelt_command(self.program, view, self.layout.root, listening_ports()) + argv
        return bubblewrap_command(self.program, view, self.layout.root, memory_mb, agent=agent) + argv

    def _view(self, search_path: str, readable: list[Path], writable: list[Path], agent: bool) -> View:
        view, live = self._system(agent), Path(self.project.root)
        off_limits = [Path(home()).resolve(), *_checkouts(self.project)]
        environments = [mount.source for mount in self.layout.mounts[1:] if mount.source]
        tools = toolchain_folders(search_path, environments, view.resolve)
        tools = [tool for tool in tools if not lies_in(tool, live)]  # a repository's `lib` may be a link to anywhere
        tools = [tool for tool in tools if not lies_in(real := view.resolve(tool), live) and real not in off_limits]
        tools += linked_tools(search_path, off_limits, view.resolve)
        shown = sorted({*tools, *readable})
        # Twice: what is off limits may lie in a folder that is shown, and the other way round.
        for hidden in ([*off_limits, *map(Path, _SYSTEM_SECRETS)], []):
            for path in shown:
                view.show(path)
            for path in writable:
                view.show(path, "writable")
            for path in hidden:
                view.hide(path)
        for file in secret_files(tool for tool in dict.fromkeys(tools) if tool in view.mounts):
            view.add(blanked(file))
        caches = self.home.mounts
        if agent:  # no mount point can be made in the user's own home
            caches = [mount for mount in caches if mount.kind == "overlay" and mount.path.is_dir()]
        for mount in [*caches, *self.layout.mounts, *self.layout.beside]:
            view.add(mount)
        return view

    def _system(self, agent: bool) -> View:
        """The system's folders, with private ones in place of the temporary folders and the home."""
        view = View()
        for name in SYSTEM_FOLDERS:
            view.show(Path(name))
        view.hide(Path.home())
        for path in [Path("/tmp"), Path("/var/tmp")] if self.sandbox == "bubblewrap" else [self.temporary]:
            # Codex masks its socket folder at every path of the same disk, so an agent's /tmp is a disk of its own.
            view.add(Mount("hidden", path) if agent else Mount("writable", path, self.temporary))
        if agent:
            view.show(Path.home())
            view.show(Path("/etc/resolv.conf"))
        else:
            for path in {self.home.path, self.home.path.resolve()} - {Path("/")}:
                view.add(Mount("writable", path, self.home.folder))
        return view


def _checkouts(project: Project) -> list[Path]:
    """The project's history and every worktree, any of which may hold a case's answer."""
    folders = [Path(project.root)]
    if project.common_dir:
        common = Path(project.common_dir)
        folders.append(common.parent if common.name == ".git" else common)
        folders += [Path(os.fsdecode(file.read_bytes()).strip()).parent for file in common.glob("worktrees/*/gitdir")]
    return folders
