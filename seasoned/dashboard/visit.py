"""One request, as a page sees it."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from seasoned.base.errors import SeasonedError
from seasoned.store.records.base import Record
from seasoned.store.scope import Scope
from seasoned.store.table import Table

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
    scope: Scope
    given: dict[str, str]  # the query, the form and the parts of the path

    def get(self, name: str) -> str:
        return self.given.get(name, "")

    def number(self, name: str, highest: int) -> int:
        """From 1 to `highest`. A list may have shrunk since the link to it was made, so nothing here is an error."""
        text = self.get(name)[:12]
        return max(1, min(int(text) if text.isdecimal() else 1, highest))

    def record(self, table: Table[R]) -> R:
        """A whole id is found at once; only the start of one, or a wrong one, takes a search."""
        project, whole = self.scope.project.id, table.get(self.get("id"))
        return whole if whole and whole.project == project else table.resolve(project, self.get("id"))

    def reason(self) -> str:
        if len(reason := self.get("reason").strip()) > MAX_REASON:
            raise SeasonedError(f"The reason is over the limit of {MAX_REASON} characters. Go back and shorten it.")
        return reason

    def page(self, total: int, size: int = PAGE_SIZE) -> Page:
        last = max(1, math.ceil(total / size))
        return Page(self.number("page", last), last, total, size)

    def newest(self, table: Table[R], name: str, order: str, **equal: str) -> tuple[list[R], Page]:
        """The page that was asked for of the project's records. Only its own rows are read."""
        wanted = {"project": self.scope.project.id} | {column: value for column, value in equal.items() if value}
        where = " AND ".join(f"{column} = ?" for column in wanted)
        page = self.page(table.count(where, *wanted.values()))
        rows = f"rowid IN (SELECT rowid FROM {name} WHERE {where} ORDER BY {order} LIMIT ? OFFSET ?)"
        return table.find(rows, *wanted.values(), page.size, page.start, order=order), page
