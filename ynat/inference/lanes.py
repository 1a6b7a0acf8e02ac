"""What compiled loops need to run over many parameter points side by side."""

from typing import Any

import numpy as np
from numba import carray, njit
from numba.core import cgutils, types
from numba.extending import intrinsic

LANES = 64  # with far fewer, the compiler unrolls their loop and vectorises the wrong one
CACHE_LINE = 64  # bytes. A vector that straddles two takes twice as long to load.


@intrinsic(prefer_literal=True)
def on_stack(context: Any, size: Any) -> Any:
    """Room for `size` numbers. Unlike np.empty, the compiler can see that it overlaps no other array."""

    def generate(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        room = cgutils.alloca_once(builder, target.get_value_type(types.float64), size=size.literal_value)
        room.align = CACHE_LINE
        return room

    return types.CPointer(types.float64)(size), generate


@njit(inline="always")
def one_a_lane() -> np.ndarray:
    """Room on the caller's stack."""
    return carray(on_stack(LANES), LANES)  # type: ignore[call-arg]
