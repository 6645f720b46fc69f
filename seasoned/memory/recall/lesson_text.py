"""What a memory says, as one text that reads without its name. The briefing, the lists and AGENTS.md share it."""

import re
from collections.abc import Iterable

from seasoned.memory.recall.trigger import TriggerFields, after_call, globs_in_words, in_words, occasion

SHORT = 800  # the most that a principle may have
ANY_WORK = "When working in this project"  # the dilemma of a rule that always holds
# What learning appends to a description, so that search finds it. Only the first release wrote the second form. No
# migration may take it out: an export is known as ours by its exact text, and a retired one would be served again.
SEARCH_AID = r"(?s) (?:Use for tasks like: |It is how such tasks have been done here before\.).*"


def lesson_text(description: str, body: str, triggers: Iterable[TriggerFields] = ()) -> str:
    """The body, led by the description where that adds to it. A tip that would not name its call is led by that."""
    body, lead = body.strip().replace("\r\n", "\n"), re.sub(SEARCH_AID, "", " ".join(description.split()))
    if not body:
        return lead
    trigger = after_call(triggers)
    if lead.rstrip(".") == ANY_WORK or restates(lead, body):
        return body  # it was written to stand alone
    if trigger and _same_commands(lead, body):
        lead = ""
    if trigger and not lead and not _names_its_call(body, trigger):
        lead = f"When {occasion(trigger)}"
    if not lead:
        return body
    return lead + ("" if lead[-1] in ".!?:…。！？：" else ":") + ("\n" if "\n" in body else " ") + body


def with_its_triggers(text: str, triggers: Iterable[TriggerFields]) -> str:
    """A lesson for a reader who does not see its triggers: led by the commands and files that only they name.

    A trigger after a call gives no lead here. It is mostly one symptom of a wider lesson, which a lead would narrow.
    """
    triggers, gap = [each for each in triggers if each.at != "after"], "\n" if "\n" in text else " "
    demands = [each for each in triggers if each.require or each.at == "finish"]
    moments = [each for each in triggers if each not in demands]
    leads = [_demand(text, each) for each in demands if not _names_all_of(text, each)]
    if not all(_names_all_of(text, each) for each in moments):  # then all are given, or it would hold for only some
        when = ", or ".join(in_words(each, before_running="when about to run") for each in moments)
        leads.append(f"{when[0].upper()}{when[1:]}:")
    text = gap.join([*dict.fromkeys(leads), text])
    globs = [glob for each in triggers for glob in (each.paths if each.at in ("file", "edit") else each.if_changed)]
    return text if _names_files(text, globs) else f"For {globs_in_words(list(dict.fromkeys(globs)))}:{gap}{text}"


def restates(description: str, body: str) -> bool:
    """Whether a description is the body over again, or the start of it cut off."""
    lead = re.sub(SEARCH_AID, "", description)
    return _words(body).startswith(_words(lead)) if lead.endswith("…") else bool(lead) and _words(lead) == _words(body)


def as_list_item(text: str) -> str:
    """Further lines are indented, so that steps and code keep their shape and stay within the item."""
    first, *rest = text.splitlines() or [""]
    return "\n".join([f"- {first}".rstrip(), *(f"  {line}".rstrip() for line in rest)])


def _demand(text: str, trigger: TriggerFields) -> str:
    """An order, since a condition would narrow a lesson that asks for more. The text's own form of a check stands."""
    call = " ".join([trigger.command, *trigger.having]).strip()
    due = f"before `{call}`" if call else "before finishing"
    if not trigger.require:
        return f"Update {globs_in_words(trigger.paths)} {due}."
    return f"Do this {due}:" if _names(text, trigger.require) else f"Run `{trigger.require}` {due}."


def _names_all_of(text: str, trigger: TriggerFields) -> bool:
    literals = filter(None, [trigger.command, *trigger.having, trigger.adding, trigger.require])
    return all(_names(text, each) for each in literals) and _names_files(text, trigger.paths * (trigger.at == "finish"))


def _names(text: str, literal: str) -> bool:
    edge = r"(?!(?<=\w)\w)"  # "confirm" does not name `rm`
    return bool(re.search(edge + re.escape(literal.strip("* ")) + edge, text, re.ASCII))


def _names_files(text: str, globs: list[str]) -> bool:
    return all(glob.strip("!*").removeprefix("/").removeprefix("*") in text for glob in globs)


def _names_its_call(body: str, trigger: TriggerFields) -> bool:
    marks = (trigger.command and f"`{trigger.command}", trigger.error, f"`{trigger.tool}`")
    return any(mark and mark in body for mark in marks)


def _same_commands(note: str, advice: str) -> bool:
    """A mined tip says the same of a failing and a working command twice, in other words."""
    ours, theirs = (set(text.split("`")[1::2]) for text in (note, advice))
    return len(ours) > 1 and ours == theirs


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.lower()))
