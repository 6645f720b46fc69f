import pytest

from seasoned.base.error_lines import last_words


@pytest.mark.parametrize(
    "output",
    [
        "checking\nplease tidy the modules\nDone in 1.2s\nexit status 1",
        "[mod] $ tasks/mod\n[mod] please tidy the modules\n[mod]  M go.mod\n[go] 0 issues.\n[mod] ERROR task failed",
    ],
)
def test_a_failure_with_no_error_word_is_quoted_by_what_the_failing_task_said(output):
    [line] = last_words(output)
    assert line.endswith("please tidy the modules")
