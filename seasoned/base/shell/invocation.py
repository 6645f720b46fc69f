"""Splits a command into launcher, program, flags and operands, so that two commands can be compared.

It also tells whether a line only looks at things, or edits the source.
"""

import posixpath
import re
import shlex
from dataclasses import dataclass

from seasoned.base.shell import (
    commands,
    is_assignment,
    launched,
    plain_commands,
    unwrapped,
    written_files,
)
from seasoned.base.shell.check_kinds import script_of

DECORATION = re.compile(r"""\s+2>&1|\s+[12&]?>\s*/dev/null|\s*&&\s*echo [\w '"!.-]*$""")
SAME_PROGRAM = {"pnpm": "npm", "yarn": "npm", "bun": "npm", "gmake": "make", "gradlew": "gradle", "mvnw": "mvn"}
COSMETIC_FLAG = re.compile(r"-(?:v+|q+|s|r[a-zA-Z]+)|--(?:verbose|quiet|silent|no-header|(?:no-)?colou?r|tb)(?:=.*)?")
FLAG_WITHOUT_VALUE = re.compile(r"-[xlbuBO]|-j\d+|-race|--(?:no-.*|release|all.*|workspace|locked|offline|run)")
TEST_PATH = re.compile(
    r"::|(?:^|/)(?:tests?|specs?|__tests__)/[^.]*$|(?:^|[/_.])(?:test|spec)s?(?:[_.][^/]*)?\.(?!db|sqlite)\w+$"
)
SUPPORT_FILE = re.compile(r"\.(?:ini|cfg|toml|ya?ml|json|env|mk|conf|xml)$|config|settings|fixture|data|assets")
MAX_LINE = 400

NEVER_WRITE = (  # whatever their operands
    "cat ls head tail wc grep egrep fgrep rg ag cut tr nl od diff cmp stat file du df pwd cd pushd popd echo printf "
    "which type test [ [[ true false sleep ps lsof id whoami uname jq realpath readlink basename dirname"
).split()
ONLY_LOOKS = re.compile(  # as agents mostly use them
    "|".join(map(re.escape, NEVER_WRITE)) + "|ll|dir|tree|less|more|find|fd|sed|awk|sort|uniq|printenv|whereis|:|exit"
    "|date|yq|xxd|strings|git|gh|man|xargs|for|do|done|if|then|else|fi"
)
READS_RECORDS = {"diff", "show", "log", "grep", "blame", "status", "view", "list", "checks", "api", "ls-files"}
EDITORS = re.compile(r"patch|apply_patch|applypatch|ed|ex|vim?|nano|tee|truncate|sd|black|isort|autopep8|dos2unix")
EDITS_IN_PLACE = re.compile(r"-[a-zA-Z]*i\S*|--in-place\S*")
REWRITING_FLAG = re.compile(r"--(?:fix|write|update-?snapshots?|snapshot-update|bless|accept)", re.I)
GIT_EDITS = {"apply", "am", "checkout", "switch", "restore", "reset", "revert", "stash", "pull", "merge", "rebase"}
GIT_EDITS |= {"cherry-pick", "mv", "rm"}
INSTALLS = re.compile(
    r"(?:pip3?|npm|pnpm|yarn|bun|uv(?: pip)?|poetry|pdm|pipenv|gem|bundle|composer|conda|cargo|go|brew|dotnet)"
    r" (?:install|i|ci|add|get|sync|update|require|create)(?: |$)|yarn$"
)
SOURCE_FILE = re.compile(r"\.(?:pyi?|[cm]?[jt]sx?|go|rs|rb|java|kt|swift|cc?|cpp|h|hpp|cs|php|sh|exs?|lua)$|Makefile$")
SCRATCH_FILE = re.compile(r"^/dev/|^/tmp/|\.log$")


@dataclass(frozen=True)
class Invocation:
    text: str  # as typed, without the `cd` before it
    directory: str  # relative to the project's root
    variables: dict[str, str]
    launcher: str  # `uv run`, `python3`, `pnpm`: how the program is reached
    program: str
    operands: list[str]
    flags: dict[str, str]

    def typed_from(self, directory: str) -> str:
        """The line that runs this from another directory."""
        if directory == self.directory:
            return self.text
        return f"cd {shlex.quote(posixpath.relpath('/' + self.directory, '/' + directory))} && {self.text}"


def read_line(line: str, directory: str = "") -> list[Invocation]:
    """The commands of a plain line, in order. Empty for a line that is not plain, or that leaves the project."""
    if len(line) > MAX_LINE:
        return []
    line = DECORATION.sub("", line.strip()).replace("$(pwd)", "$PWD")
    if line.startswith("(") and line.endswith(")"):
        line = line[1:-1]
    invocations = []
    for command in plain_commands(line):
        if command.words[0] != "cd":
            invocations.append(_invocation(" ".join(command.typed), command.words, directory))
            continue
        directory = resolve(directory, command.words[-1])
        if len(command.words) != 2 or directory.startswith(("..", "/", "~", "$", "-")):
            return []
    return invocations


def resolve(directory: str, path: str) -> str:
    resolved = posixpath.normpath(posixpath.join(directory, path))
    return "" if resolved == "." else resolved


def is_test_path(word: str) -> bool:
    return bool(TEST_PATH.search(word)) and not SUPPORT_FILE.search(word)


def programs_of(line: str) -> list[list[str]]:
    """The commands of any line, plain or not, each starting with its program's bare name."""
    bare = (launched(command.words) for command in commands(line))
    return [[posixpath.basename(words[0]), *words[1:]] for words in bare if words]


def _invocation(text: str, words: list[str], directory: str) -> Invocation:
    typed, *arguments = real = launched(words) or ["export"]
    before = words[: len(words) - len(real)]
    variables = dict(word.split("=", 1) for word in before if is_assignment(word))
    launcher = [word for word in unwrapped(words)[: -len(real)] if not is_assignment(word)]
    if (script := script_of(words)) and script in arguments and "." in script:
        arguments.remove(script)
        launcher, typed = [*launcher, typed], script
    program = posixpath.basename(typed)
    if launcher[-1:] == ["-m"] and "." in program:
        program = program.rpartition(".")[2] + ".py"  # `python -m app.main` runs app/main.py
    program = SAME_PROGRAM.get(program, program)
    if program == "npm" and arguments[:1] == ["run"]:
        arguments = arguments[1:]
    if program == "make":
        variables |= dict(word.split("=", 1) for word in arguments if is_assignment(word))
        arguments = [word for word in arguments if not is_assignment(word)]
    return Invocation(text, directory, variables, " ".join([*launcher, typed]), program, *_arguments(arguments))


def _arguments(words: list[str]) -> tuple[list[str], dict[str, str]]:
    """Operands, and flags with their values. Flags that only change how output looks are left out."""
    operands, flags, open_flag = [], {}, ""
    for word in words:
        if word == "--" or COSMETIC_FLAG.fullmatch(word):
            open_flag = ""
        elif word.startswith("-"):
            name, equals, flags[name] = word.partition("=")
            open_flag = "" if equals or FLAG_WITHOUT_VALUE.fullmatch(word) else name
        elif open_flag and not is_test_path(word):
            flags[open_flag], open_flag = word, ""
        else:
            operands.append(word)
    return operands, flags


def only_looks(line: str) -> bool:
    return all(
        ONLY_LOOKS.fullmatch(words[0]) or {"--help", "--version"} & set(words) for words in programs_of(line)
    ) and not edits_source(line)


def only_reads(line: str) -> bool:
    """Whether all that the line prints is the text of files, of history or of a discussion."""
    return all(
        ONLY_LOOKS.fullmatch(program) and (program not in ("git", "gh") or bool(READS_RECORDS & set(arguments[:4])))
        for program, *arguments in programs_of(line)
    )


def installs(words: list[str]) -> bool:
    program, *arguments = launched(words) or [""]
    return bool(INSTALLS.match(" ".join([posixpath.basename(program), *arguments[:2]])))


def edits_source(line: str) -> bool:
    return not all(map(SCRATCH_FILE.search, written_files(line))) or any(map(_edits, programs_of(line)))


def _edits(words: list[str]) -> bool:
    program, *arguments = words
    if program in ("sed", "perl", "awk", "ruby"):
        return any(map(EDITS_IN_PLACE.fullmatch, arguments))
    if program == "git":
        return bool(GIT_EDITS & set(arguments[:3]))
    if program in ("cp", "mv", "rm", "ln", "touch"):
        return any(map(SOURCE_FILE.search, arguments))
    return bool(EDITORS.fullmatch(program)) or any(map(REWRITING_FLAG.match, arguments))
