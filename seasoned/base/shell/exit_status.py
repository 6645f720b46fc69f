"""Follows every way in which a shell may run a line, to find what can have happened when the line exits 0.

A command may pass or fail, so a line has many runs. Runs that look alike are merged into one state, and each state
remembers the result of just one deciding command. That keeps the states few, and still finds every lost result.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from seasoned.base.shell import Command, Compound, Pipeline, is_assignment, launched, program_name
from seasoned.base.shell.launchers import POSIX_SHELLS, shell_options

MAX_STEPS = 200_000
_FIRST_IN_PIPE = "PIPESTATUS[0]"
_VARIABLE = re.compile(r'("?)\$(?:(\?|\w+)|\{(\?|\w+|PIPESTATUS\[0\])(?::-\d+)?\})\1')
_SETS_VARIABLES = {"export", "unset", "read", "declare", "local", "readonly", "printf", "source", ".", "(("}
_COMPARISONS = {"-eq": True, "=": True, "==": True, "-ne": False, "!=": False}  # whether it asks for equality


class TooComplexError(Exception):
    """The line has more runs than we follow."""


class State(NamedTuple):
    failed: bool = False  # `$?` is not 0
    witness: tuple[Command, bool] | None = None  # a deciding command that ran, and whether it failed
    checked: bool = False  # one of the line's checks has run
    exited: bool = False
    errexit: bool = False
    pipefail: bool = False
    variables: frozenset[tuple[str, bool]] = frozenset()  # those that hold a status, and whether it is not 0


class ShellState(NamedTuple):
    is_bash: bool = True
    is_condition: bool = False  # here `set -e` has no effect


class Passes(NamedTuple):
    """What can have happened when a line exits 0."""

    lost: set[Command]  # the deciding commands whose result may have been ignored
    skips_the_check: bool


def possible_passes(
    pipelines: list[Pipeline], checks: set[Command], programs: set[Command], assertions: set[Command]
) -> Passes:
    """One of `checks` has to run. `programs` must pass, and of `assertions` the line may ask for either result."""
    simulation = _Simulation(checks, programs | assertions)
    ends = [end for end in simulation.sequence(pipelines, {State()}, ShellState()) if not end.failed]
    witnesses = {end.witness for end in ends if end.witness}
    lost = {
        command
        for command, failed in witnesses
        # A line may ask for an assertion to fail, as `! grep -q TODO file` does. It must not accept both results.
        if failed and (command in programs or (command, False) in witnesses or command.words == ["false"])
    }
    return Passes(lost, any(not end.checked for end in ends))


def can_pass(pipelines: list[Pipeline], check: Command, later: Command | None = None) -> bool:
    """Whether the line has a run in which the check passes, and the `later` command runs too. In doubt it has."""
    if check.script is not None or not pipelines[1:]:
        return True
    try:
        ends = _Simulation({later} if later else set(), {check}).sequence(pipelines, {State()}, ShellState())
    except TooComplexError:
        return True
    return any(end.witness == (check, False) for end in [each for each in ends if each.checked] or ends)


class _Simulation:
    def __init__(self, checks: set[Command], deciding: set[Command]) -> None:
        self._checks, self._deciding, self._steps = checks, deciding, 0

    def sequence(self, pipelines: list[Pipeline], states: set[State], context: ShellState) -> set[State]:
        chain: list[Pipeline] = []
        for pipeline in pipelines:
            chain.append(pipeline)
            if pipeline.then in ("&&", "||"):
                continue
            live, states = _split(states)
            if pipeline.then == "&":
                for state in live:
                    ends = _returned(state, self._chain(chain, {state}, context))
                    states |= {end._replace(failed=False, checked=state.checked) for end in ends}
            else:
                states |= self._chain(chain, live, context)
            chain = []
        return states

    def _chain(self, chain: list[Pipeline], states: set[State], context: ShellState) -> set[State]:
        """Pipelines joined by `&&` and `||`."""
        joint = ";"
        for pipeline in chain:
            running = {each for each in states if not each.exited and (joint == ";" or each.failed == (joint == "||"))}
            is_condition = context.is_condition or pipeline is not chain[-1] or pipeline.negated
            inner = context._replace(is_condition=is_condition)
            states = (states - running) | {end for state in running for end in self._pipeline(pipeline, state, inner)}
            joint = pipeline.then
        return states

    def _pipeline(self, pipeline: Pipeline, state: State, context: ShellState) -> set[State]:
        first, *rest = pipeline.commands
        if rest:
            ends = self._pipe(pipeline.commands, state, context)
        else:
            ends = {_with_variable(end, _FIRST_IN_PIPE, None) for end in self._node(first, state, context)}
        if pipeline.negated:
            return {end if end.exited else end._replace(failed=not end.failed) for end in ends}
        if context.is_condition or (not rest and isinstance(first, Compound) and first.kind != "("):
            return ends
        stopped = {end._replace(exited=True) if end.errexit and end.failed else end for end in ends}
        # The bash of macOS goes on after a subshell or a `[[` has failed, despite `set -e`.
        may_go_on = not rest and (isinstance(first, Compound) or first.words[:1] in (["[["], ["(("]))
        return stopped | ends if may_go_on else stopped

    def _pipe(self, nodes: list[Command | Compound], state: State, context: ShellState) -> set[State]:
        ends = {state}
        for number, node in enumerate(nodes):
            following = set()
            for before in ends:
                start = before._replace(failed=state.failed, variables=state.variables)
                for end in _returned(before, self._node(node, start, context)):
                    if number == 0 and context.is_bash:
                        end = _with_variable(end, _FIRST_IN_PIPE, end.failed)
                    following.add(end._replace(failed=True) if number and state.pipefail and before.failed else end)
            ends = following
        return ends

    def _node(self, node: Command | Compound, state: State, context: ShellState) -> set[State]:
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise TooComplexError
        command, states = node if isinstance(node, Command) else node.header, {state}
        for inner in command.substitutions:  # only some shells hand `set -e` on to these
            starts = {each._replace(errexit=errexit) for each in states for errexit in (False, state.errexit)}
            states = _returned(state, self.sequence(inner, starts, context))
        if any("$((" in typed or ":=" in typed for typed in command.typed):
            states = {each._replace(variables=frozenset()) for each in states}
        if isinstance(node, Compound):
            return self._compound(node, states, context)
        return {end for each in states for end in self._command(node, each, context)}

    def _compound(self, node: Compound, states: set[State], context: ShellState) -> set[State]:
        if node.kind == "(":
            return {end for each in states for end in _returned(each, self.sequence(node.parts[0], {each}, context))}
        if node.kind == "{":
            return self.sequence(node.parts[0], states, context)
        if node.kind == "if":
            return self._conditional(node.parts, states, context)
        if node.kind == "case":
            return _passing(states).union(*(self.sequence(part, _either(states), context) for part in node.parts))
        return self._loop(node, states, context)

    def _conditional(self, parts: list[list[Pipeline]], states: set[State], context: ShellState) -> set[State]:
        ends: set[State] = set()
        for condition, body in zip(parts[::2], parts[1::2], strict=False):
            live, exited = _split(self.sequence(condition, states, context._replace(is_condition=True)))
            states = {each for each in live if each.failed}
            ends |= exited | self.sequence(body, live - states, context)
        return ends | (self.sequence(parts[-1], states, context) if len(parts) % 2 else _passing(states))

    def _loop(self, node: Compound, states: set[State], context: ShellState) -> set[State]:
        listed = node.header.listed
        surely_runs = node.kind == "for" and any(not set("$`") & set(word) for word in listed[2:])
        ends = _passing(states) if node.kind == "for" and not surely_runs else set()
        seen, is_first = set[State](), True
        while states:
            if node.kind == "for":
                entering = {_with_variable(each, listed[0], None) for each in states} if listed else states
            else:
                entering = set()
                for before in states:
                    for each in self.sequence(node.parts[0], {before}, context._replace(is_condition=True)):
                        if each.exited:
                            ends.add(each)
                        elif each.failed == (node.kind == "until"):
                            entering.add(each)
                        else:  # a loop ends with the status of its body
                            ends.add(each._replace(failed=before.failed and not is_first))
            live, exited = _split(self.sequence(node.parts[-1], entering, context))
            ends |= exited | (live if node.kind == "for" else set())
            states, seen, is_first = live - seen, seen | live, False
        return ends

    def _command(self, command: Command, state: State, context: ShellState) -> set[State]:
        words = launched(command.words)
        if not words:
            return {self._assigned(command, state)}
        name = program_name(words[0])
        if name == "exit":
            status = _value(command.typed[1], state) if command.typed[1:] else state.failed
            return {end._replace(exited=True) for end in _with_status(state, status)}
        if name == "set":
            return {_with_options(state, shell_options(words)[0])._replace(failed=False)}
        if command.script is not None:
            options = shell_options(words)[0] if name in POSIX_SHELLS else []
            start = _with_options(State(witness=state.witness, checked=state.checked), options)
            ends = _returned(state, self.sequence(command.script, {start}, ShellState(is_bash=name == "bash")))
            ends.add(state._replace(failed=True))  # the shell may not even start
        else:
            ends = self._ran(command, state, _known_status(command, state))
        if name in _SETS_VARIABLES and (name != "printf" or "-v" in words):
            ends = {end._replace(variables=frozenset()) for end in ends}
        replaces_the_shell = "exec" in command.words[: -len(words)]
        return {end._replace(exited=True) for end in ends} if replaces_the_shell else ends

    def _ran(self, command: Command, state: State, status: bool | None) -> set[State]:
        checked = state.checked or command in self._checks
        ends = _with_status(state._replace(checked=checked), status)
        if command in self._deciding and not state.witness:
            ends |= {end._replace(witness=(command, end.failed)) for end in ends}
        return ends

    def _assigned(self, command: Command, state: State) -> State:
        for typed in filter(is_assignment, command.typed):
            name, _, value = typed.partition("=")
            is_plain = not command.substitutions and not name.endswith("+")
            state = _with_variable(state, name.removesuffix("+"), _value(value, state) if is_plain else None)
        return state if command.substitutions else state._replace(failed=False)


def _split(states: set[State]) -> tuple[set[State], set[State]]:
    """Those that go on, and those whose shell has exited."""
    live = {state for state in states if not state.exited}
    return live, states - live


def _passing(states: set[State]) -> set[State]:
    return {state._replace(failed=False) for state in states}


def _either(states: set[State]) -> set[State]:
    return {end for state in states for end in _with_status(state, None)}


def _returned(parent: State, ends: Iterable[State]) -> set[State]:
    """What a shell learns from a subshell: its exit status, but not its options or variables."""
    return {parent._replace(failed=end.failed, witness=end.witness, checked=end.checked) for end in ends}


def _with_status(state: State, failed: bool | None) -> set[State]:
    return {state._replace(failed=each) for each in ((False, True) if failed is None else (failed,))}


def _with_variable(state: State, name: str, failed: bool | None) -> State:
    others = frozenset(pair for pair in state.variables if pair[0] != name)
    return state._replace(variables=others if failed is None else others | {(name, failed)})


def _with_options(state: State, options: list[str]) -> State:
    for option in options:
        if option[1:] in ("e", "errexit"):
            state = state._replace(errexit=option[0] == "-")
        elif option[1:] == "pipefail":
            state = state._replace(pipefail=option[0] == "-")
    return state


def _value(typed: str, state: State) -> bool | None:
    """Whether a word stands for a status other than 0. None if we cannot tell."""
    if re.fullmatch(r"[0-9]{1,3}", number := typed.strip("'\"")):
        return int(number) != 0 if int(number) < 256 else None
    if not (variable := _VARIABLE.fullmatch(typed)):
        return None
    name = variable[2] or variable[3]
    return state.failed if name == "?" else dict(state.variables).get(name)


def _known_status(command: Command, state: State) -> bool | None:
    """Whether `true`, `false` or a comparison of a status with a number fails. None for any other command."""
    if command.words in (["true"], [":"], ["false"]):
        return command.words == ["false"]
    name, *operands = [typed for typed in command.typed if typed not in ("]", "]]")] or [""]
    if name not in ("test", "[", "[[") or len(operands) != 3:
        return None
    left, operator, right = _value(operands[0], state), operands[1], _value(operands[2], state)
    if operator == "-gt" and right is False:
        operator = "-ne"
    if left is None or right is None or (left and right) or operator not in _COMPARISONS:
        return None
    return (left == right) != _COMPARISONS[operator]
