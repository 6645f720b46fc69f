"""Sends one request through litellm by a deadline, with what each provider needs, and says what came of it."""

import os
import re
import threading
import time
from concurrent.futures import Future
from dataclasses import dataclass, replace
from email.utils import parsedate_to_datetime
from importlib.util import find_spec
from typing import Any

from pydantic import BaseModel

from seasoned.base.loading import loading
from seasoned.base.redact import redact
from seasoned.llm.budget import Cost
from seasoned.llm.model import (
    ContextTooSmallError,
    Message,
    ModelError,
    RateLimitedError,
    Reply,
    ToolCall,
    is_out_of_credit,
    out_of_credit,
)
from seasoned.llm.prices import FREE_ENTRY, OLLAMA, Tariff
from seasoned.memory.store.settings import ModelSettings

# Unless told not to, litellm fetches prices, headers and tokenizers from GitHub and Hugging Face, and reads `.env`.
QUIET = {"LITELLM_OFFLINE_MODE": "true", "LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_MODE": "PRODUCTION"}
# With these, an endpoint of one's own is the provider's too, so it gets the provider's usual sign-in.
OWN_ENDPOINTS = ("azure", "bedrock", "sagemaker", "vertex_ai", "databricks")  # and their variants, as azure_ai
LONGEST_WAIT = 24 * 3600
ABOUT_THE_CAP = re.compile(r"max_(\w+_)?tokens|in the completion|(output|completion) tokens", re.I)
TOO_MUCH = re.compile(r"too large|exceed|maximum|at most|(less|greater) than|range", re.I)
UNREADABLE = {"KeyError", "IndexError", "TypeError", "JSONDecodeError"}  # what litellm meets in a reply of no shape


class TransientError(ModelError):
    """The provider is down or busy. That costs nothing, so it is worth a retry."""


class CapTooHighError(ContextTooSmallError):
    """The provider refuses to leave that much room for the output."""


@dataclass(frozen=True)
class Completion:
    reply: Reply
    finish: str  # "stop", "length", "content_filter", ...


@dataclass
class LitellmCall:
    """Every ModelError that it raises says in `paid` what the provider may bill for it."""

    name: str
    settings: ModelSettings
    tariff: Tariff
    messages: list[Message]
    tools: list[Message] | None
    schema: type[BaseModel] | None
    prompt_bytes: int
    output_cap: int

    def __post_init__(self) -> None:
        self._litellm = _litellm()
        self._provider = self._find_provider()
        if self._provider in OLLAMA:  # else litellm asks the default port about the model, whatever `api_base` says
            entry = FREE_ENTRY | {"litellm_provider": self._provider, "mode": "chat"}
            self._litellm.model_cost.setdefault(self.name, entry)
        if self._provider.startswith("vertex_ai") and not (find_spec("google") and find_spec("google.auth")):
            raise ModelError(
                f"{self.name} needs the package google-auth to sign in. Install Seasoned again as `seasoned[vertex]`."
            )

    @property
    def most(self) -> Cost:
        return self.tariff.most(self.prompt_bytes, self.output_cap)

    def send(self, seconds: float) -> Completion:
        """litellm's own timeout starts again with each byte that arrives, so a thread is left to it at the deadline."""
        outcome: Future[Any] = Future()
        patience = max(seconds - 1, seconds * 0.9)  # it gives up first, so that it can say if it never connected

        def call() -> None:
            try:
                outcome.set_result(self._litellm.completion(**self._arguments(), timeout=patience))
            except Exception as error:
                outcome.set_exception(error)

        threading.Thread(target=call, daemon=True, name="model").start()
        try:
            response = outcome.result(min(seconds, LONGEST_WAIT))
        except Exception as error:
            raise self._explained(error) from error
        return self._read(response)

    def _find_provider(self) -> str:
        prefix, slash, _ = self.name.partition("/")
        if slash:  # asking litellm would make some providers sign in, outside the deadline
            return prefix
        try:
            return str(self._litellm.get_llm_provider(self.name)[1])
        except self._litellm.BadRequestError:
            return ""  # the request itself fails with the cause, unless `api_base` tells the provider

    def _arguments(self) -> dict[str, Any]:
        arguments = {
            "model": self.name,
            "messages": self.messages,
            "tools": self.tools,
            "response_format": self.schema,
            "max_tokens": self.output_cap,
            "api_base": self.settings.api_base or None,
            "api_key": os.environ.get(self.settings.api_key_env) or ("none" if self._withholds_usual_key else None),
            "max_retries": 0,
            "drop_params": True,
        }
        if self._provider in OLLAMA:
            # Ollama silently drops what its small default context cannot hold. It loads the model again for each new
            # size, so sizes are powers of two.
            arguments["num_ctx"] = max(8192, 1 << (self.prompt_bytes // 2 + self.output_cap - 1).bit_length())
        return arguments

    @property
    def _withholds_usual_key(self) -> bool:
        """Someone else's endpoint never gets a provider's key that happens to be set."""
        return bool(self.settings.api_base) and not self._provider.startswith(OWN_ENDPOINTS)

    def _read(self, response: Any) -> Completion:
        paid = self._paid(response)
        if not response.choices:
            raise ModelError(f"{self.name} sent a reply with no answer in it. Check `model.api_base`.", paid=paid)
        message, finish = response.choices[0].message, response.choices[0].finish_reason
        if self._provider in OLLAMA and paid.output_tokens >= self.output_cap:
            finish = "length"  # litellm drops Ollama's reason on some paths
        calls = [ToolCall(call.id, call.function.name, call.function.arguments) for call in message.tool_calls or []]
        return Completion(replace(paid, text=message.content or "", tool_calls=calls), finish)

    def _paid(self, response: Any) -> Reply:
        usage, price = getattr(response, "usage", None), self.tariff.price
        if not (usage and usage.total_tokens):
            return self._at_most(self.output_cap if response.choices else 0)
        cached = min(getattr(usage.prompt_tokens_details, "cached_tokens", 0) or 0, usage.prompt_tokens)
        read, written = usage.prompt_tokens - cached, usage.completion_tokens
        usd = price.of(read, written, cached)
        # litellm also knows cache writes, regions, and what a gateway reports.
        if self.tariff.listed or not self.tariff.known:
            usd = response._hidden_params.get("response_cost") or usd
        return Reply("", prompt_tokens=read, output_tokens=written, usd=usd, cached_tokens=cached)

    def _at_most(self, output_tokens: int) -> Reply:
        """What is booked for a request that the provider took, but gave no account of."""
        usd, tokens, _ = self.tariff.most(self.prompt_bytes, output_tokens)
        return Reply("", [], tokens - output_tokens, output_tokens, usd)

    def _explained(self, error: BaseException) -> ModelError:
        """litellm reports most faults as status 500, so the exceptions behind its own tell what happened."""
        litellm, name, status = self._litellm, self.name, getattr(error, "status_code", 0)
        cause = redact(str(error).partition("\nTraceback")[0])[:300].rstrip(". \n")
        chain = _chain(error)
        kinds = {type(each).__name__ for each in chain}
        if missing := next((each for each in chain if isinstance(each, ImportError)), None):
            return ModelError(f"{name} needs a package that is not installed beside Seasoned: {missing}.")
        if kinds & {"ConnectError", "ConnectTimeout"}:
            return TransientError(f"{name} did not answer: {cause}. Check `model.api_base` and the network.")
        if isinstance(error, TimeoutError | litellm.Timeout):
            return ModelError(
                f"{name} did not answer within {self.settings.timeout:g} s. Check `model.api_base`, or raise "
                "`model.timeout`.",
                paid=self._at_most(self.output_cap),
            )
        if kinds & {"RemoteProtocolError", "ReadError"}:
            return ModelError(f"The connection to {name} broke: {cause}.", paid=self._at_most(self.output_cap))
        if status == 402 or is_out_of_credit(f"{error} {getattr(error, 'body', '')} {chain[-1]}"):
            return out_of_credit(name, cause)
        if isinstance(error, litellm.RateLimitError):
            return RateLimitedError(f"{name} is rate limited; the work waits. {cause}", wait=_retry_after(error))
        refused = "HTTPStatusError" in kinds  # else no request was sent, or its reply made no sense
        if not refused and (kinds & UNREADABLE or status in (200, 422, 502) or "choices" in cause):
            return ModelError(
                f"{name} sent a reply with no answer in it: {cause}. Check `model.api_base`.", paid=self._at_most(0)
            )
        if status in (400, 422) and ABOUT_THE_CAP.search(cause) and TOO_MUCH.search(cause):
            return CapTooHighError(
                f"{name} has no room for this prompt and {self.output_cap:,} tokens of output. Lower "
                "`model.max_output_tokens` or `model.context_chars`."
            )
        if isinstance(error, litellm.ContextWindowExceededError):
            return ContextTooSmallError(f"The prompt is too long for {name}. Lower `model.context_chars`.")
        if refused and status >= 500:
            return TransientError(f"{name} did not answer: {cause}. Check `model.api_base`.", wait=_retry_after(error))
        what = "refused the request" if refused else "could not be asked"
        return ModelError(f"{name} {what}: {cause}. {self._remedy()}")

    def _remedy(self) -> str:
        variable = self.settings.api_key_env
        if variable and not os.environ.get(variable):
            return f"`model.api_key_env` names {variable}, which is not set."
        if self._withholds_usual_key and not variable:
            return "Check `model.name`. If `model.api_base` needs a key, name its variable in `model.api_key_env`."
        return "Check `model.name` and its API key."


def _chain(error: BaseException) -> list[BaseException]:
    chain = [error]
    while (behind := chain[-1].__cause__ or chain[-1].__context__) and behind not in chain:
        chain.append(behind)
    return chain


def _retry_after(error: BaseException) -> float:
    """The seconds that the provider asks us to wait, or 0. Google gives them in the body."""
    headers = {name.lower(): value for name, value in (getattr(error, "litellm_response_headers", None) or {}).items()}
    in_the_body = re.search(r'"retryDelay":\s*"([\d.]+)s"', str(error))
    said = headers.get("retry-after") or (in_the_body[1] if in_the_body else "0")
    try:
        is_a_number = re.fullmatch(r"\d+(\.\d+)?", said)
        seconds = float(said) if is_a_number else parsedate_to_datetime(said).timestamp() - time.time()
    except (ValueError, OverflowError):
        return 0.0
    return min(max(seconds, 0.0), LONGEST_WAIT)


def _litellm() -> Any:
    """Import litellm, which takes seconds the first time. It reads some of these variables only when it needs them."""
    os.environ.update(QUIET)
    with loading():
        import litellm

    litellm.suppress_debug_info = True  # it would print to stdout
    return litellm
