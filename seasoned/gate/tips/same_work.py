"""Tells whether a command that passed can stand in for one that failed, and writes the tip that says so.

A tip is put together from its commands, and holds no word that came only from output.
"""

import re

from seasoned.base.output import BAD_USAGE, KNOWN_ERROR, NEVER_STARTED
from seasoned.base.shell import simple_commands
from seasoned.base.shell.check_kinds import kind_of
from seasoned.base.shell.invocation import (
    COSMETIC_FLAG,
    Invocation,
    edits_source,
    is_test_path,
    only_looks,
    resolve,
)
from seasoned.base.shell.less_work import narrows
from seasoned.checks.masking import games_check
from seasoned.gate.risk import risks_in
from seasoned.memory.store.records import Rerun
from seasoned.memory.store.trigger import Trigger

DIRECTORY_FLAGS = {"-C", "--directory", "--prefix", "--cwd", "--dir", "--manifest-path"}
TEST_SCRIPT = re.compile(r"(?:run[_-]?)?(?:all[_-]?)?tests?(?:\.\w+)?")
WHOLE_SUITE = {"test", "tests", "check", "discover", "run", "./...", "."}


def why_no_tip(failing: Invocation, preparing: list[Invocation], working: Invocation, failure: str) -> str | None:
    """The reason why `preparing` and then `working` is no remedy for `failing`, which printed `failure`."""
    if only_looks(failing.text):
        return "The failing command only looks at things."
    for each in (failing, *preparing, working):
        if edits_source(each.text):
            return f"`{each.text}` edits the source."
        if risks_in(each.text, only="reach"):
            return f"`{each.text}` reaches beyond the project, where a rerun cannot vouch for it."
    if not preparing and is_same_call(failing, working):
        return "The same command failed and then passed."
    if (gamed := games_check(working.text)) and not games_check(failing.text):
        return f"The command that passed proves nothing: {gamed}."
    return _other_work(failing, working, failure) or _less_work(failing, preparing, working, failure)


def is_same_call(one: Invocation, other: Invocation) -> bool:
    return vars(one) | {"text": ""} == vars(other) | {"text": ""}


def changes_runner(failing: Invocation, working: Invocation) -> bool:
    return failing.program != working.program or not _same_operands(failing, working)


def changes_directory(failing: Invocation, working: Invocation) -> bool:
    return failing.directory != working.directory or bool(DIRECTORY_FLAGS & (working.flags.keys() - failing.flags))


def _other_work(failing: Invocation, working: Invocation, failure: str) -> str | None:
    builds_first = failing.program == working.program == "make" and failing.operands == working.operands[-1:]
    if builds_first or not changes_runner(failing, working):
        return None
    if not (_runs_tests(failing) and _runs_tests(working)):
        return "The command that passed does other work."
    if failing.program != working.program and is_test_path(working.program) and _selection(working):
        return "A test file that is run as a script may pass without running its tests."
    wanted, given = _selection(failing), _selection(working)
    if given and given != wanted and not (NEVER_STARTED.search(failure) and not wanted and given <= {"tests", "test"}):
        return "The command that passed selects other tests."
    if failing.program == working.program and not NEVER_STARTED.search(failure):
        return "The command that passed has another target."
    return None


def _less_work(failing: Invocation, preparing: list[Invocation], working: Invocation, failure: str) -> str | None:
    exported = [word.split("=", 1) for each in preparing for word in each.operands if "=" in word]
    added = [*(working.flags.items() - failing.flags.items()), *(working.variables.items() - failing.variables.items())]
    for name, value in [*added, *exported]:
        if narrows(name, value, working.program):
            return f"With `{name}` the command does less."
    if any(len(value.split()) > 3 for value in [*working.flags.values(), *working.variables.values()]):
        return "The command carries a sentence."
    dropped = failing.flags.keys() - working.flags.keys() - DIRECTORY_FLAGS
    if failing.program == working.program and dropped and not BAD_USAGE.search(failure):
        return f"Without `{min(dropped)}` the command may check less."
    return None


def _same_operands(failing: Invocation, working: Invocation) -> bool:
    def paths(invocation: Invocation) -> list[str]:
        return [resolve(invocation.directory, word) for word in invocation.operands]

    return failing.operands == working.operands or paths(failing) == paths(working)


def _runs_tests(invocation: Invocation) -> bool:
    return any(kind_of(words) == "test" for words in simple_commands(invocation.text))


def _selection(invocation: Invocation) -> set[str]:
    """The tests that a command names. Empty: the whole suite."""
    named = {word.rstrip("/") for word in invocation.operands if word not in WHOLE_SUITE}
    if is_test_path(invocation.program) and not TEST_SCRIPT.fullmatch(invocation.program):
        named.add(invocation.program)
    return {word.removesuffix(".py").replace(".", "/").rpartition("/")[2] for word in named}


def whole_line(rerun: Rerun) -> str:
    """The preparing commands and the working one as one line, so that an `export` reaches the working command."""
    return " && ".join([*rerun.prepare.splitlines(), rerun.working])


def standing_note(rerun: Rerun) -> str:
    place = f"In `{rerun.cwd}`, run" if rerun.cwd else "Run"
    return f"{place} `{whole_line(rerun)}`, since plain `{rerun.failing}` fails."


def advice(rerun: Rerun) -> str:
    place = f"in `{rerun.cwd}`" if rerun.cwd else "here"
    return f"`{rerun.failing}` fails {place}. This works: `{whole_line(rerun)}`"


def trigger_for(rerun: Rerun, failure: str) -> Trigger:
    """When the tip is due. If its error is distinctive, the tip also serves the command on other test files."""
    error, words = _error_mark(rerun, failure), rerun.failing.split(" ")
    while len(words) > 1 and (COSMETIC_FLAG.fullmatch(words[-1]) or (error and _is_selection(words))):
        words.pop()
    return Trigger(at="after", command=" ".join(words), error=error, directory=rerun.cwd)


def _is_selection(words: list[str]) -> bool:
    return is_test_path(words[-1]) and not re.search(r"['\"]|^(?:\S*python\S*|\w*sh|node) \S+$", " ".join(words))


def _error_mark(rerun: Rerun, failure: str) -> str:
    """A variable or flag of the remedy that the failure names, a well-known error, or another word of the remedy."""
    added = [word for word in re.findall(r"\w[\w-]{3,}", whole_line(rerun)) if word not in rerun.failing]
    named = [word for word in added if re.search(rf"(?<!\w){re.escape(word)}(?!\w)", failure)]
    known = KNOWN_ERROR.search(failure)
    return next(iter([*filter(str.isupper, named), *([known[0]] if known else []), *named]), "")
