"""Before any sensor is fitted: what to buy, where to put it, and what it can reveal."""

import math

import numpy as np
from msgspec import Struct

from modeshift.arrays import MODES, Floats
from modeshift.diagnosis.scan import patterns_of
from modeshift.diagnosis.verdict import DETECTION
from modeshift.physics.compliance import severity_of
from modeshift.physics.member import Member
from modeshift.physics.modes import GRID, along

_STATIONS = np.linspace(0.05, 0.95, 19)
_SAMPLES_PER_CYCLE = 4  # Accelerometers filter from about a quarter of their rate.
_POWER_SIGMAS = 1.645  # Clears the threshold in 95 % of readings.
_PLACING_ERROR = 0.005


class Smallest(Struct, frozen=True):
    """The least crack that one reading reveals. Null where none would."""

    position_mm: float
    severity: float | None
    depth_mm: float | None


class Plan(Struct, frozen=True):
    frequencies_hz: list[float]
    sample_rate_hz: int
    sensor_position_mm: float
    rfs_noise: float
    smallest_cracks: list[Smallest]


def plan(beam: Member, rfs_noise: float, modes: int = MODES) -> Plan:
    """Assumes a long baseline, and no temperature to tell a common drop by."""
    patterns = patterns_of(beam)
    frequencies_hz = patterns.basis.frequencies_hz[:modes]
    shifts = along(patterns.first_order, _STATIONS)[:, :modes]
    unevenness = shifts.std(axis=1) * math.sqrt(modes)
    compliances = (math.sqrt(DETECTION) + _POWER_SIGMAS) * rfs_noise / unevenness
    smallest = []
    for position, compliance in zip(_STATIONS.tolist(), compliances, strict=True):
        depth = float(patterns.spring.depth(compliance))
        is_seen = compliance < patterns.spring.softest
        has_depth = is_seen and depth <= patterns.spring.known_to
        smallest.append(
            Smallest(
                round(position * beam.length_mm, 1),
                round(float(severity_of(compliance)), 6) if is_seen else None,
                round(depth * beam.height_mm, 2) if has_depth else None,
            )
        )
    return Plan(
        frequencies_hz=frequencies_hz.round(3).tolist(),
        sample_rate_hz=math.ceil(_SAMPLES_PER_CYCLE * frequencies_hz[-1]),
        sensor_position_mm=round(
            _clear_of_nodes(patterns.basis.deflections[:, :modes]) * beam.length_mm, 1
        ),
        rfs_noise=rfs_noise,
        smallest_cracks=smallest,
    )


def _clear_of_nodes(deflections: Floats) -> float:
    """Where the weakest mode is strongest, even if the sensor sits a little to either side."""
    weakest = (np.abs(deflections) / np.abs(deflections).max(axis=0)).min(axis=1)
    sides = [np.interp(GRID + side * _PLACING_ERROR, GRID, weakest, 0, 0) for side in (-1, 0, 1)]
    return float(GRID[np.min(sides, axis=0).argmax()])
