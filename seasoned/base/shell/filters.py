"""Tells what becomes of a command's output: whether its errors would be seen, and whose the line's output is."""

import re

from seasoned.base.shell import Command, commands, launched, parse, program_name

_GREPS = {"grep", "egrep", "rg", "select-string", "sls", "findstr"}
_KEEPS_THE_END = {"tail", "cat", "tee", "sort", "uniq", "cut", "tr", "select-object", "out-string", "tee-object"}
_PRINTS_NO_ERRORS = {
    *_GREPS,
    *_KEEPS_THE_END,
    *"head wc cd pushd popd set-location echo export set true source .".split(),
}


def prints_alone(ran: list[Command], line: str) -> bool:
    """Whether an error in the line's output can only be from these commands."""
    return all(each in ran or _name(each) in _PRINTS_NO_ERRORS for each in commands(line))


def would_show_errors(command: Command, line: str, exit_code: int | None, output: str) -> bool:
    """Whether the command ran to its end, and any error that it printed would be in the line's output."""
    pipelines, steps = parse(line).pipelines, None
    for before, pipeline in zip([None, *pipelines], pipelines, strict=False):
        if pipeline.commands[0] is command and pipeline.then != "&" and not (before and before.then == "||"):
            steps = [each for each in pipeline.commands if isinstance(each, Command)]
    if not steps or any(each.operator in (">", ">>", "1>", "&>", "&>>") for step in steps for each in step.redirects):
        return False
    earlier = commands(line)[: commands(line).index(command)]
    has_run = exit_code == 0 or (exit_code is not None and all(_name(each) in _PRINTS_NO_ERRORS for each in earlier))
    return has_run and all(_lets_errors_through(each, output) for each in steps[1:])


def _lets_errors_through(command: Command, output: str) -> bool:
    name, arguments = _name(command), " ".join(command.words[1:])
    if name == "head" or "-first" in arguments.lower():
        limit = re.search(r"\d{1,9}", arguments)
        return len(output.splitlines()) < (int(limit[0]) if limit else 10)
    if name == "wc" or (name in _GREPS and re.search(r"(?:^| )-[a-zA-Z]*[cq]", arguments) and name != "select-string"):
        return output.strip() == "0" and (name == "wc" or bool(re.search(r"(?i)err|fail", arguments)))
    if name in _GREPS:
        return bool(re.search(r"(?i)err|fail|(?:^| )-[a-z]*v", arguments))
    return name in _KEEPS_THE_END


def _name(command: Command) -> str:
    return program_name((launched(command.words) or ["true"])[0]).lower()
