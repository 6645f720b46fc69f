"""The commands that may run in the live checkout. The store holds that trust: no project file can grant it."""

import os
import re
import shlex

from seasoned.base.errors import SeasonedError
from seasoned.base.paths import is_inside
from seasoned.base.redact import redact
from seasoned.base.shell import is_assignment, plain_words
from seasoned.checks.run import is_off_limits
from seasoned.memory.store.records import Check
from seasoned.memory.store.store import Scope

FACT = "trusted"
MAX_COMMAND = 2000


def trusted_commands(scope: Scope) -> list[str]:
    return list(scope.store.fact(scope.project.id, FACT, []))


def trust(scope: Scope, command: str) -> str:
    """Trust a command, and return it as it is stored."""
    if len(command) > MAX_COMMAND:
        raise SeasonedError(
            f"A trusted command has at most {MAX_COMMAND} characters. Put it in a script and trust that."
        )
    words = plain_words(command)
    if not words:
        raise SeasonedError(
            "A trusted command is one program and its arguments, without operators, redirections or `$`. "
            "Put anything more in a script, and trust that."
        )
    line = shlex.join(words)
    if redact(line) != line:
        raise SeasonedError("That command holds a secret, which Seasoned never stores. Pass it in the environment.")
    with scope.store.transaction():
        scope.store.set_fact(scope.project.id, FACT, list(dict.fromkeys([*trusted_commands(scope), line])))
    return line


def distrust(scope: Scope, command: str) -> str:
    line = shlex.join(plain_words(command) or [])
    with scope.store.transaction():
        known = trusted_commands(scope)
        if line not in known:
            raise SeasonedError(f"{command[:80]!r} is not trusted in this project. `seasoned trust` lists what is.")
        scope.store.set_fact(scope.project.id, FACT, [each for each in known if each != line])
    return line


def trusted_argv(scope: Scope, check: Check) -> list[str] | None:
    """What to execute, with no shell, if the check is a trusted command plus nothing but paths in the project."""
    words, root = plain_words(check.run) or [], scope.project.root
    folder = os.path.join(root, check.cwd)
    for allowed in map(shlex.split, trusted_commands(scope)):
        added = words[len(allowed) :]
        if words[: len(allowed)] == allowed and all(_is_project_path(word, folder, root) for word in added):
            return ["env", *words] if is_assignment(words[0]) else words
    return None


def _is_project_path(word: str, folder: str, root: str) -> bool:
    name = word.partition("::")[0]
    # Some programs read these as options, variables or more arguments, and `make test` passes words on to a shell.
    if not name or re.search(r"^[-+@~]|[=\0]", name) or re.search(r"[;&|<>`$\n]", word):
        return False
    path = os.path.join(folder, name)
    return os.path.exists(path) and is_inside(path, root) and not is_off_limits(path, root)
