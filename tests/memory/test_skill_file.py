import pytest
import skills_ref
import yaml
from hypothesis import assume, given
from hypothesis import strategies as st

from seasoned.base.errors import SeasonedError
from seasoned.memory.skill_file import parse_skill, read_skill, render_skill, skill_name, spec_problems
from seasoned.memory.store.records import Memory

MEANT = "Use when: C #1 fails"


@pytest.mark.parametrize(
    "opening",
    [
        f"---\nname: other\ndescription: {MEANT}\n---\n",
        f"\ufeff---\r\ndescription: '{MEANT}'\r\n---\r\n",
        "---\ndescription: >\n  Use when:\n  C #1 fails\nargument-hint: [a] [b]\n---\n",
        "---\ndescription: |-\n  Use when:\n\n  C #1 fails\n# a comment\n---\n",
        "---\ndescription:\n  Use when: C\n  #1 fails\n---\n",
        f'\n\n--- \nDescription: "{MEANT}" # a comment\n\n--- \n',
        f"```yaml\n---\ndescription: {MEANT}\n---\n```\n",
        f"<!-- licence -->\n---\ndescription: {MEANT}\nnested: {'[' * 50_000}\n---\n",
        f"---\nname: unclosed\ndescription: {MEANT}\n\n",
    ],
    ids=range(9),
)
def test_front_matter_reads_as_a_person_would_read_it(opening):
    assert parse_skill(opening + "Body\n", "folder")[:3] == ("folder", MEANT, "Body")


def test_without_front_matter_the_opening_words_describe_the_skill():
    text = "# Deploys\n\n---\n\nHow we ship.\n\n---\nMore"
    assert parse_skill(text, "deploy")[1:] == ("Deploys: How we ship.", text, {})


def test_the_file_is_found_in_any_case_and_versions_stay_text(tmp_path):
    (tmp_path / "skill.MD").write_text("---\nmetadata:\n  version: 1.10\n---\nBody")
    assert read_skill(tmp_path).front_matter == {"metadata": {"version": "1.10"}}


@given(st.text(min_size=1), st.text(st.characters(exclude_categories=["Cs", "Cc", "Z"]), min_size=1))
def test_what_is_written_is_to_spec_and_reads_back(title, description):
    assume("---" not in description)
    memory = Memory(name=skill_name(title), kind="skill", description=description, body="---\nBody")
    text = render_skill(memory, {"version": 1})
    fields = yaml.safe_load(text.split("\n---\n")[0])
    assert fields == {"name": memory.name, "description": description, "metadata": {"version": "1"}}
    assert parse_skill(text, memory.name)[1:3] == (description, memory.body)


def test_dashes_in_a_value_do_not_end_the_front_matter_for_the_reference_parser(tmp_path):
    memory = Memory(name="go", kind="skill", description="Use when: --- FAIL shows", body="Body")
    (tmp_path / "SKILL.md").write_text(render_skill(memory, {"note": "a --- b"}))
    read = skills_ref.read_properties(tmp_path)
    assert (read.description, read.metadata) == ("Use when: -- FAIL shows", {"note": "a -- b"})


def test_a_memory_that_breaks_the_spec_is_not_written():
    memory = Memory(name="Bad--Name", kind="skill", description="x" * 1025, body=" ")
    assert len(spec_problems(memory)) == 3
    with pytest.raises(SeasonedError, match="lowercase"):
        render_skill(memory)


def test_names_are_readable_and_keep_other_scripts_apart():
    assert skill_name("Don't run the Café tests!") == "dont-run-the-cafe-tests"
    assert skill_name("先构建") != skill_name("先测试")
