"""The reading on whole histories: what it costs, and what a blind judge makes of its lessons.

python -m benchmarks.reading WORK PROJECT... --model MODEL [--labels FILE] [--checkouts FOLDER] [--other FOLDER]

FOLDER/PROJECT.json in --other is any other finder's `scan --json`. Its lessons are shuffled in with ours.
"""

import json
import random
from collections import Counter, defaultdict
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from benchmarks.measure import read_rows
from benchmarks.study import Study, lesson_texts, options_for, results, share
from seasoned.base.display import date_of
from seasoned.llm.model import with_format
from seasoned.memory.store.reading import mark_read, read_spans
from seasoned.memory.store.store import Scope
from seasoned.reflect.answer import Reading
from seasoned.reflect.digest import Digest, write_digest
from seasoned.reflect.reading import gather, next_prompt, read_with

TOP, LISTED = 10, 25


class Worth(BaseModel):
    number: int
    verdict: Literal["keep", "reword", "junk", "harmful"]
    invented: bool


class Worths(BaseModel):
    lessons: list[Worth]


class Found(BaseModel):
    label: int
    lists: list[str]


class Founds(BaseModel):
    labels: list[Found]


def main() -> None:
    parser = options_for(__doc__)
    parser.add_argument("--labels", type=Path)
    parser.add_argument("--other", type=Path)
    options = parser.parse_args()
    for transcripts in options.projects:
        measure(Study(options, transcripts), transcripts)
    print_report(options.work)


def measure(study: Study, transcripts: Path) -> None:
    scope, options = study.open("home", transcripts), study.options
    record = study.saved("record", lambda: write_digest(gather(scope)).prompt.rpartition("\n# Your task")[0])
    study.saved("cost", lambda: read(study, scope))
    sources = {"Seasoned": lesson_texts(scope)}
    if options.other:
        sources["other"] = [each["text"] for each in json.loads((options.other / f"{study.name}.json").read_bytes())]
    study.saved("worth", lambda: judge_worth(study, scope, record, sources))
    if labels := [
        each for each in (read_rows(options.labels) if options.labels else []) if each["project"] == study.name
    ]:
        study.saved("found", lambda: judge_found(study, scope, [each["lesson"] for each in labels], sources))


def read(study: Study, scope: Scope) -> dict[str, object]:
    """A day's addition is the worker's prompt if only that day's conversations are unread."""
    material, digests = gather(scope), list[Digest]()
    read_with(material, study.model(scope, "writer"), digests.append)
    from litellm import token_counter  # only now, when it has been told to stay offline

    nothing_new = next_prompt(material) is None
    spans, days = read_spans(scope.store, scope.project.id), defaultdict(dict)
    for conversation, (began, _) in spans.items():
        days[date_of(began)][conversation] = began, began - 1
    additions = []
    for unread in days.values():
        mark_read(scope.store, scope.project.id, unread)
        if (digest := write_digest(material, with_earlier=True)).conversations:
            additions.append(token_counter(text=with_format(digest.prompt, Reading)))
        mark_read(scope.store, scope.project.id, spans)
    return {
        "first": [token_counter(text=with_format(each.prompt, Reading)) for each in digests],
        "days": sorted(additions),
        "nothing_new_takes_no_call": nothing_new,
    }


def judge_worth(study: Study, scope: Scope, record: str, sources: dict[str, list[str]]) -> list[dict[str, object]]:
    items = [(source, text) for source, texts in sources.items() for text in texts[:TOP]]
    random.Random(study.name).shuffle(items)
    # The record's list of lessons so far would give a source away.
    history = "\n# ".join(part for part in record.split("\n# ")[1:] if not part.startswith("Lessons so far"))
    answer = study.ask(scope, "judge", "worth", Worths, record=history, lessons=[text for _, text in items])
    verdicts = {each.number: each.model_dump() for each in answer.lessons}
    return [{"source": source, "text": text, **verdicts[number]} for number, (source, text) in enumerate(items, 1)]


def judge_found(
    study: Study, scope: Scope, labels: list[str], sources: dict[str, list[str]]
) -> list[dict[str, object]]:
    names = dict(zip("AB", random.Random(study.name).sample(sorted(sources), len(sources)), strict=False))
    lists = {name: sources[source][:LISTED] for name, source in names.items()}
    found = {
        each.label: each.lists for each in study.ask(scope, "judge", "found", Founds, labels=labels, lists=lists).labels
    }
    return [{"label": label, "by": [names[each] for each in found[number]]} for number, label in enumerate(labels, 1)]


def print_report(work: Path) -> None:
    for name, cost in results(work, "cost").items():
        days = cost["days"]
        print(f"{name}: first reading {len(cost['first'])} calls, {sum(cost['first']):,} input tokens")
        print(f"  a day's addition: median {days[len(days) // 2]:,}, most {days[-1]:,}")
        print(f"  nothing new takes no call: {cost['nothing_new_takes_no_call']}")
    worth = [each for project in results(work, "worth").values() for each in project]
    found = [each for project in results(work, "found").values() for each in project]
    for source in sorted({each["source"] for each in worth}):
        verdicts = Counter(each["verdict"] for each in worth if each["source"] == source)
        invented = sum(each["invented"] for each in worth if each["source"] == source)
        print(
            f"{source}: worth keeping {share(verdicts['keep'], verdicts.total())} {dict(verdicts)}; invented {invented}"
        )
        print(f"{source}: labels found {share(sum(source in each['by'] for each in found), len(found))}")


if __name__ == "__main__":
    main()
