import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from prepline import threads
from prepline.threads import run_all


@pytest.fixture(autouse=True)
def three_workers(monkeypatch):
    with ThreadPoolExecutor(2) as pool:
        monkeypatch.setattr(threads, "WORKERS", 3)
        monkeypatch.setattr(threads, "_pool", pool)
        yield


def test_the_caller_works_beside_the_pool_and_results_keep_their_order():
    together = threading.Barrier(3, timeout=30)

    def task(item):
        together.wait()
        return item, threading.get_ident()

    items, names = zip(*run_all(task, "abcdef"), strict=True)
    assert items == tuple("abcdef")
    assert threading.get_ident() in names


def test_the_first_items_error_is_raised_whichever_comes_first():
    later_failed = threading.Event()

    def task(item):
        later_failed.set() if item else later_failed.wait(30)
        raise IndexError(item)

    with pytest.raises(IndexError, match="0"):
        run_all(task, range(2))
    assert run_all(lambda n: sum(run_all(abs, range(n))), range(5)) == [0, 0, 1, 3, 6]
