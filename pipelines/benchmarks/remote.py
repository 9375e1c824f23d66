"""Remote clusters: lost workers, slow links, traffic, overhead, memory and sizing.

    python pipelines/benchmarks/remote.py [SECTION ...] [--rows N] [--trials N] [--blocks N]

Every cluster is started by the scripts of cluster/. `delay` needs root, vde_switch and wirefilter.
"""

import argparse
import gc
import subprocess
import sys
import threading
import time
import warnings
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import dask
import dask.array as da
import numpy as np
import psutil
from harness import best_time, show

import dfuzzy
from dfuzzy.blocks import Pass, line_up, reporting, run
from dfuzzy.cli import main as command

sys.path.insert(0, str(Path(__file__).parents[2]))
from tests.cluster.deployment import Deployment, connect
from tests.cluster.network import Network, lacking, until
from tests.cluster.workloads import MODELS, as_options, table, training

WORKERS = ("first", "second")


@contextmanager
def deployed(folder, network=None):
    with Deployment(folder, network) as site:
        site.start_scheduler()
        site.start_workers(*WORKERS)
        yield site


def passes(X, n_passes):
    """Fuzzy c-means from given centres: a survey, then one pass for each iteration."""
    centres = np.eye(4, X.shape[1])
    return dfuzzy.FuzzyCMeans(4, m=2.0, init=centres, max_iter=n_passes, tol=0).fit(X)


def generated(n_blocks, block_rows, n_features=16):
    shape = (n_blocks * block_rows, n_features)
    return da.random.default_rng(0).standard_normal(shape, chunks=(block_rows, n_features))


def bytes_per_pass(X, n_passes=20):
    """The bytes sent from the end of each iteration to the end of the next."""
    readings = []

    def note(progress):
        if progress.activity == "move centres" and progress.done == progress.total:
            readings.append(psutil.net_io_counters().bytes_sent)

    with reporting(note):
        passes(X, 1 + n_passes)
    return np.diff(readings)


def store(folder, n_rows):
    path = folder / "rows.zarr"
    assert not command(["example", "synthetic", f"--rows={n_rows}", f"--out={path}", "--quiet"])
    return path


def kills(folder, given):
    """Each trial kills one of two workers, at a random share of an undisturbed fit's time."""
    data, out = folder / "rows.parquet", folder / "model.dfz"
    table(60_000, 20).to_parquet(data, row_group_size=10_000)
    rng, results, undisturbed = np.random.default_rng(0), [], {}
    with deployed(folder) as site:
        alive = list(WORKERS)

        def train(model):
            line = ["train", str(data), *as_options(training(model)), f"--out={out}", "--quiet"]
            start = time.perf_counter()
            status = command([*line, *site.joining])
            return None if status else out.read_bytes(), time.perf_counter() - start

        for trial in range(given.trials):
            model = list(MODELS)[trial % len(MODELS)]
            train(model)  # the newest worker loads its code
            expected, seconds = train(model)
            expected = undisturbed.setdefault(model, expected)
            victim, moment = alive.pop(rng.integers(2)), rng.uniform(0.1, 0.9) * seconds
            (timer := threading.Timer(moment, site.kill, [victim])).start()
            found, took = train(model)
            timer.join()
            same = found is not None and found == expected
            timing = {"usual_s": seconds, "killed_at_s": moment, "took_s": took}
            results.append({"model": model, "identical": same, "hit": moment < took, **timing})
            alive.append(f"new{trial}")
            site.start_workers(alive[-1])
    show("A worker killed at a random moment", results)


def timed_fits(address, certificates, path):
    """Runs on the driver's host."""
    with connect(address, Path(certificates)):
        data = dfuzzy.open_dataset(path, target="class")
        for model in (dfuzzy.IDTSKClassifier(), dfuzzy.TSKClassifier(12)):
            model.set_params(random_state=0)
            print(best_time(lambda m=model: m.fit(data.X, data.y), repeats=2))


def delay(folder, given):
    """The store is on a disk that all hosts share, so the links carry only Dask's traffic."""
    if reason := lacking("vde_switch", "wirefilter"):
        return print(f"delay: {reason}")
    path, seconds = store(folder, given.rows), []
    for milliseconds in (0, given.delay):
        (here := folder / str(milliseconds)).mkdir()
        network = Network(("driver", "scheduler", *WORKERS), here, milliseconds)
        with network, deployed(here, network) as site:
            code = "import sys, remote; remote.timed_fits(*sys.argv[1:])"
            line = [sys.executable, "-c", code, site.address, site.certificates, path]
            result = site.run(line, PYTHONPATH=str(Path(__file__).resolve().parent))
            assert not result.returncode, result.stderr
            seconds.append(list(map(float, result.stdout.split())))
    rows = [
        {"model": name, "no_delay_s": quick, "delayed_s": slow, "ratio": slow / quick}
        for name, quick, slow in zip(("idtsk", "tsk"), *seconds, strict=True)
    ]
    show(f"{given.rows:,} rows, {given.delay:g} ms each way on every host's link", rows)


def count_traffic(folder):
    """Runs in a namespace of its own, whose loopback device carries nothing else."""
    with (
        deployed(Path(folder)) as site,
        site.client(),
        dask.config.set({"dfuzzy.hold-limit": "2GB"}),
    ):
        passes(generated(2, 1000), 1)
        rows = []
        for block_rows in (5_000, 50_000, 500_000):
            X = generated(8, block_rows).astype(np.float32)
            sent = bytes_per_pass(X) / 1e3
            rows.append({"block_rows": block_rows, "mean_kB": sent.mean(), "most_kB": sent.max()})
    show("Traffic of a pass over 8 loaded blocks", rows)


def traffic(folder, given):
    if reason := lacking():
        return print(f"traffic: {reason}")
    code = f"import remote; remote.count_traffic({str(folder)!r})"
    with Network(["driver"], folder) as network:
        line = network.on("driver", [sys.executable, "-c", code])
        subprocess.run(line, cwd=Path(__file__).parent, check=True)


def cpu_seconds(*processes):
    return np.array([sum(process.cpu_times()[:2]) for process in processes])


def overhead(folder, given):
    """Passes that only count rows, over blocks that cost nothing to make, with progress watched."""
    X = da.ones((given.blocks * 2**16, 16), chunks=(2**16, 16), dtype=np.float32)
    with deployed(folder) as site, site.client(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        processes, rows = (psutil.Process(), site.processes["scheduler"]), line_up({"X": X})
        run(iter(Pass(len)), line_up({"X": X[: 2**18]}))
        with dask.config.set({"dfuzzy.hold-limit": 0}), reporting(lambda progress: None):
            start = cpu_seconds(*processes)
            for _ in range(3):
                assert run(iter(Pass(len)), rows) == len(X)
            driver, scheduler = (cpu_seconds(*processes) - start) * 1e3 / 3 / given.blocks
    large = sum("large graph" in str(warning.message) for warning in caught)
    found = {"driver_ms": driver, "scheduler_ms": scheduler, "graph_warnings": large}
    show(f"CPU time for each of {given.blocks:,} blocks in a pass", [found])


def _resident():
    gc.collect()
    return psutil.Process().memory_info().rss / 1e6


def memory(folder, given):
    X, rows = generated(8, 20_000), []
    with deployed(folder) as site, site.client() as client:
        for fit in range(given.fits + 1):
            model = dfuzzy.TSKClassifier(4, C=1.0, width=1.0, random_state=fit)
            model.fit(X, X[:, 0] * X[:, 1] > 0)
            if not fit % (given.fits // 5):
                until(lambda: not any(client.has_what().values()), "the workers to be empty")
                rows.append(
                    {
                        "fits": fit,
                        "scheduler_MB": client.run_on_scheduler(_resident),
                        "largest_worker_MB": max(client.run(_resident).values()),
                    }
                )
    show("Resident memory, after one fit to load the code", rows)


def sizing(folder, given):
    """CPU time of whole fits on a store, at two sizes: the difference is what rows cost."""
    paths, rows = [], []
    for n_rows in (given.rows // 4, given.rows):
        (folder / str(n_rows)).mkdir()
        paths.append(store(folder / str(n_rows), n_rows))
    added = given.rows - given.rows // 4
    size = sum(file.stat().st_size for file in paths[1].rglob("c.*")) / given.rows
    with deployed(folder) as site, site.client(), dask.config.set({"dfuzzy.hold-limit": 0}):
        workers = [site.processes[name] for name in WORKERS]

        def cost(model, path):
            data = dfuzzy.open_dataset(path, target="class")

            def reading():
                return np.array([cpu_seconds(*workers).sum(), time.process_time(), bytes_read()])

            def bytes_read():
                return sum(worker.io_counters().read_chars for worker in workers)

            start = reading()
            model(random_state=0).fit(data.X, data.y)
            return reading() - start

        for model in (dfuzzy.IDTSKClassifier, dfuzzy.TSKClassifier, dfuzzy.FuzzyTreeClassifier):
            cost(model, paths[0])
            small, large = (cost(model, path) for path in paths)
            rows.append(
                {
                    "model": model.__name__,
                    "reads": large[2] / size / given.rows,
                    "worker_s_per_million": (large[0] - small[0]) / added * 1e6,
                    "driver_s": large[1],
                }
            )
    show(f"16 features, {size:.0f} bytes a row, up to {given.rows:,} rows", rows)


SECTIONS = {f.__name__: f for f in (kills, delay, traffic, overhead, memory, sizing)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sections", nargs="*", help=", ".join(SECTIONS))
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--delay", type=float, default=20, help="in milliseconds")
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--blocks", type=int, default=2000)
    parser.add_argument("--fits", type=int, default=50)
    given = parser.parse_args()
    dask.config.set({"dfuzzy.scheduler-timeout": "10m"})
    for name in given.sections or SECTIONS:
        with TemporaryDirectory(prefix="dfuzzy-") as scratch:
            SECTIONS[name](Path(scratch), given)
