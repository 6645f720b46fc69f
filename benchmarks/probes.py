"""What probe decisions cost on real conversations: each of a scan's first lessons is probed as if a model wrote it.

python -m benchmarks.probes FOLDER --model MODEL [--api-base URL] [--lessons 6]
"""

import os
from pathlib import Path

from benchmarks.measure import parser_for, report, scratch_home
from seasoned.base.display import one_line
from seasoned.gate.choose_evidence import fitting_evidence
from seasoned.lessons.history import read_transcripts
from seasoned.lessons.offer import found_lessons, offer_lessons
from seasoned.llm.provider import ProviderModel
from seasoned.probes.decide import ModelProber
from seasoned.store.records import DecisionRecord
from seasoned.store.settings import validate_settings
from seasoned.store.store import Scope


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("folder", type=Path, help="one project's transcripts")
    parser.add_argument("--model", required=True)
    parser.add_argument("--api-base", default="")
    parser.add_argument("--lessons", type=int, default=6)
    parser.add_argument("--usd", type=float, default=5, help="the most to spend")
    options = parser.parse_args()
    folder, costs = options.folder.resolve(), []
    with scratch_home() as home:
        os.makedirs(home / "project")
        scope = Scope.open(home / "project")
        model = {"api_base": options.api_base, "timeout": 1800}
        scope.settings = validate_settings({"model": model, "budget": {"usd": options.usd, "tokens": 10**7}})
        read_transcripts(scope, folder, lambda done, total: None)
        offer_lessons(scope, asked=True)
        lessons = [candidate.model_copy(update={"origin": "reflection"}) for _, candidate in found_lessons(scope)]
        offered = {each.subject: each.memory for each in scope.store.candidates.having(reason_code="trigger-offered")}
        scope.store.memories.delete_having()
        agent = ProviderModel(scope, options.model, "probe")
        prober = ModelProber(scope, agent, agent)
        for candidate in [each for each in lessons if fitting_evidence(each) == "one-decision"][: options.lessons]:
            candidate.memory = memory = offered.get(candidate.subject) or candidate.memory
            record = DecisionRecord(project="", candidate=candidate.id, subject="", outcome="wait", reason="")
            finding, reason = prober.probe(candidate, record)
            costs.append(sum(each.input_tokens for each in scope.store.probes.having(paid_by=candidate.id)))
            print(f"{one_line(memory.body if memory else '', 110)}\n  {finding}: {reason}")
            print(f"  {len(record.probes)} probes, {costs[-1]:,} input tokens, {record.tokens:,} in all", flush=True)
    report("input tokens for the dearest decision", max(costs), at_most=150_000)


if __name__ == "__main__":
    main()
