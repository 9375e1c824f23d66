import tracemalloc

import dask.array as da
import numpy as np
import pytest
import zarr
from dask.callbacks import Callback

from dfuzzy import FuzzyCMeans, InputError, segment

MODEL = FuzzyCMeans(2, m=2, tol=1e-7, random_state=0)


@pytest.fixture
def image():
    pixels = np.random.default_rng(0).integers(1, 60, (12, 10, 3)).astype(np.uint8)
    pixels[:, 4:] += 150
    return pixels


def stored(array):
    return zarr.create_array({}, data=array, chunks=(2,) * array.ndim)


@pytest.mark.parametrize("form", [np.asarray, lambda a: da.from_array(a, chunks=(2, 5, 4)), stored])
def test_maps_equal_a_fit_on_the_used_pixels(image, form):
    mask = np.ones((12, 10), bool)
    mask[:5, :4], image[7, 7, 1] = False, 0
    used = mask & image.all(axis=2)
    model = FuzzyCMeans(2, m=2, tol=1e-7, init=[[30] * 3, [180] * 3])
    maps = segment(form(image.transpose(2, 0, 1)), model, feature_axis=0, mask=mask, nodata=0)
    assert not hasattr(model, "model_")
    expected = model.fit(image[used].astype(float)).predict_proba(image[used])
    labels, memberships = np.asarray(maps.labels), np.asarray(maps.memberships)
    assert (labels.shape, memberships.shape) == ((12, 10), (2, 12, 10))
    np.testing.assert_allclose(memberships[:, used].T, expected, atol=1e-5)
    np.testing.assert_array_equal(labels[used], expected.argmax(axis=1))
    assert (labels[~used] == -1).all() and np.isnan(memberships[:, ~used]).all()


def test_a_fitted_model_maps_lazily(image):
    first, computed = segment(image, MODEL), []
    with Callback(start=computed.append):
        maps = segment(da.from_array(image, chunks=5), first.model, fit=False)
        labels, memberships = maps.labels, maps.memberships
    assert not computed
    np.testing.assert_array_equal(labels.compute(), first.labels)
    np.testing.assert_array_equal(memberships.compute(), first.memberships)


def test_volumes_nan_and_masked_arrays(image):
    volume = image.astype(float)
    volume[0, 0, 0] = np.nan
    maps = segment(np.ma.masked_greater(volume, 205), MODEL, feature_axis=None)
    assert maps.memberships.shape == (12, 10, 3, 2)
    np.testing.assert_array_equal(maps.labels == -1, ~(volume <= 205))
    assert segment(volume, MODEL).labels[0, 0] >= 0
    assert np.isnan(volume).sum() == 1


def test_a_memory_mapped_image_is_not_loaded(image, tmp_path):
    model = segment(image, MODEL).model
    scene = np.lib.format.open_memmap(tmp_path / "s.npy", "w+", np.uint8, (4000, 4000, 3))
    scene[:12, :10] = image
    tracemalloc.start()
    labels = segment(scene, model, fit=False).labels
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < scene.nbytes / 4
    assert (
        labels[:12, :10].compute().ravel().tolist() == model.predict(image.reshape(-1, 3)).tolist()
    )


@pytest.mark.parametrize("shape", [(3, 12, 10), (30, 30, 20), (12, 10)])
def test_a_width_never_passes_for_bands(shape):
    image = np.random.default_rng(0).random(shape)
    with pytest.raises(InputError, match="feature_axis=0"):
        segment(image, MODEL)
    assert segment(image, FuzzyCMeans(2, m=2), feature_axis=-1).labels.shape == shape[:-1]


@pytest.mark.parametrize(("bands", "chunks"), [(3, (3, 1024, 1024)), (200, (1, 64, 64))])
def test_tiles_are_whole_chunks_and_small(bands, chunks):
    model = FuzzyCMeans(2, m=2).fit(np.eye(2, bands))
    scene = zarr.create_array({}, shape=(bands, 5000, 5000), chunks=chunks, dtype="u1")
    height, width = segment(scene, model, feature_axis=0, fit=False).labels.chunksize
    assert height % chunks[1] == width % chunks[2] == 0
    assert bands * height * width <= 2**22


def test_bad_input(image):
    with pytest.raises(InputError, match="not the path"):
        segment("photo.png", MODEL)
    with pytest.raises(InputError, match="give a fitted model"):
        segment(image, MODEL, fit=False)
    with pytest.raises(InputError, match="mask has shape"):
        segment(image, MODEL, mask=np.ones((10, 12), bool))
    with pytest.raises(InputError, match="Every pixel is masked"):
        segment(image, MODEL, mask=np.zeros((12, 10), bool))
    with pytest.raises(InputError, match="feature_axis=None"):
        segment(image[..., 0], MODEL)
    with pytest.raises(InputError, match="no feature_axis=3"):
        segment(image, MODEL, feature_axis=3)
    with pytest.raises(InputError, match="has 2 bands"):
        segment(image[..., :2], segment(image, MODEL).model, fit=False)


@pytest.mark.parametrize("seed", range(4))
def test_clusters_are_numbered_from_dark_to_bright(seed):
    rng = np.random.default_rng(seed)
    shades = rng.integers(4, size=(20, 20))
    image = (60 * shades[..., None] + rng.integers(9, size=(20, 20, 3))).astype(np.uint8)
    maps = segment(da.from_array(image, (7, 9, 3)), FuzzyCMeans(4, random_state=seed))
    np.testing.assert_array_equal(maps.labels, shades)
