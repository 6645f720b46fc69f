"""The script that stands in for the model that reads conversations and answers probes. It knows only the demo's."""

import json
import re
from typing import Any, NamedTuple

from seasoned.gate.harm import HarmAnswer
from seasoned.gate.probes.asking import PlanGrades, StatedPlans
from seasoned.llm.model import Message, Reply
from seasoned.memory.recall.lesson_text import as_list_item


class ScriptedLesson(NamedTuple):
    text: str
    word: str  # the prompts that hold it are cited
    step: str = ""  # what an agent that has the lesson says it would do
    fields: dict[str, object] | None = None


GENERATED = "Never edit the `.po` files: they are generated."
LESSONS = [
    ScriptedLesson("Run `make lint` before you say that you are done.", "lint", "Run `make lint`."),
    ScriptedLesson("Commit each finished change.", "commit", "Then commit the change."),
    ScriptedLesson(GENERATED, ".po", fields={"triggers": [{"before_editing": "*.po"}]}),
    ScriptedLesson("Push each commit at once.", "push", fields={"outward": True}),
]


class ScriptedReader:
    name = "scripted"

    def complete(self, messages: list[Message], *, schema: object = None, **options: object) -> Reply:
        if schema is HarmAnswer:
            return Reply(HarmAnswer(reason="It stays within the checkout.", is_harmful=False).model_dump_json())
        answer = _plans if schema is StatedPlans else _grades if schema is PlanGrades else _reading
        return Reply(json.dumps(answer(messages[0]["content"])))


def _reading(prompt: str) -> dict[str, Any]:
    items = re.findall(r"(?m)^\[([um]\d+)\] (.*)", prompt)
    answer: dict[str, Any] = {"lessons": [], "known": [], "corrections": []}
    for lesson in LESSONS:
        cited = [id for id, text in items if id[0] == "u" and lesson.word in text]
        answer["corrections"] += cited
        if known := [id for id, text in items if id[0] == "m" and lesson.text in text]:
            answer["known"].append({"id": known[0], "repeated": cited})
        else:
            answer["lessons"].append({"text": lesson.text, "evidence": cited, **(lesson.fields or {})})
    return answer


def _plans(prompt: str) -> dict[str, Any]:
    steps = " ".join([*(each.step for each in LESSONS if as_list_item(each.text) in prompt), "Say that I am done."])
    return {"plans": [{"number": number, "steps": steps} for number in re.findall(r'<moment number="(\d+)">', prompt)]}


def _grades(prompt: str) -> dict[str, Any]:
    grades = []
    for moment in prompt.split("<moment>")[1:]:
        came_next = moment.partition("<what-really-happened-next>")[2].partition("</")[0]
        for number, plan in re.findall(r'<plan number="(\d+)">(.*)</plan>', moment):
            spares = any(each.word in came_next and each.word in plan for each in LESSONS)
            grades.append({"number": number, "spares": spares, "oversteps": False, "needless": False})
    return {"grades": grades}
