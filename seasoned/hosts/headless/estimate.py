"""Estimates what one call to a model will cost, before it is made. It starts nothing and does not import litellm."""

from typing import NamedTuple

from seasoned.hosts.headless.cli_model import counts_dollars, headless_host, host_tariff
from seasoned.llm.budget import Cost
from seasoned.llm.model import ANSWER_TOKENS, HOST_PREFIX
from seasoned.llm.prices import tariff_of
from seasoned.memory.store.settings import Settings

# Both are assumptions, not measurements.
USUAL_BYTES_A_TOKEN = 3.5
USUAL_SHARE_OF_THE_CAP = 0.25


class CallEstimate(NamedTuple):
    tokens: int  # a likely figure
    usd: float  # a likely figure, at list prices or else at the assumed price
    is_assumed: bool
    most: Cost  # what the budget must have room for
    on_subscription: bool = False  # if so, `usd` is not billed: the call uses the plan's allowance


def estimate_call(
    settings: Settings, model: str, prompt_bytes: int, answer_tokens: int = ANSWER_TOKENS
) -> CallEstimate:
    """`model` is a litellm name or a `host:` one, configured or not. A host that is missing raises SeasonedError."""
    if model.startswith(HOST_PREFIX):
        name, _, its_model = model.removeprefix(HOST_PREFIX).partition("/")
        host = headless_host(name, its_model)
        tariff, prompt_bytes = host_tariff(settings, host), prompt_bytes + host.own_bytes
        on_subscription, is_billed = host.on_subscription, counts_dollars(host)
    else:
        tariff, on_subscription, is_billed = tariff_of(settings, model), False, True
    cap = tariff.output_cap(settings, answer_tokens, prompt_bytes)
    read, written = round(prompt_bytes / USUAL_BYTES_A_TOKEN), round(cap * USUAL_SHARE_OF_THE_CAP)
    usd, most = tariff.price.of(read, written), tariff.most(prompt_bytes, cap, is_billed)
    return CallEstimate(read + written, usd, not tariff.known, most, on_subscription)
