"""A reading as shifts against the baseline, with everything that is uncertain about them.

Shifts are held as drops, ln(baseline / measured). For small shifts that is the RFS, and anything
that scales every frequency alike (temperature, a clock error) adds the same amount to each.
"""

import math

import numpy as np
from msgspec import Struct

from modeshift.arrays import IDENTITY, MODES, Flags, Floats
from modeshift.beam import Beam
from modeshift.diagnosis.baseline import Baseline
from modeshift.errors import BaselineError, IdentityError, InputError
from modeshift.measurements import Reading

WEATHER_K = 65.0
"""The largest swing from the baseline's temperature that is put down to weather."""

MODES_TO_PLACE = 3

_POSSIBLE_RATIOS = (0.1, 1.25)
_UNSEEN_VARIANCE = 1.0  # So large that the mode counts for nothing, yet keeps its number.
_THERMAL_MISMATCH = 0.015  # How far one mode's temperature law may stray from the common one.
_LEAST_RFS, _MOST_RFS = -1.0, 0.8  # Beyond these a reading is as wrong, and exponentials overflow.


class Evidence(Struct):
    drops: Floats
    """(MODES,) after temperature compensation; zero for a mode not seen."""
    seen: Flags
    noise: Floats
    """(MODES, MODES) covariance that more readings would average away."""
    bias: Floats
    """(MODES, MODES) covariance that they would not."""
    drift_sigma: float
    """Doubt about the common drop from the temperature law and the sample rate."""
    weather: float
    """Largest common drop that weather could cause; zero once temperature is compensated."""
    thermal_drop: float
    """What the compensation took off."""
    caution: float
    """Factor on every chi-square threshold, for scatter measured on few readings."""
    readings: int = 1

    # The rest follow from those above.
    modes: int = 0
    floor: float = 0.0
    """The smallest drop, which bounds the common one."""
    span: float = 0.0
    """From there to the largest."""
    offset_sigma: float = 0.0
    """Doubt about the common drop from every harmless cause."""

    def __post_init__(self) -> None:
        drops = self.drops[self.seen].tolist()
        self.modes, self.floor = len(drops), min(drops, default=0.0)
        self.span = max(drops, default=0.0) - self.floor
        self.offset_sigma = math.hypot(self.drift_sigma, self.weather / 3)


class Reference:
    """A baseline made ready to compare readings with. Without one, only RFS can be judged."""

    def __init__(self, beam: Beam, baseline: Baseline | None) -> None:
        self._baseline, self._name = baseline, beam.name
        self._thermal = baseline.thermal if baseline else None
        learned = abs(self._thermal.drop_per_k) if self._thermal else 0.0
        self._weather = WEATHER_K * max(beam.member.properties.drop_per_k, learned)
        self._variances = np.full(MODES, beam.sensor.rfs_noise**2)
        self._claimed = np.zeros(MODES)
        self._bias = np.zeros((MODES, MODES))
        self._common = self._rate_sigma = 0.0
        self._caution = 1.0
        self.modes_needed = MODES_TO_PLACE
        """Fewest modes on which a beam is called healthy."""
        if baseline:
            self._hertz = baseline.per_mode("frequency_hz")
            self._variances = baseline.per_mode("scatter", beam.sensor.rfs_noise) ** 2
            self._claimed = baseline.per_mode("estimate_sigma", 0.0) ** 2
            self._common = baseline.common_scatter**2
            self._bias = np.diag(baseline.per_mode("error", 0.0) ** 2)
            self._bias += self._common / baseline.readings
            self._rate_sigma = baseline.rate_sigma
            if baseline.scatter_is_measured:
                # Student's t at the detection level, with about three modes behind a decision.
                self._caution = 1 + 4 / (baseline.readings - 1)
            if baseline.modes_held < MODES_TO_PLACE:
                self.modes_needed = 2

    def rfs(self, reading: Reading) -> Floats:
        """(MODES,) relative frequency shifts before any compensation."""
        if reading.rfs is not None:
            return reading.rfs
        if self._baseline is None or reading.frequencies_hz is None:
            raise BaselineError("there is no baseline for this beam: run modeshift calibrate")
        return 1 - reading.frequencies_hz / self._hertz

    def _check(self, reading: Reading) -> None:
        if self._baseline is None:
            return
        ids = (reading.sensor_id, self._baseline.sensor_id)
        if None not in ids and ids[0] != ids[1]:
            raise IdentityError(
                f"sensor {ids[0]} is on the port of {self._name}, whose baseline was taken "
                f"with sensor {ids[1]}: are two cables swapped?"
            )
        if reading.frequencies_hz is not None:
            ratios = reading.frequencies_hz / self._hertz
            wrong = np.flatnonzero((ratios < _POSSIBLE_RATIOS[0]) | (ratios > _POSSIBLE_RATIOS[1]))
            if len(wrong):
                mode = wrong[0]
                raise InputError(
                    f"{reading.frequencies_hz[mode]:g} Hz cannot be mode {mode + 1} of "
                    f"{self._name}, which lies near {self._hertz[mode]:.4g} Hz"
                )

    def evidence(self, reading: Reading) -> Evidence:
        self._check(reading)
        rfs = self.rfs(reading)
        seen = rfs == rfs
        variances = self._variances
        if reading.sigma_hz is not None and reading.frequencies_hz is not None:
            claimed = (reading.sigma_hz / reading.frequencies_hz) ** 2
            variances = variances + np.fmax(claimed - self._claimed, 0.0)
        drift_sigma = math.hypot(reading.rate_sigma, self._rate_sigma)
        thermal_drop, weather, bias = 0.0, self._weather, self._bias
        if self._thermal and reading.temperature_c is not None:
            thermal_drop, weather = self._thermal.drop(reading.temperature_c), 0.0
            drift_sigma = math.hypot(drift_sigma, self._thermal.drop_sigma(reading.temperature_c))
            bias = bias + (_THERMAL_MISMATCH * thermal_drop) ** 2 * IDENTITY
        bounded = np.minimum(np.maximum(rfs, _LEAST_RFS), _MOST_RFS)
        return Evidence(
            drops=np.where(seen, -thermal_drop - np.log1p(-bounded), 0.0),
            seen=seen,
            noise=IDENTITY * np.where(seen, variances, _UNSEEN_VARIANCE) + self._common,
            bias=bias,
            drift_sigma=drift_sigma,
            weather=weather,
            thermal_drop=thermal_drop,
            caution=self._caution,
        )
