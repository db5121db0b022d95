"""Names for the arrays and the units of error that pass between modules."""

from typing import Any, NewType

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Booleans = NDArray[np.bool_]
Array = NDArray[Any]

# Errors have three units. Users see plain floats, in the units of their weights. A `Count` adds up
# the whole-number weights of wrong rows. `HalfCounts` are twice that, so that a row on the plane
# can cost half.
Count = NewType("Count", int)
HalfCounts = NewType("HalfCounts", int)
