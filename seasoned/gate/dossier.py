"""All that a person is shown of a candidate, in the terminal and on the dashboard alike."""

from functools import cached_property
from typing import Any

from seasoned.base.display import one_line
from seasoned.base.text import fingerprint
from seasoned.gate import inbox
from seasoned.gate.backtest.report import TriggerReports
from seasoned.memory.recall.lesson_text import ANY_WORK
from seasoned.memory.release_log import candidate_diff
from seasoned.memory.releases import live_memory
from seasoned.memory.store.records import Candidate
from seasoned.memory.store.store import Scope
from seasoned.memory.summaries import candidate_text, gist, lessons_named


class Dossier:
    def __init__(self, scope: Scope, candidate: Candidate, reports: TriggerReports | None = None) -> None:
        """Many dossiers may share their `reports`, which then load the history once."""
        self.scope, self.candidate, self._reports = scope, candidate, reports or TriggerReports(scope)
        self.text, self.diff = candidate_text(scope, candidate), candidate_diff(scope, candidate)
        self.seen = fingerprint(self.diff)  # a form sends this back, to show what the person read
        self.warning = inbox.warning(candidate)
        self.decisions = scope.store.decisions.having(candidate=candidate.id)
        self.last_tried = next((each for each in reversed(self.decisions) if each.trials_with or each.probes), None)
        self._live = live_memory(scope.store, scope.project.id, candidate.subject)
        overwritten = [candidate.subject] if self._live and candidate.state != "released" else []
        self._replaced = list(dict.fromkeys([*candidate.replaces, *overwritten]))

    @cached_property
    def trigger(self) -> dict[str, Any] | None:
        return self._reports.of(self.candidate)

    @property
    def outdated(self) -> str | None:
        return inbox.outdated(self.scope, self.candidate)

    @property
    def change(self) -> str:
        """What approving it would do, to be shown beside its text: "new tip use-make"."""
        candidate, memory = self.candidate, self.candidate.memory
        if not memory:
            return f"retires {candidate.subject}"
        if candidate.file:
            return f"changes your own {memory.kind} {memory.name}"
        if candidate.is_about_a_trigger:
            return f"changes only the trigger of {memory.kind} {memory.name}, which stays in use either way"
        if self._replaced:
            return f"{memory.kind} {memory.name}, in place of {lessons_named(self.scope, self._replaced)}"
        return f"new {memory.kind} {memory.name}"

    @property
    def unsaid(self) -> list[tuple[str, str]] | None:
        """For a short lesson that displaces nothing, the labelled parts that its text leaves unsaid.

        None for any other candidate, which needs a diff. Either way a reviewer sees every word that would be released.
        """
        memory, live = self.candidate.memory, self._live if self.candidate.is_about_a_trigger else None
        if memory and live and live.says_the_same(memory.model_copy(update={"triggers": live.triggers})):
            return []
        if not memory or memory.reference or self.candidate.file or self._replaced:
            return None
        text = one_line(gist(memory.model_dump()))
        if one_line(memory.body) not in text:
            return None
        parts = [("Depends on", ", ".join(memory.files))] if memory.files else []
        if memory.description != ANY_WORK:
            parts.append(("Note" if memory.kind == "tip" else "Found by", memory.description))
        return [(label, part) for label, part in parts if one_line(part).lower() not in text.lower()]
