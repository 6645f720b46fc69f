"""Furnishes the home folder that commands get in place of the user's: toolchains, build caches and a git identity."""

import base64
import contextlib
import hashlib
import os
import posixpath
import shutil
import sys
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import tomlkit

from seasoned.base.git import Git, GitError
from seasoned.base.redact import has_secret
from seasoned.checks.sandbox.files import remove
from seasoned.checks.sandbox.layout import LENT, empty_overlay, overlay
from seasoned.checks.sandbox.mounts import IN_HOME, Mount, real_place

_IDENTITY = "[user]\nname = Seasoned\nemail = seasoned@localhost\n"
# These change what git does in a test, and can hold neither a secret nor a command.
_GIT_SETTINGS = r"^(init\.defaultbranch|pull\.(rebase|ff)|push\.(default|autosetupremote)|protocol\.file\.allow)$"
_MISE_TABLES = ("tools", "alias", "tool_alias", "plugins", "settings")
_POETRY = (".cache/pypoetry/virtualenvs", "Library/Caches/pypoetry/virtualenvs")
_GRADLE = ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")


@dataclass(frozen=True)
class _ToolCache:
    """A folder that its tool must write to. Commands get the user's content, and their writes are discarded."""

    name: str  # from the home folder
    markers: tuple[str, ...]  # it is lent only to a project with one of these files
    depth: int  # without an overlay, this many levels of folders are made anew, and what is in them is linked
    read_by: str = ""  # or the tool starts empty, and this variable tells it where to read the user's


_CACHES = (
    _ToolCache("Library/Caches/go-build" if sys.platform == "darwin" else ".cache/go-build", ("go.mod",), 2),
    _ToolCache(".m2/repository", ("pom.xml",), 1),
    _ToolCache(".gradle/caches", _GRADLE, 0, "GRADLE_RO_DEP_CACHE"),
    _ToolCache(".gradle/wrapper/dists", _GRADLE, 3),
    _ToolCache(".gradle/jdks", _GRADLE, 1),
)


@dataclass
class PrivateHome:
    folder: Path  # where writes land
    path: Path  # as commands see it: the user's home, unless the workspace is relocated
    mounts: list[Mount] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    renewals: list[Callable[[], None]] = field(default_factory=list)  # each drops the writes to one cache
    environments: list[Path] = field(default_factory=list)  # the project's, where they lie outside it

    @property
    def is_relocated(self) -> bool:
        return self.path == self.folder

    def link(self, name: str, target: Path) -> None:
        place = self.folder / name
        # Below an earlier link, this one would be made in the user's own folder.
        if not os.path.lexists(place) and place.parent.resolve().is_relative_to(self.folder):
            place.parent.mkdir(parents=True, exist_ok=True)
            place.symlink_to(target)


def furnished_home(
    scratch: Path, files: Sequence[str], live: Path, root: Path, can_overlay: Callable[[list[Mount]], bool]
) -> PrivateHome:
    """The home for a snapshot of `files` from the checkout `live`, which commands find at `root`."""
    (folder := scratch / "home").mkdir()
    home = PrivateHome(folder, Path.home() if root == live else folder)
    (folder / ".gitconfig").write_text(_IDENTITY + _git_settings(live), errors="replace")
    _copy_mise_settings(folder)
    names = set(map(posixpath.basename, files))
    caches = [cache for cache in _CACHES if names.intersection(cache.markers) and os.path.isdir(real_place(cache.name))]
    for number, cache in enumerate(caches):
        _lend(home, cache, scratch / "caches" / str(number), can_overlay)
    if home.is_relocated:
        packages = [posixpath.dirname(file) for file in files if posixpath.basename(file) == "pyproject.toml"]
        _rename_environments(home, {_poetry_id(live / path): _poetry_id(root / path) for path in packages})
    for name in IN_HOME:
        if (real := real_place(name)) != home.path / name and os.path.exists(real):
            home.link(name, real)
    home.variables["HOME"] = str(home.path)
    return home


def _git_settings(project: Path) -> str:
    try:
        git = Git(str(project), own=False)
        rows = git.line("config", "--global", "--includes", "--get-regexp", _GIT_SETTINGS).splitlines()
    except GitError:  # as when none is set
        return ""
    text = ""
    for key, _, value in (row.partition(" ") for row in rows):
        section, _, name = key.rpartition(".")
        text += f"[{section}]\n{name} = {value or 'true'}\n"
    return text


def _copy_mise_settings(folder: Path) -> None:
    """mise's settings choose the tools' versions, but may also hold tokens, as under `[env]`."""
    extra = (f".config/mise/conf.d/{file.name}" for file in real_place(".config/mise/conf.d").glob("*.toml"))
    for name in (".config/mise/config.toml", ".config/mise.toml", ".mise.toml", *extra):
        with contextlib.suppress(OSError, ValueError):
            tables = tomllib.loads(real_place(name).read_text("utf-8-sig"))
            texts = (tomlkit.dumps({key: tables[key]}) for key in _MISE_TABLES if key in tables)
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text("\n".join(text for text in texts if not has_secret(text)), "utf-8")


def _lend(home: PrivateHome, cache: _ToolCache, spare: Path, can_overlay: Callable[[list[Mount]], bool]) -> None:
    source, place = real_place(cache.name).resolve(), home.path / cache.name
    if not home.is_relocated and can_overlay([mount := overlay(place, source, spare)]):
        home.mounts.append(mount)
        home.renewals.append(partial(empty_overlay, spare))
    else:
        seen_at = source if home.is_relocated else LENT / "caches" / spare.name

        def renew() -> None:
            remove(spare)
            _link_into(spare, source, seen_at, cache.depth)

        renew()
        home.renewals.append(renew)
        home.variables |= {cache.read_by: str(seen_at)} if cache.read_by else {}
        home.mounts += [
            Mount("readable", seen_at, source),
            Mount("writable", spare if home.is_relocated else place, spare),
        ]
    if home.is_relocated:
        home.link(cache.name, spare)
    else:
        (home.folder / cache.name).mkdir(parents=True, exist_ok=True)


def _link_into(target: Path, source: Path, seen_at: Path, depth: int) -> None:
    """Make a writable likeness of a cache. Locks and time stamps are rewritten in place, so those are copied."""
    target.mkdir(parents=True)
    for entry in list(os.scandir(source)) if depth else ():
        if depth > 1 and entry.is_dir(follow_symlinks=False):
            _link_into(target / entry.name, Path(entry.path), seen_at / entry.name, depth - 1)
        elif entry.name.endswith((".lck", ".lock", ".txt", ".properties")) and entry.is_file():
            shutil.copyfile(entry.path, target / entry.name)
        else:
            os.symlink(f"{seen_at}/{entry.name}", f"{target}/{entry.name}")


def _poetry_id(project: Path) -> str:
    return "-" + base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(project)).digest()).decode()[:8]


def _rename_environments(home: PrivateHome, ids: dict[str, str]) -> None:
    """Poetry names an environment after the project's path, so in a relocated project it would make an empty one."""
    for name in _POETRY:
        chosen = real_place(name) / "envs.toml"
        choices = chosen.read_text(errors="replace") if os.path.isfile(chosen) else ""
        (home.folder / name).mkdir(parents=True)
        for old, new in ids.items():
            choices = choices.replace(old, new)
            for environment in real_place(name).glob(f"*{old}-py*"):
                home.link(f"{name}/{environment.name.replace(old, new)}", environment)
                home.environments.append(environment)
        (home.folder / name / chosen.name).write_text(choices)


def java_options(home: Path, temporary: Path | None) -> dict[str, str]:
    """The JVM ignores HOME and TMPDIR. `temporary` is given where the system's own folder is shut."""
    options = [] if home == _account_home() else [f'-Duser.home="{home}"']
    # To Seatbelt, an IPv4 address in IPv6's form is not loopback.
    options += [f'-Djava.io.tmpdir="{temporary}"', "-Djava.net.preferIPv4Stack=true"] if temporary else []
    return {"JAVA_TOOL_OPTIONS": " ".join(options)} if options else {}


def _account_home() -> Path | None:
    if sys.platform == "win32":
        return None
    import pwd

    try:
        return Path(pwd.getpwuid(os.getuid()).pw_dir)
    except KeyError:
        return None
