"""Array types and sizes that every layer shares."""

import numpy as np
from numpy.typing import NDArray

from modeshift_bridge import MODES as MODES

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]

# A per-mode array always has the length MODES, with NaN for a mode not seen.


def listed(values: Floats, decimals: int) -> list[float | None]:
    """Per-mode values as JSON holds them: rounded, with None for a mode not seen."""
    return [value if value == value else None for value in values.round(decimals).tolist()]
