"""What is measured on a beam. The estimator and the diagnosis meet only through these values."""

from datetime import datetime

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from modeshift.arrays import Floats


class Recording(Struct, frozen=True):
    """Accelerations over time. `samples` is (n, axes), in any unit."""

    samples: Floats
    rate_hz: float
    times_s: Floats | None = None
    """(n,) time of each sample, given where sampling is uneven or has gaps."""
    rate_sigma: float = 0.0
    """Relative standard error of the sample rate."""
    temperature_c: float | None = None
    time: datetime | None = None
    """Aware, in UTC."""
    sensor_id: int | None = None
    passband_hz: float | None = None
    """If the rate was lowered: nothing has folded back, but a peak above this is out of shape."""


class Response(Struct, frozen=True):
    """Frequency response functions, as a hammer test exports them."""

    frequencies_hz: Floats
    """(lines,) rising."""
    values: NDArray[np.complex128] | Floats
    """(lines, channels), real where the file holds magnitudes alone."""


class Reading(Struct, frozen=True):
    """The frequencies of a beam at one moment, or else their shifts, `rfs`.

    Arrays are (MODES,), NaN for a mode not seen. The side plane is None where none was measured.
    """

    frequencies_hz: Floats | None = None
    rfs: Floats | None = None
    sigma_hz: Floats | None = None
    """Standard error of each frequency: the estimator's, or that of the rounding in a text.

    Beside `rfs` it is the standard error of each shift, in the shifts' own units and not in Hz.
    """
    rate_sigma: float = 0.0
    """Relative standard error of the sample rate, which moves all modes alike."""
    temperature_c: float | None = None
    """As the thermometer gave it. The diagnosis decides whether to believe it."""
    time: datetime | None = None
    """Aware, in UTC."""
    sensor_id: int | None = None
    """Identity of the board, where its protocol carries one."""
    side_hz: Floats | None = None
    side_rfs: Floats | None = None
    side_sigma_hz: Floats | None = None
    directions: Floats | None = None
    """(2, axes) unit vectors of the main and the side plane, in the sensor's axes."""


class Expected(Struct, frozen=True):
    """Where the estimator should look for a beam's modes. Arrays are (MODES,)."""

    frequencies_hz: Floats
    side_hz: Floats
    is_measured: bool
    """True if they come from a baseline, False if from the member's drawing."""
    is_round: bool = False
    """Whether the section is alike in both planes, so that only direction tells a pair apart."""
    directions: Floats | None = None
    """As in a `Reading`, once a baseline has fixed them."""
