"""Readings of an intact beam to a baseline: its frequencies, its first habits, its mounting."""

import math
from collections.abc import Sequence
from datetime import datetime
from itertools import compress
from typing import NamedTuple

import numpy as np
from msgspec.structs import asdict, replace

from modeshift.arrays import MODES, Floats
from modeshift.beam import Beam
from modeshift.diagnosis.baseline import Baseline, ModeBaseline, StoredBaseline, Thermal
from modeshift.diagnosis.evidence import LEAST_SCATTER, Reference, drops_of, in_planes
from modeshift.diagnosis.habits import SUN_K
from modeshift.diagnosis.instruments import believable
from modeshift.diagnosis.learning import with_block
from modeshift.diagnosis.lessons import (
    BLOCK_HOURS,
    BLOCK_READINGS,
    CAUSES,
    Lessons,
    causes_at,
)
from modeshift.diagnosis.matching import matched_mountings
from modeshift.diagnosis.screening import (
    ENOUGH_READINGS,
    median_of,
    own_and_common,
    residuals_of,
    usual_rows,
    wild_values,
)
from modeshift.errors import InputError
from modeshift.measurements import Reading
from modeshift.physics.member import Member
from modeshift.physics.mounting import fit_mounting

_MOST_SCATTER, _MOST_COMMON_SCATTER = 0.03, 0.05
_MOST_OUTLIERS = 1 / 3


class Calibration(NamedTuple):
    baseline: Baseline
    outliers: int
    """Frequencies left out as wild."""


def calibrate(
    readings: Sequence[Reading], beam: Beam, time: datetime, note: str = ""
) -> Calibration:
    """Raises InputError where the readings cannot be those of this beam at rest and intact."""
    if any(reading.rfs is not None for reading in readings):
        raise InputError("a baseline needs frequencies (columns f1, f2, ...), not rfs columns")
    sensor_ids = {reading.sensor_id for reading in readings} - {None}
    if len(sensor_ids) > 1:
        raise InputError("the readings come from more than one sensor")
    readings, hertz, claimed, temperatures = _table(readings)
    has_thermometer = temperatures is not None
    causes = np.zeros((len(hertz), CAUSES))
    if temperatures is not None:
        causes = np.array([causes_at(celsius) for celsius in temperatures.tolist()])

    held = np.isfinite(hertz).any(axis=0)
    middle_hz = median_of(hertz)
    drops = drops_of(1 - hertz / middle_hz)
    rounding = np.nan_to_num(_resolution_hz(hertz) / middle_hz / math.sqrt(12))
    least = np.maximum(rounding, LEAST_SCATTER)
    is_measured = len(readings) >= ENOUGH_READINGS
    drop_per_k = beam.member.properties.drop_per_k
    is_wild = np.zeros(drops.shape, dtype=bool)
    if is_measured:
        is_wild = wild_values(drops, causes, np.maximum(claimed, least), SUN_K * drop_per_k)
    wild_share = is_wild.sum() / np.isfinite(drops).sum()
    drops[is_wild] = np.nan
    kept = np.flatnonzero(np.isfinite(drops).any(axis=1))
    drops, causes, claimed = drops[kept], causes[kept], claimed[kept]
    times = [readings[row].time for row in kept]

    counts = np.maximum(np.isfinite(drops).sum(axis=0), 1)
    scatter, common = own_and_common(residuals_of(drops, causes), least)
    typical = np.nan_to_num(median_of(np.where(np.isfinite(drops), claimed, np.nan)))
    # A faint mode that states its own doubt says nothing against the mounting or the other modes.
    unclaimed = math.sqrt(np.median(np.maximum(scatter**2 - typical**2, 0.0)[held]))
    _check_steady(unclaimed, common, wild_share)
    # A mode that looks steadier than the others on few readings has probably been lucky.
    pooled = (counts * scatter**2 + 4 * (typical**2 + unclaimed**2)) / (counts + 4)
    scatter = np.max([scatter, np.sqrt(pooled), typical], axis=0)
    scatter = np.where(
        counts < ENOUGH_READINGS, np.maximum(scatter, beam.sensor.rfs_noise), scatter
    )

    rows, is_usual, own = usual_rows(np.c_[causes, drops], scatter, common, least)
    rows, times = rows[is_usual], list(compress(times, is_usual))
    reference = rows.mean(axis=0)
    rows -= reference
    centres_hz = middle_hz * np.sqrt(1 - 2 * reference[CAUSES:])
    # A value that never leaves one step of its rounding is off by the same in every reading.
    errors = np.hypot(own / np.sqrt(counts), math.sqrt(2) * rounding)
    columns = np.c_[centres_hz, scatter, errors, typical].tolist()
    modes = [None if math.isnan(mode[0]) else ModeBaseline(*mode) for mode in columns]
    thermal = None
    if has_thermometer:
        celsius = causes[:, 0].tolist()
        thermal = Thermal(float(reference[0]), min(celsius), max(celsius), drop_per_k, 0.0)
    directions = [reading.directions for reading in readings if reading.directions is not None]
    baseline = Baseline(
        beam=Member(**beam.member.as_keys()),
        time=time,
        note=note,
        readings=len(readings),
        modes=modes[:MODES],
        side_modes=modes[MODES:] or None,
        scatter_is_measured=is_measured,
        common_scatter=common,
        rate_sigma=float(np.median([reading.rate_sigma for reading in readings])),
        thermal=thermal,
        sensor_id=next(iter(sensor_ids), None),
        mountings=matched_mountings(beam.member, centres_hz, errors),
        lessons=Lessons.none((float(reference[0]), float(reference[1])), len(scatter)),
        directions=_mean_directions(directions) if directions else None,
        measured=max((moment for moment in times if moment), default=None),
    )
    if is_measured:
        baseline = replace(baseline, lessons=_lessons(Reference(beam, baseline), rows, times))
    return Calibration(_with_thermal_summary(beam, baseline), int(is_wild.sum()))


def upgraded(old: StoredBaseline) -> Baseline:
    """A baseline of format 1, with its member fitted and its temperature law as a first lesson."""
    hertz, errors = (
        np.array([getattr(mode, field) if mode else math.nan for mode in old.modes])
        for field in ("frequency_hz", "error")
    )
    lessons = Lessons.none(causes_at(old.thermal.reference_c) if old.thermal else (0.0, 0.0), MODES)
    if (thermal := old.thermal) and old.scatter_is_measured:
        # As much as a day at either end of its range would have taught, for each day that it holds.
        for kelvin in np.subtract([thermal.low_c, thermal.high_c], thermal.reference_c).tolist():
            day = np.r_[kelvin, 0.0, np.isfinite(hertz) * thermal.drop_per_k * kelvin]
            for _ in range(min(old.readings // (4 * BLOCK_READINGS), 30)):
                lessons = lessons.with_season(day)
    fields = asdict(old)
    del fields["format"]
    mounting = fit_mounting(old.beam, 0, hertz, errors)
    return Baseline(**fields, mountings=(mounting,), lessons=lessons)


def _table(readings: Sequence[Reading]) -> tuple[list[Reading], Floats, Floats, Floats | None]:
    """The usable readings, their frequencies, the relative errors they claim, and temperatures."""
    width = 2 * MODES
    hertz = np.array([in_planes(r.frequencies_hz, r.side_hz, width) for r in readings], float)
    hertz = hertz.reshape(-1, width)
    hertz[:, 4 * np.isfinite(hertz).sum(axis=0) < len(hertz)] = np.nan
    width = width if np.isfinite(hertz[:, MODES:]).any() else MODES
    usable = np.isfinite(hertz).any(axis=1)
    if not usable.any():
        raise InputError("the readings hold no mode to take a baseline from")
    temperatures = np.array([believable(reading.temperature_c) for reading in readings], float)
    is_known = usable & np.isfinite(temperatures)
    if has_thermometer := 2 * is_known.sum() >= usable.sum():
        usable = is_known
    kept = [reading for reading, keep in zip(readings, usable, strict=True) if keep]
    sigmas = np.array([in_planes(r.sigma_hz, r.side_sigma_hz, width) for r in kept])
    hertz = hertz[usable, :width]
    return (
        kept,
        hertz,
        np.nan_to_num(sigmas / hertz),
        temperatures[usable] if has_thermometer else None,
    )


def _resolution_hz(hertz: Floats) -> Floats:
    """The last decimal place that each mode uses: rounding can hide its scatter entirely."""
    resolution = np.zeros(hertz.shape[1])
    for decimals in range(6, -1, -1):
        is_rounded = ~(np.abs(hertz - hertz.round(decimals)) > 1e-9).any(axis=0)
        resolution[is_rounded] = 10.0**-decimals
    return resolution


def _check_steady(scatter: float, common: float, wild_share: float) -> None:
    advice = "check the sensor's mounting and the clamp, and measure again"
    if wild_share > _MOST_OUTLIERS:
        raise InputError(f"the readings are too scattered: {wild_share:.0%} are outliers; {advice}")
    for value, most in ((scatter, _MOST_SCATTER), (common, _MOST_COMMON_SCATTER)):
        if value > most:
            raise InputError(
                f"the readings are too scattered: {value:.2%}, against a limit of {most:.0%}; "
                + advice
            )


def _mean_directions(directions: list[Floats]) -> list[list[float]]:
    """A direction and its opposite are the same plane."""
    alike = np.array([each for each in directions if each.shape == directions[0].shape])
    total = (alike * np.sign((alike * alike[0]).sum(axis=2, keepdims=True))).sum(axis=0)
    return (total / (np.linalg.norm(total, axis=1, keepdims=True) + 1e-30)).tolist()


def _lessons(reference: Reference, rows: Floats, times: list[datetime | None]) -> Lessons:
    """The baseline is intact throughout, so all its rows are compared with one another."""
    if not reference.has_thermometer:
        rows[:, 0] = reference.habits.kelvin(rows[:, CAUSES:])
    reference.learn(reference.lessons.with_scatter(rows))
    lessons, start = reference.lessons, 0
    hours = [moment.timestamp() / 3600 for moment in times if moment]
    spans_days = len(hours) == len(rows) and max(hours) - min(hours) > BLOCK_HOURS
    for end in range(1, len(rows) + 1):
        if end - start >= BLOCK_READINGS and (
            not spans_days or abs(hours[end - 1] - hours[start]) >= BLOCK_HOURS
        ):
            lessons, start = with_block(lessons, rows[start:end], reference.habits, spans_days), end
    return lessons


def _with_thermal_summary(beam: Beam, baseline: Baseline) -> Baseline:
    if baseline.thermal is None:
        return baseline
    reference = Reference(beam, baseline)
    mean = reference.held / reference.held.sum()
    drop_per_k = float(reference.habits.slopes[0] @ mean)
    sigma = math.sqrt(mean @ reference.habits.law[0, 0, 0] @ mean)
    return replace(
        baseline, thermal=replace(baseline.thermal, drop_per_k=drop_per_k, drop_per_k_sigma=sigma)
    )
