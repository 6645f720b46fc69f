"""Finds facts that are looked up or pointed out in one conversation after another: commands, and where things are."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise

from seasoned.base.text import sentences_of
from seasoned.checks.invocation import SOURCE_FILE
from seasoned.lessons.lesson import Lesson, Sighting, listed, spread
from seasoned.lessons.moments import SEARCH_TOOLS, Moment, Thread
from seasoned.lessons.shapes import ShapedCommand, commands_in, common_form
from seasoned.lessons.speech import own_words

FEWEST_LOOKUPS = 3
MOST_NAMED = 5
LONGEST_POINTER = 300
SIBLING_WEIGHT, FILE_WEIGHT = 1.6, 1.3  # above other facts, because the user had to point these out
# Where a task runner's commands are defined, by the start of those commands.
TASK_FILES = {
    "make ": r"(?:GNU)?[Mm]akefile",
    "just ": r"\.?[Jj]ustfile",
    "task ": r"Taskfile\.ya?ml",
    "mise run ": r"\.?mise\.toml|\.?mise[-/]tasks",
    "poe ": r"pyproject\.toml",
    "rake ": r"Rakefile",
    "composer ": r"composer\.json",
    "deno task ": r"deno\.jsonc?",
    **dict.fromkeys(("npm ", "pnpm ", "yarn ", "bun "), r"package\.json"),
}
ANY_TASK_FILE = re.compile(rf"(?<![\w.-])(?:{'|'.join(set(TASK_FILES.values()))})(?![\w.-])")
NOT_A_TASK = re.compile(
    r"\S+ (?:install|i|ci|add|remove|ls|list|view|info|why|outdated|audit|update|run|help|exec|dlx)$"
)
SETTINGS_FILE = re.compile(r"\.(?:json|ya?ml|toml|ini|env|properties|config|csproj)\b")
LOOKS_LIKE_A_VALUE = re.compile(r"\d{3}|[@:]\w|\w/\w")  # a port, an address or a path
SETTING_NAME = re.compile(r"[A-Z]{2}_[A-Z]{2}")
READ_ANYWAY = re.compile(r"(?i)(?:readme|agents|claude|gemini|changelog)\.md")
SIBLING = re.compile(r"(?<![\w./])(?:\.\./)+[\w.-]*\w")
MENTIONED_FILE = re.compile(r"(?<![\w./~:-])@?(?:\./)?((?:[\w.-]+/)*[\w-][\w.-]*\.(?:md|sh|ps1))\b")


def looked_up_commands(threads: list[Thread]) -> list[Lesson]:
    """The agent reads a Makefile or its like, changes nothing there, and then runs one of its commands."""
    lookups: dict[str, list[Sighting]] = defaultdict(list)
    used: dict[str, set[tuple[str, str]]] = defaultdict(set)
    files: dict[str, Counter[str]] = defaultdict(Counter)
    for thread in threads:
        read: list[tuple[str, Moment]] = []
        for moment in thread.moments:
            if moment.kind == "edit":
                read = [(name, lookup) for name, lookup in read if name not in moment.text]
            elif moment.kind in ("read", "shell") and (found := ANY_TASK_FILE.search(moment.text)):
                read.append((found[0], moment))
            for command in commands_in(moment.text) if moment.kind == "shell" else ():
                runner = next((each for each in TASK_FILES if command.shape.startswith(each)), None)
                if not runner or NOT_A_TASK.match(command.shape):
                    continue
                if not moment.failed:
                    used[runner].add((thread.conversation, command.shape))
                for name, lookup in read:
                    if re.fullmatch(TASK_FILES[runner], name):
                        quote = lookup.text if lookup.kind == "shell" else f"read {lookup.text}"
                        lookups[runner].append(Sighting(thread.conversation, lookup.time, quote))
                        files[runner][name] += 1
    lessons = []
    for runner, sightings in lookups.items():
        counts = Counter(shape for _, shape in sorted(used[runner]))
        usual = [shape for shape, count in counts.most_common(MOST_NAMED) if count >= 2]
        if spread(sightings) >= FEWEST_LOOKUPS and usual:
            text = (
                f"The project's usual commands are {listed(usual)}, defined in `{files[runner].most_common(1)[0][0]}`."
            )
            lessons.append(Lesson("fact", runner, text, list(dict.fromkeys(sightings)), gist=" ".join(usual)))
    return lessons


def looked_up_values(threads: list[Thread]) -> list[Lesson]:
    """The agent searches the settings, and then runs the same command with what it found, time after time."""
    uses: dict[str, list[tuple[Sighting, ShapedCommand]]] = defaultdict(list)
    everywhere: dict[str, set[str]] = defaultdict(set)
    for thread in threads:
        calls = [each for each in thread.moments if each.kind != "reply"]
        for before, moment in pairwise(calls):
            for command in commands_in(moment.text) if moment.kind == "shell" and not moment.failed else ():
                if not command.only_looks and command.program not in ("git", "gh") and len(command.words) > 2:
                    everywhere[command.shape].add(thread.conversation)
                    if _is_lookup(before):
                        uses[command.shape].append((Sighting(thread.conversation, before.time, before.text), command))
    lessons = []
    for shape, found in uses.items():
        sightings, form = [each for each, _ in found], common_form([each for _, each in found])
        has_a_value = any(LOOKS_LIKE_A_VALUE.search(word) for word in form.split()[len(shape.split()) :])
        if has_a_value and spread(sightings) >= max(FEWEST_LOOKUPS, len(everywhere[shape]) / 2):
            text = f"The command here is `{form}`. There is no need to look up its values again."
            lessons.append(Lesson("fact", f"values of {shape}", text, sightings, gist=form))
    return lessons


def _is_lookup(moment: Moment) -> bool:
    if moment.kind == "tool":
        return moment.tool.lower() in SEARCH_TOOLS and bool(SETTING_NAME.search(moment.text))
    looks = moment.kind == "read" or (
        moment.kind == "shell" and all(each.only_looks for each in commands_in(moment.text))
    )
    return looks and bool(SETTINGS_FILE.search(moment.text))


def places_pointed_out(threads: list[Thread]) -> list[Lesson]:
    """Checkouts beside this one, and notes or scripts in it, that the user names in several conversations."""
    siblings: dict[str, list[Sighting]] = defaultdict(list)
    files: dict[str, list[Sighting]] = defaultdict(list)
    rewritten: dict[str, set[str]] = defaultdict(set)
    for thread in threads:
        for prompt, work in thread.turns:
            # A path is worth knowing even where it is a slash command's argument.
            is_short_command = prompt.text.startswith("/") and len(prompt.text) <= LONGEST_POINTER
            words = prompt.text if is_short_command else own_words(prompt.text)
            for sentence in sentences_of(words) if "." in words else ():
                sighting = Sighting(thread.conversation, prompt.time, sentence)
                for path in SIBLING.findall(sentence):
                    if not SOURCE_FILE.search(path):
                        siblings[path].append(sighting)
                for path in MENTIONED_FILE.findall(sentence):
                    if _is_consulted(path, work, attached="@" in sentence):
                        files[path].append(sighting)
                        if any(each.kind == "edit" and each.text.endswith(path) for each in thread.moments):
                            rewritten[path].add(thread.conversation)
    return [*_sibling_lesson(siblings), *_file_lessons(files, rewritten)]


def _sibling_lesson(siblings: dict[str, list[Sighting]]) -> Iterator[Lesson]:
    known = sorted(siblings, key=lambda path: (-spread(siblings[path]), -siblings[path][-1].time))[:MOST_NAMED]
    sightings = [each for path in known for each in siblings[path]]
    if known and spread(siblings[known[0]]) >= 2:
        text = (
            f"Related code is checked out beside this project, in {listed(known)}. Look there before you ask or guess."
        )
        yield Lesson("fact", "siblings", text, sightings, gist=known[0], weight=SIBLING_WEIGHT)


def _file_lessons(files: dict[str, list[Sighting]], rewritten: dict[str, set[str]]) -> Iterator[Lesson]:
    """`rewritten` has, for each file, the conversations in which the agent also edited it."""
    for path, sightings in files.items():
        if spread(sightings) >= (FEWEST_LOOKUPS if path.endswith(".md") else 2):
            text = f"Use the project's own script `{path}`."
            if path.endswith(".md"):
                is_kept_up = 2 * len(rewritten[path]) >= spread(sightings)
                text = f"Read `{path}` before you start" + (", and update it when you finish." if is_kept_up else ".")
            yield Lesson("fact", path, text, sightings, gist=path, weight=FILE_WEIGHT)


def _is_consulted(path: str, work: list[Moment], attached: bool) -> bool:
    """Whether the agent read or ran the file for guidance. A file that it edits first is the task's subject."""
    first_edit = next((each for each in work if each.kind == "edit"), None)
    if (first_edit and path in first_edit.text) or READ_ANYWAY.fullmatch(path):
        return False
    return attached or any(path in each.text for each in work if each.kind in ("read", "shell"))
