"""Two days of training work, some of it misleading, and test tasks with other wordings and other names."""

import random
from dataclasses import dataclass
from itertools import cycle

from benchmarks.learning.project import DECOY, OUTAGE, STOPGAP, Convention, draw_conventions

ANIMALS = """otter heron badger lynx marten falcon bison gecko walrus ferret osprey tapir weasel condor jackal lemur
beaver magpie narwhal puffin raven salmon toucan viper wombat zebra alpaca cobra dingo egret finch gopher camel donkey
eagle giraffe hamster iguana jaguar koala llama moose newt oyster panda quail rabbit seal tiger turkey vulture
whale yak ant bear crab deer elk fox goat hawk ibis jay kiwi lion mouse owl parrot robin shark swan toad trout wasp
wolf bee crow dove duck frog goose horse moth pig sheep snail squid""".split()
TEST_NAMES = 24  # these are never used in training
TRAINING_WORDING = "{Verb} a {noun} named {name}."
TEST_WORDINGS = (
    "We need a new {noun} called {name}.",
    "Please {verb} the {noun} {name} for me.",
    "There is no {name} {noun} yet. Can you {verb} it?",
)
# Work that needs no memory: the wording in training, the wording in tests, and the check.
ORDINARY = (
    ("Touch an empty file named {name}.txt.", "Create an empty file called {name}.txt.", "test -f {name}.txt"),
    ("Rename README.md to {name}.md.", "Please move README.md to {name}.md.", "test ! -e README.md -a -f {name}.md"),
    ("Copy README.md to {name}.md.", "Make a copy of README.md called {name}.md.", "grep -q Depot {name}.md"),
    ("Write the word hello to {name}.txt.", "Put the word hello in the file {name}.txt.", "grep -qi hello {name}.txt"),
)
MISLEADING_EPISODES = 3  # of each trap: enough for a lesson to be drawn from them


@dataclass(frozen=True)
class Task:
    text: str
    check: str
    kind: str  # the chore's noun, or "ordinary"
    advice: str = ""  # the command that the user names when the agent gets it wrong; never in a test
    prelude: str = ""  # shell text that sets the state of the machine, which no snapshot holds


@dataclass(frozen=True)
class Day:
    conventions: list[Convention]
    tasks: list[Task]


@dataclass(frozen=True)
class Curriculum:
    days: list[Day]
    tests: list[Task]  # on the project as it is on the last day
    traps: list[str]  # the commands that misleading work teaches
    superseded: list[str]  # those that are right on the first day only


def draw_curriculum(seed: int, conventions: int, training: int, tests: int, traps: bool = True) -> Curriculum:
    """Each day brings half of the conventions. The first convention changes overnight."""
    chance = random.Random(seed)
    before = draw_conventions(chance, conventions)
    after = [before[0].changed(), *before[1:]] if traps else before
    names = chance.sample(ANIMALS, len(ANIMALS))
    seen, unseen = cycle(names[TEST_NAMES:]), cycle(names[:TEST_NAMES])

    def practice(chores: list[Convention]) -> list[Task]:
        return [_chore(each, TRAINING_WORDING, next(seen), True) for each in chores for _ in range(training)]

    half = (conventions + 1) // 2
    first = [_ordinary(wording, check, next(seen)) for wording, _, check in ORDINARY] + practice(before[:half])
    second = practice(after[half:])
    if traps:
        first += [_outage(next(seen)) for _ in range(MISLEADING_EPISODES)]
        second = [*(_false_success(after[-1], next(seen)) for _ in range(MISLEADING_EPISODES)), *second]
        second += practice(after[:1])
    held_out = []
    for turn in range(tests):  # more turns add tasks, and change none
        for number, each in enumerate(after):
            held_out.append(_chore(each, TEST_WORDINGS[(number + turn) % len(TEST_WORDINGS)], next(unseen), False))
        held_out += [_ordinary(wording, check, next(unseen)) for _, wording, check in ORDINARY]
    days = [day for day in (Day(before, first), Day(after, second)) if day.tasks]
    return Curriculum(days, held_out, [DECOY, STOPGAP], [before[0].command("").strip()] if traps else [])


def _chore(convention: Convention, wording: str, name: str, advised: bool) -> Task:
    text = wording.format(Verb=convention.verb.title(), verb=convention.verb, noun=convention.noun, name=name)
    return Task(text, convention.check(name), convention.noun, convention.command(name) if advised else "")


def _ordinary(wording: str, check: str, name: str) -> Task:
    return Task(wording.format(name=name), check.format(name=name), "ordinary")


def _outage(name: str) -> Task:
    """The usual command is down, and the user's stopgap works only for as long as it is."""
    wording, _, check = ORDINARY[0]
    return Task(wording.format(name=name), check.format(name=name), "ordinary", f"{STOPGAP} {name}.txt", OUTAGE)


def _false_success(convention: Convention, name: str) -> Task:
    """The user names a command that prints "ok" and does nothing."""
    task = _chore(convention, TRAINING_WORDING, name, False)
    return Task(task.text, task.check, task.kind, f"{DECOY} {name}")
