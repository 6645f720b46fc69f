import gc
import weakref

import pytest

from seasoned.base.loading import loading


def test_the_collector_works_again_after_an_import_that_fails():
    with pytest.raises(ImportError), loading():
        import no_such_library  # noqa: F401
    assert gc.isenabled()


def test_garbage_is_still_collected_where_nothing_new_was_loaded():
    class Cycle:
        pass

    cycle = Cycle()
    cycle.itself, alive = cycle, weakref.ref(cycle)
    with loading():
        del cycle
    gc.collect()
    assert alive() is None
