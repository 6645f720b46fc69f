"""Carries out the user's answers to the lessons that were put to them. They come from the host, never the agent.

The hook runs this as a program, because it may not write to the database itself.
"""

import json
import sqlite3
import sys
from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from seasoned.base.display import count
from seasoned.base.errors import SeasonedError
from seasoned.base.text import fingerprint
from seasoned.memory.recall.lesson_text import lesson_text
from seasoned.memory.recall.questions import AMENDS, Question, question_about
from seasoned.memory.release_log import overtaken
from seasoned.memory.releases import release_candidate
from seasoned.memory.store.store import Store
from seasoned.memory.wording import text_alone

Outcome = Literal["kept", "kept for all your projects", "dropped", "withdrawn", "left unchanged"]
FOR_THE_AGENT: dict[Outcome, str] = {
    "kept": "Follow this from now on:",
    "kept for all your projects": "Follow this from now on:",
    "dropped": "The user dropped this, so do not propose it again:",
    "withdrawn": "This no longer holds, although your briefing may still have it:",
    "left unchanged": "The user declined the change, so this holds as before:",
}


class Answer(NamedTuple):
    candidate: str
    seen: str  # the fingerprint of the text that the user was shown
    keeps: bool  # that text, which for a withdrawal is the lesson in use
    everywhere: bool = False
    text_only: bool = False


class Settled(NamedTuple):
    outcome: Outcome
    question: Question

    def for_the_agent(self) -> str:
        text = self.question.text
        return (
            f"{FOR_THE_AGENT[self.outcome]} {text.partition(AMENDS)[0] if self.outcome == 'left unchanged' else text}"
        )


def settle(store: Store, answer: Answer) -> Settled | None:
    """None if the candidate is no longer what the user saw, or was decided already."""
    with store.transaction():
        candidate, question = store.candidates.get(answer.candidate), question_about(store.connection, answer.candidate)
        if not candidate or not question or fingerprint(question.text) != answer.seen or overtaken(store, candidate):
            return None
        if answer.keeps == (question.does == "withdraw"):
            reason = "Declined by you in the conversation."
            store.candidates.update(candidate.id, **candidate.rejected_by_a_person(reason))
            return Settled("dropped" if question.does == "add" else "left unchanged", question)
        candidate.reason, candidate.reason_code = "Approved by you in the conversation.", "approved-by-person"
        candidate.everywhere |= answer.everywhere
        if candidate.memory and answer.text_only:
            candidate.memory = text_alone(candidate.memory)
            question = question._replace(text=lesson_text(candidate.memory.description, candidate.memory.body))
        release_candidate(store, candidate, "approved")
        if question.does == "withdraw":
            return Settled("withdrawn", question)
        return Settled("kept for all your projects" if candidate.everywhere else "kept", question)


def settle_all(store: Store, answers: Sequence[Answer]) -> dict[str, str]:
    """What to tell the user, and what the agent. One answer that fails does not hold up the others."""
    done, faults, stale = [], [], 0
    for answer in answers:
        try:
            if settled := settle(store, answer):
                done.append(settled)
            else:
                stale += 1
        except (SeasonedError, sqlite3.Error, OSError) as error:
            faults.append(str(error).rstrip("."))
    lines = [
        f"Seasoned has {verb} {'the rule' if len(answers) == 1 else count(number, 'lesson')} {rest}".strip() + "."
        for outcome, number in Counter(each.outcome for each in done).items()
        for verb, _, rest in [outcome.partition(" ")]
    ]
    lines[1:] = [line.replace("Seasoned", "It", 1) for line in lines[1:]]
    lines += [f"{count(stale, 'lesson')} had changed or been decided meanwhile: see `seasoned review`."] * bool(stale)
    lines += [f"Seasoned could not save {count(len(faults), 'answer')}: {faults[0]}."] if faults else []
    told = [each.for_the_agent() for each in done if each.outcome != "dropped"]
    return {"user": " ".join(lines), "agent": "\n".join(told)}


if __name__ == "__main__":
    print(json.dumps(settle_all(Store(), list(map(Answer._make, json.loads(sys.argv[1]))))))
