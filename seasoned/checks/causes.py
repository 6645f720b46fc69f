"""Tells when a failure is Seasoned's doing and not the work's: the sandbox caused it, or a file is left out."""

import os
import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from seasoned.base.git import Git, split_paths
from seasoned.base.output import (
    MISSING_FILE,
    NO_DISPLAY,
    NO_LOCAL_SERVER,
    NO_NETWORK,
    NO_PRIVILEGE,
    NO_SERVER,
    NO_SPACE,
    READ_ONLY,
)
from seasoned.base.paths import is_inside
from seasoned.base.secret_files import is_secret_file
from seasoned.base.tree import HUGE_BYTES, Exclusions, folders_of
from seasoned.checks.error_lines import has_error_word, raised_lines
from seasoned.checks.recognise import named_paths
from seasoned.store.records import Check
from seasoned.workspace.dependencies import ignored_among
from seasoned.workspace.process import Ran
from seasoned.workspace.snapshots import Snapshots
from seasoned.workspace.workspace import Workspace

MOST_SOURCES_READ = 20
MOST_NAMES = 2000
_NEEDS_A_SERVER = "it needs a server, and the sandbox reaches none"
_LIMITS = {
    "memory": "it needs more memory than sandbox.memory_mb allows",
    "disk": "it writes more than sandbox.disk_mb allows",
    "free-space": "it nearly filled the disk",
}
_NO_REGISTRY = r"\bNU1301\b|(?:ConnectionRefused|FailedToOpenSocket) downloading"  # as NuGet and Bun put it
_NETWORK_SIGNS = {
    f"{NO_NETWORK}|{_NO_REGISTRY}": "it needs the network, which the sandbox shuts off",
    NO_SERVER: _NEEDS_A_SERVER,
}
_OTHER_SIGNS = {
    r"^(?:bwrap|sandbox-exec): ": "the sandbox could not start",
    NO_LOCAL_SERVER: _NEEDS_A_SERVER,
    READ_ONLY: "it writes outside the project, which the sandbox forbids",
    NO_SPACE: "it filled the disk, or put more into /dev/shm than sandbox.memory_mb allows",
    NO_PRIVILEGE: "it needs a privilege that the sandbox withholds",
    r"No version is set for (?:shim|command)": "its tool's version is chosen in a file that the sandbox hides",
    NO_DISPLAY: "it needs a display, which the sandbox hides",
}
_PATH = re.compile(r"[\w.*/@+-]{2,300}")
_QUOTED_PATH = re.compile(r"""['"`]([^'"`\n]{1,300})['"`]""")
_LOADED_UNASKED = re.compile(r"(?:^|/)(?:conftest\.py|(?:jest|vitest)\.(?:config|setup)\.\w+)$")


def exceeded_limit(ran: Ran) -> str | None:
    return _LIMITS[ran.exceeded] if ran.exceeded else None


def sandbox_fault(ran: Ran) -> str | None:
    """Why a failure looks like the sandbox's doing, as a clause. None if it does not."""
    if ran.exceeded or ran.exit_code == 0 or ran.stopped:
        return exceeded_limit(ran)
    raised = "\n".join(raised_lines(ran.output))
    # Where the kernel has counted failed connections, its count decides whether a network error is real.
    about_network = raised if ran.failed_connections is None else ran.output if ran.failed_connections else ""
    for signs, text in ((_NETWORK_SIGNS, about_network), (_OTHER_SIGNS, raised)):
        for sign, cause in signs.items():
            if re.search(sign, text, re.I | re.M):
                return cause
    return None


def left_out_file(workspace: Workspace, check: Check, output: str) -> str | None:
    """A sentence that names a file which the check seems to need, which the checkout has and the workspace lacks."""
    return next(_LeftOut(workspace, check, output).explanations(), None)


class _LeftOut:
    def __init__(self, workspace: Workspace, check: Check, output: str) -> None:
        self._workspace, self._check, self._output = workspace, check, output
        self._root, self._snapshots = workspace.project.root, Snapshots(workspace.project)
        self._files = set(self._snapshots.files(workspace.snapshot))
        self._held = self._files | folders_of(self._files)
        self._excluded = Exclusions(self._root)
        self._errors = "\n".join(line for line in raised_lines(output) if has_error_word(line))

    def explanations(self) -> Iterator[str]:
        missing = "\n".join(filter(MISSING_FILE.search, self._errors.splitlines()))
        reported = self._absent(self._resolved(names_in(missing)))
        for path in [*reported, *self._absent(named_paths(self._check)), *self._used_without_a_word()]:
            if reason := self._reason(path):
                yield f"It seems to need {path}, which is not in the sandbox because {reason}"
        for path in ignored_among(self._workspace.project, reported):
            yield (
                f"It seems to need {path}, which is not in the sandbox because git ignores it. "
                "Have the check make it, or add it to `sandbox.lend`."
            )

    def _reason(self, path: str) -> str | None:
        file = os.path.join(self._root, path)
        if self._excluded.match(path):
            return "`capture.exclude` covers it."
        if is_secret_file(self._root, path):
            return "it may hold secrets."
        if os.path.isfile(file) and os.path.getsize(file) > HUGE_BYTES:
            return f"it is larger than {HUGE_BYTES // 2**20} MB."
        return None

    def _resolved(self, names: list[str]) -> list[str]:
        """The paths, from the project's root, that words of the output may stand for."""
        inside = (name.removeprefix(f"{self._workspace.root}/") for name in names)
        paths = (posixpath.join(folder, name) for name in inside for folder in (self._check.cwd, ""))
        return list(dict.fromkeys(map(posixpath.normpath, paths)))

    def _absent(self, paths: list[str]) -> list[str]:
        lent = tuple(f"{path}/" for path in [*self._workspace.lent, ".git"])
        unheld = (path for path in paths if path not in self._held and not f"{path}/".startswith(lent))
        files = ((path, os.path.join(self._root, path)) for path in unheld if not path.startswith(("/", "..")))
        return [path for path, file in files if os.path.exists(file) and is_inside(file, self._root)]

    def _used_without_a_word(self) -> Iterator[str]:
        """Files that a program may skip in silence when they are missing, as dotenv and globs do."""
        unignored = [path for path in self._absent(self._unignored()) if self._reason(path)]
        if unignored:
            names = set(names_in("\n".join([self._check.run, self._output, *self._failing_sources()])))
            yield from (path for path in unignored if any(_stands_for(name, path) for name in names))
        nearby = [posixpath.join(folder, ".env" + end) for folder in {self._check.cwd, ""} for end in ("", ".test")]
        mentioned = variables_in(self._errors)
        for path in [*unignored, *self._absent(nearby)] if mentioned else []:
            if ".env" in posixpath.basename(path) and mentioned & self._variables(path):
                yield path

    def _unignored(self) -> list[str]:
        project = self._workspace.project
        git = Git(project.git_dir or self._snapshots.git.git_dir, self._root, own=False)
        return split_paths(git("ls-files", "-z", "--cached", "--others", "--exclude-standard"))

    def _failing_sources(self) -> Iterator[str]:
        """The text of the files that the command or its output names, and of the test runner's set-up."""
        named = [*named_paths(self._check), *self._resolved(names_in(self._output))]
        paths = [path for path in dict.fromkeys(named) if path in self._files]
        for path in [*paths, *sorted(filter(_LOADED_UNASKED.search, self._files))][:MOST_SOURCES_READ]:
            yield (self._snapshots.read(self._workspace.snapshot, path) or b"")[:200_000].decode(errors="replace")

    def _variables(self, path: str) -> set[str]:
        """The names that an environment file sets. Its values are never used."""
        try:
            with open(os.path.join(self._root, path), encoding="utf-8-sig", errors="replace") as file:
                return set(re.findall(r"(?m)^(?:export )?(\w+) ?=", file.read(200_000)))
        except OSError:
            return set()


def names_in(text: str) -> list[str]:
    names = [*_QUOTED_PATH.findall(text), *(name.rstrip(".") for name in _PATH.findall(text))]
    return [name for name in dict.fromkeys(names) if name and "\0" not in name and not name.isalpha()][:MOST_NAMES]


def variables_in(text: str) -> set[str]:
    return set(re.findall(r"(?a)\b[A-Z][A-Z0-9]*_[A-Z0-9_]+\b", text))


def _stands_for(name: str, path: str) -> bool:
    if "*" not in name:
        return posixpath.basename(name) == posixpath.basename(path)
    is_specific = re.search(r"\*\.\w|\w/\*", name)  # a lone `*` is more likely a product or a comment
    return bool(is_specific) and name.count("*") <= 3 and fnmatchcase(f"/{path}", f"*/{name.lstrip('./')}")
