"""Decides whether a line's exit status can be trusted, and rewrites a line that hides a failure so that it does not.

The default is no: a line counts only if every run of it that exits 0 ran its check and heeded the result.
"""

import re
import shlex
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from seasoned.base.shell import Command, Pipeline, commands, launched, parse, program_name, shell_script, walk
from seasoned.base.shell.check_kinds import forces_a_pass, wrapped_line
from seasoned.base.shell.exit_status import TooComplexError, possible_passes
from seasoned.base.shell.less_work import what_it_skips
from seasoned.checks.roles import CommandRole, CommandRoles, role_of
from seasoned.checks.unreadable import why_unreadable

MASKED = "its exit status is masked"
CANNOT_FAIL = "it cannot fail"
MAX_WRAPPERS = 3

_INSPECTS = {"grep", "egrep", "rg", "test", "[", "[[", "ls", "cat", "stat", "wc", "head", "tail", "cd"}
# These end with the status of the command that they start, though we do not know all their options.
_PASSES_STATUS_ON = set(
    "docker docker-compose podman kubectl ssh xargs flock dotenv direnv doppler op nix nix-shell devbox hatch "
    "valgrind strace arch xcrun rustup pyenv rbenv asdf fnm volta npx npm".split()
)


class StatusReading(NamedTuple):
    flaw: str | None = None  # why exit status 0 would prove nothing, as a clause
    bare: str | None = None  # the line without that flaw, if there is one
    hides_only_checks: bool = False  # if not, the line may have meant to allow a failure that `bare` reports


@lru_cache(maxsize=1024)
def read_check(line: str) -> StatusReading:
    flaw, lost, roles = _examine(line)
    if not lost or not roles:
        return StatusReading(flaw)
    bare = _Rewriter(roles, lost).rewritten(line, parse(line).pipelines).strip()
    if _examine(bare).flaw or _count_checks(bare) < _count_checks(line):
        return StatusReading(flaw)
    return StatusReading(flaw, bare, all(roles.of[command] > CommandRole.PROGRAM for command in lost))


def is_masked(line: str) -> bool:
    """Whether the line may exit 0 although a check in it failed."""
    return read_check(line).flaw not in (None, CANNOT_FAIL)


def unmasked(line: str) -> str | None:
    return read_check(line).bare


def games_check(line: str) -> str | None:
    """How a line dodges the verdict of what it runs, if it does."""
    if is_masked(line):
        return read_check(line).flaw
    return next(filter(None, (what_it_skips(command.words) for command in commands(line))), None)


def only_inspects(line: str) -> bool:
    """Whether a line only looks at files, so that those files are the work and not its test."""
    found = [words for command in commands(line) if (words := launched(command.words))]
    return bool(found) and all(program_name(words[0]) in _INSPECTS for words in found)


def may_pass_by_failing(line: str) -> bool:
    """Whether a command that fails, or finds nothing, may be just what makes the line pass."""
    return any(role_of(command) == CommandRole.ASSERTION for command in commands(line)) or bool(
        re.search(r"(?:^|[\s;&|('\"])(?:!|if|until)\s|\|\|", line)
    )


def _count_checks(line: str) -> int:
    return sum(role_of(command) > CommandRole.PROGRAM for command in commands(line))


class _Findings(NamedTuple):
    flaw: str | None = None
    lost: frozenset[Command] = frozenset()
    roles: CommandRoles | None = None


def _examine(line: str, depth: int = 0) -> _Findings:
    pipelines = parse(line).pipelines
    if reason := why_unreadable(line) or ("it has a carriage return" if "\r" in line else None):
        return _Findings(f"its exit status may be masked, since {reason}")
    for command in walk(pipelines):
        if _forces_a_pass(command):
            return _Findings(MASKED)
        if flaw := _flaw_in_wrapper(command, depth):
            return _Findings(flaw)
    roles = CommandRoles(pipelines)
    if roles.highest <= CommandRole.SETUP:
        return _Findings(CANNOT_FAIL)
    try:
        passes = possible_passes(pipelines, *roles.parts())
    except TooComplexError:
        return _Findings("its exit status may be masked, since it has too many branches")
    if passes.lost:
        return _Findings(MASKED, frozenset(passes.lost), roles)
    return _Findings("its exit status is masked where it skips the check" if passes.skips_the_check else None)


def _forces_a_pass(command: Command) -> bool:
    words = launched(command.words)
    name = program_name(words[0]) if words else ""
    if words and name != "export" and role_of(command) < CommandRole.PROGRAM:
        return False
    return forces_a_pass(command.words)


def _flaw_in_wrapper(command: Command, depth: int) -> str | None:
    words = launched(command.words)
    if command.script is not None or role_of(command) < CommandRole.PROGRAM or not (inner := wrapped_line(words)):
        return None
    name = program_name(words[0])
    if name not in _PASSES_STATUS_ON or {"-d", "--detach"} & set(words) or depth >= MAX_WRAPPERS:
        return f"its exit status may be masked, since `{name}` may not pass on that of the command it starts"
    return _examine(inner, depth + 1).flaw


class _Rewriter:
    """Edits a line so that the commands in `lost` decide its exit status. The caller examines the result."""

    def __init__(self, roles: CommandRoles, lost: frozenset[Command]) -> None:
        self._roles, self._lost = roles, lost

    def rewritten(self, text: str, pipelines: list[Pipeline]) -> str:
        chains: list[list[Pipeline]] = []  # pipelines joined by `&&` and `||`
        for pipeline in pipelines:
            if chains and chains[-1][-1].then in ("&&", "||"):
                chains[-1].append(pipeline)
            else:
                chains.append([pipeline])
        edits = []
        while self._highest(chains[-1]) <= CommandRole.SETUP:  # what follows the last check, such as `echo $?`
            chains.pop()
        if chains[-1][-1] is not pipelines[-1] and "<<" not in text:
            edits.append((_end(chains[-1][-1]), len(text), ""))
        for chain in filter(self._holds_lost, chains):
            edits += self._edits(text, chain)
            if chain is not chains[-1] or ("<<" in text and chain[-1] is not pipelines[-1]):
                edits.append((_end(chain[-1]), _end(chain[-1]), " || exit"))
        for start, end, replacement in sorted(edits, reverse=True):
            text = text[:start] + replacement + text[end:]
        return text

    def _edits(self, text: str, chain: list[Pipeline]) -> Iterator[tuple[int, int, str]]:
        for before, pipeline in zip([None, *chain], chain, strict=False):
            if before and before.then == "||" and self._highest([pipeline]) <= CommandRole.MINOR:
                yield _end(before), _end(pipeline), ""
            elif self._holds_lost([pipeline]):
                yield from self._edits_in_pipe(text, chain, pipeline)
        if chain[-1].then == "&" and not text[_end(chain[-1]) :].strip("& \n"):
            yield _end(chain[-1]), len(text), ""

    def _edits_in_pipe(self, text: str, chain: list[Pipeline], pipeline: Pipeline) -> Iterator[tuple[int, int, str]]:
        kept = list(pipeline.commands)
        # Whatever follows a known check only shapes its output. After another program, a `grep` may be the check.
        last_filter = CommandRole.ASSERTION if self._highest([pipeline]) > CommandRole.PROGRAM else CommandRole.SETUP
        while isinstance(last := kept[-1], Command) and last.script is None and kept[1:]:
            if self._roles.of[last] > last_filter:
                break
            kept.pop()
        yield kept[-1].end, _end(pipeline), ""
        if kept[1:]:
            yield chain[0].start, chain[0].start, "set -o pipefail; "
        for node in kept:
            if isinstance(node, Command) and node.script and self._holds_lost(node.script):
                script = shell_script(launched(node.words)) or ""
                typed = node.typed[node.words.index(script)]
                start = text.index(typed, node.start)
                yield start, start + len(typed), shlex.quote(self.rewritten(script, node.script))

    def _holds_lost(self, pipelines: list[Pipeline]) -> bool:
        return not self._lost.isdisjoint(walk(pipelines))

    def _highest(self, pipelines: list[Pipeline]) -> CommandRole:
        return max((self._roles.of[command] for command in walk(pipelines)), default=CommandRole.INERT)


def _end(pipeline: Pipeline) -> int:
    return pipeline.commands[-1].end
