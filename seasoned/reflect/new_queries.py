"""Now and then, the model may add a query to the diagnosis."""

from contextlib import closing, suppress

from pydantic import BaseModel, Field

from seasoned.llm.model import ModelError
from seasoned.reflect.desk import Desk
from seasoned.reflect.diagnosis import TABLES, QueryError, diagnose, open_copy, queries, run_query, store_query
from seasoned.reflect.text import slug

SUBJECT = "query"
POOR_EPISODES = 20  # since the last time
MOST_QUERIES = 12


class QueryDraft(BaseModel):
    name: str = Field(max_length=80)
    sql: str = Field(max_length=1500)


def ask_for_a_query(desk: Desk) -> None:
    """A query is kept if it runs and finds episodes. This is an extra, so a bad answer holds nothing up."""
    seen = {id for each in desk.tried.get(SUBJECT, []) for id in each.evidence}
    poor = [each for each in desk.experiences if each.poor and each.id not in seen]
    if len(poor) < POOR_EPISODES:
        return
    known = {each.name: each for each in queries(desk.scope)}
    with suppress(ModelError, QueryError), closing(open_copy(desk.scope)) as copy:
        findings = diagnose(desk.scope).findings[:5]
        draft = desk.ask("query", QueryDraft, [], tables=list(TABLES), findings=findings, poor=poor[-5:])
        name = slug(draft.name) or "unnamed"
        has_room = known[name].origin == "model" if name in known else len(known) < MOST_QUERIES
        if has_room and {each.id for each in poor} & {row[2] for row in run_query(copy, draft.sql)}:
            store_query(desk.scope, name, draft.sql, "model")
    desk.record(SUBJECT, poor, None)
