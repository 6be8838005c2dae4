"""The array types of kernels' arguments. This module does not import Numba.

An annotation carries dtype and number of axes. Kernels take such arrays C-contiguous, and most only read them.
"""

from collections.abc import Callable
from typing import Annotated, cast

import numpy as np
from numpy.typing import NDArray

Bytes = Annotated[NDArray[np.uint8], np.uint8, 1]
Mask = Annotated[NDArray[np.bool_], np.bool_, 1]
Mask2 = Annotated[NDArray[np.bool_], np.bool_, 2]
Ints = Annotated[NDArray[np.int64], np.int64, 1]
Ints2 = Annotated[NDArray[np.int64], np.int64, 2]
Ints3 = Annotated[NDArray[np.int64], np.int64, 3]
Floats = Annotated[NDArray[np.float64], np.float64, 1]
Floats2 = Annotated[NDArray[np.float64], np.float64, 2]
Floats3 = Annotated[NDArray[np.float64], np.float64, 3]
Float32s = Annotated[NDArray[np.float32], np.float32, 1]
Float32s2 = Annotated[NDArray[np.float32], np.float32, 2]
Float32s3 = Annotated[NDArray[np.float32], np.float32, 3]
WritableInts = Annotated[NDArray[np.int64], np.int64, 1, "writable"]
WritableFloats2 = Annotated[NDArray[np.float64], np.float64, 2, "writable"]
WritableFloat32s2 = Annotated[NDArray[np.float32], np.float32, 2, "writable"]
WritableFloat32s3 = Annotated[NDArray[np.float32], np.float32, 3, "writable"]
Indices2 = Annotated[NDArray[np.uint32], np.uint32, 2]

unsigned = cast(Callable[[int], int], np.uint64)
"""An index without a sign spares Numba's test for counting from the end. It is not for arithmetic."""
