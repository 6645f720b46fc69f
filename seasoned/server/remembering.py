"""Puts a proposed rule to the user: in the host's dialog if that can show it whole, or else as the agent stops."""

import os
import time
from contextlib import suppress
from typing import Any

import anyio
from mcp.server.mcpserver import Context
from mcp.shared.exceptions import MCPError
from mcp.types import ElicitRequest, ElicitRequestFormParams, ElicitResult, InputRequiredResult
from pydantic import ValidationError

from seasoned.base.display import wrapped
from seasoned.base.text import fingerprint
from seasoned.gate.user_answers import Answer, settle
from seasoned.memory.recall.questions import Question, pose, question_about
from seasoned.memory.store.record_base import new_id
from seasoned.memory.store.records import Candidate
from seasoned.server.session import ProjectSession

ANSWER_SECONDS = 60  # after that the user is away, and the agent should go on
AWAY_SECONDS = 600  # and for this long no other dialog holds it up
KEEP, KEEP_TEXT, DROP, WITHDRAW = "Keep it", "Keep it without the trigger", "Drop it", "Withdraw it"
DIALOGS = {
    "add": ("Keep this rule?", KEEP, DROP),
    "amend": ("Keep this change?", KEEP, DROP),
    "withdraw": ("Withdraw this rule?", WITHDRAW, KEEP),
}
CLAUDE_CODE_LINES, CLAUDE_CODE_MARGIN = 4, 8  # its dialog cuts a message after these lines, and a line at this margin
ASKS_LATER = "Not in effect until the user decides. Seasoned asks them itself, so do not ask. Go on with the task."
IN_REVIEW = "Not in effect until the user decides. Tell them that it waits in `seasoned review`."


class RuleDialogs:
    """The newer protocol asks through the call's result, and the client then calls again with the answer."""

    def __init__(self) -> None:
        self._open: dict[str, Question] = {}
        self._away_until = 0.0

    def resumed(self, context: Context[None, Any], session: ProjectSession, host: str) -> str | None:
        """The outcome, if this call brings the answer to a dialog."""
        for key, answer in (context.input_responses or {}).items():
            if question := self._open.pop(key, None):
                return _outcome(session, host, question, answer)
        return None

    async def ask(
        self, context: Context[None, Any], session: ProjectSession, host: str, candidate: Candidate
    ) -> str | InputRequiredResult:
        if not (question := question_about(session.scope.store.connection, candidate.id)):
            return IN_REVIEW
        offered = context.client_capabilities and context.client_capabilities.elicitation
        has_dialog = offered and (offered.form or not offered.url) and time.time() > self._away_until
        if not has_dialog or not (request := _dialog(question, host)):
            return _outcome(session, host, question, None)
        if not context.session.can_send_request:
            self._open[key := new_id()] = question
            return InputRequiredResult(input_requests={key: request})
        answer = None
        with anyio.move_on_after(ANSWER_SECONDS) as waiting, suppress(MCPError, ValidationError):
            answer = await context.session.send_request(request, ElicitResult)
        if waiting.cancelled_caught:
            self._away_until = time.time() + AWAY_SECONDS
        return _outcome(session, host, question, answer)


def _dialog(question: Question, host: str) -> ElicitRequest | None:
    """The first choice is preselected. A host that accepts forms by itself sends none, and so decides nothing."""
    title, *choices = DIALOGS[question.does]
    choices[1:1] = [KEEP_TEXT] * question.stops
    field = {"type": "string", "title": title, "enum": choices, "default": choices[0]}
    message = f"{question.text}\n{question.note}"
    if host == "claude-code":
        width = _terminal_width() - CLAUDE_CODE_MARGIN
        lines = [part for line in message.splitlines() for part in wrapped(line, width)]
        if len(lines) > CLAUDE_CODE_LINES:
            lines = [part for line in question.text.splitlines() for part in wrapped(line, width)]
            field["description"] = question.note
        if len(lines) > CLAUDE_CODE_LINES:
            return None
        message = "\n".join(lines)
    form = {"type": "object", "properties": {"rule": field}, "required": ["rule"]}
    return ElicitRequest(params=ElicitRequestFormParams(message=message, requested_schema=form))


def _terminal_width() -> int:
    try:
        with open("/dev/tty", "rb") as terminal:
            return max(os.get_terminal_size(terminal.fileno()).columns, 40)
    except OSError:
        return 80


def _outcome(session: ProjectSession, host: str, question: Question, answer: object) -> str:
    choice = None
    if isinstance(answer, ElicitResult) and answer.action == "accept":
        choice = (answer.content or {}).get("rule")
    elif isinstance(answer, ElicitResult) and answer.action == "decline" and host == "claude-code":
        choice = DIALOGS[question.does][-1]  # unattended it cancels, where other hosts decline
    if choice in (KEEP, KEEP_TEXT, DROP, WITHDRAW):
        keeps, seen = choice in (KEEP, KEEP_TEXT), fingerprint(question.text)
        settled = settle(session.scope.store, Answer(question.id, seen, keeps, text_only=choice == KEEP_TEXT))
        return settled.for_the_agent() if settled else "The rule was changed or decided meanwhile, so nothing was done."
    pose(session.scope.project, {question.id: ""})
    return ASKS_LATER if session.can_ask_the_user(host) else IN_REVIEW
