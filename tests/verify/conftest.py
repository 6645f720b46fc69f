import pytest

from seasoned.store.settings import Settings
from seasoned.workspace.sandbox import sandbox_problem
from tests.support.product import require


@pytest.fixture
def sandbox():
    problem = sandbox_problem(Settings())
    require(problem is None, problem)
