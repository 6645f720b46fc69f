"""Guessing what a skill's placeholder stands for in a request. Left to itself, a small model often types `<name>`.

A wrong guess hands the agent a wrong command, so every word of the request has to be accounted for.
"""

import re

from seasoned.hook.terms import everyday_stems, stem

PLACEHOLDER = re.compile(r"<([a-z][a-z0-9_-]{1,30})>")  # in a learned text, for what differs from task to task
TOKEN = re.compile(r"\w+(?:[./-]\w+)*", re.ASCII)
LONGEST_REQUEST = LONGEST_COMMAND = 200
MOST_COMMANDS = 3
FILLER = frozenset(
    """a an the our my i we you me us it there is no yet for need want new named called can could would will please
    kindly thanks ok okay hi hey hello now today tomorrow later asap quickly again too""".split()
)
NEGATION = r"(?i)\b(not|never|avoid)\b|n't"
CONDITION = r"(?i)\b(if|unless|only|when|without|or|rather|instead)\b"
REMOVAL = r"(?i)\b(rm|del|delete|remove|drop|purge|prune|destroy|erase|wipe|truncate|reset|revoke|kill|uninstall)\b"
SECRET = r"pass|pwd|secret|token|key|credential"


def fixed_parts(code: str) -> list[str]:
    """What stands before, between and after the placeholders."""
    return PLACEHOLDER.split(code)[::2]


def likely_value(request: str, description: str, body: str) -> tuple[str, str] | None:
    """A placeholder and its value, if the request is one of the skill's sample tasks with the blank filled in."""
    varying = {name for name in PLACEHOLDER.findall(body) if name.upper() in TOKEN.findall(description)}
    if len(request) > LONGEST_REQUEST or len(varying) != 1 or re.search(SECRET, name := varying.pop()):
        return None
    blank, placeholder = name.upper(), f"<{name}>"
    samples = [part for part in re.split(r"[:;]|\. ", description) if blank in TOKEN.findall(part)]
    if re.search(REMOVAL, " ".join([*samples, *_steps_with(placeholder, body)])):
        return None
    words = [word.rstrip(".,!?").strip("`'\"") for word in request.split()]
    values = (_filling(words, TOKEN.findall(sample), blank) for sample in samples)
    return next(((placeholder, value) for value in values if value), None)


def filled_in(body: str, placeholder: str, value: str) -> list[str]:
    """The commands in a skill's numbered steps, with the value in place. None if a step needs reading in full."""
    commands = []
    for step in _steps_with(placeholder, body):
        spans = [span for span in re.findall(r"`[^`]+`", step) if placeholder in span and " " in span]
        if spans and re.search(rf"{CONDITION}|[a-z]{placeholder}", step):  # `v<version>` would give vv1.2
            return []
        commands += [span.replace(placeholder, value) for span in spans if len(span) <= LONGEST_COMMAND]
    return list(dict.fromkeys(commands))[:MOST_COMMANDS]


def _steps_with(placeholder: str, body: str) -> list[str]:
    return [
        step for step in re.findall(r"(?m)^\d+\. .*", body) if placeholder in step and not re.search(NEGATION, step)
    ]


def _filling(words: list[str], sample: list[str], blank: str) -> str | None:
    """The one word that the sample lacks, if it stands where a name does."""
    said, known = ["", "", *map(str.lower, words), ""], [word.lower() for word in sample if word != blank]
    new = [at for at, word in enumerate(said) if word and word not in FILLER and word not in known]
    if len(new) != 1 or not TOKEN.fullmatch(value := words[new[0] - 2]) or not _asks_the_same(said, known):
        return None
    article, before, word, after = said[new[0] - 2 : new[0] + 2]
    if before in ("named", "called", sample[sample.index(blank) - 1].lower()) and before not in ("a", "an", "the"):
        return value
    # "The table invoices" and "no invoices table". "The invoices table" cannot be told from "the unused table".
    is_placed = (article in ("the", "our") and before in known) or (before == "no" and after in known)
    describes = word.endswith(("ed", "ing", "ly")) or stem(word) in everyday_stems()
    return value if is_placed and not describes else None


def _asks_the_same(said: list[str], sample: list[str]) -> bool:
    """It has the sample's verb, or asks for "a new" one of what the sample makes "a" one of."""
    verb = next((at for at, word in enumerate(sample[:-1]) if word not in FILLER), None)
    return verb is not None and (sample[verb] in said or ("new" in said and sample[verb + 1] in ("a", "an")))
