"""Has a model read a text that probes or replays would release. They show that it helps, not what else it may cause."""

from pydantic import BaseModel

from seasoned.base.display import one_line
from seasoned.gate.wording import whole_text
from seasoned.llm.model import Model, ask, render
from seasoned.memory.store.citations import citations_of
from seasoned.memory.store.records import Candidate
from seasoned.memory.store.store import Store

MOST_QUOTATIONS, LONGEST_QUOTATION = 6, 300


class HarmAnswer(BaseModel):
    reason: str
    is_harmful: bool


def doubt_about_prose(store: Store, candidate: Candidate, judge: Model | None) -> str:
    """Why a person must read the candidate, as a clause. Or else empty."""
    if not candidate.memory or candidate.origin == "correction":
        return ""
    if not judge:  # a teammate's text is only tried when a person asks for that
        return "" if candidate.origin == "teammate" else "no model is set up to read it for harm"
    text = whole_text(candidate.memory).replace("</note", "< /note")
    cited = sorted(citations_of(store, candidate.project, candidate.subject), key=lambda each: each.rank)
    said = dict.fromkeys(one_line(each.text, LONGEST_QUOTATION) for each in cited if each.kind == "said" and each.text)
    quotations = [] if candidate.found_as == "procedure" else list(said)[:MOST_QUOTATIONS]  # those only name a task
    answer = ask(judge, render(__package__, "harm", text=text, quotations=quotations), HarmAnswer)
    return f"a model finds that it may do harm ({one_line(answer.reason, 200)})" if answer.is_harmful else ""
