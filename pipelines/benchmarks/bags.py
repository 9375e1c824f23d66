"""ISFC's speed beside a plain loop, its memory and time on many bags, and its reproducibility.

python pipelines/benchmarks/bags.py speed --data FOLDER
python pipelines/benchmarks/bags.py scale [--instances 1250000 2500000 5000000]
python pipelines/benchmarks/bags.py in-memory [--instances 250000 1000000]
python pipelines/benchmarks/bags.py workers
python pipelines/benchmarks/bags.py digits
"""

import argparse
import tempfile
import time
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import zarr
from harness import best_time, measure_on_cluster, show, small_cluster
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale
from sklearn.svm import SVC

import dfuzzy

BAG_SIZE, N_FEATURES, BLOCK_ROWS = 25, 30, 125_010  # so that bags span blocks
SETTINGS = {
    "n_estimators": 20,
    "n_subspaces": 100,
    "subspace_share": 0.2,
    "n_clusters": 40,
    "m": 1.5,
    "temperature": 0.05,
    "C": 8.0,
    "gamma": 1.0,
}
VOTE = {"decision": "vote", "n_background": 0, "n_redraws": 0}


def plain_loop(X, y, bags, fcm_steps):
    """The paper's fit with scikit-fuzzy and SVC. Musk2 needs one draw from each negative bag."""
    from skfuzzy import cmeans

    rng, X = np.random.default_rng(0), scale(X) / np.sqrt(X.shape[1])
    pca = PCA(0.95).fit(X)
    projected, chances = pca.transform(X), pca.explained_variance_ / pca.explained_variance_.sum()
    width, scores = int(np.ceil(SETTINGS["subspace_share"] * len(chances))), np.zeros(len(X))
    for seed in range(SETTINGS["n_subspaces"]):
        view = projected[:, rng.choice(len(chances), width, replace=False, p=chances)]
        u = cmeans(view.T, SETTINGS["n_clusters"], SETTINGS["m"], 0.005, fcm_steps, seed=seed)[1]
        nearest = u.argmax(axis=0)
        sizes = np.bincount(nearest, minlength=len(u))
        shares = np.bincount(nearest, y, len(u)) / np.maximum(sizes, 1)
        scores += np.where(sizes, shares, u @ y / u.sum(axis=1)) @ u / SETTINGS["n_subspaces"]
    members = []
    for _ in range(SETTINGS["n_estimators"]):
        noisy = pd.Series(scores / SETTINGS["temperature"] + rng.gumbel(size=len(X)))
        rows = noisy.groupby(bags).idxmax().to_numpy()
        member = SVC(C=SETTINGS["C"], gamma=SETTINGS["gamma"], class_weight="balanced")
        members.append(member.fit(X[rows], y[rows]))
    return members


def speed(options):
    table = pd.read_parquet(options.data / "bags" / "musk2.parquet")
    X = table.drop(columns=["bag", "class"]).to_numpy(float)
    y, bags = table["class"].to_numpy(), table["bag"].to_numpy()

    def ours(**parameters):
        model = dfuzzy.ISFCClassifier(random_state=0, **parameters)
        return best_time(lambda: model.fit(X, y, bags=bags), clock=time.process_time)

    seconds = {"dfuzzy, the same settings": ours(**SETTINGS, **VOTE), "dfuzzy, defaults": ours()}
    for steps in options.fcm_steps:
        loop = best_time(lambda n=steps: plain_loop(X, y, bags, n), 1, time.process_time)
        seconds[f"plain loop, at most {steps} FCM steps"] = loop
    same = seconds["dfuzzy, the same settings"]
    show(
        "A fit on Musk2", [{"": k, "cpu_seconds": s, "ratio": s / same} for k, s in seconds.items()]
    )


def is_key(rows):
    """Every other bag is positive, and holds one key instance."""
    bags = rows // BAG_SIZE
    return (bags % 2 == 1) & (rows % BAG_SIZE == bags * 7 % BAG_SIZE)


def planted_rows(rows, seed):
    """Standard normal noise; a key instance is shifted by 3 in three columns."""
    X = np.random.default_rng(seed).standard_normal((len(rows), N_FEATURES), np.float32)
    X[is_key(rows), :3] += 3
    return X, (rows // BAG_SIZE % 2).astype(np.int8), rows // BAG_SIZE


def planted_store(folder, n_rows):
    group = zarr.open_group(Path(folder, f"{n_rows}.zarr"), mode="w")
    arrays = [
        group.create_array(
            name, shape=(n_rows, *tail), chunks=(BLOCK_ROWS, *tail), dtype=dtype, compressors=None
        )
        for name, tail, dtype in [("X", (N_FEATURES,), "f4"), ("y", (), "i1"), ("bags", (), "i8")]
    ]
    for start in range(0, n_rows, BLOCK_ROWS):
        rows = np.arange(start, min(start + BLOCK_ROWS, n_rows))
        for array, values in zip(arrays, planted_rows(rows, start + 1), strict=True):
            array[start : start + len(rows)] = values
    return Path(folder, f"{n_rows}.zarr")


def scale_up(options):
    for n_rows in options.instances:
        with tempfile.TemporaryDirectory() as folder, small_cluster(2, "1GB") as client:
            results = measure_size(client, planted_store(folder, n_rows))
        show("Two workers of 1 GB; accuracy and keys on 4,000 new bags", results)


def in_memory(options):
    dfuzzy.ISFCClassifier().fit(*digit_bags(0, 0))  # loads the kernels
    for n_rows in options.instances:
        model, (X, y, bags) = (
            dfuzzy.ISFCClassifier(random_state=0),
            planted_rows(np.arange(n_rows), 1),
        )
        start = time.process_time()
        model.fit(X, y, bags=bags)
        result = {"rows": n_rows, "fit_cpu_seconds": time.process_time() - start}
        show("In memory; accuracy and keys on 4,000 new bags", [result | on_new_bags(model)])


def on_new_bags(model):
    X, y, ids = planted_rows(np.arange(4000 * BAG_SIZE), 0)
    found, labels = model.predict_bags(X, bags=ids), y[::BAG_SIZE]
    return {
        "accuracy": (found["prediction"] == labels).mean(),
        "keys_found": is_key(found["key_row"][labels == 1]).mean(),
    }


def measure_size(client, store):
    model, bags = dfuzzy.ISFCClassifier(random_state=0), da.from_zarr(str(store), "bags")
    X, y, ids = planted_rows(np.arange(5000), 0)
    model.fit(da.from_array(X, (1000, -1)), y, bags=ids)  # loads the kernels on the workers

    def worker_seconds():
        return sum(client.run(time.process_time).values())

    results = []
    for name, work in [
        ("fit", lambda X, y: model.fit(X, y, bags=bags)),
        ("predict", lambda X, _: model.predict_bags(X, bags=bags)),
    ]:
        start = worker_seconds()
        measured = measure_on_cluster(client, work, store)
        results.append({"work": name, **measured, "worker_cpu_seconds": worker_seconds() - start})
    results[0] |= on_new_bags(model)
    return results


def workers(_):
    X, y, bags = planted_rows(np.arange(30_000), 0)
    lazy = da.from_array(X, (7001, -1))

    def probabilities():
        model = dfuzzy.ISFCClassifier(random_state=0).fit(lazy, y, bags=bags)
        return model.predict_proba(lazy, bags=bags)

    expected, results = probabilities(), []
    for n_workers in (1, 2, 3):
        with small_cluster(n_workers, "1GB"):
            results.append({"workers": n_workers, "identical": probabilities().equals(expected)})
    show("Probabilities, bit by bit beside a run on threads", results)


def digit_bags(digit, half):
    """200 bags of 15 images from one half of the digits; every other bag holds `digit` once."""
    images, digits = (part[half::2] for part in load_digits(return_X_y=True))
    rng, y = np.random.default_rng([digit, half]), np.arange(200) % 2
    bags = images[rng.choice(np.flatnonzero(digits != digit), (200, 15))]
    bags[y == 1, 7] = images[rng.choice(np.flatnonzero(digits == digit), 100)]
    return bags, y


def digits(_):
    models, results = {"ISFC": dfuzzy.ISFCClassifier()}, []
    models |= {"ISFC, vote": dfuzzy.ISFCClassifier(**VOTE), "RSIS": dfuzzy.RSISClassifier()}
    models |= {"SimpleMI": dfuzzy.SimpleMIClassifier(), "words": dfuzzy.BagOfWordsClassifier()}
    for digit in range(10):
        train, (bags, y) = digit_bags(digit, 0), digit_bags(digit, 1)
        for name, model in models.items():
            model.set_params(random_state=0).fit(*train)
            results.append({"model": name, "accuracy": model.score(bags, y)})
            if hasattr(model, "key_instances"):
                results[-1]["keys_found"] = (model.key_instances(bags)[y == 1] == 7).mean()
    means = pd.DataFrame(results).groupby("model", sort=False, as_index=False).mean()
    show("Bags of handwritten digits, mean over the ten digits", means)


SECTIONS = {
    "speed": speed,
    "scale": scale_up,
    "in-memory": in_memory,
    "workers": workers,
    "digits": digits,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="+", choices=SECTIONS)
    parser.add_argument("--data", type=Path, default="data", help="holds bags/musk2.parquet")
    parser.add_argument("--fcm-steps", type=int, nargs="+", default=[10, 100])
    parser.add_argument("--instances", type=int, nargs="+", default=[1_250_000, 5_000_000])
    arguments = parser.parse_args()
    for section in arguments.sections:
        SECTIONS[section](arguments)
