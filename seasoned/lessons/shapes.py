"""Reduces commands to their shapes, so that runs of one command with other arguments can be counted together."""

import posixpath
import re
import shlex
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from seasoned.base import shell
from seasoned.base.redact import MARK
from seasoned.base.shell import is_assignment, launched
from seasoned.base.shell.check_kinds import INTERPRETER, CheckKind, kind_of, script_of
from seasoned.checks.invocation import COSMETIC_FLAG, ONLY_LOOKS

SUBCOMMAND = re.compile(r"[a-z][a-z0-9]*(?:[:-][a-z0-9]+)*")
TWO_LEVELS = re.compile(
    r"gh (?!api)\w+|glab \w+|docker compose|git (?:worktree|remote|submodule)|dotnet (?:ef|tool)|go mod"
)
RUNS_A_TASK = re.compile(r"(?:npm|pnpm|yarn|bun|mise|composer|turbo) run|deno task|kubectl (?:set|rollout)")
NO_SUBCOMMANDS = re.compile(r"mkdir|rm|cp|mv|touch|chmod|ln|tee|kill|pkill|export|open|curl|tar|source|pytest|mypy")
# It may stand before a subcommand. Those of the first kind take a value.
GLOBAL_OPTION = re.compile(
    r"(-[CcFn]|--(?:filter|prefix|dir|cwd|namespace|context|workspace))|--no-pager|-r|--\w+=.*|\+\w+"
)
# Programs that do one job, of which a project has chosen one.
RIVAL_TOOLS = [
    frozenset(names.split())
    for names in (
        "npm npx pnpm yarn bun",
        "pip pip3 uv poetry conda pdm",
        "python python3",
        "docker podman",
        "jest vitest",
        "make just",
    )
]
VARIES = "…"
LONGEST_WORD = 60
# A word is usual if more than this share of the runs have it. File names and numbers recur by chance more often.
USUAL_SHARE, USUAL_SHARE_OF_A_VALUE = 0.5, 0.7


class ShapedCommand(NamedTuple):
    words: tuple[str, ...]  # as typed, with variables and launchers
    bare: tuple[str, ...]  # from the program on
    shape: str  # the program and its subcommands
    check: CheckKind | None

    @property
    def program(self) -> str:
        return self.shape.partition(" ")[0]

    @property
    def prefix(self) -> tuple[str, ...]:
        """The variables and launchers before the program."""
        return self.words[: len(self.words) - len(self.bare)]

    @property
    def only_looks(self) -> bool:
        edits_in_place = self.program == "sed" and any(word.startswith("-i") for word in self.bare)
        return self.program not in ("git", "gh") and bool(ONLY_LOOKS.fullmatch(self.program)) and not edits_in_place


@lru_cache(maxsize=50_000)
def commands_in(line: str) -> tuple[ShapedCommand, ...]:
    """Each command of a shell line, also inside `bash -c`, apart from `cd` and bare assignments."""
    found = (_command(tuple(each.words)) for each in shell.commands(line, substitutions=False) if each.words[0] != "cd")
    return tuple(filter(None, found))


def common_form(commands: Sequence[ShapedCommand]) -> str:
    """The command as it is usually typed, with an ellipsis for the words that vary."""
    typed = [[_without_numbers(word) for word in each.words if not COSMETIC_FLAG.fullmatch(word)] for each in commands]
    counts = Counter(word for words in typed for word in set(words))
    short = (word for word in counts if len(word) <= LONGEST_WORD and "\n" not in word and MARK not in word)
    usual = {word for word in short if counts[word] > len(typed) * _usual_share(word)}
    typical = max(typed, key=lambda words: (len(usual.intersection(words)), -len(words)))
    form: list[str] = []
    for word in typical:
        if word in usual:
            form.append(as_typed(word))
        elif form and form[-1] != VARIES and not all(map(is_assignment, form)):
            form.append(VARIES)
    return " ".join(form) or commands[0].shape


def as_typed(word: str) -> str:
    if word and not re.search(r"""[\s'"|&;<>()]""", word.replace("$(pwd)", "")):
        return word
    name, equals, value = word.partition("=")
    return name + equals + shlex.quote(value) if is_assignment(word) else shlex.quote(word)


def _usual_share(word: str) -> float:
    return USUAL_SHARE_OF_A_VALUE if "." in word or word.isdecimal() else USUAL_SHARE


def _without_numbers(word: str) -> str:
    return re.sub(r"(?<![^/])\d{2,}(?![^/])", VARIES, word) if "/" in word else word


@lru_cache(maxsize=50_000)
def _command(words: tuple[str, ...]) -> ShapedCommand | None:
    if ONLY_LOOKS.fullmatch(words[0]) and words[0] not in ("git", "gh"):  # most commands, and the rest is slow
        return ShapedCommand(words, words, words[0], None)
    if not (bare := launched(list(words))):
        return None
    return ShapedCommand(words, tuple(bare), _shape(bare), kind_of(list(words)))


def _shape(bare: list[str]) -> str:
    program, *arguments = bare
    name = posixpath.basename(program)
    if (script := script_of(bare)) and "\n" not in script:
        name, arguments = script, arguments[arguments.index(script) + 1 :] if script in arguments else arguments
    elif (
        INTERPRETER.fullmatch(name) or NO_SUBCOMMANDS.fullmatch(name) or (ONLY_LOOKS.fullmatch(name) and name[0] != "g")
    ):
        return name
    while len(arguments) > 1 and (option := GLOBAL_OPTION.fullmatch(arguments[0])):
        arguments = arguments[2 if option[1] else 1 :]
    shape = name
    for word in arguments[:2]:
        goes_on = shape == name or TWO_LEVELS.fullmatch(shape) or RUNS_A_TASK.fullmatch(shape)
        if not goes_on or not SUBCOMMAND.fullmatch(word):
            break
        shape += f" {word}"
    return shape
