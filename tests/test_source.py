"""Rules for the source as a whole. import-linter holds the order of our own packages."""

import ast
import re
import sys
import tomllib
from collections import Counter
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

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
    return {name: file for name, file in found.items() if name not in {*sys.stdlib_module_names, "seasoned"}}


@pytest.mark.parametrize("package", ["base", "recall", "hook"])
def test_what_a_hook_loads_imports_only_the_standard_library(package):
    assert third_party_imports(CHECKOUT / "seasoned" / package) == {}


def test_every_library_that_we_import_is_declared():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    lines = project["dependencies"] + project["optional-dependencies"]["dask"]
    declared, providers = {canonicalize_name(Requirement(line).name) for line in lines}, packages_distributions()
    imported = third_party_imports(CHECKOUT / "seasoned")
    assert [name for name in imported if not declared & set(map(canonicalize_name, providers[name]))] == []


def test_no_two_classes_or_type_aliases_share_a_name():
    names = Counter()
    for file in (CHECKOUT / "seasoned").rglob("*.py"):
        defined = re.findall(r"(?m)^class _?(\w+)|^_?([A-Z]\w*[a-z]\w*) = ", file.read_text(encoding="utf-8"))
        names.update(map("".join, defined))
    assert names and [name for name, count in names.items() if count > 1] == []
