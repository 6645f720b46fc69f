"""The interface to any language model, and the prompts, which are files in a package's `templates` folder."""

import json
import re
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from pydantic import BaseModel, ValidationError

from seasoned.base.errors import SeasonedError

if TYPE_CHECKING:
    from jinja2 import Environment

Message = dict[str, Any]  # in the OpenAI chat format
AnswerT = TypeVar("AnswerT", bound=BaseModel)
ATTEMPTS_AT_A_VALID_ANSWER = 3
ANSWER_TOKENS = 2000  # about 1,200 words
CUT_OFF_WAIT = 30 * 24 * 3600  # in effect, until the user has changed a setting and runs `seasoned learn`
NO_CREDIT = r"insufficient[_ ](?:quota|credit|balance|funds)|plan and billing|credit balance|payment required"
HOST_PREFIX = "host:"  # before the name of a host whose command line serves as the model


def render(package: str | None, template: str, /, **values: object) -> str:
    """Fill `templates/TEMPLATE.md` of a package. A missing value is an error, and values are never read as template."""
    return _environment(package or "").get_template(f"{template}.md").render(values).strip()


@cache
def _environment(package: str) -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    return Environment(loader=PackageLoader(package), undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str  # JSON, as the model wrote it


@dataclass(frozen=True)
class Reply:
    text: str
    tool_calls: list[ToolCall] = field(default_factory=list)
    prompt_tokens: int = 0  # leaving out cached input, which costs a small fraction
    output_tokens: int = 0
    usd: float = 0.0
    cached_tokens: int = 0

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.output_tokens


class ModelError(SeasonedError):
    """The model gave no usable answer. The work is not at fault, and is tried again later."""

    def __init__(self, message: str = "", *, paid: Reply | None = None, wait: float = 0.0) -> None:
        super().__init__(message)
        self.paid = paid or Reply("")  # what was booked for it all the same
        self.wait = wait  # the seconds before which it is no use to try again


class RateLimitedError(ModelError):
    pass


def is_out_of_credit(fault: str) -> bool:
    """Whether a provider refuses until it is paid. Some say so with the status of a rate limit."""
    return re.search(NO_CREDIT, fault, re.I) is not None and "RESOURCE_EXHAUSTED" not in fault  # Google's rate limit


def out_of_credit(model: str, cause: str) -> ModelError:
    return ModelError(f"The account of {model} is out of credit: {cause}. Add credit, or choose another `model.name`.")


class ContextTooSmallError(ModelError):
    pass


class InvalidAnswerError(ModelError):
    """The model replies, but gives no valid answer to this prompt. Other prompts may still work."""


class CutOffError(InvalidAnswerError):
    """The provider stopped the answer, at the token cap or by a filter. Asking again would pay for the same."""

    def __init__(self, message: str = "", *, paid: Reply | None = None) -> None:
        super().__init__(message, paid=paid, wait=CUT_OFF_WAIT)

    @classmethod
    def at_the_cap(cls, model: str, cap: int, paid: Reply) -> "CutOffError":
        return cls(
            f"The answer of {model} was cut off at {cap:,} tokens, which include its thinking. Allow more with "
            f"`seasoned config set model.max_output_tokens {2 * cap}`.",
            paid=paid,
        )


class Model(Protocol):
    """A language model. It redacts what it sends, reserves its cost first, and raises ModelError or BudgetError."""

    name: str

    def complete(
        self,
        messages: list[Message],
        *,
        tools: list[Message] | None = None,
        schema: type[BaseModel] | None = None,
        answer_tokens: int = ANSWER_TOKENS,
    ) -> Reply:
        """`answer_tokens` is the longest answer that the caller needs. Room for thinking is added to it."""


def with_format(prompt: str, schema: type[BaseModel]) -> str:
    return render(__package__, "answer_format", prompt=prompt, schema=json.dumps(schema.model_json_schema()))


def parse_answer(text: str, schema: type[AnswerT]) -> tuple[AnswerT | None, str]:
    """The answer, or else what is wrong with it. Models put fences or a remark around their JSON."""
    try:
        return schema.model_validate_json(text[max(text.find("{"), 0) : text.rfind("}") + 1] or text), ""
    except ValidationError as error:
        return None, "; ".join(f"{'.'.join(map(str, each['loc']))} {each['msg']}".strip() for each in error.errors())


def ask(model: Model, prompt: str, schema: type[AnswerT], answer_tokens: int = ANSWER_TOKENS) -> AnswerT:
    """Ask for an answer that fits a schema. Not every provider enforces one, so an invalid answer is sent back."""
    messages: list[Message] = [{"role": "user", "content": with_format(prompt, schema)}]
    for _ in range(ATTEMPTS_AT_A_VALID_ANSWER):
        text = model.complete(messages, schema=schema, answer_tokens=answer_tokens).text
        answer, problems = parse_answer(text, schema)
        if answer:
            return answer
        messages[1:] = [
            {"role": "assistant", "content": text or "(no answer)"},
            {"role": "user", "content": render(__package__, "answer_repair", problems=problems)},
        ]
    raise InvalidAnswerError(
        f"{model.name} kept giving invalid answers ({problems[:300]}). Try a stronger `model.name`."
    )
