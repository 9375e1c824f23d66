"""The memory allocator of a Dask worker."""

import ctypes
import os
import platform
from functools import cache

_DASK_TRIM_THRESHOLD = "65536"
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h
_LARGEST_REUSED, _MOST_KEPT = 2**23, 2**24


@cache
def keep_scratch_memory() -> None:
    """Let a worker reuse small arrays' memory, unless its owner has tuned the allocator.

    Dask's nanny sets MALLOC_TRIM_THRESHOLD_, after which glibc maps every array above 128 kB
    afresh. A step then spends as long on page faults as on its sums.
    """
    settings = [os.environ.get(f"MALLOC_{name}_THRESHOLD_") for name in ("TRIM", "MMAP")]
    if settings == [_DASK_TRIM_THRESHOLD, None] and platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, _LARGEST_REUSED)
        libc.mallopt(_M_TRIM_THRESHOLD, _MOST_KEPT)
