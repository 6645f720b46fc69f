"""Search quality and speed in one process, and how often the prompt hook speaks.

python -m benchmarks.retrieval SKILLS.jsonl.gz QUERIES.jsonl KEYWORD_QUERIES.jsonl [--copies 10]

A skill has `id` and `text`; a query has `query` and `relevant`. The everyday prompts are model-written.
"""

import random
import statistics
from functools import partial
from pathlib import Path

from benchmarks.measure import medians, parser_for, read_rows, report, scratch_home, seconds, write_library
from seasoned.memory.index import refresh
from seasoned.memory.recall.search import fitting_skills, search_skills
from seasoned.memory.store.store import Scope, Store

EVERYDAY = (Path(__file__).parent / "everyday_prompts.txt").read_text(encoding="utf-8").splitlines()
SMALL_LIBRARIES = (1, 5, 30)


def ask(scope, function, *arguments):
    return [hit.name for hit in function(scope.store.connection, scope.project.id, scope.project.root, *arguments)]


def library_in(folder, skills):
    write_library(skills, folder / ".agents" / "skills")
    return Scope.open(folder, Store(folder / "store"))


def quality(scope, label, queries, mrr=None, recall=None):
    ranked = [(ask(scope, search_skills, row["query"], 10), set(row["relevant"])) for row in queries]
    ranks = [next((1 / rank for rank, name in enumerate(names, 1) if name in fit), 0) for names, fit in ranked]
    shares = [len(fit.intersection(names[:5])) / len(fit) for names, fit in ranked]
    report(f"{label}: MRR@10", statistics.mean(ranks), at_least=mrr)
    report(f"{label}: Recall@5", statistics.mean(shares), at_least=recall)
    report(f"{label}: a fitting skill in the first 5", statistics.mean(map(bool, shares)))


def speed(scope, label, queries):
    times = medians({row["query"]: partial(ask, scope, search_skills, row["query"], 10) for row in queries}, 3).values()
    report(f"{label}: search p50, ms", statistics.median(times) * 1000)
    report(f"{label}: search p95, ms", statistics.quantiles(times, n=20)[-1] * 1000)
    return statistics.median(times)


def mentioned(scope, prompt, hidden):
    """What the hook says while the skills named in `hidden` are out of the project's sight."""
    scope.store.execute("BEGIN")
    scope.store.connection.executemany("UPDATE skills SET shelf = '' WHERE name = ?", [(name,) for name in hidden])
    names = ask(scope, fitting_skills, prompt)
    scope.store.execute("ROLLBACK")
    return names


def report_hook(label, right, wrong, everyday):
    report(f"hook, {label}: names a fitting skill", statistics.mean(right))
    report(f"hook, {label}: speaks with those removed", statistics.mean(wrong), at_most=0.1)
    report(f"hook, {label}: speaks on everyday prompts", statistics.mean(everyday), at_most=0.1)


def hook_on_all(scope, label, queries):
    right = [not set(row["relevant"]).isdisjoint(mentioned(scope, row["query"], [])) for row in queries]
    wrong = [bool(mentioned(scope, row["query"], row["relevant"])) for row in queries]
    report_hook(label, right, wrong, [bool(mentioned(scope, prompt, [])) for prompt in EVERYDAY])


def hook_on_few(folder, skills, queries, size):
    """Each query meets a library of random skills, once with a fitting one among them and once without."""
    chance, right, wrong, everyday = random.Random(size), [], [], []
    scope = library_in(folder, [])
    shelf = folder / ".agents" / "skills"
    for number, row in enumerate(queries):
        others = chance.sample([skill for skill in skills if skill["id"] not in row["relevant"]], size)
        fitting = chance.choice([skill for skill in skills if skill["id"] in row["relevant"]])
        for library, outcomes in (([fitting, *others[1:]], right), (others, wrong)):
            write_library(library, shelf)
            refresh(scope)
            names = ask(scope, fitting_skills, row["query"])
            outcomes.append(fitting["id"] in names if outcomes is right else bool(names))
            everyday.append(bool(ask(scope, fitting_skills, chance.choice(EVERYDAY))))
            shelf.rename(folder / f"used-{number}-{len(everyday)}")
    report_hook(f"library of {size}", right, wrong, everyday)


def main():
    parser = parser_for(__doc__)
    for name in ("skills", "queries", "keywords"):
        parser.add_argument(name, type=lambda path: read_rows(Path(path)))
    parser.add_argument("--copies", type=int, default=0, help="also time a library this many times as large")
    given = parser.parse_args()
    with scratch_home() as home:
        scope = library_in(home / "all", given.skills)
        report("first index, s", seconds(partial(refresh, scope)))
        report("refresh with nothing changed, ms", seconds(partial(refresh, scope)) * 1000)
        quality(scope, "tasks", given.queries, mrr=0.83, recall=0.9)
        quality(scope, "keywords", given.keywords)
        sets = {"tasks": given.queries, "keywords": given.keywords}
        times = {label: speed(scope, label, queries) for label, queries in sets.items()}
        for label, queries in sets.items():
            hook_on_all(scope, f"all skills, {label}", queries)
        for size in SMALL_LIBRARIES:
            hook_on_few(home / f"few-{size}", given.skills, given.queries, size)
        if given.copies:
            copies = [skill | {"id": f"{skill['id']}-{n}"} for n in range(given.copies) for skill in given.skills]
            large = library_in(home / "large", copies)
            refresh(large)
            for label, queries in sets.items():
                slower = speed(large, f"{len(copies):,} skills, {label}", queries) / times[label]
                report(f"{len(copies):,} skills, {label}: times slower", slower, at_most=given.copies)


if __name__ == "__main__":
    main()
