"""A shell line taken apart far enough to compare it with another."""

import posixpath
import re
import shlex
from dataclasses import dataclass

from seasoned.hook.commands import simple_commands

QUOTED = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.""")
SEGMENT = re.compile(rf"""(?:{QUOTED.pattern}|[^'"\\;&\n])+""")
DECORATION = re.compile(r"""\s+2>&1|\s+[12&]?>\s*/dev/null|\s*&&\s*echo [\w '"!.-]*$""")
# Pipes and `||` hide an exit status; the rest write files, or run text that cannot be read beforehand.
NOT_PLAIN = re.compile(r"[|<>()#!]|(?<!&)&(?!&)")
ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
PYTHON = r"(?:\S*/)?(?:python[\d.]*|py)"
LAUNCHER = re.compile(
    rf"(?:env|time|command|nice|timeout \d+\w?|xvfb-run(?: -a)?|npx(?: --no-install)?|bunx|{PYTHON} -m"
    r"|(?:uv|poetry|pipenv|pdm|hatch|rye|pixi|conda) run(?: (?:--extra|--group|--with|-n|-e) \S+| --\S+)*"
    r"|(?:bundle|pnpm|yarn|npm|mise) exec(?: --)?|direnv exec \.|dotenv(?: run| --)) "
)
INTERPRETER = re.compile(rf"{PYTHON}|(?:ba|z|da)?sh|node|ruby|perl|php|tsx|ts-node")
SAME_PROGRAM = {"pnpm": "npm", "yarn": "npm", "bun": "npm", "gmake": "make", "gradlew": "gradle", "mvnw": "mvn"}
COSMETIC_FLAG = re.compile(r"-(?:v+|q+|s|r[a-zA-Z]+)|--(?:verbose|quiet|silent|no-header|(?:no-)?colou?r|tb)(?:=.*)?")
FLAG_WITHOUT_VALUE = re.compile(r"-[xlbuBO]|-j\d+|-race|--(?:no-.*|release|all.*|workspace|locked|offline|run)")
TEST_PATH = re.compile(r"::|(?:^|/)(?:tests?|specs?|__tests__)/[^.]*$|(?:^|[/_.])(?:test|spec)s?(?:[_.][^/]*)?\.\w+$")
SETTINGS_FILE = re.compile(r"\.(?:ini|cfg|toml|ya?ml|json|env|mk|conf|xml)$|config|settings")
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
    line = DECORATION.sub("", line.replace("\\\n", " ").strip()).replace("$(pwd)", "$PWD")
    if line.startswith("(") and line.endswith(")"):
        line = line[1:-1]
    if "`" in line or "$(" in line or NOT_PLAIN.search(QUOTED.sub("x", line)):
        return []
    invocations = []
    for text in filter(None, map(str.strip, SEGMENT.findall(line))):
        try:
            words = shlex.split(text)
        except ValueError:
            return []
        if words[0] != "cd":
            invocations.append(_invocation(text, words, directory))
        elif len(words) != 2 or (directory := resolve(directory, words[1])).startswith(("..", "/", "~", "$", "-")):
            return []
    return invocations


def resolve(directory: str, path: str) -> str:
    resolved = posixpath.normpath(posixpath.join(directory, path))
    return "" if resolved == "." else resolved


def is_test_path(word: str) -> bool:
    return bool(TEST_PATH.search(word)) and not SETTINGS_FILE.search(word)


def programs_of(line: str) -> list[list[str]]:
    """The commands of any line, plain or not, each starting with its program's bare name."""
    bare = (_without_launcher(words)[2] for words in simple_commands(line))
    return [[posixpath.basename(words[0]), *words[1:]] for words in bare if words]


def _invocation(text: str, words: list[str], directory: str) -> Invocation:
    variables, launcher, words = _without_launcher(words)
    typed, *arguments = words or ["export"]
    script = next((word for word in arguments if not word.startswith("-")), None)
    if INTERPRETER.fullmatch(typed) and script and "." in script and not {"-c", "-e", "-m"} & set(arguments):
        arguments.remove(script)
        launcher, typed = [*launcher, typed], script
    program = posixpath.basename(typed)
    program = SAME_PROGRAM.get(program, program)
    if program == "npm" and arguments[:1] == ["run"]:
        arguments = arguments[1:]
    if program == "make":
        variables |= dict(word.split("=", 1) for word in arguments if ASSIGNMENT.match(word))
        arguments = [word for word in arguments if not ASSIGNMENT.match(word)]
    return Invocation(text, directory, variables, " ".join([*launcher, typed]), program, *_arguments(arguments))


def _without_launcher(words: list[str]) -> tuple[dict[str, str], list[str], list[str]]:
    variables, launcher = {}, []
    while words:
        if ASSIGNMENT.match(words[0]):
            name, variables[name] = words[0].split("=", 1)
            length = 1
        elif found := LAUNCHER.match(" ".join(words[:12]) + " "):
            length = len(found[0].split())
            if words[0] not in ("env", "time", "timeout", "command", "nice"):
                launcher += words[:length]
        else:
            break
        words = words[length:]
    return variables, launcher, words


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
