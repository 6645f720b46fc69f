"""Finds the commands in a shell line that a pattern such as `git push --force` names.

A pattern is a program, then the operands that must come first, then options and other words that may stand anywhere.
"""

import itertools
import os
from collections.abc import Iterator
from functools import lru_cache

from seasoned.base.shell import Command, Compound, Pipeline, is_assignment, outside_quotes, parse, program_name
from seasoned.base.shell.launchers import VALUED_OPTIONS, layers
from seasoned.memory.recall.globs import matches_wildcards
from seasoned.memory.recall.spellings import other_spellings, spelled_out, unversioned

_TAKE_TARGETS = ("make", "gmake", "just", "task", "rake", "gradle", "gradlew", "mvn", "mvnw")  # in any order
_SPELL_OUT_OPTIONS = ("go", "find", "java", "terraform", "xcodebuild", "swift", "gcc", "clang", "ffmpeg", "openssl")
_TAKE_A_MESSAGE = ("--message", "--body", "--title")
_LONGEST_CLUSTER = len("-abcde")


class PlacedCommand:
    """A command with what it inherits from its line."""

    __slots__ = ("command", "folder", "inherited")

    def __init__(self, command: Command, folder: str, inherited: list[str]) -> None:
        self.command = command
        self.folder = folder  # where it runs, after each `cd` before it
        self.inherited = inherited  # exported variables, and the words in front of the `sh -c` that runs it


def placed_commands(line: str, cwd: str = "") -> list[PlacedCommand]:
    """Each command that the line runs, also in `sh -c`, pipes and substitutions."""
    return list(_placed(parse(line).pipelines, PlacedCommand(Command(), cwd, [])))


def _placed(pipelines: list[Pipeline], shell: PlacedCommand) -> Iterator[PlacedCommand]:
    """`shell` holds the folder and the variables of the shell that runs the pipelines, and is updated."""
    for node in (node for pipeline in pipelines for node in pipeline.commands):
        command = node if isinstance(node, Command) else node.header
        here = PlacedCommand(command, shell.folder, shell.inherited)
        for inner in command.substitutions:
            yield from _placed(inner, PlacedCommand(command, here.folder, here.inherited))
        if isinstance(node, Compound):
            own = here if node.kind == "(" else shell
            yield PlacedCommand(command, here.folder, here.inherited)
            for part in node.parts:
                yield from _placed(part, own)
            continue
        yield here
        if node.script is not None:
            yield from _placed(node.script, PlacedCommand(command, here.folder, here.inherited + node.words[:-1]))
        elif node.words[:1] == ["export"]:
            shell.inherited = shell.inherited + node.words[1:]
        elif node.words[:1] in (["cd"], ["pushd"]) and node.words[1:]:
            shell.folder = os.path.normpath(os.path.join(shell.folder, node.words[-1]))


def working_folder(placed: PlacedCommand) -> str:
    """Where a command works, which for `git -C web push` is `web`."""
    words = (layers(placed.command.words) or [[]])[-1]
    named = words[2] if words[2:] and (program_name(words[0]), words[1]) == ("git", "-C") else ""
    return os.path.normpath(os.path.join(placed.folder, named))


@lru_cache(maxsize=256)  # a backtest asks for each recorded command
def pattern_parts(pattern: str) -> list[PlacedCommand]:
    """The commands of a pattern. A `cd` in it only says where the others run."""
    return [each for each in placed_commands(pattern) if each.command.words[:1] not in ([], ["cd"])]


def is_named_by(wanted: list[str], placed: PlacedCommand) -> bool:
    """Whether a command, or one that it starts, is the one in a pattern's words. Variables alone need no program."""
    variables = len(list(itertools.takewhile(is_assignment, wanted)))
    runs = variables == len(wanted) or any(_fits(wanted[variables:], layer) for layer in layers(placed.command.words))
    return runs and all(has_word(word, placed) for word in wanted[:variables])


def asks_for_help(pattern: str, placed: PlacedCommand) -> bool:
    """Whether only `--help` follows the pattern's words. After another word it may be meant for another program."""
    wanted = [part.command.words for part in pattern_parts(pattern)]
    helped = [layer[:-1] for layer in layers(placed.command.words) if layer[-1] == "--help"]
    return any(len(layer) == len(words) and _fits(words, layer) for layer in helped for words in wanted)


def has_word(wanted: str, placed: PlacedCommand) -> bool:
    """Whether a command has an option, a variable or another word. `NAME=` stands for any value."""
    found = layers(placed.command.words)
    program = program_name(found[-1][0]) if found else ""
    words = placed.inherited + _without_messages(program, placed.command.words)
    return all(_is_among(word, program, words) for word in wanted.split())


def has_unquoted_glob(wanted: str, command: Command) -> bool:
    """Whether an argument like `wanted` holds a glob that the shell would expand. `-name *` spans two arguments."""
    if command.words[:1] in (["[["], ["(("], ["noglob"]):
        return False
    globs = (at for at, typed in enumerate(command.typed) if at and not is_assignment(typed) and _is_glob(typed))
    spans = (command.words[max(0, at - wanted.count(" ")) : at + 1] for at in globs)
    return any(matches_wildcards(wanted, " ".join(span)) for span in spans)


def _is_glob(typed: str) -> bool:
    bare = outside_quotes(typed).replace("$?", "").replace("$*", "")
    if "$(" in bare or "${" in bare or "`" in bare or bare.startswith(("<(", ">(")):
        return False  # the marks may belong to the expansion
    return "*" in bare or "?" in bare or "]" in bare.partition("[")[2]


def _fits(wanted: list[str], words: list[str]) -> bool:
    if not _is_program(wanted[0], words[0]):
        return False
    program, rest = program_name(words[0]), wanted[1:]
    arguments = _without_messages(program, words[1:])
    leading = next((at for at, word in enumerate(rest) if word.startswith("-")), len(rest))
    leading = 0 if program in _TAKE_TARGETS else leading
    return _begins_with(program, rest[:leading], arguments) and all(
        _is_among(word, program, arguments) for word in rest[leading:]
    )


def _is_program(wanted: str, program: str) -> bool:
    if "/" not in wanted:
        return _is_like(wanted, name := program_name(program)) or wanted == unversioned(name)
    path = os.path.normpath(wanted)
    return _is_like(path, os.path.normpath(program)) or program.endswith(f"/{path}")


def _begins_with(program: str, operands: list[str], arguments: list[str]) -> bool:
    """Whether these are the first arguments apart from options, as `push` is in `git -C web push`."""
    found, before = 0, ""
    for word in arguments:
        if found == len(operands):
            break
        if _is_like(spelled_out(program, operands[found]), spelled_out(program, word)) and not word.startswith("-"):
            found += 1
        elif not word.startswith(("-", "+")) and before not in VALUED_OPTIONS:
            return False
        before = word
    return found == len(operands)


def _is_among(wanted: str, program: str, words: list[str]) -> bool:
    words = words + other_spellings(program, words) if wanted.startswith("-") else words
    takes_any_value = wanted.endswith("=") or (wanted.startswith("-") and "=" not in wanted)
    if takes_any_value and any(word.startswith(wanted.removesuffix("=") + "=") for word in words):
        return True
    if wanted.startswith("-") and "=" in wanted:  # the value may be the next word
        words = [*words, *map("=".join, itertools.pairwise(words))]
    elif not wanted.startswith("-"):
        words = [*words, *(word.partition("=")[2] for word in words if word.startswith("-") and "=" in word)]
    if any(_is_like(wanted, word) for word in words):
        return True
    if not _is_cluster(wanted) or program in _SPELL_OUT_OPTIONS:
        return False
    return set(wanted) <= set("".join(filter(_is_cluster, words)))  # `-rf` is also `-fr` and `-r -f`


def _is_cluster(word: str) -> bool:
    return word.startswith("-") and word[1:].isalpha() and len(word) <= _LONGEST_CLUSTER


def _is_like(wanted: str, word: str) -> bool:
    """A wildcard stands for no sentence, since that only mentions what it names."""
    if "*" in wanted:
        return wanted == word or (" " not in word and "\n" not in word and matches_wildcards(wanted, word))
    return wanted == word or ("/" in wanted + word and os.path.normpath(wanted) == os.path.normpath(word))


def _without_messages(program: str, words: list[str]) -> list[str]:
    def takes_a_message(option: str) -> bool:
        return option in _TAKE_A_MESSAGE or (program == "git" and _is_cluster(option) and option.endswith("m"))

    return [word for at, word in enumerate(words) if not (at and takes_a_message(words[at - 1]))]
