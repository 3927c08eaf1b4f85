"""Operations that compile to a single instruction."""

from typing import Any

import numpy as np
from numba import extending

# Indexing with an unsigned number skips numba's test for a negative index.
unsigned: Any = np.uint64

intrinsic: Any = extending.intrinsic  # its callers do not pass the typing context
