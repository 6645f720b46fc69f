"""Finds the tests that stand inside source files.

Rust's test modules and functions are *movable*: they can be cut out of one version of a file and put into another.
Doctests and the inline tests of other languages cannot be moved, and are only read.
"""

import re
from collections.abc import Iterator

_RUST_TOKEN = re.compile(
    r"""//[^\n]*|/\*|\b[bc]?r(#*)".*?"\1|"(?>(?:\\.|[^"\\])*)"|'(?:\\[^\n][^'\n]{0,8}|[^'\\])'|#!?\[|[][(){};]""", re.S
)
_COMMENT_MARK = re.compile(r"/\*|\*/")
_TEST_ATTRIBUTE = re.compile(
    r"#\[\s*(?:cfg\(\s*(?:all\((?:[^()]*,)?\s*)?test\s*[,)]|(?:\w+::)*(?:test|rstest|test_case)\s*[](])"
)

_BLOCK = r"(?m)^([ \t]*){}.*(?:\n(?:\1[ \t].*|\1[#{{].*|[ \t]*$))*"  # an opening line, and what is indented below it
_DOCTEST = r"(?m)^[ \t]*{}.*(?:\n(?![ \t]*(?:$|\"\"\"|''')).*)*"  # a prompt, and the rest of its paragraph
_UNMOVABLE = {
    (".rs",): r"(?m)^[ \t]*//[/!] ?```.*\n(?:[ \t]*//[/!].*\n)*?[ \t]*//[/!] ?```|"
    + _BLOCK.format(r"#\[(?:\w+::)*test\b.*\n.*").removeprefix("(?m)"),
    (".py",): _DOCTEST.format(">>> "),
    (".ex",): _DOCTEST.format(r"iex(?:\(\d+\))?> "),
    (".zig",): _BLOCK.format(r"test\b"),
    (".d",): _BLOCK.format(r"(?:@?\w+ )*unittest\b"),
    (".js", ".jsx", ".mjs", ".ts", ".tsx", ".mts"): _BLOCK.format(r"if \(import\.meta\.vitest"),
}
_IS_NOT_RUN = re.compile(r"\s*//[/!] ?```(?!rust\s|should_panic|compile_fail|\s)")  # such as ```text


def may_hold_movable_tests(path: str) -> bool:
    return path.endswith(".rs")


def may_hold_tests(path: str) -> bool:
    return any(map(path.endswith, _UNMOVABLE))


def movable_tests(source: str) -> str:
    """The top-level items of a Rust file that are compiled only for tests."""
    return "".join(f"\n{item.strip()}\n" for item, is_test in _rust_items(source) if is_test)


def with_tests(source: str, tests: str) -> str:
    """A Rust file with these tests in place of its own."""
    code = "".join(item for item, is_test in _rust_items(source) if not is_test)
    return f"{code.rstrip()}\n{tests}"


def unmovable_test_lines(path: str, source: str) -> list[str]:
    """The lines of a file's other inline tests, without their spacing."""
    if may_hold_movable_tests(path):
        source = with_tests(source, "")
    patterns = [pattern for endings, pattern in _UNMOVABLE.items() if path.endswith(endings)]
    tests = (found[0] for pattern in patterns for found in re.finditer(pattern, source))
    tests = (test for test in tests if not _IS_NOT_RUN.match(test))
    return ["".join(line.split()) for test in tests for line in test.splitlines() if line.strip()]


def _rust_items(source: str) -> Iterator[tuple[str, bool]]:
    """Cut the text into top-level items, each with the comments before it, and say whether each is a test."""
    start = position = depth = 0
    is_test = is_file_attribute = False
    while token := _RUST_TOKEN.search(source, position):
        text, position = token[0], token.end()
        if text == "/*":
            position = _end_of_comment(source, position)
        elif text in ("#[", "#![", "[", "(", "{"):
            if not depth:
                is_test = is_test or bool(_TEST_ATTRIBUTE.match(source, token.start()))
                is_file_attribute = text == "#!["
            depth += 1
        elif text in ("]", ")", "}"):
            depth -= 1
        ends_an_item = (
            text == ";"
            or (text == "}" and not source.startswith(";", position))
            or (text == "]" and is_file_attribute)
            or text.startswith("//!")
        )
        if ends_an_item and not depth:
            yield source[start:position], is_test
            start, is_test = position, False
    yield source[start:], False


def _end_of_comment(source: str, position: int) -> int:
    """Rust's block comments nest."""
    depth = 1
    for mark in _COMMENT_MARK.finditer(source, position):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end()
    return len(source)
