"""Rules for the source as a whole. import-linter holds the order of our own packages."""

import ast
import re
import sys
import tomllib
from collections import Counter
from graphlib import TopologicalSorter
from importlib.metadata import packages_distributions
from pathlib import Path

import grimp
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from seasoned.memory.store.store import Store, Table

CHECKOUT = Path(__file__).parents[1]


def third_party_imports(folder):
    """Each top-level name that a file imports, also inside a function, with one file that does."""
    files = list(folder.rglob("*.py"))
    assert files
    found = {}
    for file in files:
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                found |= {alias.name.partition(".")[0]: file for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                found[node.module.partition(".")[0]] = file
    return {
        name: file
        for name, file in found.items()
        if name not in {*{*sys.stdlib_module_names, "_sha2", "_sha256"}, "seasoned"}
    }


@pytest.mark.parametrize("package", ["base", "memory/recall", "hook"])
def test_what_a_hook_loads_imports_only_the_standard_library(package):
    assert third_party_imports(CHECKOUT / "seasoned" / package) == {}


def test_every_library_that_we_import_is_declared():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    lines = project["dependencies"] + project["optional-dependencies"]["dask"]
    declared, providers = {canonicalize_name(Requirement(line).name) for line in lines}, packages_distributions()
    imported = third_party_imports(CHECKOUT / "seasoned")
    assert [name for name in imported if not declared & set(map(canonicalize_name, providers[name]))] == []


def test_no_modules_import_each_other_in_a_cycle_even_inside_functions():
    graph = grimp.build_graph("seasoned", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "seasoned.cli.checkup" in imports["seasoned.cli.doctor"]  # which it imports inside a function
    TopologicalSorter(imports).prepare()  # its error names the cycle


def test_no_two_classes_or_type_aliases_share_a_name():
    names = Counter()
    for file in (CHECKOUT / "seasoned").rglob("*.py"):
        defined = re.findall(r"(?m)^class _?(\w+)|^_?([A-Z]\w*[a-z]\w*) = ", file.read_text(encoding="utf-8"))
        names.update(map("".join, defined))
    assert names and [name for name, count in names.items() if count > 1] == []


def possessive_groups_in(source):
    """The numbers of the lines whose text repeats a group, or what an f-string puts in, possessively."""
    lines = set()
    for node in ast.walk(ast.parse(source)):
        parts = node.values if isinstance(node, ast.JoinedStr) else [node] if isinstance(node, ast.Constant) else []
        text = "".join(str(part.value) if isinstance(part, ast.Constant) else "()" for part in parts)
        if re.search(r"(?<!\\)\)(?:[*+?]|\{[\d,]+\})\+", text):
            lines.add(node.lineno)
    return sorted(lines)


def test_no_pattern_repeats_a_group_possessively():
    """Before 3.11.5, as in Debian 12, Python matches `(?:ab)*+` wrongly. `(?>(?:ab)*)` is right in every release."""
    assert possessive_groups_in('"(?:ab)*+"\nf"{x}{{1,5}}+"\n"(?>(?:ab)*)[ab]*+"') == [1, 2]
    files = (CHECKOUT / "seasoned").rglob("*.py")
    assert {file.name: lines for file in files if (lines := possessive_groups_in(file.read_bytes()))} == {}


# A hook may use only the standard library, so recall and the hook query for themselves. A diagnosis is SQL by design,
# and opencode keeps its conversations in a database of its own.
MAY_HOLD_SQL = (
    "memory/store/",
    "memory/recall/",
    "hook/",
    "reflect/diagnosis.py",
    "hosts/transcripts/opencode_database.py",
)
SQL = re.compile(
    r"(?s)\b(?:SELECT\s.*\bFROM|SELECT (?:\d|count)|INSERT (?:OR \w+ )?INTO|REPLACE INTO|UPDATE\s.*\bSET|DELETE FROM"
    r"|CREATE (?:\w+ )?(?:TABLE|VIEW|INDEX)|PRAGMA|VACUUM|ORDER BY|NOT NULL)\b|\w (?:=|!=|<|>|IN \() ?\?"
)
TAKES_SQL = {"find", "count", "delete"}  # on a table of the store; `having` and its relatives take none
RUNS_SQL = {"execute", "executemany", "executescript", "query", "value"}


def sql_in(source):
    """The numbers of the lines that hold SQL text, or call a method that takes some."""
    tables = {name for name, value in vars(Store()).items() if isinstance(value, Table)}
    lines = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.JoinedStr | ast.Constant) and SQL.search(ast.unparse(node)):
            lines.add(node.lineno)
        elif isinstance(node, ast.Call) and isinstance(method := node.func, ast.Attribute):
            owner = ast.unparse(method.value).rpartition(".")[2]
            is_query = method.attr in RUNS_SQL and owner.endswith(("store", "database", "connection"))
            if is_query or (method.attr in TAKES_SQL and owner in tables):
                lines.add(node.lineno)
    return sorted(lines)


def test_sql_lives_with_the_store():
    samples = 'f"SELECT {x} FROM t"\nscope.store.cases.count(where)\nstore.value(sql)\n"id = ?"\nt.find("Select one")'
    assert sql_in(samples) == [1, 2, 3, 4]
    source = CHECKOUT / "seasoned"
    files = {file.relative_to(source).as_posix(): file for file in source.rglob("*.py")}
    found = {name: sql_in(file.read_bytes()) for name, file in files.items() if not name.startswith(MAY_HOLD_SQL)}
    assert {name: lines for name, lines in found.items() if lines} == {}


MAY_WRITE_CANDIDATES = ("gate/", "memory/store/", "memory/releases.py")


def candidate_writes_in(source):
    """The numbers of the lines that save or release a candidate, or change more of one than a note."""
    calls = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)]
    writing = re.compile(r"(?:.*\.)?(?:candidates\.(?:save|update)|release_candidate|candidate_fields)")
    writes = [call for call in calls if writing.fullmatch(ast.unparse(call.func))]
    notes = [call for call in writes if [each.arg for each in call.keywords] in (["reason"], ["rationale"])]
    return sorted({call.lineno for call in writes if call not in notes})


def test_only_the_gate_saves_a_candidate_or_sets_its_state():
    samples = "store.candidates.save(x)\nstore.candidates.update(id, state=y)\nrelease_candidate(x)\ncandidates.get(x)"
    assert candidate_writes_in(samples) == [1, 2, 3]
    source = CHECKOUT / "seasoned"
    files = {file.relative_to(source).as_posix(): file for file in source.rglob("*.py")}
    outside = {name: file for name, file in files.items() if not name.startswith(MAY_WRITE_CANDIDATES)}
    assert {name: lines for name, file in outside.items() if (lines := candidate_writes_in(file.read_bytes()))} == {}


def test_the_files_and_names_that_the_architecture_page_points_to_exist():
    page = " ".join((CHECKOUT / "docs/architecture.md").read_text(encoding="utf-8").split())
    paths = [path for path in re.findall(r"`(\w+/[\w/]*(?:\.py)?)`", page) if "NAME" not in path]
    assert (
        paths
        and [each for each in paths if not any((CHECKOUT / top / each).exists() for top in ("seasoned", ""))] == []
    )
    named = re.findall(r"`(\w+)` in `([a-z_]+/[a-z_/]+\.py)`", page)
    sources = {path: (CHECKOUT / "seasoned" / path).read_text(encoding="utf-8") for _, path in named}
    assert named and [(name, path) for name, path in named if not re.search(rf"\b{name}\b", sources[path])] == []
