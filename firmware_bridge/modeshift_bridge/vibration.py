"""Simulated accelerations of a member, in g, as a cheap digital sensor reports them.

Frequencies are the undamped ones. With two planes the sensor has three axes: the first two lie
across the member, and the third runs along it and carries gravity.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

HUM_G = 0.004
DAMPING = (0.001, 0.004)
AMPLITUDE_G = (0.15, 0.9)
STRAYS_HZ = (41.0, 152.0, 253.0, 459.0)
"""Sideways and twisting modes, which a tap also excites, though weakly."""
STRAY_AMPLITUDE_G = (0.02, 0.06)
GUST_S = 10.0
VEER_S = 120.0
"""The wind's strength and its direction each take a new value about this often."""


class Chip(NamedTuple):
    """An accelerometer's noise, and what it does with motion above half its rate."""

    noise_g: float
    step_g: float
    folds: bool = False
    """Whether faster motion folds back, through a filter that is 3 dB down at half the rate."""


PLAIN = Chip(0.006, 0.0039)
"""No particular chip: its noise lies between those of the next two."""
ADXL345 = Chip(0.02, 0.0078, folds=True)
"""At 3200 Hz."""
ADXL355 = Chip(0.0007, 0.0000039)
"""At 4000 Hz."""


def quiet(
    rng: np.random.Generator, rate_hz: float = 3200.0, seconds: float = 10.0, mains_hz: float = 50.0
) -> Floats:
    """(n,) output of a sensor on a beam at rest."""
    return sense(np.zeros(round(seconds * rate_hz)), rng, rate_hz, mains_hz)


def tap(
    frequencies_hz: ArrayLike,
    rng: np.random.Generator,
    rate_hz: float = 3200.0,
    seconds: float = 10.0,
    lead_s: float = 0.0,
    *,
    damping: ArrayLike | None = None,
    amplitudes_g: ArrayLike | None = None,
    strays_hz: Sequence[float] = STRAYS_HZ,
    mains_hz: float = 50.0,
    chip: Chip = PLAIN,
) -> Floats:
    """(n,) output over `lead_s` of rest and then `seconds` of ringing.

    Damping ratios and amplitudes are drawn from their usual ranges unless given, one per mode.
    """
    modes = _draw_modes(frequencies_hz, rng, damping, amplitudes_g)
    modes += [[hz, rng.uniform(*DAMPING), rng.uniform(*STRAY_AMPLITUDE_G)] for hz in strays_hz]
    motion_g = _ringing(modes, rng, rate_hz, seconds, lead_s, chip)
    return sense(motion_g, rng, rate_hz, mains_hz, chip)


def two_plane_tap(
    main_hz: ArrayLike,
    side_hz: ArrayLike,
    rng: np.random.Generator,
    rate_hz: float = 3200.0,
    seconds: float = 10.0,
    lead_s: float = 0.0,
    *,
    blow_deg: float = 45.0,
    sensor_deg: float = 0.0,
    damping: ArrayLike | None = None,
    amplitudes_g: ArrayLike | None = None,
    mains_hz: float = 50.0,
    chip: Chip = PLAIN,
) -> Floats:
    """(n, 3) output after a blow at `blow_deg` from the main plane.

    The main plane lies at `sensor_deg` from the sensor's first axis, towards its second.
    """
    shares = np.cos(np.radians(blow_deg)), np.sin(np.radians(blow_deg))
    modes = [_draw_modes(hz, rng, damping, amplitudes_g) for hz in (main_hz, side_hz)]
    main_g, side_g = (
        share * _ringing(plane, rng, rate_hz, seconds, lead_s, chip)
        for share, plane in zip(shares, modes, strict=True)
    )
    return sense(_on_axes(main_g, side_g, sensor_deg), rng, rate_hz, mains_hz, chip)


def random_forcing(
    frequencies_hz: ArrayLike,
    rng: np.random.Generator,
    rate_hz: float = 3200.0,
    seconds: float = 120.0,
    *,
    damping: ArrayLike | None = None,
    rms_g: float = 0.05,
    mains_hz: float = 50.0,
) -> Floats:
    """(n,) output while white noise, such as wind or traffic, drives each mode to about `rms_g`."""
    count = round(seconds * rate_hz)
    motion_g = np.zeros(count)
    for hz, ratio, _ in _draw_modes(frequencies_hz, rng, damping, rms_g):
        motion_g += rms_g * _driven(rng.standard_normal(2 * count), hz / rate_hz, ratio)
    return sense(motion_g, rng, rate_hz, mains_hz)


def wind(
    main_hz: ArrayLike,
    side_hz: ArrayLike,
    rng: np.random.Generator,
    rate_hz: float = 200.0,
    seconds: float = 600.0,
    *,
    sensor_deg: float = 0.0,
    damping: ArrayLike = 0.005,
    rms_g: float = 0.02,
    wind_deg: float | None = None,
    cross_share: float = 0.4,
    mains_hz: float = 50.0,
    chip: Chip = ADXL355,
) -> Floats:
    """(n, 3) output in gusty wind, which drives each mode to about `rms_g` while it blows along it.

    The wind veers at random unless `wind_deg` holds it at that angle from the main plane. Across
    the wind the force is `cross_share` of that along it. The two modes of one number feel the
    same force, so their motions are correlated, as on a real pole.
    """
    count = round(seconds * rate_hz)
    times_s = np.arange(2 * count) / rate_hz

    def wander(every_s: float) -> Floats:
        knots_s = np.arange(0, times_s[-1] + 2 * every_s, every_s)
        return np.interp(times_s, knots_s, rng.standard_normal(knots_s.size))

    strength = np.exp(0.3 * wander(GUST_S))
    angle = rng.uniform(0, np.pi) + wander(VEER_S) if wind_deg is None else np.radians(wind_deg)
    heading = strength * np.exp(1j * angle)
    main_g, side_g = np.zeros((2, count))
    for main, side, ratio in np.column_stack(np.broadcast_arrays(main_hz, side_hz, damping)):
        along, across = rng.standard_normal((2, 2 * count))
        force = heading * (along + 1j * cross_share * across)
        main_g += rms_g * _driven(force.real, main / rate_hz, ratio)
        side_g += rms_g * _driven(force.imag, side / rate_hz, ratio)
    return sense(_on_axes(main_g, side_g, sensor_deg), rng, rate_hz, mains_hz, chip)


def sense(
    motion_g: Floats,
    rng: np.random.Generator,
    rate_hz: float,
    mains_hz: float = 50.0,
    chip: Chip = PLAIN,
) -> Floats:
    """Add mains hum and noise to (n,) or (n, axes) motion, and round to the converter's steps."""
    angle = 2 * np.pi * (mains_hz * np.arange(len(motion_g)) / rate_hz + rng.uniform())
    signal = (motion_g.T + HUM_G * np.sin(angle)).T + rng.normal(0, chip.noise_g, motion_g.shape)
    return chip.step_g * np.round(signal / chip.step_g)


def _draw_modes(
    frequencies_hz: ArrayLike,
    rng: np.random.Generator,
    damping: ArrayLike | None,
    amplitudes_g: ArrayLike | None,
) -> list[list[float]]:
    """The frequency, damping ratio and amplitude of each mode."""
    modes_hz = np.asarray(frequencies_hz, dtype=float)
    if damping is None:
        damping = rng.uniform(*DAMPING, modes_hz.size)
    if amplitudes_g is None:
        amplitudes_g = rng.uniform(*AMPLITUDE_G, modes_hz.size)
    return np.column_stack(np.broadcast_arrays(modes_hz, damping, amplitudes_g)).tolist()


def _ringing(
    modes: list[list[float]],
    rng: np.random.Generator,
    rate_hz: float,
    seconds: float,
    lead_s: float,
    chip: Chip,
) -> Floats:
    times_s = np.arange(round(seconds * rate_hz)) / rate_hz
    ringing = np.zeros(times_s.size)
    for hz, ratio, amplitude in modes:
        if hz < rate_hz / 2 or (chip.folds and np.isfinite(hz)):
            gain = 1 / np.hypot(1, (2 * hz / rate_hz) ** 2) if chip.folds else 1
            angle = 2 * np.pi * hz * times_s
            phase = np.sqrt(1 - ratio**2) * angle + rng.uniform(0, 2 * np.pi)
            ringing += gain * amplitude * np.exp(-ratio * angle) * np.sin(phase)
    return np.concatenate([np.zeros(round(lead_s * rate_hz)), ringing])


def _driven(force: Floats, cycles: float, ratio: float) -> Floats:
    """Acceleration of a mode of `cycles` a sample, scaled so that unit white force gives unit RMS.

    Filtering by FFT is circular, so only the first half is kept: its end does not meet its start.
    """
    if not cycles < 0.5:
        return np.zeros(force.size // 2)
    bins = np.fft.rfftfreq(force.size)
    response = bins**2 / (cycles**2 - bins**2 + 2j * ratio * cycles * bins)
    response /= np.sqrt(np.mean(np.abs(response) ** 2))
    return np.fft.irfft(response * np.fft.rfft(force))[: force.size // 2]


def _on_axes(main_g: Floats, side_g: Floats, sensor_deg: float) -> Floats:
    across = (main_g + 1j * side_g) * np.exp(1j * np.radians(sensor_deg))
    return np.column_stack([across.real, across.imag, np.ones(across.size)])
