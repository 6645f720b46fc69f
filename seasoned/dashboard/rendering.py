"""Templates into pages. Whatever they print is escaped, and shows its invisible characters."""

import re
import time
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import jinja2
from markupsafe import Markup, escape
from starlette.requests import Request

from seasoned.base import words
from seasoned.dashboard.visit import MAX_REASON, Context
from seasoned.gate.flips import interval
from seasoned.gate.review import WITH_A_PERSON
from seasoned.memory import catalogue, titles, tracing
from seasoned.store.scope import Scope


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
            "ago": words.ago,
            "counted": words.count,
            "one_line": words.one_line,
            "gist": titles.gist,
            "candidate_text": partial(titles.candidate_text, scope),
            "change": partial(titles.candidate_change, scope),
            "decision_text": partial(titles.decision_text, scope),
            "release_title": titles.release_title,
            "how_used": catalogue.how_used,
            "tally": tracing.tally,
            "number": "{:,}".format,
            "percent": "{:.0%}".format,
            "dollars": "${:,.2f}".format,
            "clock": lambda moment: time.strftime("%Y-%m-%d %H:%M", time.localtime(moment)),
            "with_code": _with_code,
            "diff_lines": _diff_lines,
        }
        self._templates.globals |= {
            "link": self.link,
            "interval": interval,
            "is_rolled_back": partial(tracing.is_rolled_back, scope),
            "token": token,
            "project_name": Path(scope.project.root).name,
            "EVIDENCE": words.EVIDENCE,
            "ORIGINS": words.ORIGINS,
            "MAX_REASON": MAX_REASON,
        }

    def link(self, path: str, **query: object) -> str:
        return f"{path}?{urlencode({key: value for key, value in query.items() if value} | {'token': self._token})}"

    def page(self, name: str, request: Request, context: Context) -> str:
        project = self._scope.project.id
        inbox = self._scope.store.candidates.count("project = ? AND state IN (?, ?, ?)", project, *WITH_A_PERSON)
        section = "/" + request.url.path.split("/")[1]
        return self._templates.get_template(f"{name}.html").render(context, section=section, inbox=inbox)

    def problem(self, title: str, message: str) -> str:
        """It reads nothing from the store, which may be what failed."""
        return self._templates.get_template("problem.html").render(title=title, message=message, section="", inbox=0)


def _visible(value: Any) -> Any:
    return words.plain(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _with_code(text: str) -> Markup:
    """Our messages put commands in backticks."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(words.plain(text)))))


def _diff_lines(diff: str) -> list[tuple[str, str]]:
    """Each line with its kind. Hunks say how long they are, so no added line can pass for a header."""
    lines, remaining = [], 0
    for line in words.plain(diff).rstrip("\n").split("\n"):
        if remaining > 0:
            kind = {"+": "added", "-": "removed", "\\": "header"}.get(line[:1], "kept")
            remaining -= {"kept": 2, "header": 0}.get(kind, 1)
        else:
            hunk = re.match(r"@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@", line)
            kind, remaining = "header", sum(map(int, hunk.groups("1"))) if hunk else 0
        lines.append((kind, line))
    headers = [line for kind, line in lines if kind == "header"]
    is_one_whole_memory = len(headers) == 3 and any(line.endswith(" /dev/null") for line in headers)
    return lines[3:] if is_one_whole_memory else lines  # it names itself
