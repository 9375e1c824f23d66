"""Segmenting a large image from memory, from a memory-mapped file and from Zarr.

python pipelines/benchmarks/images.py --megapixels 100
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import zarr
from harness import show
from sklearn.cluster import KMeans
from sklearn.datasets import load_sample_image

import dfuzzy

N_CLUSTERS = 5


def write_scene(folder, megapixels):
    """A photograph repeated, with noise so that the copies differ."""
    photo, rng = load_sample_image("china.jpg"), np.random.default_rng(0)
    repeats = max(round((megapixels * 1e6 / photo[..., 0].size) ** 0.5), 1)
    strip = np.tile(photo, (1, repeats, 1))
    shape = (repeats * len(strip), *strip.shape[1:])
    mapped = np.lib.format.open_memmap(folder / "scene.npy", "w+", np.uint8, shape)
    stored = zarr.create_array(
        folder / "scene.zarr", shape=shape, chunks=(1024, 1024, 3), dtype="u1"
    )
    for start in range(0, shape[0], len(strip)):
        noisy = np.clip(strip + rng.integers(-3, 4, strip.shape, np.int16), 0, 255).astype(np.uint8)
        mapped[start : start + len(strip)] = stored[start : start + len(strip)] = noisy
    mapped.flush()
    return shape


def segment(image, folder):
    maps = dfuzzy.segment(image, dfuzzy.FuzzyCMeans(N_CLUSTERS, random_state=0))
    if isinstance(maps.labels, np.ndarray):
        np.save(folder / "labels.npy", maps.labels)
    else:
        maps.labels.to_zarr(folder / "labels.zarr", overwrite=True)
    return maps.model.n_iter_


def k_means(image, folder):
    model = KMeans(N_CLUSTERS, random_state=0).fit(image.reshape(-1, 3).astype(np.float32))
    np.save(folder / "labels.npy", model.labels_.reshape(image.shape[:2]))
    return model.n_iter_


SOURCES = {
    "NumPy": lambda folder: np.load(folder / "scene.npy"),
    "memmap": lambda folder: np.load(folder / "scene.npy", mmap_mode="r"),
    "Zarr": lambda folder: zarr.open_array(folder / "scene.zarr"),
}


def measured(work, source, folder):
    """Runs in a process of its own, so that the peak memory is its own too."""
    work(np.array(SOURCES["memmap"](folder)[:200, :200]), folder)
    wall, cpu = time.perf_counter(), time.process_time()
    passes = work(SOURCES[source](folder), folder)
    return {
        "work": work.__name__,
        "source": source,
        "passes": passes,
        "seconds": time.perf_counter() - wall,
        "cpu_seconds": time.process_time() - cpu,
        "peak_MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--megapixels", type=float, default=100)
    with tempfile.TemporaryDirectory(prefix="dfuzzy-benchmark-") as scratch:
        shape, results = write_scene(Path(scratch), parser.parse_args().megapixels), []
        for job in [*((segment, source) for source in SOURCES), (k_means, "NumPy")]:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                results.append(process.submit(measured, *job, Path(scratch)).result())
    show(f"{N_CLUSTERS} clusters of an image of shape {shape}: read, fit, write labels", results)
