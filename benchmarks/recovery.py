"""How often the commit that an imported conversation started from is recovered, for its first episode that edits.

python -m benchmarks.recovery CHECKOUT FOLDER MANIFEST

MANIFEST has a JSON line for each conversation, with its id in `conversation` and its known `start_commits`.
"""

import json
from collections import Counter
from pathlib import Path

from benchmarks.measure import parser_for, report, scratch_home
from seasoned.gate.cases.recover import find_landing
from seasoned.history.imported_episodes import import_transcripts
from seasoned.memory.store.records import Step
from seasoned.memory.store.store import Scope


def main() -> None:
    parser = parser_for(__doc__)
    for name in ("checkout", "folder", "manifest"):
        parser.add_argument(name, type=lambda path: Path(path).resolve())
    options, outcomes = parser.parse_args(), Counter[str]()
    known = {row["conversation"]: row["start_commits"] for row in map(json.loads, options.manifest.open())}
    with scratch_home():
        scope = Scope.open(options.checkout)
        import_transcripts(scope, options.folder, lambda done, total: None)
        first: dict[str, list[Step]] = {}
        for episode in scope.store.episodes.having(order="created"):
            steps, conversation = scope.store.steps(episode.id), episode.session.partition("/")[0]
            if not first.get(conversation):
                edits = [step for step in steps if step.kind == "edit" and not step.failed]
                first[conversation] = steps if any(not step.input.startswith("/") for step in edits) else []
        for conversation, steps in first.items():
            if known.get(conversation):
                landing = find_landing(scope.project, steps)
                outcomes["none" if not landing else "right" if landing.start in known[conversation] else "wrong"] += 1
    for outcome in ("right", "wrong", "none"):
        report(outcome, outcomes[outcome])


if __name__ == "__main__":
    main()
