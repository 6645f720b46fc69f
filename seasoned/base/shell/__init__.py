"""Answers questions about a shell line: which commands it runs, in which folder, and which files it names.

Every answer is a view of what `parser.parse` reads. Nothing is run or expanded, and nothing raises.
"""

import os
from collections.abc import Iterator

from seasoned.base.shell.launchers import is_assignment, launched, program_name, shell_script, unwrapped
from seasoned.base.shell.parser import parse
from seasoned.base.shell.scanner import Command, Compound, Pipeline, Redirect, expands, outside_quotes

__all__ = [
    "Command",
    "Compound",
    "Pipeline",
    "Redirect",
    "commands",
    "directory_of",
    "expands",
    "is_assignment",
    "is_commit",
    "launched",
    "leading_directories",
    "matches",
    "outside_quotes",
    "parse",
    "plain_commands",
    "plain_words",
    "possible_paths",
    "program_name",
    "programs",
    "shell_script",
    "simple_commands",
    "unwrapped",
    "walk",
    "without_filters",
    "without_here_documents",
    "written_files",
]


def walk(pipelines: list[Pipeline], *, scripts: bool = True, substitutions: bool = True) -> Iterator[Command]:
    """Every simple command, in order. The header of a compound is among them, as a command with no words."""
    for pipeline in pipelines:
        for node in pipeline.commands:
            command = node if isinstance(node, Command) else node.header
            for inner in command.substitutions if substitutions else ():
                yield from walk(inner, scripts=scripts)
            yield command
            if isinstance(node, Compound):
                for part in node.parts:
                    yield from walk(part, scripts=scripts, substitutions=substitutions)
            elif node.script and scripts:
                yield from walk(node.script, substitutions=substitutions)


def commands(line: str, *, substitutions: bool = True) -> list[Command]:
    """Each command that the line runs. In place of `sh -c SCRIPT` stand the commands of the script."""
    found = walk(parse(line).pipelines, substitutions=substitutions)
    return [command for command in found if command.words and command.script is None]


def simple_commands(line: str) -> list[list[str]]:
    """The words of each command as it stands in the line, without looking into any word."""
    found = walk(parse(line).pipelines, scripts=False, substitutions=False)
    return [command.words for command in found if command.words]


def programs(line: str) -> list[list[str]]:
    """The words of each command that the line runs, without variables and wrappers."""
    return [words for command in commands(line) if (words := unwrapped(command.words))]


def plain_commands(line: str) -> list[Command]:
    """The commands of a line that only joins them with `&&` or `;`. Empty if the line does anything else."""
    parsed, found = parse(line), []
    for pipeline in parsed.pipelines:
        command, *piped = pipeline.commands
        if piped or pipeline.negated or pipeline.then not in ("&&", ";") or not isinstance(command, Command):
            return []
        if command.redirects or command.substitutions or command.typed[:1] in (["[["], ["(("]):
            return []
        found.append(command)
    return [] if parsed.problem else found


def plain_words(line: str) -> list[str] | None:
    """The argument list of a line in which a shell would do nothing but split words."""
    found = plain_commands(line)
    if len(found) != 1 or line[found[0].end :].strip().startswith(";") or any(map(expands, found[0].typed)):
        return None
    return list(found[0].words)


def leading_directories(line: str) -> list[str]:
    """The targets of the `cd` commands with which a line begins."""
    found = []
    for words in filter(None, (unwrapped(command.words) for command in commands(line, substitutions=False))):
        if words[0] not in ("cd", "pushd") or len(words) != 2:
            break
        found.append(words[1])
    return found


def directory_of(line: str, cwd: str) -> str:
    """Where the line does its work: `cwd`, moved by any `cd` with which it begins."""
    if moves := leading_directories(line):
        cwd = os.path.normpath(os.path.join(cwd, *moves))
    return "" if cwd == "." else cwd


def without_filters(line: str) -> str:
    """The line without a closing `| tail -20` or similar, which only shortens or saves its output."""
    pipelines = parse(line).pipelines if "|" in line else []
    piped = pipelines[-1].commands if pipelines else []
    kept = len(piped)
    while kept > 1 and isinstance(last := piped[kept - 1], Command) and not last.redirects:
        name, *arguments = last.words or [""]
        saves_scratch = name == "tee" and all(word.startswith("/tmp/") for word in arguments)
        if name not in ("tail", "head", "cat") and not saves_scratch:
            break
        kept -= 1
    return line[: piped[kept - 1].end] if kept < len(piped) else line


def written_files(line: str) -> list[str]:
    """The files into which the line redirects output."""
    redirects = (redirect for command in walk(parse(line).pipelines) for redirect in command.redirects)
    return [redirect.target for redirect in redirects if redirect.operator.endswith((">", ">|"))]


def possible_paths(line: str) -> set[str]:
    """The words that may name a file: arguments, their values after `=`, redirections, and programs given by path."""
    words: set[str] = set()
    for command in walk(parse(line).pipelines):
        words.update(redirect.target for redirect in command.redirects)
        words.update(word for word in command.words if "/" in word)
        words.update(unwrapped(command.words)[1:] if command.script is None else ())
        words.update(command.listed)
    words.discard(os.devnull)  # else excluding `dev/` would hide every silenced command
    return words | {word.partition("=")[2] for word in words if "=" in word}


def is_commit(line: str) -> bool:
    if "commit" not in line:
        return False
    for program, *words in programs(line):
        at = 0
        while at < len(words) and words[at].startswith("-"):
            at += 2 if words[at] in ("-c", "-C") else 1
        if (
            program_name(program) == "git"
            and words[at : at + 1] == ["commit"]
            and not {"--dry-run", "--help"} & {*words}
        ):
            return True
    return False


def without_here_documents(line: str) -> str:
    if "<<" not in line:
        return line
    kept, position = [], 0
    for start, end in parse(line).documents:
        kept.append(line[position:start])
        position = end
    text = "".join(kept) + line[position:]
    return text if position < len(line) or line.endswith("\n") else text.removesuffix("\n")
