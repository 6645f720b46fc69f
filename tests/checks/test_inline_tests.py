import pytest

from seasoned.checks.inline_tests import movable_tests, unmovable_test_lines, with_tests

CODE = [
    "//! A crate.\n#![allow(unused)]",
    'const A: &str = "#[test] fn no() {";',
    'const B: &str = r#"}" #[cfg(test)] mod no {"#;',
    "fn c<'a>(x: &'a str) -> char { '{' }",
    "fn d() -> [char; 2] { ['\\'', '\"'] }",
    "/* #[test] /* } */ { */ fn e() {}",
    "#[cfg(not(test))]\nfn f() {}",
    '#[cfg(feature = "test")]\nfn g() {}',
]
TESTS = [
    "#[cfg(test)]\nuse std::{fs, io};",
    '/// Why.\n#[allow(unused)]\n#[cfg(all(unix, test))]\nmod tests { #[test] fn a() { assert_eq!("}", "}"); } }',
    '#[tokio::test(flavor = "multi_thread")]\nasync fn b() {}',
    "#[test] fn c() {}",
]


def test_rust_tests_are_cut_out_wherever_they_stand():
    for code in CODE:
        for test in TESTS:
            source = f"{code}\n{test}\nfn last() {{}}\n"
            assert movable_tests(source) == f"\n{test}\n"
            assert with_tests(source, "") == f"{code}\nfn last() {{}}\n"


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("a.rs", "/// ```\n/// assert!(WANTED);\n/// ```\nfn f() { CODE }\n"),
        ("a.rs", "mod a {\n    #[test]\n    fn t() {\n        assert!(WANTED);\n    }\n    fn f() { CODE }\n}\n"),
        ("a.py", 'def f():\n    """\n    >>> f()\n    WANTED\n    """\n    CODE\n'),
        ("a.ex", '@doc """\n    iex> f()\n    WANTED\n"""\ndef f, do: CODE\n'),
        ("a.zig", 'test "f" {\n    try expect(WANTED);\n}\nfn f() { CODE }\n'),
        ("a.d", "unittest\n{\n    assert(WANTED);\n}\nint f() { CODE }\n"),
        ("a.ts", "if (import.meta.vitest) {\n  expect(WANTED)\n}\nconst f = CODE\n"),
    ],
)
def test_other_inline_tests_are_read_without_the_code_around_them(path, source):
    text = "".join(unmovable_test_lines(path, source))
    assert "WANTED" in text and "CODE" not in text
