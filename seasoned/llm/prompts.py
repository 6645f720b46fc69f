"""Prompts are files in a package's `templates` folder."""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jinja2 import Environment


def render(package: str | None, template: str, /, **values: object) -> str:
    """Fill `templates/TEMPLATE.md` of a package. A missing value is an error, and values are never read as template."""
    return _environment(package or "").get_template(f"{template}.md").render(values).strip()


@cache
def _environment(package: str) -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    return Environment(loader=PackageLoader(package), undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
