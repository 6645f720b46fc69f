"""Says what part each command plays in a line that is given as a check, and which commands must be able to fail it."""

import re
from enum import IntEnum

from seasoned.base.shell import Command, Compound, Pipeline, expands, launched, program_name, walk
from seasoned.base.shell.check_kinds import INTERPRETER, inline_code, kind_of, script_of, wrapped_line
from seasoned.base.shell.invocation import installs


class CommandRole(IntEnum):
    """Ordered by how much a command's exit status says about the work."""

    INERT = 0  # `echo ok`, `X=1`, `test $? = 0`
    SETUP = 1  # `cd x`, `git status`
    MINOR = 2  # `ls dist/app.js`, `npm ci`: a check only in a line that has nothing better
    ASSERTION = 3  # `grep -q x file`: a line may ask for either answer
    PROGRAM = 4  # anything that we do not know
    LINT_OR_BUILD = 5
    TEST = 6


_ROLES = {
    name: role
    for role, names in {
        CommandRole.INERT: "true : echo printf pwd sleep exit set yes seq wait",
        CommandRole.SETUP: "cd pushd popd export unset source . exec trap umask ulimit mkdir rmdir rm cp mv ln "
        "touch chmod mktemp date whoami id uname hostname nproc env printenv clear sync kill pkill ps df free "
        "tee tr read shift local declare readonly deactivate basename dirname tree find",
        CommandRole.MINOR: "false ls cat head tail wc stat file du sed awk gawk mawk nawk sort uniq cut nl less "
        "more column jq yq xxd od strings realpath readlink which type command",
        CommandRole.ASSERTION: "grep egrep fgrep rg ag test [ [[ (( diff cmp",
    }.items()
    for name in names.split()
}
_GIT_ASSERTS = {"--exit-code", "--quiet", "--check", "--error-unmatch", "--verify", "grep", "check-ignore"}
_CODE_CAN_FAIL = re.compile(r"import|require|assert|raise|throw|exit|die|open|exec|eval|load|parse|include|system|use ")
_TESTS_A_FILE = re.compile(r"-[bcdefghkprsuwxLS]|-[no]t|-ef")
_SAVED_STATUS = re.compile(r'"?\$\{?(?:\?|PIPESTATUS\b)')


def role_of(command: Command) -> CommandRole:
    words = launched(command.words)
    if not words or command.script is not None:  # the commands of a script have roles of their own
        return CommandRole.INERT
    if kind := kind_of(words):
        return CommandRole.TEST if kind == "test" else CommandRole.LINT_OR_BUILD
    name, arguments = program_name(words[0]), words[1:]
    if _only_describes_itself(words):
        return CommandRole.SETUP
    if name == "git":
        return CommandRole.ASSERTION if _GIT_ASSERTS.intersection(arguments) else CommandRole.SETUP
    if name in ("test", "[", "[[", "(("):
        return CommandRole.ASSERTION if _tests_something(command) else CommandRole.INERT
    if (name in ("jq", "yq") and "-e" in arguments) or (name.endswith("awk") and "exit" in " ".join(arguments)):
        return CommandRole.ASSERTION
    if name == "find" and "+" in arguments:
        return CommandRole.PROGRAM
    if (role := _ROLES.get(name)) is not None and not (words[0].startswith(".") and "/" in words[0]):
        names_nothing = all(word.startswith("-") or word in (".", "/dev/null") for word in arguments)
        return CommandRole.SETUP if role == CommandRole.MINOR and name != "false" and names_nothing else role
    if installs(words) and name not in ("go", "cargo"):  # those also compile the project
        return CommandRole.MINOR
    if (code := inline_code(command)) is not None and not _CODE_CAN_FAIL.search(code):
        return CommandRole.INERT
    return CommandRole.TEST if wrapped_line(words) else CommandRole.PROGRAM


def _only_describes_itself(words: list[str]) -> bool:
    """`pytest --help` and `node --version` run nothing of the project's. `./cli --help` does."""
    bare = [word for word in words if word not in ("--version", "-V", "--help", "-h")]
    if len(bare) == len(words) or not bare:
        return False
    is_tool = len(bare) == 1 and ("--version" in words or INTERPRETER.fullmatch(program_name(bare[0])))
    return bool(kind_of(bare)) or bool(is_tool and not script_of(bare))


def _tests_something(command: Command) -> bool:
    """False for a comparison of constants, and for one that only passes an earlier exit status on."""
    if any(map(_SAVED_STATUS.match, command.typed)):
        return False
    tests_a_file = any(map(_TESTS_A_FILE.fullmatch, command.words)) and not {".", "/"} & set(command.words)
    return tests_a_file or any(map(expands, command.typed))


class CommandRoles:
    """The roles of one line's commands, each seen in its place in the line."""

    def __init__(self, pipelines: list[Pipeline]) -> None:
        self.of = {command: role_of(command) for command in walk(pipelines)}
        self._guards: set[Command] = set()
        self._status_variables: set[str] = set()
        self._in_background: list[Command] = []
        self._place(pipelines, is_condition=False)
        if any(role >= CommandRole.ASSERTION and each not in self._in_background for each, role in self.of.items()):
            self._demote(self._in_background)  # a server that the rest of the line talks to
        self.highest = max(self.of.values(), default=CommandRole.INERT)

    def deciding(self) -> set[Command]:
        """The commands whose result the line must not lose."""
        found, program_follows = set(), False
        for command, role in reversed(self.of.items()):
            only_guards = program_follows and command in self._guards  # as in `test -d build || make`
            is_best = role == self.highest == CommandRole.MINOR
            if role >= CommandRole.PROGRAM or is_best or (role == CommandRole.ASSERTION and not only_guards):
                found.add(command)
            program_follows = program_follows or role >= CommandRole.PROGRAM
        return found

    def parts(self) -> tuple[set[Command], set[Command], set[Command]]:
        """The commands of the highest role, the deciding programs, and the other deciding commands."""
        deciding = self.deciding()
        programs = {command for command in deciding if self.of[command] >= CommandRole.PROGRAM}
        return {command for command, role in self.of.items() if role == self.highest}, programs, deciding - programs

    def _place(self, pipelines: list[Pipeline], *, is_condition: bool) -> None:
        for pipeline in pipelines:
            if is_condition or pipeline.then in ("&&", "||"):
                self._guards.update(walk([pipeline]))
            if pipeline.then == "&":
                self._in_background += walk([pipeline])
            for node in pipeline.commands:
                self._place_inside(node)
            self._place_pipe([node for node in pipeline.commands if isinstance(node, Command)])

    def _place_inside(self, node: Command | Compound) -> None:
        command = node if isinstance(node, Command) else node.header
        self._note_saved_status(command)
        for inner in command.substitutions:
            self._place(inner, is_condition=False)
            if self.of[command] != CommandRole.INERT or isinstance(node, Compound):  # its output is an argument
                self._demote(list(walk(inner)))
        if isinstance(node, Command):
            self._place(node.script or [], is_condition=False)
            return
        for number, part in enumerate(node.parts):
            opens_a_body = node.kind in ("if", "while", "until") and number % 2 == 0 and number + 1 < len(node.parts)
            self._place(part, is_condition=opens_a_body)

    def _note_saved_status(self, command: Command) -> None:
        """After `status=$?` or `failed=1`, a test of that variable is bookkeeping and no assertion."""
        for typed in command.typed:
            name, equals, value = typed.partition("=")
            if equals and (value.isdecimal() or _SAVED_STATUS.match(value)):
                self._status_variables.add(name)
            elif (
                self.of[command] == CommandRole.ASSERTION
                and expands(typed)
                and typed.strip('"${}') in self._status_variables
            ):
                self.of[command] = CommandRole.INERT

    def _place_pipe(self, piped: list[Command]) -> None:
        for number, command in enumerate(piped[1:], 1):
            feeding = piped[:number]
            if self.of[command] == CommandRole.MINOR:
                self.of[command] = CommandRole.SETUP  # a filter
            elif self.of[command] == CommandRole.ASSERTION:
                if all(self.of[each] == CommandRole.INERT and _is_constant(each) for each in feeding):
                    self.of[command] = CommandRole.INERT
                # A plain `grep` may only shorten what a program prints. A quiet one, or a `diff`, judges it.
                judges = not re.search(r"grep|rg|ag", command.words[0]) or _has_quiet_option(command)
                self._demote([each for each in feeding if judges or self.of[each] < CommandRole.PROGRAM])

    def _demote(self, commands: list[Command]) -> None:
        """These only serve another command, unless they are known to be checks."""
        for command in commands:
            if self.of[command] <= CommandRole.PROGRAM:
                self.of[command] = min(self.of[command], CommandRole.SETUP)


def _is_constant(command: Command) -> bool:
    return command.script is None and not any(map(expands, command.typed))


def _has_quiet_option(command: Command) -> bool:
    options = "".join(word for word in command.words if re.fullmatch(r"-[a-zA-Z]+", word))
    return ("q" in options or "x" in options or "--quiet" in command.words) and "v" not in options
