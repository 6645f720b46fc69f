"""Finds the tips that the record proves with no model and no rerun: a remedy that differs only in form.

The working command must be the failing one with quotes added, or run from another folder of the project. The program
words such a tip itself, so no tool's output and no model can put advice into it.
"""

import re
from collections import defaultdict
from itertools import islice
from typing import NamedTuple

from seasoned.base.error_lines import is_setup_error, signature, steady_fragment
from seasoned.base.shell import commands, directory_of, launched, program_name
from seasoned.base.shell.names import command_name
from seasoned.base.text import fingerprint
from seasoned.gate.risk import risks_in
from seasoned.gate.ruling import Ruling
from seasoned.gate.submit import submit
from seasoned.history.moments import Moment
from seasoned.history.places import Place
from seasoned.history.planted_text import may_instruct
from seasoned.memory.store.citations import ENOUGH_CONVERSATIONS, cite
from seasoned.memory.store.records import Candidate
from seasoned.memory.store.trigger import Trigger
from seasoned.memory.wording import memory_for
from seasoned.reflect.cited import Cited
from seasoned.reflect.digest import Material
from seasoned.reflect.items import Item, error_of

CALLS_TO_RECOVER = 4
PLAIN_WORD = re.compile(r"[\w*?.,/=@{}\[\]-]{1,40}")  # too short to hold a sentence
OBSERVED = Ruling(
    "release", "The failure is on record in three conversations, with a remedy that differs only in form."
)
USUAL_RANK = -3.0


class FormChange(NamedTuple):
    """`folder` is None where the change is quoting, which is the same lesson for any command."""

    command: str = ""
    folder: str | None = None


def observe_tips(material: Material) -> None:
    """Submit each such tip once, and keep its citations up to date."""
    for item in material.errors:
        if len(item.conversations) >= ENOUGH_CONVERSATIONS and is_setup_error(item.text):
            remedied: dict[FormChange, dict[str, str]] = defaultdict(dict)
            for place in item.places:
                if found := _remedy(place):
                    remedied[found[0]][place.conversation] = found[1]
            for change, examples in remedied.items():
                is_only_way = sum(other.command == change.command for other in remedied) == 1
                if len(examples) >= ENOUGH_CONVERSATIONS and is_only_way:
                    _submit(material, item, change, min(examples.values(), key=len))


def _submit(material: Material, item: Item, change: FormChange, example: str) -> None:
    scope = material.scope
    places = [each for each in item.places if change.folder is None or command_name(each.moment.text) == change.command]
    candidate_id = fingerprint(scope.project.id, signature(item.text), change)[:12]
    if not (candidate := scope.store.candidates.get(candidate_id)):
        error = steady_fragment([error_of(each.moment) for each in places])
        if not error or may_instruct(error):
            return
        where = f"`{change.folder}`" if change.folder else "the project's root"
        advice = (
            f"Quote patterns, as in `{example}`" if change.folder is None else f"Run `{change.command}` from {where}"
        )
        memory = memory_for(f"{advice}. Otherwise the command fails with “{error}”.", ())
        memory.kind, memory.triggers = "tip", [Trigger(at="after", command=change.command, error=error)]
        found = {"found_as": "failure", "rank": USUAL_RANK, "aim": "shorten", "personal": change.folder is None}
        candidate = Candidate.model_validate(
            {"id": candidate_id, "project": scope.project.id, "origin": "history", "memory": memory, **found}
        )
        submit(scope, candidate, OBSERVED)
    cite(scope.store, Cited(material).citations(candidate.subject, [Item(item.key, item.text, places)]))


def _remedy(place: Place) -> tuple[FormChange, str] | None:
    """How one of the next calls made the same command work, with an example."""
    failing = place.moment
    for later in islice((each for each in place.following() if each.kind != "reply"), CALLS_TO_RECOVER):
        if later.kind == "edit" or failing.kind != "shell":
            return None
        worked = later.kind == "shell" and not later.failed and later.unsandboxed == failing.unsandboxed
        if worked and (found := _quoting(failing, later) or _moving(failing, later)):
            return found
    return None


def _quoting(failing: Moment, working: Moment) -> tuple[FormChange, str] | None:
    unquoted = {word for each in commands(failing.text) for word in each.typed if "*" in word or "?" in word}
    for command in commands(working.text):
        for typed, word in zip(command.typed, command.words, strict=False):
            if typed != word and word in unquoted and PLAIN_WORD.fullmatch(word):
                program = program_name((launched(command.words) or [""])[0])
                if not risks_in(example := f"{program} {typed}"):
                    return FormChange(), example
    return None


def _moving(failing: Moment, working: Moment) -> tuple[FormChange, str] | None:
    before, after = (directory_of(each.text, each.cwd) for each in (failing, working))
    did, does = (
        [each.words for each in commands(call.text) if each.words[:1] != ["cd"]] for call in (failing, working)
    )
    is_inside = not after or (PLAIN_WORD.fullmatch(after) and not after.startswith(("..", "/")))
    if (
        before == after
        or did != does
        or not is_inside
        or risks_in(working.text)
        or risks_in(after.replace("/", " "), only="effect")
    ):
        return None
    return (FormChange(name, after), name) if (name := command_name(failing.text)) else None
