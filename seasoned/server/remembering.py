"""Puts a proposed rule to the user through the host's own dialog, where the host has one."""

from contextlib import suppress
from typing import Any

import anyio
from mcp.server.mcpserver import Context
from mcp.shared.exceptions import MCPError
from mcp.types import ElicitRequest, ElicitRequestFormParams, ElicitResult, InputRequiredResult
from pydantic import ValidationError

from seasoned.memory.proposals import settle_proposal
from seasoned.recall.triggered import proposal_text
from seasoned.store.record_base import new_id
from seasoned.store.records import Candidate
from seasoned.store.store import Store

ANSWER_SECONDS = 120  # after that the user is away, and the agent should go on
KEEP, DROP = "Keep it", "Drop it"
# A choice with no default, so that a host which accepts forms by itself has chosen nothing.
FORM = {
    "type": "object",
    "properties": {"rule": {"type": "string", "title": "Rule", "enum": [KEEP, DROP]}},
    "required": ["rule"],
}
KEPT, DROPPED = "The user kept the rule. Follow it from now on.", "The user dropped the rule. Do not propose it again."
WAITS = "Saved, but not in use until the user decides. Seasoned asks them itself, so do not ask. Go on with the task."


class RuleDialogs:
    """The newer protocol asks through the call's result, and the client then calls again with the answer."""

    def __init__(self) -> None:
        self._open: dict[str, Candidate] = {}

    def resumed(self, context: Context[None, Any], store: Store) -> str | None:
        """The outcome, if this call brings the answer to a dialog."""
        for key, answer in (context.input_responses or {}).items():
            if candidate := self._open.pop(key, None):
                return _outcome(store, candidate, answer)
        return None

    async def ask(self, context: Context[None, Any], store: Store, candidate: Candidate) -> str | InputRequiredResult:
        offered = context.client_capabilities and context.client_capabilities.elicitation
        if not offered or (offered.url and not offered.form) or candidate.reason_code != "proposed":
            return WAITS
        message = f"Keep this rule for later conversations?\n{_text(candidate)}\n{candidate.rationale}"
        request = ElicitRequest(params=ElicitRequestFormParams(message=message, requested_schema=FORM))
        if not context.session.can_send_request:
            self._open[key := new_id()] = candidate
            return InputRequiredResult(input_requests={key: request})
        answer = None
        with anyio.move_on_after(ANSWER_SECONDS), suppress(MCPError, ValidationError):
            answer = await context.session.send_request(request, ElicitResult)
        return _outcome(store, candidate, answer)


def _text(candidate: Candidate) -> str:
    assert candidate.memory
    return proposal_text(candidate.memory.body, candidate.memory.triggers)


def _outcome(store: Store, candidate: Candidate, answer: object) -> str:
    """An unattended host declines by itself, so only a choice decides."""
    choice = (
        (answer.content or {}).get("rule") if isinstance(answer, ElicitResult) and answer.action == "accept" else ""
    )
    if choice in (KEEP, DROP) and settle_proposal(store, candidate.id, choice == KEEP, _text(candidate)):
        return KEPT if choice == KEEP else DROPPED
    return WAITS
