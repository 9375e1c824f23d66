"""Fuzzy c-means on images and rasters."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from typing import Any, Literal

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from dfuzzy.blocks import map_rows
from dfuzzy.blocks.tiles import as_lazy_array, map_tiles, pixel_rows
from dfuzzy.clustering.fuzzy_c_means import FuzzyCMeans
from dfuzzy.errors import InputError
from dfuzzy.tables.labels import as_rows

NO_LABEL = -1

_MOST_COLOURS = 4
_MOST_PLAIN_BANDS = 16


@dataclass(frozen=True, eq=False)
class Segmentation:
    """A fitted `model` and its maps: lazy for a Dask or Zarr image, else computed on first use."""

    model: FuzzyCMeans
    _pixels: Any
    _feature_axis: int

    @cached_property
    def labels(self) -> Any:
        """Each pixel's cluster, or -1: the image's shape without its feature axis."""
        return map_tiles(_labels, self._pixels, dtype=np.int32, depth=1, model=self.model)[..., 0]

    @cached_property
    def memberships(self) -> Any:
        """The image's shape with clusters along its feature axis. NaN for a pixel left out."""
        depth, dtype = len(self.model.cluster_centers_), self._pixels.dtype
        maps = map_tiles(_memberships, self._pixels, dtype=dtype, depth=depth, model=self.model)
        return np.moveaxis(maps, -1, self._feature_axis)


def segment(
    image: Any,
    model: FuzzyCMeans | None = None,
    *,
    feature_axis: int | Literal["auto"] | None = "auto",
    mask: Any = None,
    nodata: float | None = None,
    fit: bool = True,
) -> Segmentation:
    """Cluster the pixels of an N-dimensional NumPy, Dask or Zarr array.

    Parameters
    ----------
    image : array
    model : FuzzyCMeans, optional
        A copy of it is fitted on the pixels. With `fit=False` it is used as it is.
    feature_axis : int, None or "auto"
        The axis of bands or channels. None for a grey image, whose memberships gain a last axis.
        By default it is the last, and a shape that leaves this in doubt is refused.
    mask : boolean array of the image's shape without its feature axis, optional
        True for the pixels to use. The mask of a NumPy masked array is obeyed as well.
    nodata : number, optional
        A pixel with this value in any band is left out, as is one with NaN in all bands.

    Examples
    --------
    >>> grey = np.array([[10, 12, 0], [200, 205, 11]], dtype=np.uint8)
    >>> maps = segment(grey, FuzzyCMeans(2, random_state=0), feature_axis=None, nodata=0)
    >>> maps.memberships.shape, maps.labels.shape, int(maps.labels[0, 2])
    ((2, 3, 2), (2, 3), -1)
    """
    model = FuzzyCMeans() if model is None else model
    if not isinstance(model, FuzzyCMeans):
        raise InputError(f"Give a model such as FuzzyCMeans(4), not {model!r}.")
    axis = -1 if feature_axis == "auto" else feature_axis
    image = _as_array(image, axis)
    if feature_axis == "auto":
        _check_bands_are_last(image.shape)
    bands = _bands_last(image, axis)
    masks = () if mask is None else (_checked_mask(mask, bands.shape[:-1]),)
    dtype = np.result_type(bands.dtype, np.float32)
    depth = bands.shape[-1]
    pixels = map_tiles(_blank_out, bands, *masks, dtype=dtype, depth=depth, nodata=nodata)
    if fit:
        model = _fitted(clone(model), pixels)
    elif not hasattr(model, "model_"):
        raise InputError("With fit=False, give a fitted model, such as an earlier maps.model.")
    elif model.n_features_in_ != depth:
        raise InputError(
            f"The image has {depth} bands, but the model was fitted on {model.n_features_in_}. "
            "Check feature_axis."
        )
    return Segmentation(model, pixels, -1 if axis is None else axis)


def _as_array(array: Any, feature_axis: int | None = None) -> Any:
    if isinstance(array, str | PathLike):
        raise InputError(
            f"Give an array, not the path {str(array)!r}. Open it first, with zarr.open_array, "
            "numpy.load or PIL.Image.open."
        )
    array = array.data if hasattr(array, "dims") else array  # xarray
    if isinstance(array, np.ndarray) and not isinstance(array, np.memmap):
        return array
    is_stored = isinstance(array, np.memmap) or hasattr(array, "chunks")
    return as_lazy_array(array, feature_axis) if is_stored else np.asarray(array)


def _check_bands_are_last(shape: tuple[int, ...]) -> None:
    """Rasters often have their bands first, and scans have none: a width must not pass for them."""
    if len(shape) < 2 or shape[-1] <= _MOST_COLOURS:
        return
    if len(shape) == 2 or shape[-1] > _MOST_PLAIN_BANDS or shape[-1] >= min(shape[:-1]):
        raise InputError(
            f"An image of shape {shape} may have its bands first, last, or none. Give "
            "feature_axis=0, feature_axis=-1, or feature_axis=None if it is grey."
        )


def _bands_last(image: Any, feature_axis: int | None) -> Any:
    if image.dtype.kind not in "fiub" or not np.all(np.array(image.shape) > 0):
        raise InputError(
            f"An image must hold numbers and have a known size above zero, but this has the type "
            f"{image.dtype} and the shape {image.shape}."
        )
    if feature_axis is None:
        return image[..., None]
    if not -image.ndim <= feature_axis < image.ndim or image.ndim < 2:
        raise InputError(f"An image of shape {image.shape} has no feature_axis={feature_axis}.")
    return np.moveaxis(image, feature_axis, -1)


def _checked_mask(mask: Any, shape: tuple[int, ...]) -> Any:
    mask = _as_array(mask)
    if mask.shape != shape:
        raise InputError(
            f"The mask has shape {mask.shape}, but the pixels have {shape}. Give one True or "
            "False for each pixel, and check feature_axis."
        )
    return mask[..., None]


def _blank_out(tile: np.ndarray, mask: np.ndarray | None = None, *, nodata: Any) -> np.ndarray:
    """Floats, with NaN in every band of a pixel that is left out."""
    values = np.ma.getdata(tile)
    reasons = [] if mask is None else [mask == 0]
    if np.ma.is_masked(tile):
        reasons.append(np.ma.getmaskarray(tile))
    if nodata is not None:
        reasons.append(values == (values.dtype.type(nodata) if tile.dtype.kind == "f" else nodata))
    dtype = np.result_type(tile.dtype, np.float32)
    pixels = np.array(values, dtype, order="C", copy=True if reasons else None)
    for reason in reasons:
        pixels[reason.any(axis=-1)] = np.nan
    return pixels


def _is_used(rows: np.ndarray) -> np.ndarray:
    used = rows[:, 0] == rows[:, 0]
    used[~used] = ~np.isnan(rows[~used]).all(axis=1)
    return used


def _fitted(model: FuzzyCMeans, pixels: Any) -> FuzzyCMeans:
    rows, weight = pixel_rows(pixels), None
    if not isinstance(rows, np.ndarray):
        weight = map_rows(_is_used, rows)
    elif not (used := _is_used(rows)).all():
        weight = used
    try:
        model.fit_rows(as_rows(rows, None, weight))
    except InputError as error:
        if "weight zero" not in str(error):
            raise
        raise InputError("Every pixel is masked or has no data. Check mask and nodata.") from None
    if model.tol and not model.model_.converged:
        message = f"The centres still moved after max_iter={model.max_iter} passes."
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
    if isinstance(model.init, str):  # the order in which centres are found depends on the tiles
        dark_to_bright = np.argsort(model.cluster_centers_.sum(axis=1))
        model.model_ = replace(model.model_, centres=model.model_.centres[dark_to_bright])
    return model


def _on_used(predict: Any, tile: np.ndarray, fill: float, dtype: Any) -> np.ndarray:
    rows = tile.reshape(-1, tile.shape[-1])
    used = _is_used(rows)
    found = np.asarray(predict(rows if used.all() else rows[used]), dtype)
    found = found[:, None] if found.ndim == 1 else found
    if not used.all():
        found, some = np.full((len(rows), found.shape[1]), fill, dtype), found
        found[used] = some
    return found.reshape(*tile.shape[:-1], found.shape[1])


def _labels(tile: np.ndarray, model: FuzzyCMeans) -> np.ndarray:
    return _on_used(model.predict, tile, NO_LABEL, np.int32)


def _memberships(tile: np.ndarray, model: FuzzyCMeans) -> np.ndarray:
    return _on_used(model.predict_proba, tile, np.nan, tile.dtype)
