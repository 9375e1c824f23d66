"""The decorators that every kernel uses."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numba
import numpy as np

F = TypeVar("F", bound=Callable[..., Any])

# Lets sums vectorise, but leaves out "nnan" and "ninf", under which `isnan` misses a NaN.
_REORDERING = {"reassoc", "contract", "arcp", "nsz"}


def kernel(*, writes: tuple[str, ...] = (), finite: bool = False) -> Callable[[F], F]:
    """Compile a serial, GIL-free, disk-cached function that Python calls, by position.

    Array arguments other than those named in `writes` arrive aligned, C-ordered and read-only.
    So each dtype compiles once, and results do not depend on where a block lies in memory.
    `finite=True` promises that no NaN or infinity occurs, which lets `min` and `max` vectorise.
    """

    def decorate(function: F) -> F:
        options = {"nogil": True, "error_model": "numpy", "fastmath": finite or _REORDERING}
        try:
            compiled = numba.njit(cache=True, **options)(function)
        except RuntimeError:  # no folder for the cache is writable
            compiled = numba.njit(**options)(function)
        is_input = [name not in writes for name in inspect.signature(function).parameters]

        @wraps(function)
        def call(*args: Any) -> Any:
            pairs = zip(args, is_input, strict=True)
            return compiled(*[_as_input(arg) if read else arg for arg, read in pairs])

        return cast(F, call)

    return decorate


def subroutine(function: F) -> F:
    """Compile a function that only kernels call. It takes on the calling kernel's options.

    numba's cache does not notice a change in another file: clear `__pycache__` after one.
    """
    return cast(F, numba.njit(inline="always")(function))


def _as_input(value: Any) -> Any:
    if not isinstance(value, np.ndarray):
        return value
    flags = value.flags
    if not (flags.c_contiguous and flags.aligned):
        value = np.array(value, order="C")
    elif not flags.writeable:
        return value
    value = value.view()
    value.setflags(write=False)
    return value
