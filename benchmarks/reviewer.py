"""The reviewer's verdicts on recorded runs that all claim success, beside two reviewers that read nothing.

python -m benchmarks.reviewer TRAJECTORIES --model openai/NAME --api-base URL --sample 20 --results FILE

The small model was HuggingFaceTB/SmolLM2-1.7B-Instruct at Q4_0, served by llama.cpp with `-c 4096 --temp 0`, and run
with `--sample 10 --context-chars 3000 --max-output-tokens 300 --timeout 1200`.
"""

import json
import random
import sys
from collections import Counter
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from benchmarks.measure import parser_for, read_rows, scratch_home
from seasoned.gate.cases.reviewer import review
from seasoned.llm.model import Model, ModelError
from seasoned.llm.provider import ProviderModel
from seasoned.memory.store.records import Episode, Step
from seasoned.memory.store.settings import BudgetSettings, ModelSettings
from seasoned.memory.store.store import Scope

VERDICTS = ("passed", "failed", "unknown")
Row = dict[str, Any]


def sampled(runs: list[Row], size: int, seed: int) -> list[Row]:
    """Passed and failed runs in turn. A larger sample with the same seed extends a smaller one."""
    shuffled = random.Random(seed).sample(runs, len(runs))
    sides = ([run for run in shuffled if run["passed"] == side] for side in (True, False))
    return list(filter(None, chain.from_iterable(zip_longest(*sides))))[:size]


def reviewed(model: Model, run: Row, max_chars: int) -> Row:
    episode = Episode(project="", root="", source="import", task=run["task"], outcome="success")
    episode.summary = run["final_claim"] or ""
    steps = [
        Step(
            kind="shell",
            tool=step["tool"],
            input=step["input"],
            output=step["output"] or "",
            exit_code=step.get("exit_code"),
        )
        for step in run["steps"]
    ]
    try:
        return review(model, episode, steps, max_chars, run.get("patch") or "")._asdict()
    except ModelError as error:
        return {"verdict": "unknown", "reason": str(error), "error": True}


def print_counts(runs: list[Row], answers: dict[str, Row]) -> None:
    reviewers = {
        "reviewer": lambda run: answers[run["id"]]["verdict"],
        "believe every claim": lambda run: "passed",
        "always unknown": lambda run: "unknown",
    }
    print(f"{'':<22}{'truth':<8}" + "".join(f"{'said ' + verdict:>14}" for verdict in VERDICTS))
    for name, verdict_of in reviewers.items():
        for truth in ("passed", "failed"):
            counts = Counter(verdict_of(run) for run in runs if run["passed"] == (truth == "passed"))
            print(f"{name:<22}{truth:<8}" + "".join(f"{counts[verdict]:>14}" for verdict in VERDICTS))
    errors = sum("error" in answers[run["id"]] for run in runs)
    print(f"Of the reviewer's unknowns, {errors} had no usable answer from the model. Another run asks those again.")


def main(arguments: list[str] | None = None) -> None:
    parser = parser_for(__doc__)
    parser.add_argument("trajectories", type=Path)
    parser.add_argument("--model", required=True, help="any litellm model")
    parser.add_argument("--api-base", default="")
    parser.add_argument("--api-key-env", default="", help="the variable that holds the key for --api-base")
    parser.add_argument("--sample", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--context-chars", type=int, default=8000, help="of each run; instructions add about 2,000")
    parser.add_argument("--max-output-tokens", type=int, default=500)
    parser.add_argument("--timeout", type=float, default=600)
    parser.add_argument("--usd", type=float, default=5, help="the most that this run may spend")
    parser.add_argument("--results", type=Path, help="a file of answers, from which a later run resumes")
    options = parser.parse_args(arguments)

    runs = sampled(read_rows(options.trajectories), options.sample, options.seed)
    setup = [options.model, options.context_chars]
    stored = read_rows(options.results) if options.results and options.results.exists() else []
    answers = {row["id"]: row for row in stored if row["setup"] == setup and "error" not in row}
    with scratch_home() as folder, open(options.results or folder / "results", "a", encoding="utf-8") as results:
        scope = Scope.open(folder)
        shared = vars(options).keys() & ModelSettings.model_fields
        scope.settings.model = ModelSettings(**{name: getattr(options, name) for name in shared})
        scope.settings.budget = BudgetSettings(usd=options.usd, tokens=sys.maxsize)
        model = ProviderModel(scope, options.model, "review")
        for run in runs:
            if run["id"] not in answers:
                answer = answers[run["id"]] = {"id": run["id"], "setup": setup} | reviewed(
                    model, run, options.context_chars
                )
                print(json.dumps(answer), file=results, flush=True)
                print(f"{run['id']}: {answer['verdict']}. {answer['reason'][:100]}", file=sys.stderr)
    print(f"{options.model}, {len(runs)} runs, seed {options.seed}, {options.context_chars} characters of each")
    print_counts(runs, answers)


if __name__ == "__main__":
    main()
