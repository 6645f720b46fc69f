"""Calls any model that litellm supports, within the budget."""

import json
import os
import time
from functools import cache
from typing import Any

from pydantic import BaseModel

from seasoned.base.redact import redact
from seasoned.llm.budget import Cost, reserve
from seasoned.llm.model import ContextTooSmallError, Message, ModelError, RateLimitedError, Reply, ToolCall
from seasoned.store.store import Scope

RETRY_WAITS = (0.5, 2.0)
BYTES_A_TOKEN = 2  # below what real text and code reach, so that a reservation errs on the high side


class _TransientError(ModelError):
    """A transient failure, which is worth a retry."""


class ProviderModel:
    def __init__(self, scope: Scope, name: str, purpose: str) -> None:
        self.name, self._scope, self._purpose = name, scope, purpose

    def complete(
        self, messages: list[Message], *, tools: list[Message] | None = None, schema: type[BaseModel] | None = None
    ) -> Reply:
        messages = [message | {"content": redact(message.get("content") or "")} for message in messages]
        for wait in RETRY_WAITS:
            try:
                return self._attempt(messages, tools, schema)
            except (RateLimitedError, _TransientError):
                time.sleep(wait)
        return self._attempt(messages, tools, schema)

    def _attempt(self, messages: list[Message], tools: list[Message] | None, schema: type[BaseModel] | None) -> Reply:
        litellm, settings = _litellm(), self._scope.settings.model
        sent = json.dumps([messages, tools, schema and schema.model_json_schema()], ensure_ascii=False)
        most = self._cost(len(sent.encode(errors="replace")) // BYTES_A_TOKEN, settings.max_output_tokens)
        with reserve(self._scope, self._purpose, most) as reservation:
            try:
                response = litellm.completion(
                    model=self.name,
                    messages=messages,
                    tools=tools,
                    response_format=schema,
                    max_tokens=settings.max_output_tokens,
                    timeout=settings.timeout,
                    api_base=settings.api_base or None,
                    api_key=self._key(),
                    max_retries=0,
                    drop_params=True,
                )
            except Exception as error:
                if not isinstance(error, litellm.Timeout):  # a request that timed out may still be billed
                    reservation.cost = Cost()
                raise self._explained(error) from error
            usage, message = response.usage, response.choices[0].message
            if usage.total_tokens:
                reservation.cost = self._cost(usage.prompt_tokens, usage.completion_tokens)
        calls = [ToolCall(call.id, call.function.name, call.function.arguments) for call in message.tool_calls or []]
        return Reply(message.content or "", calls, usage.prompt_tokens, usage.completion_tokens, reservation.cost.usd)

    def _key(self) -> str | None:
        """The API key to send. A custom endpoint gets only its own key, never a provider's that happens to be set."""
        settings = self._scope.settings.model
        return os.environ.get(settings.api_key_env) or ("none" if settings.api_base else None)

    def _cost(self, prompt_tokens: int, output_tokens: int) -> Cost:
        try:
            usd = sum(
                _litellm().cost_per_token(self.name, prompt_tokens=prompt_tokens, completion_tokens=output_tokens)
            )
        except Exception:  # litellm raises a bare Exception for a model with no price; the token limit still holds
            usd = 0.0
        return Cost(usd, prompt_tokens + output_tokens)

    def _explained(self, error: Exception) -> ModelError:
        litellm, cause = _litellm(), redact(str(error))[:300].rstrip(".")
        if isinstance(error, litellm.ContextWindowExceededError):
            return ContextTooSmallError(f"The prompt is too long for {self.name}. Lower `model.context_chars`.")
        if isinstance(error, litellm.RateLimitError):
            return RateLimitedError(f"{self.name} is rate limited; the work waits. {cause}")
        if isinstance(error, litellm.Timeout) or getattr(error, "status_code", 0) >= 500:
            return _TransientError(f"{self.name} did not answer: {cause}. Check `model.api_base` and `model.timeout`.")
        return ModelError(f"{self.name} refused the request: {cause}. Check `model.name` and its API key.")


@cache
def _litellm() -> Any:
    """Import litellm, which takes seconds. Unless told not to, it fetches prices, reads `.env` and prints to stdout."""
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
    os.environ["LITELLM_MODE"] = "PRODUCTION"
    import litellm

    litellm.suppress_debug_info = True
    return litellm
