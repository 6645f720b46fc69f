"""Reads a trigger from the wording of a rule, with no model. Only plain cases are read; a backtest then judges it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from seasoned.base.shell.check_kinds import is_check
from seasoned.base.text import masked, sentences_of
from seasoned.lessons.shapes import RIVAL_TOOLS
from seasoned.store.trigger import MAX_TRIGGERS, Trigger

CODE_FILES = ["*", "!*.md", "!*.mdx", "!*.rst", "!*.txt"]
_TOOLS = "|".join(
    sorted(re.escape(name) for tools in RIVAL_TOOLS for name in tools if name not in ("make", "just", "task"))
)
_THING = rf"(?:`x+`|(?:{_TOOLS})\b(?![\w-])|[\w.*-]*/[\w.*/-]*|[\w*-]*\.[a-z]{{1,5}}\b)"
_THINGS = rf"(?P<things>{_THING}(?:(?:,|,? or|,? and|/) ?{_THING})*)"
_DO_NOT = r"\b(?:never|don['’]?t|do not|must not|avoid|stop)"
_FILLER = r"(?: (?:the|any|a|plain|bare|raw|files?|anything|in|under|inside|to|directly|manually))* "
_FORBIDS = re.compile(
    rf"(?i)(?:{_DO_NOT}(?: (?:use|using|run|running|call|calling|add|adding|leave))?|\bno|\bnot|instead of|rather than)"
    rf"{_FILLER}{_THINGS}(?: (?:\w+ )?(?:in|under|to) (?P<place>{_THING}))?"
)
_PROTECTS = re.compile(rf"(?i){_DO_NOT} (?:hand-|manually |directly )?(?:edit|touch|modify|chang)\w*{_FILLER}{_THINGS}")
_IS_GENERATED = re.compile(rf"(?i){_THINGS} (?:files )?(?:is|are) (?:auto-?)?generated\b")
_WHEN_DONE = (
    r"(?i)\b(?:before (?:\w+ ){0,5}?(?:commit|push|finish|done|complet|PR\b|pull)|after (?:\w+ ){0,2}?(?:chang|edit))"
)
_WHENEVER = r"(?i)\b(?:when(?:ever)?|if|(?:each|every) time) (?:you )?(?:chang|edit|touch|modif)"
_CHANGING = re.compile(rf"(?i)\b(?:chang|edit|touch|modif)\w*{_FILLER}{_THINGS}")
_RUNS, _UPDATES = re.compile(rf"(?i)\b(?:run|pass) {_THINGS}"), re.compile(rf"(?i)\bupdate{_FILLER}{_THINGS}")
_HAS_EXCEPTION = re.compile(r"(?i)\b(?:if|unless|except|without|when|while)\b")
_DESCRIBES = re.compile(r"(?i)\b(?:does|did|is|are|has|have) no")
_PATH = re.compile(r"[\w.*/\[\]-]*(?:/[\w.*\[\]-]*|\.[a-z]{1,5})")
_COMMAND = re.compile(r"[a-z][\w.-]*(?: [\w.:=/@*-]+)*")
_SCRIPT = re.compile(r"[\w.-]+(?:/[\w.-]+)+(?: [\w.:=/@*-]+)*")
_SHELL_PROGRAMS = (
    "awk cat chmod cp curl grep kill killall ln mkdir mv perl pkill rm rsync scp sed ssh sudo wget".split()
)
_NO_FILE_ENDINGS = (".log", ".only", ".skip", ".debug")  # as in `console.log`


def dues_in_rule(text: str) -> list[Trigger]:
    dues = []
    for sentence in sentences_of(text.replace("**", "")):
        for fields in _forms(sentence):
            with suppress(ValidationError):
                dues.append(Trigger(**fields))
    return [due for at, due in enumerate(dues) if due not in dues[:at]][:MAX_TRIGGERS]


def _forms(sentence: str) -> Iterator[dict[str, Any]]:
    blank = masked(sentence)

    def named(found: re.Match[str], group: str = "things") -> list[str]:
        spans = re.compile(_THING, re.I).finditer(blank, *found.span(group)) if found[group] else ()
        return [sentence[each.start() : each.end()].strip("`").strip() for each in spans]

    for found in [*_PROTECTS.finditer(blank), *_IS_GENERATED.finditer(blank)]:
        if not _HAS_EXCEPTION.search(blank):
            are_endings = re.search(r"` files\b", blank[found.start() :])  # as in "the `.po` files"
            paths = [f"*{each}" if are_endings and each[0] == "." else each for each in filter(_is_path, named(found))]
            yield {"at": "edit", "paths": paths}
    for found in _FORBIDS.finditer(blank) if not _HAS_EXCEPTION.search(blank) else ():
        for thing in named(found):
            if thing.endswith(("(", "()", *_NO_FILE_ENDINGS)) or thing.startswith(("#", "@")):
                places = list(filter(_is_path, named(found, "place")))
                yield {"at": "edit", "paths": places or CODE_FILES, "adding": thing.replace("()", "(")}
            elif thing.startswith("--"):
                yield {"at": "command", "having": [thing]}
            elif _is_command(thing, found[0]) and not found["place"] and not _DESCRIBES.search(blank):
                # "Use `uv run pytest`, not `pytest`" must not stop the very command that it asks for.
                wanted = re.findall(rf"`([\w.-]+) [^`]*?{re.escape(thing)}[^`]*`", sentence)
                yield {"at": "command", "command": thing, "unless": list(dict.fromkeys(wanted))}
    changed = [
        each for found in _CHANGING.finditer(blank) for each in named(found) if re.fullmatch(r"\S*[./]\S*", each)
    ]
    is_at_the_end = re.search(_WHEN_DONE, blank) or (changed and re.search(_WHENEVER, blank))
    if re.search(_DO_NOT, blank, re.I) or not is_at_the_end:
        return
    watched = [f"*{each}" if re.fullmatch(r"\.\w+", each) else each for each in changed] or CODE_FILES
    for found in _RUNS.finditer(blank):
        for thing in named(found):
            if is_check(thing) or _COMMAND.fullmatch(thing) or _SCRIPT.fullmatch(thing):
                yield {"at": "finish", "require": thing, "if_changed": watched}
    for found in _UPDATES.finditer(blank):
        yield {"at": "finish", "paths": list(filter(_is_path, named(found))), "if_changed": watched}


def _is_command(thing: str, phrase: str) -> bool:
    """One word in backquotes may be a keyword of a language, unless it is a known tool or is said to be run."""
    is_known = thing in _SHELL_PROGRAMS or re.fullmatch(_TOOLS, thing) or is_check(thing)
    is_run = " " in thing or is_known or re.search(r"(?i)\brun", phrase)
    return bool(is_run and _COMMAND.fullmatch(thing)) and not _is_path(thing)


def _is_path(thing: str) -> bool:
    return bool(_PATH.fullmatch(thing)) and not thing.endswith(_NO_FILE_ENDINGS)
