"""Reads `SKILL.md` files leniently, and writes them strictly to the Agent Skills spec."""

import hashlib
import os
import re
import stat
import sys
import textwrap
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from seasoned.base.errors import SeasonedError
from seasoned.memory.store.records import Memory

REFERENCE_FILE = "reference.md"  # the one file that a learned skill may bundle
SKILL_FILE = "SKILL.md"
USERS_ALONE_KEY = "disable-model-invocation"
MAX_FILE_BYTES = 2_000_000
MAX_NAME = 64
MAX_DESCRIPTION = 1024
MAX_YAML = 20_000  # libyaml overflows its stack on very deep nesting
MAX_YAML_BRACKETS = 400

# Blank lines, comments, a title or a code fence may come before the opening dashes.
FRONT_MATTER = re.compile(
    r"(?P<before>(?>(?:[ \t]*+(?:<!--(?s:.{0,2000}?)-->[ \t]*|```.*|#.*)?\n){0,20}))[ \t]*-{3,}[ \t]*\n"
    r"(?P<yaml>(?:.*\n)*?)(?:-{3,}|\.\.\.)[ \t]*(?:\n|\Z)"
)
PLACEHOLDER = re.compile(r"<([a-z][a-z0-9_-]{1,30})>")  # in a learned skill, for what differs from task to task
UNCLOSED_FRONT_MATTER = re.compile(r"(?P<before>)\s*+(?:---[ \t]*\n)?(?P<yaml>(?i:name|description):.*\n(?:.+\n)*)")
KEY = re.compile(r"""^["']?([A-Za-z][\w-]*)["']?[ \t]*[:：](?!//)""", re.MULTILINE)


class SkillFileError(SeasonedError):
    def __init__(self, path: str | os.PathLike[str], cause: str) -> None:
        super().__init__(f"Cannot read {os.fspath(path)!r}: {cause}")
        self.cause = cause


class SkillText(NamedTuple):
    name: str  # the folder's, whatever the front matter says
    description: str  # on one line
    body: str
    front_matter: dict[str, Any]

    @property
    def is_users_alone(self) -> bool:
        """Whether only the user may invoke it, as is usual for a skill that deploys or sends something."""
        value = self.front_matter.get(USERS_ALONE_KEY)
        return isinstance(value, str) and value.strip().lower() in ("true", "yes", "on", "1")


def parse_skill(text: str, folder_name: str) -> SkillText:
    text = text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    fields: dict[str, Any] = {}
    if match := FRONT_MATTER.match(text) or UNCLOSED_FRONT_MATTER.match(text + "\n"):
        found = _fields(textwrap.dedent(match["yaml"]))
        if not match["before"].strip() or found.keys() & {"name", "description"}:  # else a rule under a title
            fields, text = found, text[match.end() :] if found or not match["yaml"].strip() else text
            if "```" in match["before"]:
                text = text.lstrip().removeprefix("```")
    description = _one_line(fields.get("description", "")) or _opening_words(text) or folder_name
    return SkillText(folder_name, description, text.strip("\n"), fields)


def read_skill(path: str | os.PathLike[str]) -> SkillText:
    """The skill in a folder, or in a file of it."""
    file = skill_file_in(path) if os.path.isdir(path) else os.fspath(path)
    if file is None:
        raise SkillFileError(path, f"It holds no {SKILL_FILE}. Give the folder of one skill.")
    if not (text := read_text(file)).strip():
        raise SkillFileError(file, "It is empty. Write the skill, or remove its folder.")
    return parse_skill(text, Path(os.path.abspath(file)).parent.name)


def skill_file_in(folder: str | os.PathLike[str]) -> str | None:
    names = sorted(name for name in os.listdir(folder) if name.lower() == SKILL_FILE.lower())
    return os.path.join(folder, names[0]) if names else None


def read_text(path: str | os.PathLike[str]) -> str:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise SkillFileError(path, "It is not a regular file. Replace it with one.")
        if status.st_size > MAX_FILE_BYTES:
            raise SkillFileError(path, f"It is larger than the limit of {MAX_FILE_BYTES:,} bytes. Split it.")
        text = Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise SkillFileError(path, f"{error.strerror}. Repair or remove it.") from None
    except UnicodeDecodeError as error:
        raise SkillFileError(path, f"It is not UTF-8 text (at byte {error.start}). Save it as UTF-8.") from None
    if "\0" in text:
        raise SkillFileError(path, "It is binary, not UTF-8 text. Save it as UTF-8.")
    return text


def render_skill(memory: Memory, metadata: Mapping[str, object] | None = None) -> str:
    """A memory as a `SKILL.md`. The spec requires a description, so a memory with none gets its opening words."""
    import yaml

    description = front_matter_value(memory.description) or front_matter_value(_opening_words(memory.body))
    if problems := spec_problems(memory.model_copy(update={"description": description})):
        raise SeasonedError(f"Cannot write {memory.name[:MAX_NAME]!r} as a skill. {' '.join(problems)}")
    fields: dict[str, object] = {"name": memory.name, "description": description}
    if metadata:
        fields["metadata"] = {key: front_matter_value(str(value)) for key, value in metadata.items()}
    front_matter = yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, width=sys.maxsize)
    body = memory.body.strip("\n")
    return f"---\n{front_matter}---\n\n{body}\n"


def front_matter_value(text: str) -> str:
    """Make a text safe for front matter, which the reference parser ends at any three dashes, even within a line."""
    return re.sub(r"-{3,}", "--", _one_line(text))


def fixed_parts(code: str) -> list[str]:
    """What stands before, between and after the placeholders."""
    return PLACEHOLDER.split(code)[::2]


def spec_problems(memory: Memory) -> list[str]:
    problems = []
    if len(memory.name) > MAX_NAME or not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", memory.name):
        problems.append(f"The name must be 1 to {MAX_NAME} lowercase letters, digits and single inner hyphens.")
    if len(memory.description) > MAX_DESCRIPTION:
        problems.append(f"The description must be at most {MAX_DESCRIPTION:,} characters.")
    if memory.kind != "tip" and not memory.description.strip():
        problems.append("The description must say when to use it.")
    if not memory.body.strip():
        problems.append("The body must not be empty.")
    return problems


def skill_name(text: str) -> str:
    """A valid name made of the first words. Where letters of another script are lost, a digest keeps names apart."""
    plain = re.sub(r"[\u0300-\u036f'’]", "", unicodedata.normalize("NFKD", text[:1000])).lower()
    words = " ".join(re.findall(r"[a-z0-9]+", plain))
    digest = ""
    if not words or any(letter.isalpha() and not letter.isascii() for letter in plain):
        digest = " " + hashlib.sha256(text.encode(errors="replace")).hexdigest()[:6]
    return (textwrap.wrap(words or "skill", MAX_NAME - len(digest))[0].strip() + digest).replace(" ", "-")


def _fields(source: str) -> dict[str, Any]:
    """Parse front matter one key at a time, so that a value that is not valid YAML spoils no other."""
    parts = KEY.split(source)
    return {key.lower(): _value(key.lower(), raw) for key, raw in zip(parts[1::2], parts[2::2], strict=True)}


def _value(key: str, raw: str) -> Any:
    import yaml

    raw = re.sub(r"(?m)^#.*", "", raw[:1] + raw[1:MAX_YAML]) if "\n#" in raw else raw[:MAX_YAML]
    written = raw.strip()
    # In plain prose, "C #" starts no comment, "[beta]" no list and "Use when: x" no mapping.
    is_prose = key == "description" and not written.startswith(('"', "'", "|", ">", "- "))
    if not is_prose and sum(map(raw.count, "[{?*")) + raw.count("- ") < MAX_YAML_BRACKETS and "*" not in written[:1]:
        try:
            return yaml.load(f"value: {raw}", getattr(yaml, "CBaseLoader", yaml.BaseLoader))["value"]
        except (yaml.YAMLError, ValueError):
            pass
    if len(written) > 1 and written[0] == written[-1] and written[0] in "\"'":
        return written[1:-1]
    return re.sub(r"^[|>][+-]?\s", "", written)


def _one_line(value: object) -> str:
    if isinstance(value, list):
        value = " ".join(item for item in value if isinstance(item, str))
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", value).split()) if isinstance(value, str) else ""


def _opening_words(body: str) -> str:
    """The title and first paragraph."""
    prose = re.sub(r"(?s)```.*?(?:```|\Z)|<!--.*?(?:-->|\Z)", "", body[:4000])
    title = re.match(r"\s*#+ +(.+)", prose)
    paragraphs = re.sub(r"(?m)^(?:#.*|[-=*_]{3,} *)$", "", prose).strip().split("\n\n")
    parts = [_one_line(part) for part in (title[1] if title else "", paragraphs[0])]
    return ": ".join(filter(None, parts))[:300].strip()
