"""Running git so that nothing of the user's is run or written: no hook, file monitor, filter or fetch."""

import os
import subprocess
import time

from seasoned.base.errors import SeasonedError

# The attributes of highest rank, which overrule every .gitattributes: files go in and come out as they are.
EXACT_ATTRIBUTES = "* -text -filter -ident -working-tree-encoding\n"
_QUIET = ("core.fsmonitor=false", f"core.hooksPath={os.devnull}", "protocol.allow=never", "core.quotePath=false")
_KEPT_VARIABLES = ("GIT_EXEC_PATH", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")
_VARIABLES = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_LITERAL_PATHSPECS": "1", "LC_ALL": "C"}
_OWN_VARIABLES = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


class GitError(SeasonedError):
    """Git is missing, or refused."""


class Git:
    """One repository. `own` marks one of ours, which the user's configuration must not reach."""

    def __init__(
        self,
        git_dir: str,
        work_tree: str | None = None,
        *,
        index: str | None = None,
        own: bool = True,
        deadline: float | None = None,
        config: tuple[str, ...] = (),
    ) -> None:
        self.git_dir, self.work_tree, self.deadline = git_dir, work_tree, deadline
        self._options = [word for setting in (*_QUIET, *config) for word in ("-c", setting)]
        self._env = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k in _KEPT_VARIABLES}
        places = {"GIT_DIR": git_dir, "GIT_WORK_TREE": work_tree, "GIT_INDEX_FILE": index}
        self._env |= _VARIABLES | (_OWN_VARIABLES if own else {}) | {k: v for k, v in places.items() if v}

    def __call__(self, *arguments: str, stdin: bytes = b"", statuses: tuple[int, ...] = (0,)) -> bytes:
        return self.finish(self.start(*arguments), stdin, statuses)

    def line(self, *arguments: str, stdin: bytes = b"") -> str:
        return os.fsdecode(self(*arguments, stdin=stdin)).strip()

    def start(self, *arguments: str) -> subprocess.Popen[bytes]:
        folder, pipe = self.work_tree or self.git_dir, subprocess.PIPE
        try:
            command = ["git", *self._options, *arguments]
            return subprocess.Popen(command, cwd=folder, env=self._env, stdin=pipe, stdout=pipe, stderr=pipe)
        except OSError as error:
            raise GitError(f"Cannot run git in {folder}: {error}. Check that both exist.") from None

    def finish(self, process: subprocess.Popen[bytes], stdin: bytes = b"", statuses: tuple[int, ...] = (0,)) -> bytes:
        """The output of a started command. Raises TimeoutError at the deadline."""
        try:
            output, errors = process.communicate(stdin, self.deadline and max(self.deadline - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            end(process)
            raise TimeoutError from None
        if process.returncode not in statuses:
            cause = errors.decode(errors="replace").strip()[-500:]
            raise GitError(f"git failed in {self.work_tree or self.git_dir}: {cause}")
        return output

    def check_deadline(self) -> None:
        if self.deadline and time.monotonic() > self.deadline:
            raise TimeoutError


def end(process: subprocess.Popen[bytes]) -> None:
    with process:
        process.terminate()  # not kill: git then removes its lock files


def split_paths(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def join_paths(paths: list[str]) -> bytes:
    return os.fsencode("".join(f"{path}\0" for path in paths))


def as_lines(names: list[str] | set[str]) -> bytes:
    return "".join(f"{name}\n" for name in names).encode()


def make_repository(git_dir: str, object_format: str, *, bare: bool) -> None:
    """A new repository of ours, which converts no file."""
    os.makedirs(os.path.join(git_dir, "info"))
    git = Git(git_dir, None if bare else os.path.dirname(git_dir), config=("init.defaultBranch=main",))
    git("init", "-q", "--template=", f"--object-format={object_format}", *["--bare"] * bare)
    with open(os.path.join(git_dir, "info", "attributes"), "w") as attributes:
        attributes.write(EXACT_ATTRIBUTES)
    with open(os.path.join(git_dir, "config"), "a") as config:
        config.write("[core]\nignoreCase = false\ncompression = 1\n[index]\nversion = 4\n[gc]\nauto = 0\n")
