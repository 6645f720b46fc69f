"""Names for what reflection writes."""

import re

from seasoned.base.text import digest

SLUG_WORDS = 5


def short_id(*parts: str) -> str:
    return digest("\0".join(parts), 6)


def slug(text: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", text.lower())[:SLUG_WORDS])[:48].strip("-")


def unique_name(text: str, *identity: str) -> str:
    """A valid skill name that is the same whenever `identity` is."""
    return f"{slug(text) or 'note'}-{short_id(*identity)}"
