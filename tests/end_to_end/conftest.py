import shutil

import pytest

from tests.support.product import require
from tests.support.replays import need_sandbox


@pytest.fixture
def namespaces():
    require(shutil.which("bwrap"), "these faults are made with Linux's namespaces")
    need_sandbox()
