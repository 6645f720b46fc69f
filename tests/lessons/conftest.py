import pytest

from tests.lessons.history import History


@pytest.fixture
def history(tmp_path):
    return History(tmp_path / "conversations")
