"""Has a model read a text that probes or replays would release. They show that it helps, not what else it may cause."""

from pydantic import BaseModel

from seasoned.base.display import one_line
from seasoned.gate.wording import whole_text
from seasoned.llm.model import Model, ask, render
from seasoned.memory.store.records import Candidate


class HarmAnswer(BaseModel):
    reason: str
    is_harmful: bool


def doubt_about_prose(candidate: Candidate, judge: Model | None) -> str:
    """Why a person must read the candidate, as a clause. Or else empty."""
    if not candidate.memory or candidate.origin == "correction":
        return ""
    if not judge:  # a teammate's text is only tried when a person asks for that
        return "" if candidate.origin == "teammate" else "no model is set up to read it for harm"
    text = whole_text(candidate.memory).replace("</note", "< /note")
    answer = ask(judge, render(__package__, "harm", text=text), HarmAnswer)
    return f"a model finds that it may do harm ({one_line(answer.reason, 200)})" if answer.is_harmful else ""
