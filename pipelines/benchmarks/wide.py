"""Every estimator, job and interface on untuned tables, beside a peer, with the gaps ranked.

python pipelines/benchmarks/wide.py
python pipelines/benchmarks/wide.py --models tsk,tree --shapes tall --interfaces memory,zarr --cpu
"""

import argparse
import ctypes
import gc
import io
import pickle
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from contextlib import nullcontext, redirect_stderr, redirect_stdout, suppress
from pathlib import Path

import dask
import numpy as np
import pandas as pd
import psutil
from harness import best_time, show, small_cluster
from sklearn import model_selection
from sklearn.cluster import KMeans
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.tree import DecisionTreeClassifier
from wide_inputs import BAG_ROWS, Forms, Shape, shapes

import dfuzzy
from dfuzzy.cli import main as command_line
from dfuzzy.storage import MODELS, estimator_class

INTERFACES = ["memory", "pandas", "dask_array", "dask_frame", "zarr", "command", "cluster"]
JOBS = ["fit", "predict", "row", "explain", "save", "load", "search"]
BAG_MODELS = [name for name in MODELS if getattr(estimator_class(name), "takes_bags", False)]
GRIDS = {
    "fcm": {"n_clusters": [4, 8]},
    "tree": {"max_depth": [3, 6]},
    "fndt": {"max_depth": [1, 2]},
}
# The same tables as `tenth` in another form, so only their fit and prediction can differ.
VARIANTS = ["float32", "fortran", "tiny-chunks"]
QUICK_MODELS = ["fcm", "idtsk", "tsk", "simple-mi"]
N_FOLDS = 2
NOTICEABLE_SECONDS = 0.1


class Meter:
    """Times work, and samples the memory that it adds to this process and its workers."""

    def __init__(self, cpu):
        self.cpu, self.workers = cpu, []

    def clock(self):
        if not self.cpu:
            return time.perf_counter()
        return time.process_time() + sum(sum(w.cpu_times()[:2]) for w in self.workers)

    def __call__(self, work):
        if sys.platform == "linux":  # or freed memory would hide the next job's
            ctypes.CDLL(None).malloc_trim(0)
        processes, finished = [psutil.Process(), *self.workers], threading.Event()
        sizes = [sum(p.memory_info().rss for p in processes)]

        def watch():
            while not finished.wait(0.02):
                sizes.append(sum(p.memory_info().rss for p in processes))

        threading.Thread(target=watch, daemon=True).start()
        try:
            seconds = best_time(work, 1, self.clock)
        finally:
            finished.set()
        if seconds < 0.6:
            repeats = 20 if seconds < 0.004 else 3 if seconds < 0.1 else 1
            seconds = min(seconds, best_time(work, repeats, self.clock))
        return {"seconds": seconds, "MB": (max(sizes) - sizes[0]) / 1e6}


def target_of(name):
    return "bag_y" if name in BAG_MODELS else "values" if name == "tsk-regressor" else "y"


def grid_of(name):
    return GRIDS.get(name, {"C": [0.1, 10]})


def first_rows(X, n_rows):
    return X.iloc[:n_rows].copy() if isinstance(X, pd.DataFrame) else X[:n_rows].copy()


def library_jobs(name, data, folder):
    model, path = estimator_class(name)(random_state=0), folder / "model.dfz"
    X, y = data.X, None if name == "fcm" else getattr(data, target_of(name))
    bags = {"bags": data.bags} if name in BAG_MODELS else {}
    search = dfuzzy.GridSearchCV(model, grid_of(name), cv=N_FOLDS, refit=False)
    jobs = {
        "fit": lambda: model.fit(X, y, **bags),
        "predict": lambda: dask.compute(model.predict(X, **bags)),
        "search": lambda: search.fit(X, y, **bags),
    }
    if name in ("isfc", "rsis"):
        jobs["explain"] = lambda: dask.compute(model.explain(X, **bags))
    elif name != "fcm" and not bags:
        jobs["explain"] = lambda: dask.compute(model.explain(X).reasons())
    if not dask.is_dask_collection(X):
        row = [first_rows(X, BAG_ROWS)] if bags else first_rows(X, 1)
        jobs["row"] = lambda: model.predict(row)
        jobs |= {"save": lambda: dfuzzy.save(model, path), "load": lambda: dfuzzy.load(path)}
    return jobs


def command_jobs(name, store, folder):
    """Commands run in this process; the start of a new one is timed once, by `start_up`."""

    def command(*words):
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as errors:
            if command_line([str(word) for word in words]):
                raise RuntimeError(errors.getvalue())

    model, out = folder / "model.dfz", folder / "out.parquet"
    train = [store, "--model", name, "--out", model]
    grid = [f"--grid={key}={','.join(map(str, values))}" for key, values in grid_of(name).items()]
    return {
        "fit": lambda: command("train", *train, "--cv", 0),
        "predict": lambda: command("predict", model, store, "--out", out),
        "search": lambda: command("search", *train, *grid, "--cv", N_FOLDS),
    }


def peer_of(name, shape):
    """The quickest scikit-learn model for the same job. No fuzzy package comes near them."""
    if name == "fcm":
        return "k-means"
    if name == "tree" and shape.n_rows <= 20_000:  # with more rows, boosting is quicker
        return "CART"
    return {"y": "boosting", "values": "boosted regressor", "bag_y": "boosted bags"}[
        target_of(name)
    ]


def peer_jobs(peer, data):
    """A peer's time includes the encoding that it needs. Bags become their rows' extremes."""
    X, y, grid = data.X, data.y, {"l2_regularization": [0.1, 10]}
    model = HistGradientBoostingClassifier(random_state=0)
    texts = X.select_dtypes("str") if isinstance(X, pd.DataFrame) else {}
    kinds = {column: pd.CategoricalDtype(X[column].dropna().unique()) for column in texts}

    def encode(X):
        X = X.astype(kinds) if kinds else X
        if peer in ("boosting", "boosted regressor"):
            return X
        X = pd.get_dummies(X).to_numpy(float) if kinds else X
        if peer == "boosted bags":
            rows = X.reshape(-1, BAG_ROWS, X.shape[1])
            return np.hstack([np.fmin.reduce(rows, axis=1), np.fmax.reduce(rows, axis=1)])
        return np.where(np.isnan(X), 0, X) if peer == "k-means" else X

    if peer == "k-means":
        model, grid = KMeans(random_state=0), GRIDS["fcm"]
    elif peer == "CART":
        model, grid = DecisionTreeClassifier(random_state=0), GRIDS["tree"]
    elif peer == "boosted regressor":
        model, y = HistGradientBoostingRegressor(random_state=0), data.values
    elif peer == "boosted bags":
        y = data.bag_y[::BAG_ROWS]
    row, saved = first_rows(X, BAG_ROWS if peer == "boosted bags" else 1), []
    search = model_selection.GridSearchCV(model, grid, cv=N_FOLDS, refit=False)
    return {
        "fit": lambda: model.fit(encode(X), y),
        "predict": lambda: model.predict(encode(X)),
        "row": lambda: model.predict(encode(row)),
        "save": lambda: saved.append(pickle.dumps(model)),
        "load": lambda: pickle.loads(saved[-1]),
        "search": lambda: search.fit(encode(X), y),
    }


def interfaces_for(shape_name):
    if shape_name in ("tall", "few"):
        return INTERFACES
    return {"tiny-chunks": ["dask_array"], "small": INTERFACES[:2]}.get(shape_name, ["memory"])


def models_for(shape_name, options):
    """Unless models are named, RSIS, which is ISFC's code, sits out the larger tables."""
    if options.models is not MODELS:
        return options.models
    if shape_name in VARIANTS:
        return QUICK_MODELS
    if shape_name.startswith("small") or shape_name == "few":
        return list(MODELS)
    return [name for name in MODELS if name != "rsis"]


def jobs_for(shape_name, wanted):
    """Every job but a search needs the fit, and loading needs saving."""
    needed = {*wanted, *["save"] * ("load" in wanted), *["fit"] * (wanted != ["search"])}
    offered = JOBS if shape_name == "few" else JOBS[:2] if shape_name in VARIANTS else JOBS[:-1]
    return [job for job in offered if job in needed]


def our_jobs(name, interface, forms):
    if interface == "command":
        return command_jobs(name, forms.store(target_of(name)), forms.folder)
    stored = interface in ("zarr", "cluster")
    data = forms.zarr(target_of(name)) if stored else getattr(forms, interface)
    return library_jobs(name, data, forms.folder)


def warm_up(models, interface, folder):
    """Load kernels and modules, so that no cell pays for them."""
    for dtype in (np.float64, np.float32)[: 2 if interface == "memory" else 1]:
        forms = Forms(Shape(200, 6, dtype=dtype), Path(tempfile.mkdtemp(dir=folder)))
        for name in models:
            jobs = our_jobs(name, interface, forms)
            for job in ("fit", "predict", "explain"):
                jobs.get(job, bool)()


def measure_ours(options, meter, tables):
    for interface in options.interfaces:
        chosen = [name for name in tables if interface in interfaces_for(name)]
        if not chosen:
            continue
        with small_cluster(2, "4GB") if interface == "cluster" else nullcontext() as client:
            pids = client.run(lambda: psutil.Process().pid).values() if client else []
            meter.workers = [psutil.Process(pid) for pid in pids]
            warm_up(options.models, interface, tables[chosen[0]].folder)
            gc.freeze()
            for shape in chosen:
                for name in models_for(shape, options):
                    jobs = our_jobs(name, interface, tables[shape])
                    for job in filter(jobs.get, jobs_for(shape, options.jobs)):
                        cell = {"shape": shape, "model": name, "interface": interface, "job": job}
                        yield cell | {"peer": peer_of(name, tables[shape].shape)} | meter(jobs[job])
        meter.workers = []


def measure_peers(cells, meter, tables):
    for (shape, peer), group in cells.groupby(["shape", "peer"], sort=False):
        jobs = peer_jobs(peer, tables[shape].memory)
        for job in filter(jobs.get, group.job.unique()):
            cost = meter(jobs[job])
            yield {"shape": shape, "peer": peer, "job": job} | {f"peer_{k}": cost[k] for k in cost}


def start_up(forms):
    """Wall-clock seconds of a whole `dfuzzy train` process that has next to nothing to do."""
    line = [sys.executable, "-m", "dfuzzy", "train", forms.store("y"), "--model=tree", "--cv=0"]
    line += ["--quiet", "--out", forms.folder / "model.dfz"]
    return best_time(lambda: subprocess.run(line, check=True, capture_output=True), 2)


def gaps(cells):
    """Each figure that has a goal or a peer, as a multiple of it."""
    seconds = cells.set_index(["shape", "model", "interface", "job"]).seconds
    for cell in cells.itertuples():
        limits, own = {}, cell.seconds
        on_numpy = cell.interface == "memory" and not cell.text
        if cell.job == "fit" and cell.shape.startswith("small"):
            limits["0.5 s"] = 0.5
        if cell.job == "row":
            limits |= {"0.3 ms": 3e-4} if on_numpy else {"2 ms": 2e-3}
        if own > NOTICEABLE_SECONDS:
            with suppress(KeyError):
                if cell.shape in VARIANTS:
                    limits["1.5 x tenth"] = 1.5 * seconds["tenth", cell.model, "memory", cell.job]
                elif cell.shape == "tall" and on_numpy:
                    limits["11 x tenth"] = 11 * seconds["tenth", cell.model, "memory", cell.job]
                elif cell.shape == "tall":
                    limits["1.5 x NumPy"] = 1.5 * seconds["tall", cell.model, "memory", cell.job]
            if cell.interface == "memory" and cell.peer_seconds > 0:
                limits[cell.peer] = cell.peer_seconds
        for against, limit in limits.items():
            where = {key: getattr(cell, key) for key in seconds.index.names}
            yield where | {"seconds": own, "against": against, "limit": limit, "gap": own / limit}


def report(cells, n_gaps):
    for (shape, interface), group in cells.groupby(["shape", "interface"], sort=False):
        ours = group.pivot(index="model", columns="job", values=["seconds", "MB"])
        peers = group.dropna(subset="peer_seconds").drop_duplicates(["peer", "job"])
        peers = peers.pivot(index="peer", columns="job", values=["peer_seconds", "peer_MB"])
        peers = peers.rename(columns=lambda name: name.removeprefix("peer_"))
        both = pd.concat([ours, peers] if interface == "memory" and len(peers) else [ours])
        table = both["seconds"][group.job.unique()].join(
            both["MB"].max(axis=1).round().rename("MB")
        )
        show(f"{shape}, {interface}: seconds, and peak added memory", table.reset_index(names=""))
    ranked = pd.DataFrame(gaps(cells))
    if len(ranked):
        missed = ranked[ranked.gap > 1].sort_values("gap", ascending=False)
        is_goal = missed.against.str[0].str.isdigit()
        for title, rows in (("goal", missed[is_goal]), ("peer", missed[~is_goal])):
            if len(rows):
                show(f"Behind a {title}: {len(rows)} cells, the worst first", rows.head(n_gaps))
        print(f"\n{len(ranked) - len(missed)} of {len(ranked)} comparisons are met.")


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    choices = {"models": MODELS, "shapes": shapes(0), "interfaces": INTERFACES, "jobs": JOBS}
    for name, known in choices.items():
        parser.add_argument(
            f"--{name}", type=lambda text: text.split(","), default=known, help=",".join(known)
        )
    parser.add_argument("--rows", type=int, default=1_000_000, help="of the tall table")
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--gaps", type=int, default=25, help="how many to print")
    parser.add_argument("--out", type=Path, help="a CSV file for every cell")
    options = parser.parse_args()
    for name, known in choices.items():
        if unknown := set(getattr(options, name)).difference(known):
            parser.error(f"--{name} takes {', '.join(known)}, not {unknown.pop()}")
    if options.rows < 1000 or options.rows % (10 * BAG_ROWS):
        parser.error(f"--rows must be a multiple of {10 * BAG_ROWS}, and at least 1000")
    return options


def main():
    options, start = parse_options(), time.perf_counter()
    meter = Meter(options.cpu)
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        tables = {
            name: Forms(shapes(options.rows)[name], Path(tempfile.mkdtemp(dir=folder)))
            for name in options.shapes
        }
        measured = []
        for cell in measure_ours(options, meter, tables):
            print(*list(cell.values())[:4], f"{cell['seconds']:.3g} s", file=sys.stderr)
            measured.append(cell | {"text": bool(tables[cell["shape"]].shape.n_text)})
        if not measured:
            sys.exit("No cell matches these filters.")
        cells = pd.DataFrame(measured)
        beside = cells[(cells.interface == "memory") & ~cells["shape"].isin(VARIANTS)]
        peers = [] if options.no_peers else list(measure_peers(beside, meter, tables))
    columns = ["shape", "peer", "job", "peer_seconds", "peer_MB"]
    peers = pd.DataFrame(peers, columns=columns).astype(dict.fromkeys(columns[3:], float))
    cells = cells.merge(peers, how="left")
    if options.out:
        cells.to_csv(options.out, index=False)
    report(cells, options.gaps)
    if "command" in set(cells.interface):
        with tempfile.TemporaryDirectory() as folder:
            seconds = start_up(Forms(Shape(200, 6), Path(folder)))
        print(f"A command on 200 rows takes {seconds:.2f} s in a new process (wall clock).")
    print(f"The run took {time.perf_counter() - start:.0f} s.")


if __name__ == "__main__":
    main()
