from concurrent.futures import ThreadPoolExecutor

import dask.array as da
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from dfuzzy.blocks import map_rows
from dfuzzy.blocks.threads import one_blas_thread


def blas_threads():
    return max(lib["num_threads"] for lib in threadpool_info() if lib["user_api"] == "blas")


@pytest.fixture(autouse=True)
def two_blas_threads():
    limiter = threadpool_limits(2, "blas")
    with threadpool_limits(2, "blas"):  # leaving this lets other threads set limits again
        pass
    yield
    with limiter:
        pass


def test_lazy_work_is_limited_after_work_in_memory():
    def look(rows):
        return np.full(len(rows), blas_threads())

    assert (map_rows(look, np.ones((8, 2))) == 1).all()
    assert (map_rows(look, da.ones((8, 2), chunks=2)).compute() == 1).all()
    assert blas_threads() == 2


def test_the_last_holder_lifts_the_limit_whichever_thread_set_it():
    first, second = one_blas_thread(), one_blas_thread()
    with ThreadPoolExecutor(1) as other:
        first.__enter__()
        other.submit(second.__enter__).result()
        first.__exit__(None, None, None)
        assert other.submit(blas_threads).result() == 1
        other.submit(second.__exit__, None, None, None).result()
        assert blas_threads() == other.submit(blas_threads).result() == 2
