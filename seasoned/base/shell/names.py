"""Names a command by its program and subcommand, so that runs of it can be counted together."""

import re
from itertools import takewhile

from seasoned.base.shell.check_kinds import INTERPRETER
from seasoned.base.shell.invocation import ONLY_LOOKS, READS_RECORDS, SOURCE_FILE, edits_source, programs_of

FILE_TOOLS = {"rm", "cp", "mv", "mkdir", "touch", "chmod", "ln", "read"}
SCRATCH = re.compile(r"^[/~$]|(?:^|/)(?:te?mp|scratch|debug|repro\w*)[_./-]")  # a script that is soon gone
SUBCOMMAND = re.compile(r"[a-z][a-z:_-]{1,20}")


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
