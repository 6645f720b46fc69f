"""Train an agent on a seeded project under several policies, then test it: `python -m benchmarks.learning`.

All state is kept in FOLDER, and the same command resumes a run. The figures go to FOLDER/report.txt.
"""

import argparse
import json
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from unittest.mock import patch

from benchmarks.learning.actions import ForgivingActions
from benchmarks.learning.bench import Bench
from benchmarks.learning.curriculum import draw_curriculum
from benchmarks.learning.meter import CachedModel, TightlyCappedModel, WholePromptModel
from benchmarks.learning.project import CHORES
from benchmarks.learning.report import describe
from benchmarks.learning.scores import blame, examine, score
from benchmarks.learning.training import POLICIES, Progress, train
from benchmarks.measure import scratch_home
from seasoned.base.errors import SeasonedError
from seasoned.base.paths import Project
from seasoned.llm.model import Model
from seasoned.llm.provider import ProviderModel
from seasoned.store.settings import Settings, validate_settings
from seasoned.store.store import Scope, Store

TEST_SEED = 13832  # never tune on it: use --seed
WORDINGS = Path(__file__).with_name("wordings.json")
NO_LIMIT = 10**12
PATIENCE_SECONDS = 3600
MAY_DIFFER_ON_RESUMING = ("arms", "api_base", "api_key_env", "usd", "folder", "wordings")
ARMS = "the full gate, every lesson let in, or the gate with one part switched off"
CACHED = (
    "Identical requests were answered from a cache, which stands for greedy decoding. So a rerun loses nothing by\n"
    "construction, and the gate's repeated replays of a case agree. Costs are counted as if nothing were cached."
)

MakeModel = Callable[[Scope, str, str], Model]


def parse(words: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.learning", description=__doc__)

    def add(name: str, help: str, **options: Any) -> None:
        parser.add_argument(name, help=help + " (default: %(default)s)" * bool(options.get("default")), **options)

    add("folder", type=lambda path: Path(path).resolve(), help="a new folder, or that of a run to resume")
    add("--model", required=True, help="a litellm model")
    add("--api-base", default="", help="the address of your own model server")
    add("--api-key-env", default="", help="the variable that holds its key")
    add("--usd", type=float, default=10, help="the most to spend in a calendar day")
    add("--arms", nargs="+", choices=POLICIES, default=["gate", "let-in"], help=ARMS)
    add("--seed", type=int, default=TEST_SEED, help="draws the project; tune on another than the default")
    add("--conventions", type=int, default=12, choices=range(1, len(CHORES) + 1), metavar="N", help="chores")
    add("--training", type=int, default=4, help="training tasks for each chore and habit")
    add("--wordings", type=Path, default=WORDINGS, help="the test tasks; tune on others than the default")
    add("--steps", type=int, default=6, help="the most steps for one task")
    add("--action-tokens", type=int, default=500, help="the agent's longest answer")
    add("--answer-tokens", type=int, default=2000, help="the longest answer while learning")
    add("--json-actions", action="store_true", help="for a model without tool calling")
    add("--no-critic", action="store_true", help="let the program alone label episodes")
    add("--no-traps", action="store_true", help="leave out the misleading experience")
    add("--cache", type=Path, help="keep answers in this folder; only for a model that decodes greedily")
    return parser.parse_args(words)


def main(words: Sequence[str] | None = None, make_model: MakeModel = ProviderModel) -> None:
    options = parse(words)
    try:
        with scratch_home():
            run(options, set_up(options, make_model))
    except (SeasonedError, ExceptionGroup) as error:
        while isinstance(error, ExceptionGroup):  # the MCP client's task groups wrap what passes through them
            error = error.exceptions[0]
        if not isinstance(error, SeasonedError):
            raise
        sys.exit(f"{error}\nHere --model and --api-base set the model. The same command resumes the run.")


def set_up(options: argparse.Namespace, make_model: MakeModel) -> Bench:
    (options.folder / "exam").mkdir(parents=True, exist_ok=True)
    record = options.folder / "options.json"
    if not record.exists():
        record.write_text(json.dumps(_design(options)))
    if json.loads(record.read_text()) != _design(options):
        raise SeasonedError(f"{options.folder} holds a run with other options (see {record.name}). Use a new folder.")

    def model(purpose: str, longest_answer: int) -> Model:
        ledger = Scope(Store(options.folder / "ledger"), Project(os.fspath(options.folder)))
        ledger.settings = _settings(options, longest_answer)
        real = make_model(ledger, options.model, purpose)
        real = WholePromptModel(TightlyCappedModel(real) if purpose == "agent" else real)
        return CachedModel(real, options.cache) if options.cache else real

    wordings = json.loads(options.wordings.read_text(encoding="utf-8"))
    return Bench(
        options.folder,
        draw_curriculum(options.seed, options.conventions, options.training, wordings, not options.no_traps),
        _settings(options, options.answer_tokens),
        agent=model("agent", options.action_tokens),
        writer=model("learning", options.answer_tokens),
        with_critic=not options.no_critic,
    )


@patch("seasoned.replay.builtin_agent.JsonActions", ForgivingActions)  # in the tests and in the gate's replays
def run(options: argparse.Namespace, bench: Bench) -> None:
    tasks, days = bench.curriculum.tests, bench.curriculum.days
    baseline = examine(bench, [])
    rerun = baseline if options.cache else examine(bench, [], sitting=1)
    for name in options.arms:
        for day in range(len(days)):
            train(bench, name, day)
    arms = {name: score(bench, name) for name in options.arms}
    said = dict.fromkeys(Progress.load(bench.folder / options.arms[0]).said)
    pasted = examine(bench, [], pasted="\n".join(["Notes from the user:", *(f"- {each}" for each in said)]))

    def publish() -> str:
        title = f"{options.model}, {options.conventions} chores, {len(tasks)} test tasks"
        design = " ".join(f"{key}={value}" for key, value in _design(options).items())
        head = "\n".join([title, design, *[CACHED] * bool(options.cache)])
        text = f"{head}\n\n{describe(bench.curriculum, baseline, rerun, pasted, arms)}\n"
        (bench.folder / "report.txt").write_text(text)
        return text

    publish()
    for arm in arms.values():
        blame(bench, arm, baseline)
    print(f"\n{publish()}")


def _design(options: argparse.Namespace) -> dict[str, object]:
    chosen = {key: value for key, value in vars(options).items() if key not in MAY_DIFFER_ON_RESUMING}
    return chosen | {"cache": bool(options.cache)}


def _settings(options: argparse.Namespace, longest_answer: int) -> Settings:
    endpoint = {"api_base": options.api_base, "api_key_env": options.api_key_env}
    actions = {"max_steps": options.steps, "json_actions": options.json_actions}
    return validate_settings(
        {
            "model": endpoint | {"timeout": PATIENCE_SECONDS, "max_output_tokens": longest_answer},
            "budget": {"usd": options.usd, "tokens": NO_LIMIT, "runs": NO_LIMIT},
            "replay": actions | {"parallel": 1, "timeout": PATIENCE_SECONDS},
        }
    )
