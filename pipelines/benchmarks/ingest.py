"""Reading tables: ingest beside the reader's own scan, every sample format, and passes.

python pipelines/benchmarks/ingest.py csv --gigabytes 5
python pipelines/benchmarks/ingest.py formats --data DATA_FOLDER
python pipelines/benchmarks/ingest.py passes --rows 1000000
"""

import argparse
import multiprocessing
import resource
import shutil
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow.csv
import zarr
from harness import best_time, show, synthetic_rows

import dfuzzy

# Each sample's options, and its documented rows, features, classes and bags.
SAMPLES = {
    "glass0.dat": ({}, (214, 9, 2, None)),
    "automobile.dat": ({}, (159, 25, 6, None)),
    "eastWest.dat": ({}, (213, 24, 2, 20)),
    "diabetes.arff": ({}, (768, 8, 2, None)),
    "credit-g.arff": ({}, (1000, 20, 2, None)),
    "autos.arff": ({}, (205, 25, 6, None)),
    "oh5.wc.arff": ({}, (918, 3012, 10, None)),
    "eastwest_relational.arff": ({}, (213, 24, 2, 20)),
    "wpbc.data": ({"target": 1, "drop": 0}, (198, 33, 2, None)),
    "yeast.data": ({"target": -1, "drop": 0}, (1484, 8, 10, None)),
    "clean1.data": ({"target": -1, "bags": 0, "drop": 1}, (476, 166, 2, 92)),
    "heart_scale": ({}, (270, 13, 2, None)),
    "bank.csv": ({"target": "y"}, (4521, 16, 2, None)),
    "musk1_prtools.mat": ({}, (476, 166, 2, 92)),
    "musk1_cells.mat": ({}, (476, 166, 2, 92)),
}


def mixed_table(n_rows):
    """Sixteen numbers, one of them with gaps, two categories and a text label."""
    X, y = synthetic_rows(n_rows, 16)
    frame, rng = pd.DataFrame(X.round(5)).add_prefix("n"), np.random.default_rng(1)
    frame.loc[rng.random(n_rows) < 0.02, "n7"] = np.nan
    frame["colour"] = rng.choice(["red", "green", "dark blue"], n_rows)
    frame["town"] = np.char.add("town ", rng.integers(0, 200, n_rows).astype(str))
    return frame.assign(label=np.array(["no", "yes"])[y])


def write_csv(path, n_bytes):
    header, _, rows = mixed_table(50_000).to_csv(index=False).encode().partition(b"\n")
    repeats = max(round(n_bytes / len(rows)), 1)
    with path.open("wb") as file:
        file.write(header + b"\n")
        for _ in range(repeats):
            file.write(rows)
    return 50_000 * repeats


def arrow_scan(path, out, n_rows):
    """Arrow at its best: it is told the types, which ingest has to find."""
    types = dict.fromkeys(mixed_table(1).select_dtypes("number"), "float64")
    types |= dict.fromkeys(["colour", "town", "label"], "string")
    options = pyarrow.csv.ConvertOptions(column_types=types)
    assert sum(map(len, pyarrow.csv.open_csv(path, convert_options=options))) == n_rows


def duckdb_scan(path, out, n_rows):
    duckdb.execute("SET enable_progress_bar = false")
    assert duckdb.read_csv(str(path)).aggregate("count(COLUMNS(*))").fetchall()[0][0] == n_rows


def zarr_write(path, out, n_rows):
    block = np.random.default_rng(0).random((200_000, 18))
    array = zarr.create_array(
        out, shape=(n_rows, 18), chunks=block.shape, dtype="f8", compressors=None
    )
    for start in range(0, n_rows, len(block)):
        array[start : start + len(block)] = block[: n_rows - start]


def dfuzzy_ingest(path, out, n_rows):
    assert dfuzzy.ingest(path, out, target="label").n_rows == n_rows


def measured(work, path, out, n_rows):
    """Runs in a process of its own, so that the peak memory is its own too."""
    dfuzzy.ingest(mixed_table(10), out.with_name("warm.zarr"), target="label")
    wall, cpu = time.perf_counter(), time.process_time()
    work(path, out, n_rows)
    return {
        "work": work.__name__,
        "seconds": time.perf_counter() - wall,
        "cpu_seconds": time.process_time() - cpu,
        "peak_MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3,
    }


def csv(arguments, folder):
    path, out = folder / "table.csv", folder / "table.zarr"
    n_rows, results = write_csv(path, arguments.gigabytes * 1e9), []
    for work in (arrow_scan, duckdb_scan, zarr_write, dfuzzy_ingest):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            results.append(process.submit(measured, work, path, out, n_rows).result())
        shutil.rmtree(out, ignore_errors=True)
    show(f"{path.stat().st_size / 1e9:.2f} GB of CSV, {n_rows:,} rows", results)
    *scans, write, ingest = results
    for clock in ("seconds", "cpu_seconds"):
        ratio = ingest[clock] / (min(scan[clock] for scan in scans) + write[clock])
        print(f"ingest / (faster scan + write), {clock}: {ratio:.2f}")


def formats(arguments, folder):
    results = []
    for name, (options, documented) in SAMPLES.items():
        try:
            data = dfuzzy.open_dataset(Path(arguments.data, "formats", name), **options)
        except dfuzzy.InputError as error:
            print(f"Refused: {error}")
            continue
        counts = data.summary().to_dict()
        found = (*data.shape, len(counts["classes"]), counts["n_bags"])
        with warnings.catch_warnings(action="ignore"):
            if data.bags is None:
                model = dfuzzy.TSKClassifier(n_rules=4, order=0, random_state=0)
            else:
                model = dfuzzy.SimpleMIClassifier(random_state=0)
            trained = model.fit_rows(data.rows()).training_.n_rows > 0
        results.append(
            {"file": name, "found": found, "documented": found == documented, "trained": trained}
        )
    show("Rows, features, classes and bags", results)


def passes(arguments, folder):
    X, y = synthetic_rows(arguments.rows, 16)
    frame = pd.DataFrame(X).add_prefix("n").assign(label=y)
    frame.to_parquet(folder / "t.parquet")
    np.save(folder / "t.npy", np.c_[X, y])
    dfuzzy.ingest(frame, folder / "t.zarr", target="label")
    model = dfuzzy.TSKClassifier(n_rules=16, random_state=0).fit(X[:5000], y[:5000])
    clock = time.process_time if arguments.cpu else time.perf_counter
    baseline, results = best_time(lambda: model.fit(X, y), 2, clock), []
    for name in ("t.zarr", "t.parquet", "t.npy"):
        data = dfuzzy.open_dataset(folder / name, target=-1)
        seconds = best_time(lambda data=data: model.fit_rows(data.rows()), 2, clock)
        results.append({"source": name, "seconds": seconds, "times_numpy": seconds / baseline})
    show(f"A TSK fit on {len(X):,} rows, reading included; NumPy took {baseline:.2f} s", results)


if __name__ == "__main__":
    sections = {section.__name__: section for section in (csv, formats, passes)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sections", nargs="+", choices=sections)
    parser.add_argument("--data", help="the folder that holds formats/")
    parser.add_argument("--gigabytes", type=float, default=5)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--cpu", action="store_true", help="time passes by CPU seconds")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="dfuzzy-benchmark-") as scratch:
        for name in arguments.sections:
            sections[name](arguments, Path(scratch))
