"""Probes a user's own rule, to find a wording that works or to learn that it needs a trigger. It decides nothing."""

from pydantic import BaseModel, Field

from seasoned.base.text import fingerprint
from seasoned.gate.screen import screened
from seasoned.llm.model import Model, ask, render
from seasoned.probes.decide import ModelProber
from seasoned.recall.lesson_text import restates
from seasoned.store.records import Candidate, DecisionRecord, Memory

MOST_FAILURES = 4


class Rewording(BaseModel):
    rule: str = Field(min_length=1, max_length=600)


def try_rule(prober: ModelProber, writer: Model, rule: Memory, waiting_id: str | None) -> DecisionRecord:
    """Say what the probes show. Only a better wording is stored, as a candidate with its decision."""
    store, project, is_live = prober.scope.store, prober.scope.project.id, waiting_id is None
    rule = Memory.model_validate(rule.model_dump(include=set(Memory.model_fields)))

    def probed(memory: Memory) -> tuple[str, DecisionRecord]:
        trial = Candidate(id=fingerprint(project, memory)[:12], project=project, memory=memory, origin="person")
        record = DecisionRecord(project=project, candidate=trial.id, subject=rule.name, outcome="ask", reason="")
        finding, record.reason = prober.probe(trial, record)
        return finding, record

    finding, record = probed(rule)
    if finding == "helps":
        record.outcome, record.reason = "release", f"Its wording works. {record.reason}"
    elif finding != "no-gain":
        record.reason += " The rule stays as it is."
    if finding != "no-gain":
        return record
    failures = store.probes.having(id=record.probes, with_lesson=True, passed=False, limit=MOST_FAILURES)
    text = ask(writer, render(__package__, "reword", rule=rule.body, failures=failures), Rewording).rule.strip()
    reworded = rule.model_copy(update={"body": text})
    if restates(rule.description, rule.body):
        reworded.description = text
    finding, better = probed(reworded)
    if better.candidate != record.candidate:  # both wordings were paid for
        record.tokens = better.tokens = record.tokens + better.tokens
        record.usd = better.usd = record.usd + better.usd
    if finding != "helps":
        edit = f"edit {rule.name}" if is_live else f"review edit {waiting_id}"
        remedy = "Keep its trigger." if rule.stopping else f"It needs a trigger: see `seasoned {edit} --help`."
        record.reason = f"Words alone do not change the model's action, in this wording or as “{text}”. {remedy}"
        return record
    offer = Candidate(
        project=project,
        action="edit" if is_live else "add",
        memory=reworded,
        replaces=[rule.name] * is_live,
        origin="watch",
        rationale="A model reworded your rule, because probes showed that the first wording was not followed.",
        state="review",
        reason="It is your own rule, so you decide.",
        reason_code="yours-to-keep",
    )
    better.candidate = store.candidates.save(screened(prober.scope, offer)).id
    better.reason = f"This wording works where yours did not, and waits for your review: “{text}”"
    return store.decisions.save(better)
