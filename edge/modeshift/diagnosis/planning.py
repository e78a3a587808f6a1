"""Before any sensor is fitted: what to buy, where to put it, and what it can reveal."""

import math

import numpy as np
from msgspec import Struct

from modeshift.arrays import MODES, Floats
from modeshift.beam import Beam
from modeshift.diagnosis.causes import REACH_SIGMAS, WEATHER_K
from modeshift.diagnosis.evidence import Reference
from modeshift.diagnosis.report import Size
from modeshift.diagnosis.signatures import STATIONS
from modeshift.diagnosis.sizing import least_compliances, size_of
from modeshift.physics.grid import GRID
from modeshift.physics.modes import Modes
from modeshift.physics.section import MAIN, SIDE

WIND_S, WIND_DAMPING, WIND_MODES = 600.0, 0.005, 4
"""What is assumed of one window of wind."""

_SAMPLES_PER_CYCLE = 4  # Accelerometers filter from about a quarter of their rate.
_PLACING_ERROR = 0.005
_OVER_THE_LIMIT = 1.5  # The estimator's error in wind, over the statistical limit.
_DAY_OF_WINDOWS = 24


class Smallest(Struct, frozen=True):
    """The least crack that one reading reveals. Null where none would."""

    position_mm: float
    severity: float | None
    depth_mm: float | None
    arc_mm: float | None


class Wind(Struct, frozen=True):
    """The least crack at the root that wind alone reveals, with no thermometer."""

    one_window: Size | None
    one_day: Size | None


class Plan(Struct, frozen=True):
    frequencies_hz: list[float]
    side_frequencies_hz: list[float]
    sample_rate_hz: int
    sensor_position_mm: float
    rfs_noise: float
    smallest_cracks: list[Smallest]
    root_with_thermometer: Size | None
    """The least crack at the root that one reading reveals when the temperature is known."""
    wind: Wind | None


def plan(beam: Beam, rfs_noise: float, modes: int = MODES) -> Plan:
    """Assumes a long baseline, no thermometer, and both planes only if the member is round."""
    member, reference = beam.member, Reference(beam, None)
    planes = [Modes(member, plane) for plane in (MAIN, SIDE)]
    hertz = np.concatenate([plane.frequencies_hz for plane in planes])
    warmth = np.outer(reference.habits.slopes[0], reference.habits.slopes[0])

    def sizes(noise: Floats | float, count: int, kelvin: float) -> list[Size | None]:
        index = np.arange(2 * MODES)
        seen = (index % MODES < count) & ((index < MODES) | member.is_round)
        covariance = np.diag(np.where(seen, np.square(noise), 1.0)) + kelvin**2 * warmth
        compliances = least_compliances(reference, covariance, seen).tolist()
        return [size_of(*pair, member) for pair in zip(compliances, STATIONS.tolist(), strict=True)]

    blind_k, wind = WEATHER_K / REACH_SIGMAS, None
    if member.is_round and member.clamps:
        noise = _OVER_THE_LIMIT * np.sqrt(WIND_DAMPING / (2 * math.pi * hertz * WIND_S))
        day = np.hypot(noise / math.sqrt(_DAY_OF_WINDOWS), noise / 4)
        wind = Wind(*(sizes(each, min(modes, WIND_MODES), blind_k)[0] for each in (noise, day)))
    places_mm = (STATIONS * member.length_mm).round(1).tolist()
    return Plan(
        frequencies_hz=hertz[:modes].round(3).tolist(),
        side_frequencies_hz=hertz[MODES : MODES + modes].round(3).tolist(),
        sample_rate_hz=math.ceil(_SAMPLES_PER_CYCLE * hertz[modes - 1]),
        sensor_position_mm=round(
            _clear_of_nodes(planes[MAIN].deflections[:, :modes]) * member.length_mm, 1
        ),
        rfs_noise=rfs_noise,
        smallest_cracks=[
            Smallest(mm, size.severity, size.depth_mm, size.arc_mm)
            if size
            else Smallest(mm, None, None, None)
            for mm, size in zip(places_mm, sizes(rfs_noise, modes, blind_k), strict=True)
        ],
        root_with_thermometer=sizes(rfs_noise, modes, 1.0)[0] if member.clamps else None,
        wind=wind,
    )


def _clear_of_nodes(deflections: Floats) -> float:
    """Where the weakest mode is strongest, even if the sensor sits a little to either side."""
    weakest = (np.abs(deflections) / np.abs(deflections).max(axis=0)).min(axis=1)
    sides = [np.interp(GRID + side * _PLACING_ERROR, GRID, weakest, 0, 0) for side in (-1, 0, 1)]
    return float(GRID[np.min(sides, axis=0).argmax()])
