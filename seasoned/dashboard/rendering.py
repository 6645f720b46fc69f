"""Turns a request and a template into a page. All text is escaped, and invisible characters are made visible."""

import math
import re
import time
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlencode

import jinja2
from markupsafe import Markup, escape
from starlette.requests import Request

from seasoned.base import display
from seasoned.base.errors import SeasonedError
from seasoned.gate.inbox import REJECTED, WITH_A_PERSON
from seasoned.gate.paired.drift import interval
from seasoned.memory import catalogue, effects, quotations, summaries
from seasoned.memory.recall.lesson_text import restates
from seasoned.memory.recall.trigger import as_sentences, triggers_in
from seasoned.memory.store.codes import loss_label
from seasoned.memory.store.record_base import Record
from seasoned.memory.store.store import Scope, Table

R = TypeVar("R", bound=Record)
Context = dict[str, Any]
Destination = tuple[str, dict[str, str]]  # the path and query to which a form leads once it has done its work

PAGE_SIZE = 25
MAX_REASON = 500


class Page(NamedTuple):
    number: int
    last: int
    total: int
    size: int

    @property
    def start(self) -> int:
        return (self.number - 1) * self.size

    def of(self, items: list[Any]) -> list[Any]:
        return items[self.start : self.start + self.size]


@dataclass
class Visit:
    """One request to the dashboard."""

    scope: Scope
    given: dict[str, str]  # the query, the form and the parts of the path

    def get(self, name: str) -> str:
        return self.given.get(name, "")

    def number(self, name: str, highest: int) -> int:
        """A number from the request, clamped between 1 and `highest`: a list may have shrunk since it was linked."""
        text = self.get(name)[:12]
        return max(1, min(int(text) if text.isdecimal() else 1, highest))

    def record(self, table: Table[R]) -> R:
        """The record that the path names. A full id is looked up directly, because a prefix search is slower."""
        project, whole = self.scope.project.id, table.get(self.get("id"))
        return whole if whole and whole.project == project else table.resolve(project, self.get("id"))

    def reason(self) -> str:
        if len(reason := self.get("reason").strip()) > MAX_REASON:
            raise SeasonedError(f"The reason is over the limit of {MAX_REASON} characters. Go back and shorten it.")
        return reason

    def page(self, total: int, size: int = PAGE_SIZE) -> Page:
        last = max(1, math.ceil(total / size))
        return Page(self.number("page", last), last, total, size)

    def newest(self, table: Table[R], order: str, **equal: str) -> tuple[list[R], Page]:
        """The requested page of the project's records, filtered by the non-empty values in `equal`."""
        wanted = {"project": self.scope.project.id} | {column: value for column, value in equal.items() if value}
        page = self.page(table.count_having(**wanted))
        return table.page(page.start, page.size, order=order, **wanted), page


class Renderer:
    def __init__(self, scope: Scope, token: str) -> None:
        self._scope, self._token = scope, token
        self._templates = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            finalize=_visible,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._templates.filters |= {
            "ago": display.ago,
            "counted": display.count,
            "one_line": display.one_line,
            "gist": summaries.gist,
            "candidate_text": partial(summaries.candidate_text, scope),
            "source_episodes": partial(summaries.source_episodes, scope),
            "decision_text": partial(summaries.decision_text, scope),
            "decision_state": partial(summaries.decision_state, scope),
            "what_was_tried": partial(summaries.what_was_tried, scope),
            "release_title": summaries.release_title,
            "tally": summaries.tally,
            "loss_label": loss_label,
            "number": "{:,}".format,
            "percent": "{:.0%}".format,
            "dollars": display.dollars,
            "date": display.date_of,
            "day": lambda moment: f"{(day := datetime.fromtimestamp(moment)):%b} {day.day}",
            "how_often": quotations.how_often,
            "effect_in_words": effects.effect_in_words,
            "probe_tally": summaries.probe_tally,
            "clock": lambda moment: time.strftime("%Y-%m-%d %H:%M", time.localtime(moment)),
            "with_code": _with_code,
            "triggers_in_words": lambda stored: as_sentences(triggers_in(stored)),
            "diff_lines": _diff_lines,
        }
        self._templates.globals |= {
            "link": self.link,
            "restates": restates,
            "interval": interval,
            "STATED_INTENT": summaries.STATED_INTENT,
            "REJECTED": REJECTED,
            "is_rolled_back": partial(summaries.is_rolled_back, scope),
            "token": token,
            "project_name": Path(scope.project.root).name,
            "EVIDENCE": display.EVIDENCE,
            "CANDIDATE_STATES": summaries.CANDIDATE_STATES,
            "ORIGINS": display.ORIGINS,
            "RECENT_EPISODES": catalogue.RECENT_EPISODES,
            "MAX_REASON": MAX_REASON,
        }

    def link(self, path: str, **query: object) -> str:
        return f"{path}?{urlencode({key: value for key, value in query.items() if value} | {'token': self._token})}"

    def page(self, name: str, request: Request, context: Context) -> str:
        project = self._scope.project.id
        inbox = self._scope.store.candidates.count_having(project=project, state=WITH_A_PERSON)
        section = "/" + request.url.path.split("/")[1]
        return self._templates.get_template(f"{name}.html").render(context, section=section, inbox=inbox)

    def problem(self, title: str, message: str, typed: str) -> str:
        """Render an error page, without reading the store: the store may be what failed."""
        template = self._templates.get_template("problem.html")
        return template.render(title=title, message=message, typed=typed, section="", inbox=0)


def _visible(value: Any) -> Any:
    return display.plain(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _with_code(text: str) -> Markup:
    """Escape text, and show what is in backticks as code, also where shortening cut it off."""
    return Markup(re.sub(r"`([^`\n]+?)(?:`|(?=…”?$))", r"<code>\1</code>", str(escape(display.plain(text)))))


def _diff_lines(diff: str) -> list[tuple[str, str]]:
    """Each line of a diff with its kind. Lines are counted per hunk, so that added text cannot pose as a header."""
    lines, remaining = [], 0
    for line in display.plain(diff).rstrip("\n").split("\n"):
        if remaining > 0:
            kind = {"+": "added", "-": "removed", "\\": "header"}.get(line[:1], "kept")
            remaining -= {"kept": 2, "header": 0}.get(kind, 1)
        else:
            hunk = re.match(r"@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@", line)
            kind, remaining = "header", sum(map(int, hunk.groups("1"))) if hunk else 0
        lines.append((kind, line))
    headers = [line for kind, line in lines if kind == "header"]
    is_one_whole_memory = len(headers) == 3 and any(line.endswith(" /dev/null") for line in headers)
    return lines[3:] if is_one_whole_memory else lines  # the text already starts with its name
