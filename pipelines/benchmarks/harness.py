"""What the benchmarks share: timing, the reference protocol, and runs on a small cluster."""

import os
import tempfile
import threading
import time
import warnings
from contextlib import contextmanager
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import psutil
import zarr
from distributed import Client, LocalCluster
from sklearn.base import clone
from sklearn.metrics import accuracy_score, f1_score
from sklearn.model_selection import StratifiedKFold

REFERENCE_SETS = """glass_g2 wpbc autos glass ionosphere balance_scale australian breast_w blood
pima german yeast titanic page_blocks ann_thyroid coil2000 eeg_eye_state magic avila
connect4""".split()  # noqa: SIM905
OTHER_SETS = """hayes_roth musk covertype_10k bank_marketing bank_marketing_additional skin
kddcup99_10pct""".split()  # noqa: SIM905


def best_time(function, repeats=3, clock=time.perf_counter):
    """The shortest of a few runs, in seconds."""
    times = []
    for _ in range(repeats):
        start = clock()
        function()
        times.append(clock() - start)
    return min(times)


def show(title, rows):
    print(f"\n{title}\n{pd.DataFrame(rows).to_string(index=False, float_format='{:.4g}'.format)}")


def read_set(data_folder, name):
    table = pd.read_parquet(Path(data_folder, "tabular", f"{name}.parquet"))
    return table.drop(columns="class"), table["class"]


def for_peers(X):
    """One-hot text and median-filled gaps, which the peers need."""
    X = pd.get_dummies(X, dtype=float)
    return X.fillna(X.median()).to_numpy(float)


def cross_validated(estimator, X, y, size=None, n_folds=5):
    """Mean scores and CPU seconds a fit, on the first `n_folds` of five stratified folds."""
    results = []
    with warnings.catch_warnings(action="ignore"):
        folds = list(StratifiedKFold(5, shuffle=True, random_state=0).split(X, y))
        rows, y = getattr(X, "iloc", X), np.asarray(y)
        for train, test in folds[:n_folds]:
            start = time.process_time()
            model = clone(estimator).fit(rows[train], y[train])
            seconds = time.process_time() - start
            predicted = model.predict(rows[test])
            results.append(
                {
                    "accuracy": accuracy_score(y[test], predicted),
                    "macro_f1": f1_score(y[test], predicted, average="macro"),
                    "cpu_seconds": seconds,
                }
                | ({"size": size(model)} if size else {})
            )
    return pd.DataFrame(results).mean().to_dict()


def synthetic_rows(n_rows, n_features, seed=0, dtype=np.float64):
    """Two classes from a linear part, interactions and noise; needs at least six features."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, n_features), dtype=dtype)
    score = X[:, 0] - X[:, 1] * X[:, 2] + np.abs(X[:, 3]) + 2 * (X[:, 4] > 0.5) * (X[:, 5] < 0)
    return X, (score + 0.5 * rng.logistic(size=n_rows) > 1.1).astype(np.int8)


def synthetic_store(n_rows, n_features, block_rows=250_000):
    """The path of a float32 Zarr group of `synthetic_rows`, kept in the temporary folder."""
    path = Path(tempfile.gettempdir(), f"dfuzzy-benchmark-{n_rows}x{n_features}.zarr")
    group = zarr.open_group(path, mode="a")
    if not group.attrs.get("whole"):
        options = {"compressors": None, "overwrite": True}
        shape, chunks = (n_rows, n_features), (block_rows, n_features)
        X = group.create_array("X", shape=shape, chunks=chunks, dtype="f4", **options)
        y = group.create_array("y", shape=shape[:1], chunks=chunks[:1], dtype="i1", **options)
        for start in range(0, n_rows, block_rows):
            rows = slice(start, min(start + block_rows, n_rows))
            X[rows], y[rows] = synthetic_rows(rows.stop - start, n_features, start + 1, np.float32)
        group.attrs["whole"] = True
    return path


@contextmanager
def small_cluster(n_workers=2, memory_limit="700MB"):
    """A client of single-threaded worker processes, with every port on loopback."""
    with (
        LocalCluster(
            n_workers=n_workers,
            threads_per_worker=1,
            memory_limit=memory_limit,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def _note_read(block, tally):
    with open(tally, "a") as file:
        file.write(f"{len(block)}\n")
    return block


def measure_on_cluster(client, work, store):
    """Run `work(X, y)` on a store; report time, reads of X, peak worker memory and restarts."""
    pids = set(client.run(os.getpid).values())
    workers, peak, finished = [psutil.Process(pid) for pid in pids], [0], threading.Event()

    def watch():
        while not finished.wait(0.05) and all(worker.is_running() for worker in workers):
            peak[0] = max(peak[0], *(worker.memory_info().rss for worker in workers))

    with tempfile.NamedTemporaryFile("r") as tally:
        X, y = da.from_zarr(str(store), "X"), da.from_zarr(str(store), "y")
        X = X.map_blocks(_note_read, tally.name, meta=np.empty((0, 0), X.dtype))
        threading.Thread(target=watch, daemon=True).start()
        seconds = best_time(lambda: work(X, y), repeats=1)
        finished.set()
        reads = sum(map(int, tally)) / len(X)
    return {
        "rows": len(X),
        "seconds": seconds,
        "reads": reads,
        "peak_worker_MB": peak[0] / 1e6,
        "restarts": len(pids - set(client.run(os.getpid).values())),
    }
