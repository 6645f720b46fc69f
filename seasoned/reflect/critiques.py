"""Notes what a program can see went wrong in an episode. The diagnosis and the choice of cases go by these notes."""

from collections import Counter
from collections.abc import Callable

from seasoned.base.output import BAD_USAGE, MISSING_MODULE, MISSING_PROGRAM, NEVER_STARTED, is_transient
from seasoned.base.shell.check_kinds import is_check
from seasoned.base.shell.invocation import edits_source
from seasoned.base.shell.names import command_name
from seasoned.memory.store.citations import CORRECTIONS
from seasoned.memory.store.episodes import note_correction
from seasoned.memory.store.records import Critique, Episode, Step
from seasoned.memory.store.store import Scope
from seasoned.reflect.evidence import TRANSIENT_FAILURE

FAILURES_WHEN_STUCK = 3
LOOKS_IN_A_LONG_SEARCH = 15


def critique(scope: Scope, episode: Episode) -> None:
    """The kinds of task come from the reading, and are kept."""
    steps, earlier = scope.store.steps(episode.id), scope.store.critiques.get(episode.id)
    seen = Critique(
        id=episode.id, project=episode.project, symptoms=seen_symptoms(episode, steps), stumbles=stumbles(steps)
    )
    if earlier:
        seen.labels, seen.account = earlier.labels, earlier.account
    scope.store.critiques.save(seen)


def note_corrections(scope: Scope, episode: Episode) -> None:
    """Mark what a reading found before the episode was stored, as when `scan` comes before `import`."""
    for each in scope.store.citations.having(project=episode.project, lesson=CORRECTIONS, conversation=episode.session):
        note_correction(scope.store, episode.project, each.conversation, each.time)


def seen_symptoms(episode: Episode, steps: list[Step]) -> list[str]:
    failures = [step for step in steps if step.failed and call_name(step)]
    lasting = [step for step in failures if not is_transient(step.output)]
    outputs = [step.output for step in lasting if step.kind == "shell"]
    last_words = [each.evidence for each in episode.checks if each.verdict == "failed"] or [
        step.output for step in failures[-1:]
    ]
    edits = [at for at, step in enumerate(steps) if step.kind == "edit" or _is(step, edits_source)]
    looks = [step for step in steps[: min(edits, default=0)] if step.kind == "read" or step.kind == "shell"]
    unchecked = edits and not episode.checks and not any(_is(step, is_check) for step in steps[edits[0] :])
    seen = {
        "failed-check": episode.verdict == "failed" and episode.basis == "checked",
        "false-claim": episode.verdict == "failed" and episode.outcome == "success",
        "user-correction": episode.corrected,
        "repeated-failure": max(Counter(map(call_name, lasting)).values(), default=0) >= FAILURES_WHEN_STUCK,
        "wrong-command": any(NEVER_STARTED.search(each) or BAD_USAGE.search(each) for each in outputs),
        "missing-dependency": any(MISSING_PROGRAM.search(each) or MISSING_MODULE.search(each) for each in outputs),
        "tool-misuse": any(step.kind == "mcp" for step in lasting),
        "unverified-change": unchecked,
        "long-search": len(looks) >= LOOKS_IN_A_LONG_SEARCH,
        TRANSIENT_FAILURE: any(map(is_transient, last_words)),
    }
    return [symptom for symptom, is_seen in seen.items() if is_seen]


def stumbles(steps: list[Step]) -> list[str]:
    """What failed, most often first."""
    names = Counter(call_name(step) for step in steps if step.failed and not is_transient(step.output))
    return [name for name, _ in names.most_common(6) if name]


def call_name(step: Step) -> str:
    """An MCP tool's name, or a command's program and subcommand. Empty for a step that only looks or edits."""
    if step.kind != "shell":
        return step.tool if step.kind == "mcp" else ""
    return command_name(step.input[:2000])


def _is(step: Step, test: Callable[[str], bool]) -> bool:
    return step.kind == "shell" and test(step.input[:2000])
