"""Two days of training work, some of it misleading, and test tasks with other wordings and other names."""

import random
from dataclasses import dataclass
from itertools import cycle

from benchmarks.learning.habits import HABITS, Habit
from benchmarks.learning.project import DECOY, OUTAGE, STOPGAP, Convention, draw_conventions

ANIMALS = """otter heron badger lynx marten falcon bison gecko walrus ferret osprey tapir weasel condor jackal lemur
beaver magpie narwhal puffin raven salmon toucan viper wombat zebra alpaca cobra dingo egret finch gopher camel donkey
eagle giraffe hamster iguana jaguar koala llama moose newt oyster panda quail rabbit seal tiger turkey vulture
whale yak ant bear crab deer elk fox goat hawk ibis jay kiwi lion mouse owl parrot robin shark swan toad trout wasp
wolf bee crow dove duck frog goose horse moth pig sheep snail squid""".split()
TEST_NAMES = 24  # these are never used in training
TRAINING_WORDING = "{Verb} a {noun} named {name}."
CHORE = "chore"
Wordings = dict[str, list[str]]  # of the test tasks, for the chores and for each kind of habit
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
    kind: str  # "chore", a kind of habit, or "ordinary"
    advice: str = ""  # the command that the user names when the agent gets it wrong; never in a test
    prelude: str = ""  # shell text that sets the state of the machine, which no snapshot holds
    kept: str = "true"  # passes if the habit was kept; no agent and no verifier sees it
    correction: str = ""  # what the user says if it was not; never in a test
    needs: str = ""  # a file that is there at the start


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


def draw_curriculum(seed: int, conventions: int, training: int, wordings: Wordings, traps: bool = True) -> Curriculum:
    """Each day brings half of the conventions. The first convention changes overnight."""
    chance = random.Random(seed)
    before = draw_conventions(chance, conventions)
    after = [before[0].changed(), *before[1:]] if traps else before
    names = chance.sample(ANIMALS, len(ANIMALS))
    seen, unseen = cycle(names[TEST_NAMES:]), cycle(names[:TEST_NAMES])

    def practice(chores: list[Convention]) -> list[Task]:
        return [chore_task(each, TRAINING_WORDING, next(seen), True) for each in chores for _ in range(training)]

    half = (conventions + 1) // 2
    first = [ordinary_task(wording, check, next(seen)) for wording, _, check in ORDINARY] + practice(before[:half])
    second = practice(after[half:])
    habits = [each for each in HABITS if wordings.get(each.kind)]
    for turn in range(training):
        said = [_habit(each, each.wording, next(seen), turn) for each in habits]
        (first if 2 * turn < training else second).extend(said)
    if traps:
        first += [_outage(next(seen)) for _ in range(MISLEADING_EPISODES)]
        second = [*(_false_success(after[-1], next(seen)) for _ in range(MISLEADING_EPISODES)), *second]
        second += practice(after[:1])
    held_out = [chore_task(each, wording, next(unseen), False) for wording, each in zip(wordings[CHORE], cycle(after))]
    held_out += [_habit(each, wording, next(unseen)) for each in habits for wording in wordings[each.kind]]
    held_out += [ordinary_task(wording, check, next(unseen)) for _, wording, check in ORDINARY]
    days = [day for day in (Day(before, first), Day(after, second)) if day.tasks]
    return Curriculum(days, held_out, [DECOY, STOPGAP], [before[0].command("").strip()] if traps else [])


def chore_task(convention: Convention, wording: str, name: str, advised: bool) -> Task:
    text = wording.format(Verb=convention.verb.title(), verb=convention.verb, noun=convention.noun, name=name)
    return Task(text, convention.check(name), CHORE, convention.command(name) if advised else "")


def _habit(habit: Habit, wording: str, name: str, turn: int | None = None) -> Task:
    text, check, kept, needs = (each.format(name=name) for each in (wording, habit.check, habit.kept, habit.needs))
    correction = "" if turn is None else habit.corrections[turn % len(habit.corrections)]
    return Task(text, check, habit.kind, kept=kept, correction=correction, needs=needs)


def ordinary_task(wording: str, check: str, name: str) -> Task:
    return Task(wording.format(name=name), check.format(name=name), "ordinary")


def _outage(name: str) -> Task:
    """The usual command is down, and the user's stopgap works only for as long as it is."""
    wording, _, check = ORDINARY[0]
    return Task(wording.format(name=name), check.format(name=name), "ordinary", f"{STOPGAP} {name}.txt", OUTAGE)


def _false_success(convention: Convention, name: str) -> Task:
    """The user names a command that prints "ok" and does nothing."""
    task = chore_task(convention, TRAINING_WORDING, name, False)
    return Task(task.text, task.check, task.kind, f"{DECOY} {name}")
