import pytest

from tests.support.gate import OTHERS, PRICES, add_cases
from tests.support.product import configure


@pytest.fixture
def cases(scope):
    """Two that a lesson about prices could fix, and three about other things."""
    configure(budget={"runs": 1000})
    return add_cases(scope, PRICES + OTHERS)
