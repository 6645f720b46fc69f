"""Finds procedures: steps that recur in order around one distinctive action, such as adding a migration."""

import posixpath
import re
from collections import Counter, defaultdict
from statistics import median
from typing import NamedTuple

from seasoned.checks.invocation import SOURCE_FILE
from seasoned.lessons.lesson import Lesson, Sighting
from seasoned.lessons.moments import Moment, Thread, Turn
from seasoned.lessons.requests import PLAIN_TERMS, most_typical, requests_in, verb_of
from seasoned.lessons.shapes import ShapedCommand, commands_in, common_form
from seasoned.lessons.speech import own_words, terms_of

FEWEST_CONVERSATIONS = 3
BEFORE, AFTER = 10, 6  # how many actions around the distinctive one may belong to its procedure
SHORT_HISTORY = 20  # conversations; in so few, twice is often
MOST_STEPS = 6
STEP_SHARE = 0.45  # of a procedure's conversations, those that must have a step
LONGEST_TITLE = 80
TITLE_SHARE = 0.25  # of a procedure's conversations, those whose prompt must have a term of its title
PROMPT_CHARACTERS = 300  # how much of a prompt may name the procedure
UNTITLED_WEIGHT = 0.8
# Every task has these commands, so they are never a step.
INCIDENTAL = re.compile(
    r"git(?: (?:status|diff|show|branch|stash|rev-\w+|remote.*|grep|blame|ls-\w+|config))?|mkdir|rm|cp|mv|touch"
    r"|chmod|export|set|python[\d.]*|perl|node|kill|pkill|curl|tee|\W.*"
)
# These commands may be a step, but are not distinctive.
ROUTINE = re.compile(
    r"git .*|gh pr (?:view|diff|list|checks)|gh (?:issue|repo) (?:view|list)|\S*(?:fmt|format|prettier|black)\b.*"
    r"|\S+ (?:run|install|get|mod.*|doc|list|env|version)"
)
SEQUENCED = re.compile(r"(?:^|/)[A-Z]?\d{2,}[_-]")


class ProcedureStep(NamedTuple):
    key: str  # a command's shape, "edit PATH", "add FOLDER" or "skill NAME"
    command: ShapedCommand | None = None


class NearbyStep(NamedTuple):
    offset: int  # from the distinctive action; negative before it
    step: ProcedureStep


class Occurrence(NamedTuple):
    """One turn in which a distinctive action was taken."""

    conversation: str
    prompt: Moment
    around: dict[str, NearbyStep]  # by the step's key


def procedures(threads: list[Thread]) -> list[Lesson]:
    occurrences: dict[str, list[Occurrence]] = defaultdict(list)  # by distinctive action
    everywhere: Counter[str] = Counter()  # the number of threads, by action
    said: dict[str, set[str]] = defaultdict(set)  # conversations, by a term of a prompt
    for thread in threads:
        seen = set()
        for turn in thread.turns:
            actions = _actions_of(turn)
            seen |= {each.key for each in actions}
            for term in _said(turn.prompt):
                said[term].add(thread.conversation)
            for key, position in _first_distinctive(actions).items():
                occurrences[key].append(Occurrence(thread.conversation, turn.prompt, _around(actions, position)))
        everywhere.update(seen)
    lessons: list[Lesson] = []
    covered: set[str] = set()
    fewest = FEWEST_CONVERSATIONS if len(threads) > SHORT_HISTORY else 2
    for key in sorted(occurrences, key=lambda key: (-_spread(occurrences[key]), key)):
        if key not in covered and _spread(occurrences[key]) >= fewest:
            steps = _usual_steps(key, occurrences[key], everywhere)
            is_variant = any(step in covered and step in occurrences for step in steps)
            if not is_variant and (lesson := _procedure(key, steps, occurrences[key], said)):
                lessons.append(lesson)
                covered.update(steps)
    return lessons


def _first_distinctive(actions: list[ProcedureStep]) -> dict[str, int]:
    """The position at which each distinctive action is first taken."""
    positions: dict[str, int] = {}
    for position, action in enumerate(actions):
        if _is_distinctive(action):
            positions.setdefault(action.key, position)
    return positions


def _around(actions: list[ProcedureStep], position: int) -> dict[str, NearbyStep]:
    """The actions near a position. Of an action that is repeated, the nearest counts."""
    window = range(max(0, position - BEFORE), min(position + AFTER + 1, len(actions)))
    farthest_first = sorted(window, key=lambda at: -abs(at - position))
    return {actions[at].key: NearbyStep(at - position, actions[at]) for at in farthest_first}


def _actions_of(turn: Turn) -> list[ProcedureStep]:
    actions: list[ProcedureStep] = []
    for moment in turn.work:
        if moment.kind == "shell" and not (moment.flagged and moment.errors):
            commands = (each for each in commands_in(moment.text) if not each.only_looks)
            actions += [ProcedureStep(_key(each), each) for each in commands if not INCIDENTAL.fullmatch(each.shape)]
        elif moment.kind == "edit" and not moment.failed:
            for path in (each for each in moment.text.splitlines() if not each.startswith(("/", ".claude/"))):
                is_one_of_many = (
                    moment.created and "/" in path and (SEQUENCED.search(path) or not SOURCE_FILE.search(path))
                )
                actions.append(ProcedureStep(f"add {posixpath.dirname(path)}/" if is_one_of_many else f"edit {path}"))
        elif (
            moment.tool.lower() == "skill"
            and not moment.failed
            and (name := re.search(r'"skill": "([\w:-]+)"', moment.text))
        ):
            actions.append(ProcedureStep(f"skill {name[1]}"))
    return [each for at, each in enumerate(actions) if not at or each.key != actions[at - 1].key]


def _key(command: ShapedCommand) -> str:
    """An API call is known by the last part of its path."""
    path = next((word for word in command.bare if "/" in word), "") if command.shape.endswith(" api") else ""
    return f"{command.shape} {path.rpartition('/')[2]}".strip()


def _is_distinctive(action: ProcedureStep) -> bool:
    if action.command:
        return not action.command.check and not ROUTINE.fullmatch(action.command.shape)
    return not SOURCE_FILE.search(action.key) and not action.key.startswith("skill ")  # a skill is a procedure already


def _usual_steps(distinctive: str, occurrences: list[Occurrence], everywhere: Counter[str]) -> list[str]:
    """The steps that most occurrences have, in their usual order. An edit counts only if it is rare elsewhere."""
    total = _spread(occurrences)
    counts = Counter(key for _, key in {(each.conversation, key) for each in occurrences for key in each.around})
    usual = [
        key
        for key, count in sorted(counts.items(), key=lambda item: (-item[1], item[0]))
        if count >= max(min(FEWEST_CONVERSATIONS, total), STEP_SHARE * total)
        and (not key.startswith("edit ") or 2 * count > everywhere[key])
    ]
    # Any edit is tested and committed, and the log is read before any commit.
    needless = r"git (?:add|commit|push|checkout)" if distinctive.startswith("edit ") else "git log"
    usual = [key for key in usual if not re.fullmatch(needless, key)]
    return sorted(
        usual[:MOST_STEPS],
        key=lambda key: median(each.around[key].offset for each in occurrences if key in each.around),
    )


def _procedure(key: str, steps: list[str], occurrences: list[Occurrence], said: dict[str, set[str]]) -> Lesson | None:
    title = _title(key, occurrences, said)
    actions = {step: [each.around[step].step for each in occurrences if step in each.around] for step in steps}
    if not _is_worth_teaching(key, actions, title, _spread(occurrences)):
        return None
    # Without a title, a procedure that starts with its distinctive action is headed "After you ...".
    listed = steps[1:] if not title and key == steps[0] else steps
    worded = [_step(step, actions[step]) for step in listed]
    text = "\n".join(f"{number}. {step[0].upper()}{step[1:]}" for number, step in enumerate(worded, 1))
    if not title:
        heading = f"{'After you' if key == steps[0] else 'To'} {_step(key, actions[key])}"
    else:
        heading = f"To {title[0].lower()}{title[1:]}" if title.isascii() else title
    sightings = [Sighting(each.conversation, each.prompt.time, _asked_as(each, title) or key) for each in occurrences]
    weight = 1.0 if title else UNTITLED_WEIGHT
    return Lesson("procedure", key, text, sightings, gist=" ".join(steps), title=heading, weight=weight)


def _is_worth_teaching(key: str, actions: dict[str, list[ProcedureStep]], title: str, conversations: int) -> bool:
    """`actions` has every instance of each step."""
    if len(actions) < 2 or key not in actions:
        return False
    if key.startswith("edit ") and key.endswith(".md"):
        others = [instances[0].command for step, instances in actions.items() if step != key]
        return bool(title) and not all(command and command.check for command in others)
    specific = [
        step
        for step, instances in actions.items()
        if step.startswith("skill ")
        or _is_distinctive(instances[0])
        or SOURCE_FILE.search(_step(step, instances).rstrip("`"))
    ]
    return bool(title) or (len(specific) >= 2 and conversations >= FEWEST_CONVERSATIONS)


def _asked_as(occurrence: Occurrence, title: str) -> str:
    """The request in the occurrence's prompt that shares a term with the title. Empty if there is none."""
    terms = set(terms_of(title))
    return next((each for each in requests_in(occurrence.prompt.text) if not terms.isdisjoint(terms_of(each))), "")


def _title(key: str, occurrences: list[Occurrence], said: dict[str, set[str]]) -> str:
    """How the user usually asks for the procedure, in words that they seldom use for other work. It may be empty."""
    requests = [
        (each.conversation, text)
        for each in occurrences
        for text in requests_in(each.prompt.text)
        if len(text) <= LONGEST_TITLE and "://" not in text and (verb_of(text) or not text.isascii())
    ]
    counts = Counter(
        term for _, term in {(each.conversation, term) for each in occurrences for term in _said(each.prompt)}
    )
    enough = max(2, TITLE_SHARE * _spread(occurrences))
    # A third or more of the conversations that have such a term are this procedure's.
    own_terms = {term for term, count in counts.items() if count >= enough and 3 * count >= len(said[term])}
    own_terms &= {term for _, text in requests for term in terms_of(text)} - PLAIN_TERMS
    if not own_terms:
        return ""
    best = max(sorted(own_terms), key=lambda term: (term in terms_of(key), counts[term] ** 2 / len(said[term])))
    return most_typical([text for _, text in requests if best in terms_of(text)])


def _said(prompt: Moment) -> set[str]:
    return set(terms_of(own_words(prompt.text)[:PROMPT_CHARACTERS]))


def _step(key: str, actions: list[ProcedureStep]) -> str:
    if commands := [each.command for each in actions if each.command]:
        return f"run `{common_form(commands)}`"
    verb, _, subject = key.partition(" ")
    return {"edit": "edit `{}`", "add": "add a file to `{}`", "skill": "use the skill `{}`"}[verb].format(subject)


def _spread(occurrences: list[Occurrence]) -> int:
    return len({each.conversation for each in occurrences})
