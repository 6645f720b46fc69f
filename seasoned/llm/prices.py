"""What a model's tokens cost. It reads the price list that comes with litellm, because importing that takes seconds."""

import ipaddress
import json
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

from seasoned.llm.budget import Cost

if TYPE_CHECKING:
    from seasoned.memory.store.settings import Settings

PRICE_LIST = "model_prices_and_context_window_backup.json"
THINKING_TOKENS = 8000  # a reasoning model's thinking counts against the cap on its output
TOKENS_TO_SPARE = 50_000  # a smaller daily budget keeps no such room for a model that may not even reason
BYTES_A_TOKEN = 3  # prose and code take about 4, so a reservation errs on the high side
SHARE_FOR_ONE_CALL = 0.9  # of `budget.usd`: a call that needed all of it would wait for a day with no other

OLLAMA = ("ollama", "ollama_chat")
RUN_AT_HOME = (*OLLAMA, "lm_studio", "llamafile", "lemonade", "docker_model_runner")
OPEN_PROTOCOLS = ("openai", "openai_like", "custom_openai", "text-completion-openai", "hosted_vllm")
ROUTES = ("converse/", "invoke/", "responses/", "chat_completions/")  # they choose an API, not a model
FREE_ENTRY = {"input_cost_per_token": 0.0, "output_cost_per_token": 0.0}


class Price(NamedTuple):
    """Dollars for one token."""

    input: float
    output: float
    cached_input: float
    cache_write: float

    def of(self, input_tokens: int, output_tokens: int, cached_tokens: int = 0) -> float:
        """`input_tokens` leaves out those that were read from the cache."""
        return input_tokens * self.input + output_tokens * self.output + cached_tokens * self.cached_input


FREE = Price(0.0, 0.0, 0.0, 0.0)
ASSUMED_PRICE = Price(5e-6, 25e-6, 0.5e-6, 5e-6)  # that of a strong model, so that the budget limits an unknown one too
ASSUMED_IN_WORDS = "$5 and $25 for a million input and output tokens"


class Tariff(NamedTuple):
    """What is known of a model before it is called."""

    price: Price
    known: bool  # else the price is assumed
    listed: bool  # the price is litellm's, and not the user's
    thinks: bool  # or may: an unlisted model is given the benefit of the doubt
    longest_output: int | None

    def output_cap(self, settings: "Settings", answer_tokens: int, prompt_bytes: int = 0) -> int:
        """There is down to half the room for thinking where the call would otherwise never fit a day's budget."""
        thinking = THINKING_TOKENS * self.thinks
        if self.price.output:
            left = settings.budget.usd * SHARE_FOR_ONE_CALL - self.most(prompt_bytes, answer_tokens).usd
            thinking = min(thinking, max(int(left / self.price.output), thinking // 2))
        wanted = settings.model.max_output_tokens or answer_tokens + thinking
        return min(wanted, self.longest_output or wanted)

    def most(self, prompt_bytes: int, output_cap: int, is_billed: bool = True) -> Cost:
        """The most that one request can cost: a provider may write the whole prompt to its cache."""
        read, price = prompt_bytes // BYTES_A_TOKEN, self.price
        usd = read * max(price.input, price.cache_write) + output_cap * price.output
        return Cost(usd if is_billed else 0.0, read + output_cap)


def tariff_of(settings: "Settings", name: str) -> Tariff:
    """A litellm model's price is the listed one, else `model.price`, else nothing if the user runs it themselves."""
    provider, model = name.partition("/")[0], settings.model
    may_think = settings.budget.tokens >= TOKENS_TO_SPARE
    if provider in RUN_AT_HOME:
        return Tariff(FREE, True, False, may_think, None)
    own_server = provider in OPEN_PROTOCOLS and _is_local(model.api_base) and not model.api_key_env
    entry = _entry(name, of_any_provider=not own_server)
    listed = _listed_price(entry)
    price = listed or _given_price(model.price) or (FREE if own_server else None)
    return Tariff(
        price or ASSUMED_PRICE,
        bool(price),
        bool(listed),
        bool(entry.get("supports_reasoning", not entry and may_think)),
        entry.get("max_output_tokens"),
    )


def price_warnings(settings: "Settings") -> list[str]:
    """One for each configured litellm model whose price is unknown, or that `budget.usd` has no room for."""
    from seasoned.llm.model import ANSWER_TOKENS, HOST_PREFIX  # it loads pydantic, which `status` mostly does without

    warnings = []
    for name in settings.model.names():
        if name.startswith(HOST_PREFIX):
            continue
        tariff = tariff_of(settings, name)
        least = tariff.most(0, tariff.output_cap(settings, ANSWER_TOKENS)).usd
        if not tariff.known:
            warnings.append(
                f"{name} has no known price, so it is booked at {ASSUMED_IN_WORDS}. "
                "Give its own with `seasoned config set model.price INPUT OUTPUT` (0 0 if it is free)."
            )
        elif least > settings.budget.usd:
            warnings.append(
                f"One answer of {name} can cost ${least:.2f}, which is more than a day's budget, so it is never asked. "
                "Raise `budget.usd`, or set a lower `model.max_output_tokens`."
            )
    return warnings


def price_list_path() -> Path:
    spec = find_spec("litellm")
    return Path(spec.origin if spec and spec.origin else "litellm").with_name(PRICE_LIST)


@cache
def _price_list() -> dict[str, Any]:
    try:
        return {name.lower(): entry for name, entry in json.loads(price_list_path().read_bytes()).items()}
    except (OSError, ValueError):  # every model has an assumed price then, which the user is told
        return {}


def _entry(name: str, of_any_provider: bool) -> dict[str, Any]:
    """The list names a model with or without its provider. A gateway is taken to charge what the maker does."""
    for route in ROUTES:
        name = name.replace(f"/{route}", "/")
    entries, (provider, _, model) = _price_list(), name.lower().partition("/")
    entry, bare = entries.get(name.lower(), {}), entries.get(model, {})
    if not entry and (of_any_provider or bare.get("litellm_provider") == provider):
        entry = bare
    return dict(entries.get(entry.get("alias_of", "").lower(), entry))


def _listed_price(entry: dict[str, Any]) -> Price | None:
    rates = next(iter(entry.get("tiered_pricing") or ()), entry)  # our prompts are far below any higher tier
    read, written = rates.get("input_cost_per_token"), rates.get("output_cost_per_token")
    by_the_second = entry.get("input_cost_per_second") or entry.get("cost_per_second")
    if read is None or written is None or (by_the_second and not written):
        return None
    cached, cache_write = rates.get("cache_read_input_token_cost"), rates.get("cache_creation_input_token_cost")
    if "cache_creation_input_token_cost_above_1hr" in rates:  # Claude, whose cache is written only on request
        cache_write = None
    return Price(
        read, max(written, rates.get("output_cost_per_reasoning_token") or 0), cached or read, cache_write or read
    )


def _given_price(per_million: list[float]) -> Price | None:
    if not per_million:
        return None
    read, written, *cached = (dollars / 1e6 for dollars in per_million)
    return Price(read, written, cached[0] if cached else read, read)


def _is_local(address: str) -> bool:
    try:
        host = urlsplit(address).hostname or ""
        return host == "localhost" or host.endswith((".local", ".localhost")) or ipaddress.ip_address(host).is_private
    except ValueError:
        return False
