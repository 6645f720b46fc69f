"""Finds what keeps us from following a line's exit status: commands that redefine the shell, or run unseen text."""

import posixpath
import re
from collections.abc import Iterator

from seasoned.base.shell import Command, Compound, Pipeline, expands, launched, parse, program_name, walk, written_files
from seasoned.base.shell.check_kinds import INTERPRETER, inline_code, is_check, kind_of, script_of
from seasoned.base.shell.launchers import POSIX_SHELLS, WINDOWS_SHELLS, shell_options, shell_script
from seasoned.checks.roles import CommandRole, role_of

MAX_COMMANDS = 100
_CHANGES_THE_SHELL = set(
    "eval alias unalias shopt setopt unsetopt emulate enable hash return break continue coproc let typeset logout "
    "bye disown".split()
)
_MAY_LOSE_A_STATUS = set(
    "setsid script watch tmux screen at batch daemon su runuser pdb cProfile profile trace fish csh tcsh nu "
    "expect".split()
)
_HARMLESS_OPTIONS = set(
    "c e l u x v a f E errexit nounset xtrace verbose pipefail errtrace allexport noglob -login -norc -noprofile "
    "-posix".split()
)
_HARMLESS_EXPANSION = re.compile(r"\$(?:PWD|HOME|PATH)\b|\$\{(?:PWD|HOME|PATH)\}|\$\(pwd\)")
_ONLY_HANDLES_TEXT = set("echo printf grep egrep fgrep rg ag cat tee test [ [[ diff cmp".split())
_CODE_STARTS_A_COMMAND = re.compile(
    r"\b(?:system2?|popen\d?|spawn\w*|shell_exec|passthru|os\.execute|Deno\.Command|Open3\.\w+)(?: *\(| +[\"'$@q])"
    r"|\bexec(?:File)?\([\"'`]|\bsubprocess\b(?!.*check_(?:call|output))|\bpytest\.main\b|\bqx\W|%x[({]"
    r"|\|&?\s*getline\b|\bprintf?\b[^;}]{0,200}\|&?\s*\"|^s/[^/]*/.*/[gip]*e[gip]*$",  # awk's pipes, and sed's flag
    re.S,
)
# How languages and editors hand a line to the shell: backquotes, `!`, sqlite's `.shell`, sed's `e`, Tcl's `exec`.
_SHELL_ESCAPE = re.compile(r"(?m)(?:`|(?:^|[=:\s])!|\.(?:shell|system) |(?:^|;)[\d$]*e |\bexec )([^`\n}\]]+)")
_CODE_CATCHES_ALL = re.compile(r"except\s*(?::|\(?(?:(?:Base)?Exception|AssertionError|SystemExit)\b)|catch\s*[({]")
_CODE_REPORTS = re.compile(r"check=True|\bassert\b|\braise\b|\bthrow\b|exit\((?!0?\)|os\.system)")
_CODE_NEVER_FAILS = re.compile(r"exit=False|_exit\(0\)|\bsuppress\(|uncaughtException|excepthook")


def why_unreadable(line: str) -> str | None:
    """The reason, as a clause. None if we can follow the whole line."""
    parsed = parse(line)
    if parsed.problem:
        return parsed.problem
    found = list(walk(parsed.pipelines))
    if len(found) > MAX_COMMANDS:
        return f"it has more than {MAX_COMMANDS} commands"
    written = set(map(posixpath.normpath, written_files(line)))
    for command in found:
        if posixpath.normpath(script_of(command.words) or "") in written:
            return "it writes the script that it runs"
    return next(_obstacles(parsed.pipelines, "bash"), None)


def _obstacles(pipelines: list[Pipeline], shell: str) -> Iterator[str]:
    if shell in ("zsh", "ksh", "mksh") and any(map(_may_stay_in_the_shell, pipelines)):
        yield f"`{shell}` does not run its pipes and jobs as bash does"
    for node in (node for pipeline in pipelines for node in pipeline.commands):
        command = node if isinstance(node, Command) else node.header
        for inner in command.substitutions:
            yield from _obstacles(inner, shell)
        if shell != "bash" and _means_something_else(command, shell):
            yield f"`{shell}` does not read all of it as bash does"
        if isinstance(node, Compound):
            if node.kind in ("function", "select"):
                yield f"it has a shell {node.kind}"
            for part in node.parts:
                yield from _obstacles(part, shell)
        elif words := launched(command.words):
            yield from _in_command(command, words)
            yield from _obstacles(command.script or [], program_name(words[0]))


def _may_stay_in_the_shell(pipeline: Pipeline) -> bool:
    """zsh runs the end of a pipe in the shell itself, and also the `a` of `a && b &`, so an `exit` there ends it."""
    last = pipeline.commands[-1]
    is_program = isinstance(last, Command) and launched(last.words) and not {"exit", "exec", "set"} & set(last.words)
    return pipeline.then == "&" or (len(pipeline.commands) > 1 and not is_program)


def _means_something_else(command: Command, shell: str) -> bool:
    """To dash, `pytest &> log` starts pytest in the background, and `[[` is a missing program."""
    is_test = command.words[:1] in (["test"], ["["])
    if is_test and "==" in command.words:
        return True
    redirects_both = any(redirect.operator.startswith("&") for redirect in command.redirects)
    return shell != "zsh" and (redirects_both or command.words[:1] in (["[["], ["(("]))


def _in_command(command: Command, words: list[str]) -> Iterator[str]:
    name, typed = program_name(words[0]), command.typed[-len(words) :]
    if expands(typed[0]) and (set(name) & set("$`)}") or "/" not in words[0]):
        yield "the name of a program comes from a variable"
    elif name in WINDOWS_SHELLS and not script_of(words):
        if not _is_one_chain(command.script or []):
            yield f"`{name}` does not read all of it as bash does"
    elif _starts_commands_itself(command, words):
        yield f"`{name}` may not pass on the exit status of the commands that it starts"
    elif (name in _CHANGES_THE_SHELL or name in _MAY_LOSE_A_STATUS) and not script_of(words):
        yield f"it uses `{name}`"
    elif name in ("exit", "set") and (words != command.words or words[0] != name):
        yield f"`{name}` is run as a program"
    elif name == "env" and any(word.startswith(("-S", "--split")) for word in words):
        yield "it uses `env -S`"
    elif name == "trap" and not _only_cleans_up(words[1:2]):
        yield "a trap may replace the exit status"
    elif name == "set" or name in POSIX_SHELLS:
        yield from _in_shell(command, words, typed)
    elif INTERPRETER.fullmatch(name) and role_of(command) == CommandRole.PROGRAM and not script_of(words):
        only_tells_its_version = words[1:] in (["--version"], ["-V"]) or words == ["node", "-v"]
        yield from () if only_tells_its_version else _in_code(name, inline_code(command))


def _is_one_chain(pipelines: list[Pipeline]) -> bool:
    """Plain commands joined by `&&` mean the same to every shell."""
    nodes = [node for pipeline in pipelines for node in pipeline.commands]
    is_plain = all(isinstance(node, Command) and not re.search(r"[$%`]", " ".join(node.typed)) for node in nodes)
    return is_plain and 0 < len(nodes) == len(pipelines) and all(each.then == "&&" for each in pipelines[:-1])


def _starts_commands_itself(command: Command, words: list[str]) -> bool:
    """Whether text that a program is given, in whatever language, runs commands and may drop their status."""
    if command.script is not None or kind_of(words) or program_name(words[0]) in _ONLY_HANDLES_TEXT:
        return False
    if role_of(command) == CommandRole.TEST:  # a wrapper, which is followed into the check that it starts
        return False
    given = (each.target if each.operator == "<<<" else each.document or "" for each in command.redirects)
    for text in [*words[1:], *given]:
        if _goes_unreported(_CODE_STARTS_A_COMMAND, text) or any(map(is_check, _SHELL_ESCAPE.findall(text))):
            return True
    return False


def _goes_unreported(risk: re.Pattern[str], code: str) -> bool:
    found = risk.search(code)
    return bool(found and not _CODE_REPORTS.search(code[max(0, found.start() - 12) :]))


def _in_shell(command: Command, words: list[str], typed: list[str]) -> Iterator[str]:
    options, operands = shell_options(words)
    runs_a_file = words[0] != "set" and command.script is None
    if runs_a_file and not operands and not {"--version", "--help"} & set(options):
        yield "a shell reads its commands from its input"
    elif runs_a_file and operands and (operands[0] in ("-", "/dev/stdin") or "-s" in options or command.substitutions):
        yield "a shell reads its commands from another command"
    elif runs_a_file and "-n" in options and kind_of(words):
        yield "`-n` keeps the shell from running the script"
    elif not runs_a_file and (odd := [option for option in options if option[1:] not in _HARMLESS_OPTIONS]):
        yield f"it sets the shell option `{odd[0]}`"
    elif words[0] == "set" and any(map(expands, typed)):
        yield "a shell option comes from a variable"
    elif shell_script(words) is not None and expands(_HARMLESS_EXPANSION.sub("", typed[-len(operands)])):
        yield "the outer shell fills in a part of the script"


def _in_code(interpreter: str, code: str | None) -> Iterator[str]:
    if code is None:
        yield f"`{interpreter}` reads its code from its input"
    elif _CODE_NEVER_FAILS.search(code) or _goes_unreported(_CODE_CATCHES_ALL, code):
        yield "its code may ignore a failure"


def _only_cleans_up(action: list[str]) -> bool:
    parsed = parse(" ".join(action))
    found = [command for command in walk(parsed.pipelines) if command.words]
    names = {word for command in found for word in command.words}
    harmless = all(role_of(command) <= CommandRole.MINOR and command.script is None for command in found)
    return not parsed.problem and harmless and not names & {"exit", "exec", "set", "trap", "source", "."}
