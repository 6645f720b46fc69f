"""Finds the runs that an agent made on the old code for comparison, as in `git stash; pytest; git stash pop`."""

from collections.abc import Sequence

from seasoned.memory.recall.calls import ShellRun

_READS_THE_STASH = {"list", "show", "drop", "clear", "branch", "create", "store"}
_KEEPS_THE_WORK = {"-k", "--keep-index", "--staged"}


def without_baselines(runs: Sequence[ShellRun]) -> list[ShellRun | None]:
    """The runs, with None for each that only tried the old code. One that tried both loses its output.

    Work counts as set aside only if it comes back: from the stash, or by a second switch of branch in the same line.
    """
    if not any("stash" in run.line or run.line.count("checkout") + run.line.count("switch") > 1 for run in runs):
        return list(runs)
    from seasoned.base.shell.invocation import ONLY_LOOKS, programs_of

    working: list[int] = []  # for each command that does work, the number of its run
    old, stashed = set[int](), list[int]()  # positions in `working`
    for number, run in enumerate(runs):
        switched = None
        for program, *words in programs_of(run.line):
            if not ONLY_LOOKS.fullmatch(program):
                working.append(number)
            elif program == "git" and "stash" in words[:3]:
                rest = set(words[words.index("stash") + 1 :])
                if rest & {"pop", "apply"}:
                    old.update(range(stashed.pop(), len(working)) if stashed else ())
                elif not rest & (_READS_THE_STASH | _KEEPS_THE_WORK):
                    stashed.append(len(working))
            elif program == "git" and _is_a_switch(words):
                old.update(range(switched, len(working)) if switched is not None else ())
                switched = len(working) if switched is None else None
    on_old, on_new = {working[at] for at in old}, {number for at, number in enumerate(working) if at not in old}
    return [
        run if number not in on_old else ShellRun(run.line, run.exit_code, "", run.cwd) if number in on_new else None
        for number, run in enumerate(runs)
    ]


def _is_a_switch(words: list[str]) -> bool:
    """Whether git goes to a branch or a commit that exists."""
    command, *rest = [word for word in words if word not in ("-q", "--quiet", "--detach")] or [""]
    return command in ("checkout", "switch") and len(rest) == 1
