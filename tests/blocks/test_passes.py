import dask
import dask.array as da
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from dfuzzy import InputError
from dfuzzy.blocks import (
    Call,
    LabelPass,
    Lowest,
    Map,
    Pass,
    Together,
    Within,
    line_up,
    map_rows,
    reporting,
    run,
)
from tests.support import Reads, out_of_core

X = np.arange(120.0).reshape(40, 3)
chunkings = st.lists(st.integers(0, 40), max_size=12).map(
    lambda cuts: tuple(np.diff([0, *sorted(cuts), 40]).tolist())
)


def gather(block):
    return [*zip(block.row_numbers, block.X[:, 0], block.y, strict=True)], Lowest(block.X.min())


def total(block, power=1):
    return float(block.weight @ block.X[:, 0] ** power)


def count(block):
    return len(block)


def is_even(block):
    return block.row_numbers % 2 == 0


def refuse(block):
    raise InputError("refused")


@given(chunkings, chunkings, st.sampled_from([1, 2, 3]), st.booleans())
def test_fields_stay_aligned_and_in_order(x_chunks, y_chunks, column_chunk, unknown_sizes):
    lazy = da.from_array(X, (x_chunks, column_chunk))
    if unknown_sizes:
        lazy = lazy[lazy[:, 0] >= 0]
    with out_of_core():
        rows = line_up({"X": lazy, "y": da.from_array(-X[:, 0], (y_chunks,))})
        seen, lowest = run(iter(Pass(gather)), rows)
    assert seen == [(i, 3 * i, -3 * i) for i in range(40)]
    assert lowest.value == 0


def test_plans_in_step_share_each_read():
    def two_passes(power):
        first = yield from Pass(total, power)
        return first, (yield from Within(is_even, iter(Pass(total, power))))

    reads = Reads(X)
    with out_of_core():
        found = run(iter(Together(map(two_passes, [0, 1, 2]))), line_up({"X": reads.array}))
    assert found == [((X[:, 0] ** p).sum(), (X[::2, 0] ** p).sum()) for p in (0, 1, 2)]
    assert reads.count == 2


def test_equal_work_is_done_once():
    calls = []

    def note(array):
        calls.append(array)
        return array.sum()

    plans = [iter(Call(note, np.full(3, value))) for value in (1, 2, 1)]
    assert run(iter(Together(plans)), line_up({"X": X})) == [3, 6, 3]
    assert len(calls) == 2


def test_a_label_pass_reads_no_features():
    reads = Reads(X)
    with out_of_core():
        assert run(iter(LabelPass(count)), line_up({"X": reads.array, "y": X[:, 0]})) == 40
    assert reads.count == 0


def test_small_lazy_rows_are_read_once():
    def three_passes():
        for power in range(3):
            yield from Pass(total, power)

    reads = Reads(X)
    run(three_passes(), line_up({"X": reads.array}))
    assert reads.count == 1


def test_an_error_reaches_only_the_plan_that_asked():
    def caught(step):
        try:
            return (yield from Pass(step))
        except InputError as error:
            return str(error)

    plans = Together([caught(refuse), caught(count)])
    assert run(iter(plans), line_up({"X": da.from_array(X, 7)})) == ["refused", 40]


def test_maps_and_passes_run_on_a_cluster_and_leave_nothing_there(client):
    def plan():
        return (yield from Pass(total)), (yield from Map(pow, [1, 2, 3], 2))

    assert run(plan(), line_up({"X": da.from_array(X, 7)})) == (X[:, 0].sum(), [1, 4, 9])
    client.submit(int, pure=False).result()  # releases travel on the same stream, so precede it
    assert not [key for keys in client.has_what().values() for key in keys if "dfuzzy" in str(key)]


def test_repeated_passes_over_held_blocks_keep_their_order(client):
    def plan():
        return (yield from Pass(gather)), (yield from Pass(gather)), (yield from Pass(gather))

    rows = line_up({"X": da.from_array(X, (2, 3)), "y": -X[:, 0]})
    for seen, _ in run(plan(), rows):
        assert seen == [(i, 3 * i, -3 * i) for i in range(40)]


def test_progress_counts_the_blocks():
    events = []
    with reporting(events.append), out_of_core():
        run(iter(Pass(total)), line_up({"X": da.from_array(X, (10, 3))}))
    assert [tuple(event) for event in events] == [("total", done, 4) for done in (1, 2, 3, 4)]


@given(chunkings)
def test_mapping_rows_is_lazy_and_sees_whole_rows(chunks):
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed too early")):
        lazy = map_rows(np.cumsum, da.from_array(X, (chunks, 1)), 1)
    assert_array_equal(lazy.compute(), X.cumsum(axis=1))


def test_wrong_chunk_sizes_are_refused():
    lying = da.from_array(X, (10, 3)).map_blocks(lambda block: block[1:], meta=X[:0])
    with pytest.raises(InputError, match="9 rows where 10 were expected"):
        run(iter(Pass(total)), line_up({"X": lying}))
