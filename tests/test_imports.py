"""What the source may import from outside. import-linter holds the order of our own packages."""

import ast
import sys
from pathlib import Path

import pytest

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
