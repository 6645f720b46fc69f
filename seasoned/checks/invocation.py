"""A shell line taken apart far enough to compare it with another."""

import posixpath
import re
import shlex
from dataclasses import dataclass

from seasoned.base.commands import simple_commands
from seasoned.checks.commands import launched, script_of
from seasoned.checks.shell import ASSIGNMENT, pieces

DECORATION = re.compile(r"""\s+2>&1|\s+[12&]?>\s*/dev/null|\s*&&\s*echo [\w '"!.-]*$""")
NO_LAUNCHER = re.compile(r"env|time|timeout|command|nice|\d\S*")  # these change nothing about what runs
SAME_PROGRAM = {"pnpm": "npm", "yarn": "npm", "bun": "npm", "gmake": "make", "gradlew": "gradle", "mvnw": "mvn"}
COSMETIC_FLAG = re.compile(r"-(?:v+|q+|s|r[a-zA-Z]+)|--(?:verbose|quiet|silent|no-header|(?:no-)?colou?r|tb)(?:=.*)?")
FLAG_WITHOUT_VALUE = re.compile(r"-[xlbuBO]|-j\d+|-race|--(?:no-.*|release|all.*|workspace|locked|offline|run)")
TEST_PATH = re.compile(
    r"::|(?:^|/)(?:tests?|specs?|__tests__)/[^.]*$|(?:^|[/_.])(?:test|spec)s?(?:[_.][^/]*)?\.(?!db|sqlite)\w+$"
)
SUPPORT_FILE = re.compile(r"\.(?:ini|cfg|toml|ya?ml|json|env|mk|conf|xml)$|config|settings|fixture|data|assets")
MAX_LINE = 400


@dataclass(frozen=True)
class Invocation:
    text: str  # as typed, less the `cd` before it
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
    for piece in pieces(line):
        # Pipes and `||` hide an exit status; the rest write files, or run text that cannot be read beforehand.
        if piece.then not in ("&&", ";") or piece.written != piece.text or re.search(r"`|\$\(|^!", piece.text):
            return []
        if piece.words[0] != "cd":
            invocations.append(_invocation(piece.text, piece.words, directory))
            continue
        directory = resolve(directory, piece.words[-1])
        if len(piece.words) != 2 or directory.startswith(("..", "/", "~", "$", "-")):
            return []
    return invocations


def resolve(directory: str, path: str) -> str:
    resolved = posixpath.normpath(posixpath.join(directory, path))
    return "" if resolved == "." else resolved


def is_test_path(word: str) -> bool:
    return bool(TEST_PATH.search(word)) and not SUPPORT_FILE.search(word)


def programs_of(line: str) -> list[list[str]]:
    """The commands of any line, plain or not, each starting with its program's bare name."""
    bare = map(launched, simple_commands(line))
    return [[posixpath.basename(words[0]), *words[1:]] for words in bare if words]


def _invocation(text: str, words: list[str], directory: str) -> Invocation:
    typed, *arguments = real = launched(words) or ["export"]
    before = words[: len(words) - len(real)]
    variables = dict(word.split("=", 1) for word in before if ASSIGNMENT.match(word))
    launcher = [word for word in before if not (ASSIGNMENT.match(word) or NO_LAUNCHER.fullmatch(word))]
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
        variables |= dict(word.split("=", 1) for word in arguments if ASSIGNMENT.match(word))
        arguments = [word for word in arguments if not ASSIGNMENT.match(word)]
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
