"""What of this machine a workspace's commands may see."""

import os
from pathlib import Path

from seasoned.base.paths import home
from seasoned.base.project import Project
from seasoned.workspace.layout import Layout
from seasoned.workspace.toolchains import toolchain_folders
from seasoned.workspace.view import Mount, View, blanked, secret_files

# All else is unseen: other projects, mounted disks, and the sockets under /run, /tmp and /var.
_SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/sys", "/snap"),
    *("/nix/store", "/run/current-system", "/home/linuxbrew/.linuxbrew", "/var/cache/fontconfig"),
    *("/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot", "/Library", "/Applications"),
    *("/var/db/timezone", "/var/db/dyld", "/var/select"),
)
_SYSTEM_SECRETS = (
    *("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssh", "/etc/ssl/private"),
    *("/etc/environment", "/Library/Keychains"),
)


def build_view(
    project: Project,
    layout: Layout,
    search_path: str,
    *,
    private: dict[Path, Path],
    readable: list[Path],
    writable: list[Path],
    agent: bool,
) -> View:
    """`private` gives the scratch folders that stand in for shared ones. An agent also reads the home folder."""
    view, live = View(), Path(project.root)
    for name in _SYSTEM:
        view.show(Path(name))
    user_home = Path.home()
    view.hide(user_home)
    for path, source in private.items():
        # Codex masks its socket folder at every path of the same disk, so an agent's /tmp must be a disk of its own.
        view.add(Mount("hidden", path) if agent else Mount("writable", path, source))
    if agent:
        view.show(user_home)
        view.show(Path("/etc/resolv.conf"))
    off_limits = [Path(home()).resolve(), *_checkouts(project)]
    tools = toolchain_folders(search_path, [mount.source for mount in layout.mounts[1:] if mount.source])
    tools = [tool for tool in tools if not tool.resolve().is_relative_to(live) and tool.resolve() not in off_limits]
    # Twice: what is off limits may lie in a folder that is shown, and the other way round.
    for hidden in ([*off_limits, *map(Path, _SYSTEM_SECRETS)], []):
        for path in sorted([*tools, *readable]):
            view.show(path)
        for path in writable:
            view.show(path, "writable")
        for path in hidden:
            view.hide(path)
    for file in secret_files(tool for tool in tools if tool in view.mounts):
        view.add(blanked(file))
    for mount in layout.mounts:
        view.add(mount)
    return view


def _checkouts(project: Project) -> list[Path]:
    """The project's history and every worktree, any of which may hold a case's answer."""
    folders = [Path(project.root)]
    if project.common_dir:
        common = Path(project.common_dir)
        folders.append(common.parent if common.name == ".git" else common)
        folders += [Path(os.fsdecode(file.read_bytes()).strip()).parent for file in common.glob("worktrees/*/gitdir")]
    return folders
