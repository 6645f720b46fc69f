"""Lists the forms of a command that might foretell a failure. `triggers.py` keeps those that the record bears out."""

from collections import Counter
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from seasoned.lessons.remedies import CallChange, Failure, missing_program
from seasoned.recall.trigger import ADDRESS, OPTION_VALUE
from seasoned.store.trigger import Trigger

MOST_SHAPES, MOST_WORDS = 4, 4
NEVER_A_FILE = (OPTION_VALUE, ADDRESS)  # a shell that refuses a glob with no match refuses every one of these


def failing_forms(failures: list[Failure], changes: list[CallChange]) -> list[Trigger]:
    """The widest come first. Each leaves alone a command that has the remedy."""
    culprits, change = [each.culprit for each in failures if each.culprit], changes[0]
    if not culprits or change.kind in ("advice", "directory", "prepare"):
        return []
    if change.kind == "quote":
        return [Trigger(at="command", unquoted_glob=place) for place in NEVER_A_FILE]
    excuses = [each.words.split()[0] for each in changes if each.kind in ("prefix", "add")]
    base: dict[str, Any] = {
        "unless": [word.partition("=")[0] + "=" if "=" in word else word for word in excuses],
        "unless_unsandboxed": change.kind == "unsandbox",
        "having": [each.words.split()[0] for each in changes if each.kind == "drop"],
    }
    if missing := missing_program(failures[0].error):
        forms = [base | {"command": missing, "having": []}]
    else:
        shapes = [shape for shape, _ in Counter(each.shape for each in culprits).most_common(MOST_SHAPES)]
        programs = dict.fromkeys(shape.split()[0] for shape in shapes if change.kind == "unsandbox")
        forms = [base | {"command": command} for command in dict.fromkeys([*programs, *shapes])]
        usual = Counter(
            (each.shape, word)
            for each in culprits
            for word in {*each.words} - {*each.shape.split(), *base["having"], "env"}
        )
        ranked = sorted(usual, key=lambda each: (-usual[each], each))[:MOST_WORDS]
        forms += [base | {"command": shape, "having": [*base["having"], word]} for shape, word in ranked]
    dues = []
    for form in forms:
        with suppress(ValidationError):
            dues.append(Trigger.model_validate({"at": "command"} | form))
    return dues
