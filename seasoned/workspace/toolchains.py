"""The programs that a command may use, and the environment in which it finds them."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import seasoned

# Where a manager keeps credentials beside its programs (cargo, Maven, Gradle), only the programs are named.
_IN_HOME = """
    .pyenv .nvm .rustup .rbenv .rvm .asdf .volta .fnm .sdkman .jenv .goenv .nodenv .bun .deno .dotnet .ghcup .opam
    .cargo/bin .cargo/registry .cargo/git .m2/repository .m2/wrapper .gradle/caches .gradle/wrapper go/pkg/mod sdk
    .virtualenvs .conda/envs miniconda3 anaconda3 miniforge3 mambaforge micromamba .pixi/envs .rye/py .tool-versions
    .local/lib .local/pipx .local/share/pipx .local/share/uv/python .local/share/uv/tools .local/share/pnpm
    .local/share/mise/installs .local/share/fnm .local/share/virtualenvs .local/share/hatch/env .local/share/pypoetry
    .config/mise/config.toml .cache/pypoetry/virtualenvs .cache/node/corepack .cache/ms-playwright .nix-profile
    Library/pnpm Library/Python Library/Caches/pypoetry/virtualenvs Library/Caches/ms-playwright
""".split()
_PLACE_VARIABLES = """
    VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT NVM_DIR RUSTUP_HOME GOROOT GOMODCACHE JAVA_HOME PNPM_HOME VOLTA_HOME
    ASDF_DATA_DIR UV_PYTHON_INSTALL_DIR PLAYWRIGHT_BROWSERS_PATH COREPACK_HOME DOTNET_ROOT
""".split()
_PLAIN_VARIABLES = """
    PATH LANG LC_ALL LC_CTYPE TZ USER LOGNAME PYENV_VERSION RUSTUP_TOOLCHAIN CARGO_HOME GOPATH LD_LIBRARY_PATH
""".split()
_FIXED_VARIABLES = {
    "TERM": "dumb",
    "NO_COLOR": "1",
    "PYTHONDONTWRITEBYTECODE": "1",  # cached bytecode would outlast a same-sized edit in the same second
    "UV_NO_SYNC": "1",  # `uv run` would otherwise reinstall the project, which needs the network
    # With no network, each retry only waits: npm's take over a minute.
    "npm_config_fetch_retries": "0",
    "PIP_RETRIES": "1",  # only a retry names the cause
}


def clean_environment() -> dict[str, str]:
    """Only variables known to be harmless are passed on: no pattern could tell every secret."""
    passed = {name: os.environ[name] for name in _PLAIN_VARIABLES + _PLACE_VARIABLES if name in os.environ}
    return {"PATH": os.defpath, "LANG": "C.UTF-8", "HOME": str(Path.home())} | passed | _FIXED_VARIABLES


def toolchain_folders(search_path: str, environments: list[Path]) -> list[Path]:
    """Version managers, what is on the PATH, and Seasoned itself. None of them is or holds the home folder."""
    folders = [Path.home() / name for name in _IN_HOME]
    folders += [Path(os.environ[name]) for name in _PLACE_VARIABLES if name in os.environ]
    if cargo := os.environ.get("CARGO_HOME"):
        folders += [Path(cargo, name) for name in ("bin", "registry", "git")]
    for entry in [*search_path.split(os.pathsep), os.path.dirname(sys.executable)]:
        folders += installation(Path(entry))
    folders += [folder for environment in environments for folder in interpreter_of(environment)]
    folders += [Path(seasoned.__file__).parent, *installation(Path(sys.base_prefix, "bin"))]
    folders += [Path(entry) for entry in sys.path if entry.endswith(("site-packages", "dist-packages"))]
    too_wide = {Path.home().resolve(), *Path.home().resolve().parents, Path("/tmp"), Path("/run"), Path("/var")}
    present = (folder for folder in dict.fromkeys(folders) if folder.is_absolute() and os.path.exists(folder))
    return [folder for folder in present if folder.resolve() not in too_wide]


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
