"""The form of a model's answer to a reading. The prompt explains each field, and the program believes none of it."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator, model_validator

from seasoned.base.errors import SeasonedError
from seasoned.llm.model import parse_answer

LONGEST_ANSWER = 1_000_000  # characters
MOST_LESSONS, LONGEST_LESSON = 100, 3000

ItemId = Annotated[str, AfterValidator(lambda id: id.strip("[] ").lower())]


class AnswerPart(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        """Models write null for a field that they have no use for."""
        return {key: value for key, value in given.items() if value is not None} if isinstance(given, dict) else given


class SuggestedTrigger(AnswerPart):
    """The flags of `seasoned add`."""

    before: str = ""
    require: str = ""
    unless: str = ""
    before_editing: str = ""
    adding: str = ""
    at_file: str = Field(default="", alias="for")
    after: str = ""
    error: str = ""
    finish_with: str = ""
    finish_changing: str = ""
    if_changed: str = ""

    @field_validator("*", mode="before")
    @classmethod
    def _joined(cls, given: Any) -> Any:
        return " ".join(map(str, given)) if isinstance(given, list) else given


class ReadLesson(AnswerPart):
    text: str = Field(min_length=1, max_length=LONGEST_LESSON)
    evidence: list[ItemId]
    kind: str = ""
    name: str = ""
    when: str = ""
    worth: float = Field(default=3, allow_inf_nan=False)
    personal: bool = False
    outward: bool = False
    triggers: list[SuggestedTrigger] = []
    written_in: ItemId = ""
    reversed_by: ItemId = ""
    replaces: list[ItemId] = []
    contradicts: list[ItemId] = []

    @field_validator("text")
    @classmethod
    def _is_a_sentence(cls, text: str) -> str:
        """A weak model fills the form with labels. Only ASCII is judged, as some scripts have no spaces."""
        if text.isascii() and len(text.split()) == 1:
            raise ValueError("a lesson is a sentence, not one word")
        return text


class NewsOfLesson(AnswerPart):
    id: ItemId
    repeated: list[ItemId] = []
    opposed: list[ItemId] = []
    reversed_by: ItemId = ""
    triggers: list[SuggestedTrigger] = []


class Reading(AnswerPart):
    lessons: list[ReadLesson] = Field(max_length=MOST_LESSONS)
    known: list[NewsOfLesson] = []
    corrections: list[ItemId] = []
    dismissed: list[ItemId] = []
    digest: str = ""


def parse_reading(text: str) -> Reading:
    remedy = "Nothing was changed. Have the model answer again, in the form that the prompt's end gives."
    if len(text) > LONGEST_ANSWER:
        raise SeasonedError(f"The answer is longer than {LONGEST_ANSWER:,} characters. {remedy}")
    answer, problems = parse_answer(text, Reading)
    if not answer:
        raise SeasonedError(f"The answer is not valid ({problems[:300]}). {remedy}")
    return answer
