"""What a sandboxed command sees: a list of mounts, the programs that it may use, and its environment."""

import functools
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import seasoned
from seasoned.base.secret_files import is_doubtful, is_secret, is_secret_file

# Everything else is hidden: other projects, mounted disks, and the sockets under /run, /tmp and /var.
SYSTEM_FOLDERS = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/sys", "/snap"),
    *("/nix/store", "/run/current-system", "/home/linuxbrew/.linuxbrew", "/var/cache/fontconfig"),
    *("/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot", "/System/iOSSupport"),
    *("/Library", "/Applications", "/private/var/db", "/private/var/select"),
)
# Where a manager keeps credentials beside its programs (cargo, Maven, Gradle), only the programs are named.
IN_HOME = """
    .pyenv .nvm .rustup .rbenv .rvm .asdf .volta .fnm .sdkman .jenv .goenv .nodenv .bun .deno .dotnet .ghcup .opam
    .cargo/bin .cargo/registry .cargo/git .m2/repository .m2/wrapper .gradle/caches .gradle/wrapper go/pkg/mod sdk
    .virtualenvs .conda/envs miniconda3 anaconda3 miniforge3 mambaforge micromamba .pixi/envs .rye/py .tool-versions
    .local/lib .local/pipx .local/share/pipx .local/share/uv/python .local/share/uv/tools .local/share/pnpm
    .local/share/fnm .local/share/virtualenvs .local/share/hatch/env .local/share/pypoetry
    .cache/pypoetry/virtualenvs .cache/node/corepack .cache/ms-playwright .nix-profile
    Library/pnpm Library/Python Library/Caches/pypoetry/virtualenvs Library/Caches/ms-playwright
    .local/share/mise .gradle/jdks .jdks Library/Java .nuget/packages
""".split()
IN_HOME += ["Library/Application Support/pypoetry/venv", "Library/Application Support/fnm"]
# The variables that move those folders, the most specific first.
_MOVED_BY = {
    ".local/share/mise": "MISE_DATA_DIR",
    ".config/mise": "MISE_CONFIG_DIR",
    ".gradle": "GRADLE_USER_HOME",
    ".cache/go-build": "GOCACHE",
    "Library/Caches/go-build": "GOCACHE",
    "go/pkg/mod": "GOMODCACHE",
    "go": "GOPATH",
    ".cache/pypoetry": "POETRY_CACHE_DIR",
    "Library/Caches/pypoetry": "POETRY_CACHE_DIR",
    ".nuget/packages": "NUGET_PACKAGES",
    ".cargo": "CARGO_HOME",
    ".local/share": "XDG_DATA_HOME",
    ".cache": "XDG_CACHE_HOME",
    ".config": "XDG_CONFIG_HOME",
}
# Go's build cache is keyed by its modules' real path, and .NET gets another home.
_NAMED_TO_TOOLS = {"GOMODCACHE": "go/pkg/mod", "NUGET_PACKAGES": ".nuget/packages"}
# What marks the folder above `bin` as one tool's own: Go, a JDK, Maven or Gradle.
_DISTRIBUTIONS = ("pkg/tool", "lib/jrt-fs.jar", "bin/m2.conf", "init.d/readme.txt")
_PLACE_VARIABLES = """
    VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT NVM_DIR RUSTUP_HOME GOROOT GOMODCACHE JAVA_HOME PNPM_HOME VOLTA_HOME
    ASDF_DATA_DIR UV_PYTHON_INSTALL_DIR PLAYWRIGHT_BROWSERS_PATH COREPACK_HOME DOTNET_ROOT
""".split()
_PLAIN_VARIABLES = """
    PATH LANG LC_ALL LC_CTYPE TZ USER LOGNAME PYENV_VERSION RUSTUP_TOOLCHAIN CARGO_HOME GOPATH LD_LIBRARY_PATH
    MISE_ENV
""".split()
_FIXED_VARIABLES = {
    "TERM": "dumb",
    "NO_COLOR": "1",
    "PYTHONDONTWRITEBYTECODE": "1",  # cached bytecode would outlast a same-sized edit in the same second
    "UV_NO_SYNC": "1",  # `uv run` would otherwise reinstall the project, which needs the network
    # With no network, each retry only waits: npm's take over a minute.
    "npm_config_fetch_retries": "0",
    "PIP_RETRIES": "1",  # only a retry names the cause
    "MISE_OFFLINE": "1",
    "NuGetAudit": "false",
    # The mirror that Maven's files came from is named in settings.xml, beside passwords, so their origin is ignored.
    "MAVEN_OPTS": "-Daether.enhancedLocalRepository.trackingFilename=_unused.repositories",
    # Each workspace is .NET's first use.
    "DOTNET_NOLOGO": "1",
    "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
    "DOTNET_GENERATE_ASPNET_CERTIFICATE": "false",
}
_SHARED = ("/tmp", "/run", "/var", "/private/tmp", "/private/var")

Resolver = Callable[[Path], Path]


@dataclass(frozen=True)
class Mount:
    kind: Literal["hidden", "readable", "writable", "overlay"]
    path: Path  # as the command sees it
    source: Path | None = None  # the folder shown there; for an overlay, the lower one
    changes: Path | None = None  # an overlay's upper folder


def blanked(file: Path) -> Mount:
    """Hides one file, where a hidden mount with no source hides a folder."""
    return Mount("hidden", file, Path(os.devnull))


def resolver() -> Resolver:
    """A `Path.resolve` that looks at each folder once. Links may change, so it serves one view only."""

    @functools.cache
    def resolve(path: Path) -> Path:
        if path.name in ("", os.pardir) or os.path.islink(path):
            return path.resolve()
        above = resolve(parent := path.parent)
        return path if above == parent else above / path.name

    return resolve


def lies_in(path: Path, folder: Path) -> bool:
    """`path.is_relative_to(folder)` for absolute paths, and far quicker."""
    return path.parts[: len(folder.parts)] == folder.parts


@dataclass
class View:
    """The mounts that a command sees. The deepest one above a path decides, and among equals the last one added."""

    mounts: dict[Path, Mount] = field(default_factory=dict)
    resolve: Resolver = field(default_factory=resolver, compare=False)

    def add(self, mount: Mount) -> None:
        self.mounts[mount.path] = mount

    def ordered(self) -> list[Mount]:
        return sorted(self.mounts.values(), key=lambda mount: len(mount.path.parts))

    def above(self, path: Path) -> Mount | None:
        return self.mounts.get(path) or next(filter(None, map(self.mounts.get, path.parents)), None)

    def show(self, path: Path, kind: Literal["readable", "writable"] = "readable") -> None:
        """Show a path of the host as itself, under its real name too if it is reached through a link."""
        real = self.resolve(path)
        if not os.path.exists(real):
            return
        if kind == "writable" or not self._shows(real):
            self.add(Mount(kind, real, real))
        if path != real and not self._shows(path):
            self.add(Mount(kind, path, real))

    def hide(self, path: Path) -> None:
        real = self.resolve(path)
        if os.path.exists(real) and real != real.parent and self._shows(real):
            self.add(Mount("hidden", real) if real.is_dir() else blanked(real))

    def _shows(self, path: Path) -> bool:
        mount = self.above(path)
        return mount is not None and mount.source == self.resolve(mount.path) and mount.kind != "overlay"


def secret_files(folders: Iterable[Path]) -> list[Path]:
    """Credential files at the top of folders that are otherwise shown."""
    found = []
    for folder in folders:
        if os.path.isdir(folder) and os.access(folder, os.R_OK):
            suspects = _suspects(tuple(os.listdir(folder)))
            found += [folder / name for name in suspects if is_secret_file(str(folder), name)]
    return [file for file in found if os.path.isfile(file) and not file.is_symlink()]


@functools.lru_cache(256)
def _suspects(names: tuple[str, ...]) -> list[str]:
    """The names that may be a secret file's. Every command is shown the same thousands of programs."""
    return [name for name in names if is_doubtful(name) or is_secret(name)]


def clean_environment() -> dict[str, str]:
    """The environment of a sandboxed command: only variables known to be harmless, as no pattern finds all secrets."""
    passed = {name: os.environ[name] for name in _PLAIN_VARIABLES + _PLACE_VARIABLES if name in os.environ}
    passed |= {name: str(place) for name, usual in _NAMED_TO_TOOLS.items() if os.path.isdir(place := real_place(usual))}
    return {"PATH": os.defpath, "LANG": "C.UTF-8", "HOME": str(Path.home())} | passed | _FIXED_VARIABLES


def real_place(name: str, user_home: Path | None = None) -> Path:
    """Where this user keeps what is usually at `name` in the home folder."""
    for usual, variable in _MOVED_BY.items():
        if f"{name}/".startswith(f"{usual}/") and os.path.isabs(
            moved := os.environ.get(variable, "").split(os.pathsep)[0]
        ):
            return Path(moved, name[len(usual) + 1 :])
    return (user_home or Path.home()) / name


def toolchain_folders(search_path: str, environments: list[Path], resolve: Resolver = Path.resolve) -> list[Path]:
    """Version managers, what is on the PATH, and Seasoned itself. None of them is or holds the home folder."""
    user_home = Path.home()
    folders = [real_place(name, user_home) for name in IN_HOME]
    folders += [Path(os.environ[name]) for name in _PLACE_VARIABLES if name in os.environ]
    for entry in dict.fromkeys([*search_path.split(os.pathsep), os.path.dirname(sys.executable)]):
        folders += installation(Path(entry))
    folders += [folder for environment in environments for folder in interpreter_of(environment)]
    folders += [Path(seasoned.__file__).parent, *installation(Path(sys.base_prefix, "bin"))]
    folders += [Path(entry) for entry in sys.path if entry.endswith(("site-packages", "dist-packages"))]
    present = (folder for folder in dict.fromkeys(folders) if folder.is_absolute() and os.path.exists(folder))
    return [folder for folder in present if not is_too_wide(resolve(folder), resolve(user_home))]


def is_too_wide(real_folder: Path, real_home: Path) -> bool:
    return str(real_folder) in _SHARED or lies_in(real_home, real_folder)


def installation(programs: Path) -> Iterator[Path]:
    """A folder of programs, with what they need around it."""
    yield programs
    prefix = programs.parent
    if "node_modules" in programs.parts:
        yield Path(*programs.parts[: programs.parts.index("node_modules") + 1])
    elif is_environment(prefix):
        yield prefix
        yield from interpreter_of(prefix)
    elif programs.name == "bin" and prefix != Path.home():
        yield from (prefix / name for name in ("lib", "lib64", "libexec", "include"))
        if any(os.path.exists(prefix / marker) for marker in _DISTRIBUTIONS):
            yield prefix
        elif not prefix.name.startswith("."):  # ~/.local/share holds every program's data
            yield prefix / "share"
    elif programs.name == "shims":
        yield from (prefix / name for name in ("versions", "version", "installs", "libexec", "plugins", "pyenv.d"))


def is_environment(folder: Path) -> bool:
    return os.path.exists(folder / "pyvenv.cfg") or os.path.exists(folder / "conda-meta")


def interpreter_of(environment: Path) -> Iterator[Path]:
    """The Python installation that a virtual environment was made from."""
    if os.path.isfile(environment / "pyvenv.cfg"):
        text = (environment / "pyvenv.cfg").read_text(errors="replace")
        named = [Path(home.strip()) for home in re.findall(r"(?m)^home\s*=(.+)", text)]
        for programs in {*named, (environment / "bin" / "python").resolve().parent}:
            if any(programs.glob("python*")):  # the file may be a repository's, and must open nothing else
                yield from (programs, programs.parent / "lib")
