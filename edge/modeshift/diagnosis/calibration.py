"""Readings of an intact beam to a baseline: outliers out, scatter and temperature law learned."""

import math
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np
from numpy.ma import MaskedArray

from modeshift.arrays import MODES, Floats
from modeshift.beam import Beam
from modeshift.diagnosis.baseline import Baseline, ModeBaseline, Thermal
from modeshift.errors import InputError
from modeshift.measurements import Reading
from modeshift.physics.member import Member
from modeshift.physics.modes import modal_basis

ENOUGH_READINGS = 5
"""Fewer than this cannot measure scatter, so the configured noise is assumed as well."""

_LEAST_SCATTER = 1e-5  # No real beam holds steadier, whatever a run of readings suggests.
_MOST_SCATTER = 3e-3  # The whole shift of a crack a fifth of the way through a slender beam.
_MOST_COMMON_SCATTER = 1e-2
_OUTLIER_SIGMAS = 6.0
_MOST_OUTLIERS = 0.2
_SCALE_TOLERANCE, _RATIO_TOLERANCE = 0.2, 0.12
_COEFFICIENT_PRIOR = 0.1  # Relative doubt about the material's nominal temperature coefficient.
_THERMOMETER_K = 0.3


class Calibration(NamedTuple):
    baseline: Baseline
    outliers: int
    """Frequencies left out as wild."""


def calibrate(
    readings: Sequence[Reading], beam: Beam, time: datetime, note: str = ""
) -> Calibration:
    """Raises InputError where the readings cannot be those of this beam at rest and intact."""
    if any(reading.frequencies_hz is None for reading in readings):
        raise InputError("a baseline needs frequencies (columns f1, f2, ...), not rfs columns")
    sensor_ids = {reading.sensor_id for reading in readings} - {None}
    if len(sensor_ids) > 1:
        raise InputError("the readings come from more than one sensor")
    hertz = np.array([reading.frequencies_hz for reading in readings], float).reshape(-1, MODES)
    hertz[:, 4 * np.isfinite(hertz).sum(axis=0) < len(hertz)] = np.nan
    usable = np.isfinite(hertz).any(axis=1)
    if not usable.any():
        raise InputError("the readings hold no mode to take a baseline from")
    readings = [reading for reading, keep in zip(readings, usable, strict=True) if keep]
    hertz = hertz[usable]

    blank = np.zeros(MODES)
    claimed = np.nan_to_num([blank if r.sigma_hz is None else r.sigma_hz for r in readings] / hertz)
    temperatures = np.ma.masked_invalid(np.array([r.temperature_c for r in readings], float))
    rounding = _resolution_hz(hertz) / np.fmax.reduce(hertz) / math.sqrt(12)
    least = np.fmax(rounding, _LEAST_SCATTER)
    nominal = beam.member.properties.drop_per_k

    logs = np.ma.masked_invalid(np.log(hertz))
    is_measured = len(readings) >= ENOUGH_READINGS
    if is_measured:
        logs[_outliers(logs, np.maximum(claimed, least), temperatures, nominal)] = np.ma.masked
    outliers = int(np.isfinite(hertz).sum() - logs.count())
    centres, scatter, drops, drop_variance = _separate(logs, least)
    thermal = None
    if 2 * temperatures.count() >= len(readings):
        thermal = _learn_thermal(drops, temperatures, nominal)
        drops = drops - thermal.drop_per_k * (temperatures - thermal.reference_c)
    common = math.sqrt(max(float(drops.var()) - drop_variance, 0.0))
    centres = centres - drops.mean()

    counts = np.maximum(logs.count(axis=0), 1)
    typical = np.ma.median(np.ma.array(claimed, mask=logs.mask), axis=0).filled(0.0)
    # A faint mode that states its own doubt says nothing against the mounting or the other modes.
    unclaimed = math.sqrt(np.ma.median(np.maximum(scatter**2 - typical**2, 0.0)))
    scatter = np.maximum(_cautious(scatter, counts, np.hypot(typical, unclaimed)), typical)
    _check_steady(max(unclaimed, np.nanmin(scatter)), common, outliers / np.isfinite(hertz).sum())
    scatter = np.where(
        counts < ENOUGH_READINGS, np.maximum(scatter, beam.sensor.rfs_noise), scatter
    )
    centres_hz = np.exp(centres.filled(np.nan))
    _check_matches(centres_hz, beam.member)

    errors = np.hypot(scatter / np.sqrt(counts), rounding)
    columns = np.c_[centres_hz, scatter, errors, typical].tolist()
    baseline = Baseline(
        beam=beam.member,
        time=time,
        note=note,
        readings=len(readings),
        modes=[None if math.isnan(mode[0]) else ModeBaseline(*mode) for mode in columns],
        scatter_is_measured=is_measured,
        common_scatter=max(common, _THERMOMETER_K * nominal if thermal else 0.0),
        rate_sigma=float(np.median([reading.rate_sigma for reading in readings])),
        thermal=thermal,
        sensor_id=next(iter(sensor_ids), None),
    )
    return Calibration(baseline, outliers)


def _resolution_hz(hertz: Floats) -> Floats:
    """(MODES,) the last decimal place in use: rounding can hide a mode's scatter entirely."""
    resolution = np.zeros(MODES)
    for decimals in range(6, -1, -1):
        is_rounded = ~(np.abs(hertz - hertz.round(decimals)) > 1e-9).any(axis=0)
        resolution[is_rounded] = 10.0**-decimals
    return resolution


def _outliers(
    logs: MaskedArray, least: Floats, temperatures: MaskedArray, nominal: float
) -> np.ndarray:
    """(readings, MODES) flags for wild frequencies and for readings that are wild as a whole."""

    def sigma(residuals: MaskedArray) -> MaskedArray:
        return np.ma.median(np.abs(residuals), axis=0) / 0.6745

    offsets = np.ma.median(logs - np.ma.median(logs, axis=0), axis=1)
    residuals = logs - offsets[:, None]
    residuals -= np.ma.median(residuals, axis=0)
    # Medians of few values leave residuals that are too small.
    allowance = _OUTLIER_SIGMAS * (1 + 5 / len(logs))
    scale = np.maximum(np.maximum(sigma(residuals), np.ma.median(sigma(residuals))), least)
    offsets = offsets + nominal * (temperatures - temperatures.mean()).filled(0.0)
    offsets -= np.ma.median(offsets)
    is_wild_row = np.abs(offsets) > allowance * max(sigma(offsets), np.ma.median(scale))
    return ((np.abs(residuals) > allowance * scale) | is_wild_row[:, None]).filled(False)


def _separate(
    logs: MaskedArray, least: Floats
) -> tuple[MaskedArray, MaskedArray, MaskedArray, float]:
    """Split log frequencies into a centre and scatter per mode and a common drop per reading.

    Also returns the variance that the modes' own scatter lends to each common drop.
    """
    centres = logs.mean(axis=0)
    variances = np.maximum(logs.var(axis=0), least**2)
    counts = logs.count(axis=0)
    for _ in range(30):
        weights = ~np.ma.getmaskarray(logs) / variances
        doubt = 1 / weights.sum(axis=1)
        drops = ((centres - logs) * weights).sum(axis=1) * doubt
        levelled = logs + drops[:, None]
        centres = levelled.mean(axis=0)
        left = levelled.var(axis=0) * counts / np.maximum(counts - 1, 1)
        variances = np.maximum(left + doubt.mean(), least**2)
    return centres, np.ma.sqrt(variances), drops, float(doubt.mean())


def _cautious(scatter: MaskedArray, counts: np.ndarray, expected: Floats) -> Floats:
    """A mode that looks steadier than `expected` on few readings has probably been lucky."""
    pooled = (counts * scatter**2 + 4 * expected**2) / (counts + 4)
    return np.maximum(scatter, np.ma.sqrt(pooled)).filled(np.nan)


def _learn_thermal(drops: MaskedArray, temperatures: MaskedArray, nominal: float) -> Thermal:
    """Weigh the material's coefficient against the slope that the readings show."""
    known = ~(np.ma.getmaskarray(drops) | np.ma.getmaskarray(temperatures))
    celsius, drop = temperatures.data[known], drops.data[known]
    slope, variance = nominal, (_COEFFICIENT_PRIOR * nominal) ** 2
    if len(celsius) >= ENOUGH_READINGS and celsius.std() > _THERMOMETER_K:
        (seen, _), covariance = np.polyfit(celsius, drop, 1, cov=True)
        # Thermometer error flattens the slope, the more so over a narrow range.
        doubt = covariance[0, 0] + (nominal * (2 * _THERMOMETER_K / celsius.std()) ** 2) ** 2
        # A beam whose supports add to the effect can lie far outside the material's prior.
        variance = max(variance, (seen - nominal) ** 2 - doubt)
        slope += (seen - nominal) * variance / (variance + doubt)
        variance = variance * doubt / (variance + doubt)
    span = (celsius.mean(), celsius.min(), celsius.max())
    return Thermal(*map(float, (*span, slope, math.sqrt(variance))))


def _check_steady(scatter: float, common: float, wild_fraction: float) -> None:
    advice = "check the sensor's mounting and the clamp, and measure again"
    if wild_fraction > _MOST_OUTLIERS:
        raise InputError(
            f"the readings are too scattered: {wild_fraction:.0%} are outliers; {advice}"
        )
    for value, most in ((scatter, _MOST_SCATTER), (common, _MOST_COMMON_SCATTER)):
        if value > most:
            raise InputError(
                f"the readings are too scattered: {value:.2%}, against a limit of {most:.1%}; "
                + advice
            )


def _check_matches(centres_hz: Floats, beam: Member) -> None:
    model_hz = modal_basis(beam).frequencies_hz
    ratios = centres_hz / model_hz
    scale = np.nanmedian(ratios)
    misfit = np.abs(ratios / scale - 1)
    if abs(scale - 1) > _SCALE_TOLERANCE or np.nanmax(misfit) > _RATIO_TOLERANCE:
        mode = int(np.nanargmax(np.abs(ratios - 1)))
        raise InputError(
            f"the readings do not match the configured beam: mode {mode + 1} is at "
            f"{centres_hz[mode]:.4g} Hz and should be near {model_hz[mode]:.4g} Hz; check the "
            "sizes, material and supports, and that no mode is skipped"
        )
