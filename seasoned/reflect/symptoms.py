"""Names what a program can see in an episode: its symptoms, and the calls that failed."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import takewhile

from seasoned.base.output import BAD_USAGE, MISSING_MODULE, MISSING_PROGRAM, NEVER_STARTED, is_transient
from seasoned.base.shell.check_kinds import INTERPRETER, is_check
from seasoned.base.shell.invocation import ONLY_LOOKS, READS_RECORDS, SOURCE_FILE, edits_source, programs_of
from seasoned.memory.store.records import Episode, Step
from seasoned.reflect.evidence import TRANSIENT_FAILURE

STUCK = "repeated-failure"
VOCABULARY = (
    *("failed-check", "false-claim", "user-correction", STUCK, "wrong-command", "missing-dependency"),
    *("tool-misuse", "unverified-change", "long-search", TRANSIENT_FAILURE),
)
FAILURES_WHEN_STUCK = 3
LOOKS_IN_A_LONG_SEARCH = 15
FILE_TOOLS = {"rm", "cp", "mv", "mkdir", "touch", "chmod", "ln", "read"}
SCRATCH = re.compile(r"^[/~$]|(?:^|/)(?:te?mp|scratch|debug|repro\w*)[_./-]")  # a script that is soon gone
SUBCOMMAND = re.compile(r"[a-z][a-z:_-]{1,20}")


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
        STUCK: max(Counter(map(call_name, lasting)).values(), default=0) >= FAILURES_WHEN_STUCK,
        "wrong-command": any(NEVER_STARTED.search(each) or BAD_USAGE.search(each) for each in outputs),
        "missing-dependency": any(MISSING_PROGRAM.search(each) or MISSING_MODULE.search(each) for each in outputs),
        "tool-misuse": any(step.kind == "mcp" for step in lasting),
        "unverified-change": unchecked,
        "long-search": len(looks) >= LOOKS_IN_A_LONG_SEARCH,
        TRANSIENT_FAILURE: any(map(is_transient, last_words)),
    }
    return [symptom for symptom in VOCABULARY if seen[symptom]]


def stumbles(steps: list[Step]) -> list[str]:
    """What failed, most often first."""
    names = Counter(call_name(step) for step in steps if step.failed and not is_transient(step.output))
    return [name for name, _ in names.most_common(6) if name]


def call_name(step: Step) -> str:
    """An MCP tool's name, or a command's program and subcommand. Empty for a step that only looks or edits."""
    if step.kind != "shell":
        return step.tool if step.kind == "mcp" else ""
    return command_name(step.input[:2000])


def command_name(line: str) -> str:
    working = working_commands(line)
    return name_of(working[-1]) if working and (working[-1][0] == "git" or not edits_source(line)) else ""


def working_commands(line: str) -> list[list[str]]:
    """The words of each command in a line that does more than look at things or move files."""
    return [words for words in programs_of(line) if _does_work(words)]


def name_of(words: list[str]) -> str:
    program, *arguments = words
    if not re.fullmatch(r"\w[\w.+-]{0,40}", program):
        return ""
    if INTERPRETER.fullmatch(program):  # it is the script that fails; one given inline is a passing experiment
        scripts = (word for word in arguments[:1] if SOURCE_FILE.search(word) and not SCRATCH.search(word))
        return next((f"{program} {word}" for word in scripts), "")
    length = 2 if arguments[:1] == ["run"] or program == "gh" else 1
    return " ".join([program, *takewhile(SUBCOMMAND.fullmatch, arguments[:length])])


def _does_work(words: list[str]) -> bool:
    if words[0] in ("git", "gh"):
        return words[0] == "gh" or not READS_RECORDS.intersection(words[1:2])
    return not (ONLY_LOOKS.fullmatch(words[0]) or words[0] in FILE_TOOLS)


def _is(step: Step, test: Callable[[str], bool]) -> bool:
    return step.kind == "shell" and test(step.input[:2000])
