"""What the benchmarks with a model share: a lasting home for each project, its models, and saved steps."""

import argparse
import json
import math
import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import BaseModel

from benchmarks.measure import parser_for
from seasoned.base.paths import CONFIG
from seasoned.history.importer import read_transcripts
from seasoned.llm.model import AnswerT, Model, ask, render
from seasoned.llm.provider import ProviderModel
from seasoned.memory.store.store import Scope
from seasoned.memory.summaries import candidate_text
from seasoned.reflect.found import found_lessons

LONG_ANSWER = 8000  # tokens


def options_for(description: str | None) -> argparse.ArgumentParser:
    parser = parser_for(description)
    parser.add_argument("work", type=Path, help="where homes and results are kept, so that a run can be resumed")
    parser.add_argument("projects", type=Path, nargs="*", help="a folder of transcripts each; none: only report")
    parser.add_argument("--model", help="a litellm model; {role} and {project} in it are filled in, for a relay")
    parser.add_argument("--api-base", default="")
    parser.add_argument("--checkouts", type=Path, help="has a folder with each project's instruction files")
    parser.add_argument("--usd", type=float, default=10, help="the most that one home may spend in a day")
    return parser


class Study:
    """One project's part in a benchmark."""

    def __init__(self, options: argparse.Namespace, transcripts: Path) -> None:
        self.options, self.name = options, transcripts.name
        self.folder = options.work.resolve() / self.name
        self.checkout = options.checkouts.resolve() / self.name if options.checkouts else self.folder / "checkout"
        self.folder.mkdir(parents=True, exist_ok=True)
        if not self.checkout.exists():
            subprocess.run(["git", "init", "-q", str(self.checkout)], check=True)

    def open(self, home: str, transcripts: Path | None = None) -> Scope:
        """Make this the process's home. The real one's instruction files must not reach the model."""
        (self.folder / home).mkdir(exist_ok=True)
        os.environ.update(HOME=str(self.folder), SEASONED_HOME=str(self.folder / home), SEASONED_NO_WORKER="1")
        model = {"name": self._model_name("writer"), "api_base": self.options.api_base, "timeout": 7200}
        settings = {"model": model, "budget": {"usd": self.options.usd, "tokens": 10_000_000}}
        (self.folder / home / CONFIG).write_text(tomlkit.dumps(settings))
        scope = Scope.open(self.checkout)
        if transcripts:
            read_transcripts(scope, transcripts, lambda done, total: None)
        return scope

    def model(self, scope: Scope, role: str) -> Model:
        return ProviderModel(scope, self._model_name(role), role)

    def ask(self, scope: Scope, role: str, template: str, schema: type[AnswerT], **values: object) -> AnswerT:
        return ask(self.model(scope, role), render("benchmarks", template, **values), schema, LONG_ANSWER)

    def saved(self, step: str, work: Callable[[], object]) -> Any:
        """A step's result. It is worked out, and paid for, only once."""
        file = self.folder / f"{step}.json"
        if not file.exists():
            result = work()
            result = result.model_dump() if isinstance(result, BaseModel) else result
            file.write_text(json.dumps(result, ensure_ascii=False, indent=1), encoding="utf-8")
        return json.loads(file.read_bytes())

    def _model_name(self, role: str) -> str:
        return str(self.options.model).format(role=role, project=self.name)


def results(work: Path, step: str) -> dict[str, Any]:
    return {file.parent.name: json.loads(file.read_bytes()) for file in sorted(work.glob(f"*/{step}.json"))}


def lesson_texts(scope: Scope) -> list[str]:
    return [candidate_text(scope, each.candidate) for each in found_lessons(scope)]


def share(hits: int, total: int) -> str:
    """With its 95% Wilson interval."""
    if not total:
        return "none to count"
    z, rate = 1.96, hits / total
    centre, spread = rate + z * z / (2 * total), z * math.sqrt(rate * (1 - rate) / total + z * z / (4 * total * total))
    low, high = ((centre + side * spread) / (1 + z * z / total) for side in (-1, 1))
    return f"{hits} of {total}, {rate:.0%} [{max(low, 0):.0%}, {high:.0%}]"
