"""The recorded history as a trigger would have met it: each call, and each time that the agent finished."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache, partial
from itertools import compress
from typing import NamedTuple

from seasoned.base.edits import FileEdit, may_edit, recorded_edits
from seasoned.history.moments import IN_A_WORKTREE, Moment, Thread
from seasoned.memory.recall.baselines import without_baselines
from seasoned.memory.recall.calls import Call, ShellRun
from seasoned.memory.recall.due import Checks, verdicts_in
from seasoned.memory.recall.shell_edits import shell_edits, shell_files
from seasoned.memory.recall.trigger import TriggerFields


class PastCall(NamedTuple):
    conversation: str
    moment: Moment


class PastTurn(NamedTuple):
    """All that the agent and its subagents did between two prompts."""

    conversation: str
    started: float
    calls: list[Moment]
    answer: Moment | None  # the prompt that followed

    @property
    def changed(self) -> list[str]:
        done = (call for call in self.calls if not call.flagged)
        return list(dict.fromkeys(edit.path for call in done for edit in edits_of(call)))


class PastWork:
    """What some calls changed and checked. Outputs are not kept, so a run passed unless it showed a failure."""

    def __init__(self, calls: Iterable[Moment] = ()) -> None:
        self._changes: dict[str, float] = {}
        self._runs: list[Moment] = []
        for call in calls:
            self.add(call)

    def add(self, call: Moment) -> None:
        self._changes |= {edit.path: call.time for edit in edits_of(call) if not call.flagged}
        self._runs += [call] if call.kind == "shell" else []

    def changes(self) -> dict[str, float]:
        return self._changes

    def checks(self, trigger: TriggerFields, since: float) -> Checks:
        recent = [call for call in self._runs if call.time >= since]
        runs = compress(recent, without_baselines([ShellRun(call.text, 0, "") for call in recent]))
        return {key: (call.time, not call.failed) for call in runs for key in checks_in(trigger, call)}


class Past:
    """Make one for many backtests, since it keeps what it has worked out."""

    def __init__(self, threads: list[Thread]) -> None:
        self.threads = threads
        self.conversations = len({thread.conversation for thread in threads})

    @cached_property
    def commands(self) -> list[PastCall]:
        return self._calls("shell")

    @cached_property
    def edits(self) -> list[PastCall]:
        """The calls that changed a file of the project, through an edit tool or the shell."""
        return [call for call in self._calls("edit") + self.commands if edits_of(call.moment)]

    @cached_property
    def turns(self) -> dict[str, list[PastTurn]]:
        """Each conversation's turns, in order."""
        merged: dict[str, list[Moment]] = defaultdict(list)
        for thread in self.threads:
            merged[thread.conversation] += thread.moments
        return {name: list(_turns(name, moments)) for name, moments in merged.items()}

    @cached_property
    def finishes(self) -> list[tuple[PastTurn, list[str]]]:
        """The turns that changed files, each with those files."""
        return [(turn, changed) for turns in self.turns.values() for turn in turns if (changed := turn.changed)]

    def _calls(self, kind: str) -> list[PastCall]:
        return [PastCall(each.conversation, at) for each in self.threads for at in each.moments if at.kind == kind]


def as_call(moment: Moment) -> Call:
    """A recorded moment as the hook would have met it."""
    is_shell = moment.kind == "shell"
    call = Call("shell" if is_shell else moment.tool, moment.text * is_shell, moment.cwd, failed=moment.failed)
    call.unsandboxed, call.output = moment.unsandboxed, "\n".join(moment.errors)
    call.edits, call.files = partial(edits_of, moment), partial(_files_of, moment)
    return call


def checks_in(trigger: TriggerFields, call: Moment) -> list[str]:
    """The parts of the trigger's required command that a call ran."""
    return list(verdicts_in(trigger, ShellRun(call.text, 0, "", call.cwd))) if call.kind == "shell" else []


@lru_cache(maxsize=50_000)
def _files_of(call: Moment) -> list[str]:
    if call.kind == "shell":
        return [IN_A_WORKTREE.sub("", path) for path in shell_files(call.text, call.cwd)]
    return call.text.splitlines() if call.kind in ("edit", "read") and not call.flagged else []


@lru_cache(maxsize=50_000)
def edits_of(call: Moment) -> tuple[FileEdit, ...]:
    """The edits inside the project that a call asked for."""
    edits: list[FileEdit] = []
    if call.kind == "edit":
        paths = call.text.splitlines()
        changes = [*call.changes, *[""] * len(paths)]
        edits = [edit for path, change in zip(paths, changes, strict=False) for edit in recorded_edits(path, change)]
    elif call.kind == "shell" and may_edit(call.text):
        edits = [each for each in shell_edits(call.text, call.cwd) if "$" not in each.path]
        for edit in edits:
            edit.path = IN_A_WORKTREE.sub("", edit.path)
    return tuple(edit for edit in edits if not edit.path.startswith(("/", "../", ".git/")))


def _turns(conversation: str, moments: list[Moment]) -> Iterator[PastTurn]:
    moments = sorted(moments, key=lambda each: each.time)
    started, calls = moments[0].time, list[Moment]()
    for moment in moments:
        if moment.kind == "user":
            if calls:
                yield PastTurn(conversation, started, calls, moment)
            started, calls = moment.time, []
        elif moment.kind in ("shell", "edit"):
            calls.append(moment)
    if calls:
        yield PastTurn(conversation, started, calls, None)
