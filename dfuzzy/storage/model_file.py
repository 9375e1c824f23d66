"""The .dfz file: a zip of `model.json` and one `.npy` for each array."""

import json
import zipfile
import zlib
from contextlib import nullcontext
from io import BytesIO
from typing import Any, get_type_hints

import numpy as np

import dfuzzy
from dfuzzy.base import Estimator
from dfuzzy.errors import InputError
from dfuzzy.storage.codec import decode, encode
from dfuzzy.storage.registry import estimator_class, model_name
from dfuzzy.tables.atomic import PathLike, replacing
from dfuzzy.tables.files import File

FORMAT_VERSION = 1
MAX_UNPACKED_BYTES = 2**32
_DOCUMENT = "model.json"
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    TypeError,
    ValueError,
    AttributeError,
    RuntimeError,
)


def save(model: Any, path: PathLike) -> None:
    """Write a fitted estimator, or a search's best one, to a file or an fsspec URL, atomically.

    The file holds the parameters, the seed, dfuzzy's version, a fingerprint of the training rows
    and the fitted state. It holds no code.
    """
    model = getattr(model, "best_estimator_", model)
    name = model_name(model)
    model._require_fitted()
    parameters = model.get_params(deep=False)
    if isinstance(parameters["random_state"], np.random.RandomState):
        parameters["random_state"] = model.training_.seed
    arrays: dict[str, np.ndarray] = {}
    state = [attribute for attribute in _state_types(type(model)) if attribute in vars(model)]
    document = {
        "format": "dfuzzy-model",
        "format_version": FORMAT_VERSION,
        "dfuzzy_version": dfuzzy.__version__,
        "model": name,
        "parameters": {key: encode(value, arrays) for key, value in parameters.items()},
        "state": {attribute: encode(getattr(model, attribute), arrays) for attribute in state},
    }
    with replacing(path) as part, zipfile.ZipFile(part, "w") as archive:
        # A ZipInfo carries no time, so equal models give equal files.
        text = json.dumps(document, allow_nan=False)
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), text, zipfile.ZIP_DEFLATED)
        for key, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{key}.npy"), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def load(path: PathLike) -> Any:
    """Read a model that `save` wrote, in this version of dfuzzy or an earlier one."""
    source = File.at(path)
    path = source.label
    with nullcontext() if source.is_local else source.reading("a model"):
        stream = source.filesystem.open(source.path, "rb")
    with stream as file:
        try:
            document, arrays = _unpack(zipfile.ZipFile(file))
        except _DAMAGE as error:
            raise _damaged(path, error) from None
    if document["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{path} was written by a newer dfuzzy ({document.get('dfuzzy_version')}), in format "
            f"{document['format_version']}. Upgrade dfuzzy to open it."
        )
    try:
        return _rebuild(document, arrays)
    except _DAMAGE as error:
        raise _damaged(path, error) from None


def _unpack(archive: zipfile.ZipFile) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise ValueError(f"it unpacks to more than {MAX_UNPACKED_BYTES // 2**30} GiB")
    document = json.loads(archive.read(_DOCUMENT))
    if document["format"] != "dfuzzy-model" or not isinstance(document["format_version"], int):
        raise ValueError("it has no format version")
    arrays = {
        name.removesuffix(".npy"): np.load(BytesIO(archive.read(name)), allow_pickle=False)
        for name in archive.namelist()
        if name.endswith(".npy") and document["format_version"] <= FORMAT_VERSION
    }
    return document, arrays


def _rebuild(document: dict[str, Any], arrays: dict[str, np.ndarray]) -> Estimator:
    cls = estimator_class(document["model"])
    model = cls(**{name: decode(v, Any, arrays) for name, v in document["parameters"].items()})
    types, state = _state_types(cls), document["state"]
    for attribute in dict.fromkeys(("schema_", "training_", "model_", *state)):
        setattr(model, attribute, decode(state[attribute], types[attribute], arrays))
    return model


def _state_types(cls: type) -> dict[str, Any]:
    """The fitted state is every annotated attribute that ends in an underscore."""
    return {name: hint for name, hint in get_type_hints(cls).items() if name.endswith("_")}


def _damaged(path: PathLike, error: Exception) -> InputError:
    return InputError(
        f"{path} is damaged or is not a dfuzzy model ({error}). Copy it again, or train anew."
    )
