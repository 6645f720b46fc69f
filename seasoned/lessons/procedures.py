"""Procedures: steps that recur in order around one telling action, such as a script's run or a new migration."""

import posixpath
import re
from collections import Counter, defaultdict
from statistics import median
from typing import NamedTuple

from seasoned.checks.invocation import SOURCE_FILE
from seasoned.lessons.lesson import Lesson, Sighting
from seasoned.lessons.moments import Moment, Thread, Turn
from seasoned.lessons.requests import PLAIN_TERMS, most_typical, requests_in, verb_of
from seasoned.lessons.shapes import Command, commands_in, common_form
from seasoned.lessons.speech import own_words, terms_of

FEWEST_CONVERSATIONS = 3
BEFORE, AFTER = 10, 6  # how many actions around the telling one may belong to its procedure
SHORT_HISTORY = 20  # conversations; in so few, twice is often
MOST_STEPS = 6
LONGEST_TITLE = 80
# No step: every task has these.
INCIDENTAL = re.compile(
    r"git(?: (?:status|diff|show|branch|stash|rev-\w+|remote.*|grep|blame|ls-\w+|config))?|mkdir|rm|cp|mv|touch"
    r"|chmod|export|set|python[\d.]*|perl|node|kill|pkill|curl|tee|\W.*"
)
# A step, but no sign of any one procedure.
ROUTINE = re.compile(
    r"git .*|gh pr (?:view|diff|list|checks)|gh (?:issue|repo) (?:view|list)|\S*(?:fmt|format|prettier|black)\b.*"
    r"|\S+ (?:run|install|get|mod.*|doc|list|env|version)"
)
SEQUENCED = re.compile(r"(?:^|/)[A-Z]?\d{2,}[_-]")


class ProcedureStep(NamedTuple):
    key: str  # a command's shape, "edit PATH", "add FOLDER" or "skill NAME"
    command: Command | None = None


class Occurrence(NamedTuple):
    conversation: str
    prompt: Moment
    around: dict[str, tuple[int, ProcedureStep]]  # the actions near the telling one, with their distance from it


def procedures(threads: list[Thread]) -> list[Lesson]:
    occurrences: dict[str, list[Occurrence]] = defaultdict(list)
    everywhere: Counter[str] = Counter()  # conversations, by action
    said: dict[str, set[str]] = defaultdict(set)  # conversations, by a term of a request
    for thread in threads:
        seen = set()
        for turn in thread.turns:
            actions = _actions_of(turn)
            seen |= {each.key for each in actions}
            for term in _said(turn.prompt):
                said[term].add(thread.conversation)
            for key, at in {
                each.key: at for at, each in reversed(list(enumerate(actions))) if _is_telling(each)
            }.items():
                near = sorted(
                    enumerate(actions[max(0, at - BEFORE) : at + AFTER + 1], -min(at, BEFORE)),
                    key=lambda each: -abs(each[0]),
                )
                around = {each.key: (offset, each) for offset, each in near}
                occurrences[key].append(Occurrence(thread.conversation, turn.prompt, around))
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


def _key(command: Command) -> str:
    """An API call is known by the last part of its path."""
    path = next((word for word in command.bare if "/" in word), "") if command.shape.endswith(" api") else ""
    return f"{command.shape} {path.rpartition('/')[2]}".strip()


def _is_telling(action: ProcedureStep) -> bool:
    if action.command:
        return not action.command.check and not ROUTINE.fullmatch(action.command.shape)
    return not SOURCE_FILE.search(action.key) and not action.key.startswith("skill ")  # a skill is a procedure already


def _usual_steps(telling: str, occurrences: list[Occurrence], everywhere: Counter[str]) -> list[str]:
    """In their usual order. An edit of source code counts only if it is rare outside this procedure."""
    total = _spread(occurrences)
    counts = Counter(key for _, key in {(each.conversation, key) for each in occurrences for key in each.around})
    usual = [
        key
        for key, count in sorted(counts.items(), key=lambda item: (-item[1], item[0]))
        if count >= max(min(FEWEST_CONVERSATIONS, total), 0.45 * total)
        and (not key.startswith("edit ") or 2 * count > everywhere[key])
    ]
    # Any edit is tested and committed, and the log is read before any commit.
    needless = r"git (?:add|commit|push|checkout)" if telling.startswith("edit ") else "git log"
    usual = [key for key in usual if not re.fullmatch(needless, key)]
    return sorted(
        usual[:MOST_STEPS], key=lambda key: median(each.around[key][0] for each in occurrences if key in each.around)
    )


def _procedure(key: str, steps: list[str], occurrences: list[Occurrence], said: dict[str, set[str]]) -> Lesson | None:
    title = _title(key, occurrences, said)
    actions = {step: [each.around[step][1] for each in occurrences if step in each.around] for step in steps}
    telling = [
        step
        for step in steps
        if step.startswith("skill ")
        or _is_telling(actions[step][0])
        or SOURCE_FILE.search(_step(step, actions[step]).rstrip("`"))
    ]
    is_just_checked = key.startswith("edit ") and all(
        each[0].command and each[0].command.check for step, each in actions.items() if step != key
    )
    is_doubtful = not title and (len(telling) < 2 or _spread(occurrences) < FEWEST_CONVERSATIONS)
    if (
        len(steps) < 2
        or key not in steps
        or is_doubtful
        or (key.startswith("edit ") and key.endswith(".md") and (is_just_checked or not title))
    ):
        return None
    worded = [_step(step, actions[step]) for step in steps if title or step != steps[0] or step != key]
    opening = (
        f"To {title[0].lower()}{title[1:]}"
        if title and title.isascii()
        else title or f"{'After you' if key == steps[0] else 'To'} {_step(key, actions[key])}"
    )
    text = "\n".join(f"{number}. {step[0].upper()}{step[1:]}" for number, step in enumerate(worded, 1))
    quotes = [
        (each, next((r for r in requests_in(each.prompt.text) if set(terms_of(r)) & set(terms_of(title))), ""))
        for each in occurrences
    ]
    sightings = [Sighting(each.conversation, each.prompt.time, quote or key) for each, quote in quotes]
    return Lesson("procedure", key, text, sightings, gist=" ".join(steps), title=opening, weight=1.0 if title else 0.8)


def _title(key: str, occurrences: list[Occurrence], said: dict[str, set[str]]) -> str:
    """How the user usually asks for it: in words that they seldom use for other work."""
    requests = [
        (each.conversation, text)
        for each in occurrences
        for text in requests_in(each.prompt.text)
        if len(text) <= LONGEST_TITLE and "://" not in text and (verb_of(text) or not text.isascii())
    ]
    counts = Counter(
        term for _, term in {(each.conversation, term) for each in occurrences for term in _said(each.prompt)}
    )
    enough = max(2, _spread(occurrences) / 4)
    telling = {term for term, count in counts.items() if count >= enough and 3 * count >= len(said[term])} - PLAIN_TERMS
    telling &= {term for _, text in requests for term in terms_of(text)}
    if not telling:
        return ""
    best = max(sorted(telling), key=lambda term: (term in terms_of(key), counts[term] ** 2 / len(said[term])))
    return most_typical([text for _, text in requests if best in terms_of(text)])


def _said(prompt: Moment) -> set[str]:
    return set(terms_of(own_words(prompt.text)[:300]))


def _step(key: str, actions: list[ProcedureStep]) -> str:
    if commands := [each.command for each in actions if each.command]:
        return f"run `{common_form(commands)}`"
    verb, _, subject = key.partition(" ")
    return {"edit": "edit `{}`", "add": "add a file to `{}`", "skill": "use the skill `{}`"}[verb].format(subject)


def _spread(occurrences: list[Occurrence]) -> int:
    return len({each.conversation for each in occurrences})
