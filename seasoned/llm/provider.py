"""Calls any model that litellm supports, within the budget and within `model.timeout`."""

import json
import time
from functools import partial

from pydantic import BaseModel, ValidationError

from seasoned.base.paths import is_paused
from seasoned.base.redact import redact
from seasoned.llm import holds
from seasoned.llm.budget import Cost, SideBySide, reserve
from seasoned.llm.litellm_call import CapTooHighError, Completion, LitellmCall, TransientError
from seasoned.llm.model import ANSWER_TOKENS, CutOffError, Message, ModelError, RateLimitedError, Reply
from seasoned.llm.prices import tariff_of
from seasoned.memory.store.store import Scope

RETRY_WAITS = (0.5, 2.0)  # where the provider names none
SHARE_LEFT_TO_ANSWER = 0.25  # of `model.timeout`: a retry with less would be paid for, and never read


class ProviderModel:
    def __init__(self, scope: Scope, name: str, purpose: str) -> None:
        self.name, self._scope, self._purpose = name, scope, purpose
        self._calls = SideBySide()

    def complete(
        self,
        messages: list[Message],
        *,
        tools: list[Message] | None = None,
        schema: type[BaseModel] | None = None,
        answer_tokens: int = ANSWER_TOKENS,
    ) -> Reply:
        scope, settings = self._scope, self._scope.settings.model
        messages = [message | {"content": redact(message.get("content") or "")} for message in messages]
        sent = json.dumps([messages, tools, schema and schema.model_json_schema()], ensure_ascii=False)
        tariff = tariff_of(scope.settings, self.name)
        size = len(sent.encode(errors="replace"))
        cap = tariff.output_cap(scope.settings, answer_tokens, size)
        holds.refuse_if_held(scope.store, self.name, settings.api_base)
        with holds.paid_for_once(scope.store, self.name, settings.api_base, cap, sent):
            call = LitellmCall(self.name, settings, tariff, messages, tools, schema, size, cap)
            with self._calls.booked(partial(reserve, scope, self._purpose, call.most)) as reservation:
                try:
                    completion = self._send(call, answer_tokens)
                except ModelError as error:
                    reservation.cost = Cost(error.paid.usd, error.paid.tokens)
                    raise
                reservation.cost = Cost(completion.reply.usd, completion.reply.tokens)
            return self._if_whole(completion, call)

    def _send(self, call: LitellmCall, answer_tokens: int) -> Completion:
        """Only what cost nothing is tried again, so one reservation covers every attempt."""
        settings, waits = call.settings, list(RETRY_WAITS)
        deadline = time.monotonic() + settings.timeout
        while True:
            try:
                return call.send(deadline - time.monotonic())
            except CapTooHighError:
                if settings.max_output_tokens or call.output_cap <= answer_tokens:
                    raise
                call.output_cap = answer_tokens  # a small context has no room for thinking
            except (RateLimitedError, TransientError) as error:
                wait = max(error.wait, waits.pop(0)) if waits else settings.timeout
                if time.monotonic() + wait + settings.timeout * SHARE_LEFT_TO_ANSWER > deadline:
                    if error.wait:
                        holds.hold_until(self._scope.store, self.name, settings.api_base, time.time() + error.wait)
                        holds.refuse_if_held(self._scope.store, self.name, settings.api_base)
                    raise
                time.sleep(wait)
                if is_paused():
                    raise

    def _if_whole(self, completion: Completion, call: LitellmCall) -> Reply:
        reply = completion.reply
        if completion.finish == "content_filter":
            raise CutOffError(f"{self.name} declined to answer. Try another `model.name`.", paid=reply)
        if completion.finish == "length" and not _fits(reply.text, call.schema):
            raise CutOffError.at_the_cap(self.name, call.output_cap, reply)
        return reply


def _fits(text: str, schema: type[BaseModel] | None) -> bool:
    """Under a grammar, a model may finish its JSON and then write blanks until it is stopped."""
    try:
        return bool(schema and schema.model_validate_json(text))
    except ValidationError:
        return False
