"""`exp` and `log` as plain arithmetic, so that the loops around them vectorise.

Both agree with the library functions to about 1e-13.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from dfuzzy.kernels.compiling import subroutine

_LN2 = 0.6931471805599453
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD


def _bit_cast(source: Any, target: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(target))

    return intrinsic(lambda _, value: (target(source), generate))


float_bits = _bit_cast(types.float64, types.int64)
_from_bits = _bit_cast(types.int64, types.float64)


@subroutine
def exp(x: float) -> float:
    """exp(x) for x in [-700, 700], as 2^k times a Taylor series in the remainder."""
    k = np.floor(x * (1 / _LN2) + 0.5)
    r = x - k * _LN2
    tail = 1 / 5040 + r * (1 / 40320 + r * (1 / 362880 + r * (1 / 3628800 + r * (1 / 39916800))))
    middle = 1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720 + r * tail)))
    return (1 + r * (1 + r * (0.5 + r * middle))) * _from_bits((np.int64(np.int32(k)) + 1023) << 52)


@subroutine
def log(x: float) -> float:
    """log(x) for positive normal x, as k log 2 + 2 artanh((m - 1) / (m + 1)) with m near 1."""
    bits = float_bits(np.float64(x))
    k = (bits - _SQRT_HALF_BITS) >> 52
    mantissa = _from_bits(bits - (k << 52))
    s = (mantissa - 1) / (mantissa + 1)
    z = s * s
    tail = 1 / 9 + z * (1 / 11 + z * (1 / 13 + z * (1 / 15 + z * (1 / 17))))
    return np.int32(k) * _LN2 + 2 * s * (1 + z * (1 / 3 + z * (1 / 5 + z * (1 / 7 + z * tail))))
