import weakref

import dask
import numpy as np

from dfuzzy.blocks import Call, Pass, Together, line_up, run, runner
from dfuzzy.blocks.equality import Keys
from tests.support import Reads, out_of_core

X = np.arange(4000.0).reshape(-1, 2)


def test_large_answers_of_many_plans_do_not_pile_up(monkeypatch):
    monkeypatch.setattr(runner, "_REMEMBERED_BYTES", 2**20)
    monkeypatch.setattr(runner, "thread_count", lambda: 2)
    alive, counts = weakref.WeakValueDictionary(), []

    def large(number):
        alive[number] = array = np.full(2**16, float(number))
        counts.append(len(alive))
        return array

    def plan(number, factor):
        array = yield from Call(large, number)
        return factor * (yield from Call(np.mean, array))

    plans = [plan(number, factor) for factor in (1, 2) for number in range(200)]
    results = run(iter(Together(plans)), line_up({"X": X}))
    assert results == [*range(200), *range(0, 400, 2)]
    assert len(counts) == 200 and max(counts) < 30


def test_a_freed_array_does_not_lend_its_key_to_the_next():
    keys = Keys()
    assert len({keys.of(np.full(10_000, float(number))) for number in range(50)}) == 50


def _wide_sum(block, factor):
    return np.full(1000, factor * block.X.sum())


def test_steps_whose_records_have_no_room_wait_for_another_read():
    for limit, n_reads in ("1MB", 1), ("400kB", 2):
        reads, plans = Reads(X), [iter(Pass(_wide_sum, factor)) for factor in range(90)]
        with out_of_core(), dask.config.set({"dfuzzy.record-limit": limit}):
            results = run(iter(Together(plans)), line_up({"X": reads.array}))
        assert [result[0] for result in results] == [factor * X.sum() for factor in range(90)]
        assert reads.count == n_reads + 1 / 4  # one block shows the records' sizes
