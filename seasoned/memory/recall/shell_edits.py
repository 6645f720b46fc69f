"""Reads what a shell line does to files: those that it prints, and edits such as redirections, `sed -i` and patches."""

import os
import re
from itertools import pairwise

from seasoned.base.edits import READERS, FileEdit, may_edit, patch_edits
from seasoned.base.shell import Command, commands, parse, program_name, walk
from seasoned.base.shell.launchers import layers
from seasoned.memory.recall.command_patterns import placed_commands

_WRITES_IN_CODE = (
    r"""open\(\s*['"]([^'"\n]{1,300})['"]\s*,\s*(?:mode=)?['"][wax]|Path\(['"]([^'"\n]{1,300})['"]\)\.write_"""
    r"""|(?:write|append)File(?:Sync)?\(\s*['"]([^'"\n]{1,300})['"]"""
)
# These write no file unless the line shows it.
_WRITE_NOTHING = READERS | frozenset(
    """ls tree wc grep egrep rg ag find fd cut sort uniq tr diff cmp stat file du df pwd cd pushd popd echo printf which
    test [ [[ true false : export sleep date ps lsof xargs git gh tee rm mv cp touch mkdir""".split()
)
_GIT_MOVES = frozenset(
    "switch checkout restore reset stash pull merge rebase cherry-pick revert bisect worktree".split()
)


def moves_the_checkout(line: str) -> bool:
    """Whether the line has git put other work into the files, as a switch, a pull or a stash does."""
    return any(name in ("git", "gh") and not _GIT_MOVES.isdisjoint(rest[:4]) for name, *rest in _programs(line))


def may_write_unseen(line: str) -> bool:
    """Whether a file that changes while the line runs can be taken for its work, as with a generator."""
    from seasoned.base.shell.check_kinds import kind_of

    writes = any(words[0] not in _WRITE_NOTHING and kind_of(words) != "test" for words in _programs(line))
    return (writes or may_edit(line)) and not moves_the_checkout(line)


def shell_files(line: str, cwd: str = "") -> list[str]:
    """The files that a line prints or edits. An option's value may be among them."""
    paths = [each.path for each in shell_edits(line, cwd)] if may_edit(line) else []
    for placed in placed_commands(line, cwd):
        program, *arguments = (layers(placed.command.words) or [[""]])[-1]
        if (name := program_name(program)) in READERS:
            operands = [word for word in arguments if word and not word.startswith("-") and not word.isdecimal()]
            files = operands[name in ("sed", "awk", "jq", "yq") :]  # the first is a script
            files += [each.target for each in placed.command.redirects if each.operator == "<"]
            paths += [os.path.normpath(os.path.join(placed.folder, os.path.expanduser(word))) for word in files]
    return paths


def _programs(line: str) -> list[list[str]]:
    started = (found[-1] for command in commands(line) if (found := layers(command.words)))
    return [[program_name(words[0]), *words[1:]] for words in started]


def shell_edits(line: str, cwd: str = "") -> list[FileEdit]:
    """The edits, with paths that begin at `cwd`. What a program writes without being told to is not among them."""
    piped: dict[Command, str] = {}
    for pipeline in parse(line).pipelines:
        for before, after in pairwise(each for each in pipeline.commands if isinstance(each, Command)):
            piped[after] = _printed(before, piped.get(before, ""))
        for group in (each for each in pipeline.commands if not isinstance(each, Command)):
            piped[group.header] = "\n".join(_printed(each, "") for part in group.parts for each in walk(part))
    edits = []
    for position, placed in enumerate(placed_commands(line, cwd)):
        command, fed = placed.command, piped.get(placed.command, "")
        found = _by_program(command, _given(command) or fed)
        for redirect in command.redirects:
            if redirect.operator.endswith((">", ">|")) and redirect.target != os.devnull:
                appends = redirect.operator.endswith(">>")
                found.append(FileEdit(redirect.target, _printed(command, fed), "" if appends else None))
        for edit in found:
            edit.path = os.path.normpath(os.path.join(placed.folder, os.path.expanduser(edit.path)))
            edit.position = position
        edits += found
    return edits


def _given(command: Command) -> str:
    """The text of a command's here-documents and here-strings."""
    return "".join(each.target if each.operator == "<<<" else each.document or "" for each in command.redirects)


def _printed(command: Command, fed: str) -> str:
    name, *arguments = command.words or ["cat"]
    if name in ("echo", "printf"):
        return " ".join(arguments)
    return _given(command) or fed if name in ("cat", "tee") else ""


def _by_program(command: Command, given: str) -> list[FileEdit]:
    program, *arguments = (layers(command.words) or [[""]])[-1]
    name = program_name(program)
    if name == "git" and arguments[:1] in (["rm"], ["mv"], ["apply"]) and not {"--cached", "--check"} & {*arguments}:
        name, *arguments = arguments
    operands = [word for word in arguments if word and not word.startswith("-")]
    if name in ("apply_patch", "applypatch", "patch", "apply"):
        return patch_edits("\n".join([given, *operands]))
    if name == "tee":
        return [FileEdit(path, given, "" if {"-a", "--append"} & {*arguments} else None) for path in operands]
    if name in ("rm", "unlink", "touch", "truncate"):
        return [FileEdit(path) for path in operands]
    if name in ("cp", "mv", "ln") and operands[1:]:
        *sources, target = operands
        is_folder = target.endswith(("/", ".")) or sources[1:]
        targets = [os.path.join(target, os.path.basename(each)) for each in sources] if is_folder else [target]
        return [FileEdit(path) for path in (targets + sources if name == "mv" else targets)]
    if name in ("sed", "gsed", "perl") and any(map(_is_in_place, arguments)):
        return _edited_in_place(arguments)
    if name.startswith(("python", "node", "bun")) and (
        "open(" in (code := given or " ".join(operands)) or "rite" in code
    ):
        return [FileEdit("".join(paths)) for paths in re.findall(_WRITES_IN_CODE, code)]
    return []


def _is_in_place(option: str) -> bool:
    return option.startswith("--in-place") or (option.startswith("-") and option.lstrip("-0Eaelnprsuwz7")[:1] == "i")


def _edited_in_place(arguments: list[str]) -> list[FileEdit]:
    scripts, files = [], []
    for before, word in pairwise(["", *arguments]):
        if before == "--expression" or (before[:1] == "-" and before[1:].isalpha() and before.endswith("e")):
            scripts.append(word)
        elif word and not word.startswith("-") and not (before == "-i" and word in (".bak", ".orig")):
            files.append(word)
    old, new = [], []
    for script in scripts or ([files.pop(0)] if files else []):
        found = re.match(r"[\d,$]*s([^\w\s\\])", script)
        parts = re.split(rf"(?<!\\){re.escape(found[1])}", script[found.end() :]) if found else []
        if parts[1:]:
            old.append(parts[0])
            new.append(parts[1])
        elif inserted := re.search(r"(?s)(?:^[\d$]+|/)\s*[aic][\\ ](.*)", script):
            new.append(inserted[1])
    return [FileEdit(path, *("\n".join(texts).replace("\\", "") for texts in (new, old))) for path in files]
