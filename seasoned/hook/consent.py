"""Recognises a call by which an agent would decide in the user's place: approve a lesson, grant trust, raise a budget.

Every `seasoned` command counts, except those that are listed as deciding nothing. This keeps an eager agent from acting
unseen. It cannot stop one that sets out to hide what it runs.
"""

import os
from collections.abc import Iterator

from seasoned.base.display import one_line
from seasoned.base.events import Event
from seasoned.base.paths import CONFIG, DATABASE, in_home
from seasoned.base.shell import commands, program_name, programs, written_files
from seasoned.base.shell.launchers import POSIX_SHELLS, layers

# With anything after them. What these find or learn waits for the gate or a person, and spends within the budget.
DECIDE_NOTHING = frozenset(
    "completion demo diff doctor episodes import learn list log scan search show status why".split()
)
# Only alone, or before one of these words.
ONLY_SHOW = {"review": ("show",), "config": ("get", "list"), "cases": ("list", "show"), "trust": (), "serve": ()}
PLAIN_OPTIONS = ("--json", "--explain", "--list", "--rejected")
# These start a command in a way of their own, which may be one word or several.
STARTERS = frozenset("eval expect parallel pipx screen script setsid tmux uv watch".split())
READERS = frozenset("[ bat cat diff du echo file grep head less ls rg stat tail test wc".split())
LONGEST_SHOWN, DEEPEST = 400, 3


def consent_question(event: Event, root: str) -> str:
    """What to ask the user before the call. Empty if it does not need their word."""
    folder = os.path.join(root, event["cwd"])
    if event["kind"] == "edit":
        doing = [f"change {path}" for path in _own_files(event["input"].splitlines(), folder)]
    elif event["kind"] == "shell":
        doing = [f"run `seasoned {' '.join(words)}`" for words in _calls(event["input"]) if _decides(words)]
        doing += [f"change {path}" for path in _own_files(_changed_paths(event["input"]), folder)]
    else:
        doing = []
    what = ", and ".join(one_line(each, LONGEST_SHOWN) for each in dict.fromkeys(doing))
    return what and f"Your agent is about to {what}. Seasoned takes that as your own decision."


def _calls(line: str, depth: int = 0) -> Iterator[list[str]]:
    """The arguments of each `seasoned` that the line starts."""
    found = commands(line) if depth < DEEPEST else []
    for words in (layer for command in found for layer in layers(command.words)):
        program = program_name(words[0])
        if _is_seasoned(words[0], line):
            yield words[1:]
        elif program in STARTERS and words[1:2] not in (["add"], ["pip"], ["install"], ["upgrade"]):
            starts = [at for at, word in enumerate(words) if at and "seasoned" in word and words[at - 1][:2] != "--"]
            yield from _calls(" ".join(words[starts[0] :]), depth + 1) if starts else ()
        elif program in POSIX_SHELLS and all(word.startswith("-") for word in words[1:]):  # it reads its input
            texts = [*line.splitlines()[1:], *line.split("<<<")[1:], *(word for each in found for word in each.words)]
            yield from (call for text in texts for call in _calls(text.strip(" '\""), depth + 1))


def _is_seasoned(word: str, line: str) -> bool:
    """Also `seasoned.exe`, `seasoned@latest`, `$(which seasoned)` and a variable that is set to it."""
    if word.startswith(("$", "`")):
        values = line.split(f"{word.strip('${}')}=")[1:]
        return "seasoned" in word or any("seasoned" in value.partition("\n")[0].partition(";")[0] for value in values)
    name = program_name(word.replace("\\", "/")).lower()
    return name == "seasoned" or name.startswith(("seasoned.", "seasoned@", "seasoned==", "seasoned["))


def _decides(arguments: list[str]) -> bool:
    words = [
        word
        for before, word in zip(["", *arguments], arguments, strict=False)
        if "--project" not in (before, word.partition("=")[0]) and word not in PLAIN_OPTIONS
    ]
    if not words or words[0] in DECIDE_NOTHING or words[0] == "--version":
        return False
    if words[-1] in ("-h", "--help") and len(words) <= 3 and not any(word.startswith("-") for word in words[:-1]):
        return False
    return words[0] not in ONLY_SHOW or (len(words) > 1 and words[1] not in ONLY_SHOW[words[0]])


def _changed_paths(line: str) -> list[str]:
    others = [words for words in programs(line) if program_name(words[0]) not in READERS]
    return [*written_files(line), *(word for words in others for word in words[1:])]


def _own_files(paths: list[str], folder: str) -> list[str]:
    """Which of the settings and the database are among the paths."""
    named = {os.path.realpath(os.path.join(folder, os.path.expanduser(os.path.expandvars(path)))) for path in paths}
    return [path for path in map(in_home, (CONFIG, DATABASE)) if os.path.realpath(path) in named]
