"""Has a model add a query to the diagnosis, once enough work has gone badly."""

from contextlib import closing, suppress

from pydantic import BaseModel, Field

from seasoned.llm.model import ModelError
from seasoned.memory.store.insights import DIAGNOSIS_TABLES
from seasoned.reflect.context import ProposalContext
from seasoned.reflect.diagnosis import QueryError, diagnose, open_copy, queries, run_query, store_query
from seasoned.reflect.text import slug

SUBJECT = "query"
POOR_EPISODES = 20  # since the last time
MOST_QUERIES = 12


class QueryDraft(BaseModel):
    name: str = Field(max_length=80)
    sql: str = Field(max_length=1500)


def ask_for_a_query(context: ProposalContext) -> None:
    """A query is kept if it runs and finds episodes. This is an extra, so a bad answer holds nothing up."""
    seen = {id for each in context.tried.get(SUBJECT, []) for id in each.evidence}
    poor = [each for each in context.experiences if each.poor and each.id not in seen]
    if len(poor) < POOR_EPISODES:
        return
    known = {each.name: each for each in queries(context.scope)}
    with suppress(ModelError, QueryError), closing(open_copy(context.scope)) as copy:
        findings = diagnose(context.scope).findings[:5]
        draft = context.ask("query", QueryDraft, tables=list(DIAGNOSIS_TABLES), known=findings, poor=poor[-5:])
        name = slug(draft.name) or "unnamed"
        has_room = known[name].origin == "model" if name in known else len(known) < MOST_QUERIES
        if has_room and {each.id for each in poor} & {row[2] for row in run_query(copy, draft.sql)}:
            store_query(context.scope, name, draft.sql, "model")
    context.record(SUBJECT, poor, None)
