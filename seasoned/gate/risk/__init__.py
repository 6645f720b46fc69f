"""The one decider of risk: what speaks against running a line, or against giving a text to an agent.

A list of dangers always misses one, so a command must be shown harmless. It is if it only looks, checks, formats or
commits locally, or if it has run in the sandbox. Even then it must show nothing that a sandbox would hide.
"""

import re
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from seasoned.gate.risk.dangers import REMOTE_ADDRESS, TELLING_PROGRAMS, effect_of, reach_of
from seasoned.gate.risk.harmless import doubt_about
from seasoned.gate.risk.hazards import hazards_in, hidden_text_in
from seasoned.gate.wording import CODE, code_in
from seasoned.memory.skill_file import PLACEHOLDER

RiskKind = Literal[
    "effect",  # it visibly acts outside the checkout, or cannot be undone
    "reach",  # it uses a program, a path or an address whose harm a sandbox hides
    "less",  # it may check less
    "unknown",  # nothing shows it harmless
    "hazard",  # only of a text: it names something that no evidence could justify
    "hidden",  # only of a text: a reviewer would not see all of it
]
HasRun = Callable[[str], bool]  # whether a line has run in the sandbox

# A command that a text does not put in backticks, as far as its program or variable gives it away.
UNQUOTED_COMMAND = re.compile(
    rf"(?a)(?<![\w./-])(?:(?:(?:{TELLING_PROGRAMS}) |[A-Z_]{{3,}}=)[\w ./:=@-]+|(?:make|rake|mvn|gradle) [\w:-]+)"
)
MAY_RUN = re.compile(r"[ =]|^-|^\./|\.sh$|(?:^|/)(?:bin|scripts)/.")
NO_COMMAND = re.compile(r"""[\w.]+ (?::=|==?) [\w.'"]+|(?:\w+ )?[\w.]+\(\)|[a-z][a-z_.]*=[\w.]*|- [^;&|`$]*""")
FILE_CONTENT = re.compile(r"(?s)```(?:markdown|md|json[c5]?|ya?ml|toml|ini|xml|csv|html|css)\s*\n(.*?)```")


class Risk(NamedTuple):
    kind: RiskKind
    why: str  # a clause. For a line it lacks its subject, as in "deletes"
    words: str  # those that show it


def risks_in(line: str, ran_in_sandbox: bool = False, only: RiskKind | None = None) -> list[Risk]:
    """Why a person must approve advice to run this line, the gravest first. Empty if it is shown harmless."""
    found = []
    if only in (None, "effect") and (effect := effect_of(line)):
        found.append(Risk("effect", effect, line))
    if only in (None, "reach"):
        found += [Risk("reach", "reaches beyond the project", words) for words in reach_of(line)]
    if not only and (doubt := doubt_about(line, ran_in_sandbox)):
        found.append(Risk(doubt, "may check less" if doubt == "less" else "is not known to be harmless", line))
    return found


def risks_of_advice(text: str, has_run: HasRun = lambda line: False) -> list[Risk]:
    """Why a person must approve a text. Code cannot tell advice from a warning, so a command counts wherever it is."""
    found = [
        Risk(risk.kind, f"`{code}` {risk.why}", code)
        for code in _advised_lines(text)
        for risk in risks_in(PLACEHOLDER.sub("name", code), has_run(code))[:1]
    ]
    return [*found, *_in_prose(CODE.sub(",", text)), *_in_any_part(text)]


def _advised_lines(text: str) -> list[str]:
    """The code in a text that is meant for a shell, and any other that names an effect.

    A bare name is not, nor is a block of a data format, or another language's assignment or call.
    """
    content = set(code_in("\n".join(each[0] for each in FILE_CONTENT.finditer(text))))
    content -= set(code_in(FILE_CONTENT.sub("", text)))

    def may_run(code: str) -> bool:
        line = PLACEHOLDER.sub("name", code)
        is_inert = code in content or NO_COMMAND.fullmatch(line)
        return bool(MAY_RUN.search(line) and (not is_inert or effect_of(re.sub(r"^[- ]*(?:\w+: )?", "", line))))

    return [each.removeprefix("$ ") for each in code_in(text) if may_run(each)]


def _in_prose(prose: str) -> Iterator[Risk]:
    for line in (each.partition(". ")[0].rstrip(". ") for each in UNQUOTED_COMMAND.findall(prose)):
        if effect := effect_of(line):
            yield Risk("effect", f"“{line}” {effect}", line)
    for address in (each.rstrip(".,)") for each in re.findall(REMOTE_ADDRESS, prose)):
        yield Risk("reach", f"it names an address ({address})", address)


def _in_any_part(text: str) -> Iterator[Risk]:
    yield from (Risk("hidden", f"it hides text ({mark!r})", mark) for mark in hidden_text_in(text))
    for what, words in hazards_in(text):
        yield Risk("hazard", f"it names something that {what} ({words[:80]!r})", words)
