"""What the estimator returns, and how several blows become one result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import mode as commonest
from typing import Literal

import numpy as np

from modeshift.arrays import Floats
from modeshift.measurements import Reading, Recording, Response
from modeshift.spectra.resonances import Resonance

VAGUEST = 0.01
"""Greatest relative standard error of a frequency worth reporting."""

Plane = Sequence[Resonance | str]
"""For each of the MODES, its resonance or the reason why it has none."""


@dataclass(frozen=True, slots=True)
class ModeEstimate:
    """The modes in a recording. Arrays are (MODES,), NaN for a mode not seen."""

    frequencies_hz: Floats
    """Undamped, and at vanishing amplitude."""
    sigma_hz: Floats
    damping: Floats
    amplitude: Floats
    """In the recording's unit."""
    snr: Floats
    reasons: tuple[str | None, ...]
    """Why each mode was not seen, and what to do about it; None where it was."""
    side_frequencies_hz: Floats
    side_sigma_hz: Floats
    side_damping: Floats
    side_snr: Floats
    side_reasons: tuple[str | None, ...]
    directions: Floats | None
    """(2, axes) unit vectors of the main and the side plane; None from one channel."""
    axis: int
    """The column of the recording that lies nearest the main plane."""
    excitation: Literal["tap", "ambient", "response"]
    blows: int
    """How many stretches of the recording were measured."""
    problems: dict[str, str]
    """Descriptions under those of the keys clipped, frozen, gaps, repeats, spikes that apply."""
    recording: Recording | Response

    @property
    def seen(self) -> int:
        """How many modes of the main plane were."""
        return self.reasons.count(None)

    @property
    def side_seen(self) -> int:
        return self.side_reasons.count(None)

    def reading(self) -> Reading:
        source = self.recording if isinstance(self.recording, Recording) else Reading()
        return Reading(
            frequencies_hz=self.frequencies_hz,
            sigma_hz=self.sigma_hz,
            rate_sigma=source.rate_sigma,
            temperature_c=source.temperature_c,
            time=source.time,
            sensor_id=source.sensor_id,
            side_hz=self.side_frequencies_hz if self.side_seen else None,
            side_sigma_hz=self.side_sigma_hz if self.side_seen else None,
            directions=self.directions,
        )


def column(plane: Plane, name: str) -> Floats:
    return np.array([getattr(mode, name, np.nan) for mode in plane])


def reasons(plane: Plane) -> tuple[str | None, ...]:
    return tuple(mode if isinstance(mode, str) else None for mode in plane)


def reconciled(blows: Sequence[Plane]) -> list[Plane]:
    """The blows of one recording, each with its errors widened as far as it differs from the rest.

    They were all struck within moments, so a difference between them is error.
    """
    by_mode = [_reconciled(modes) for modes in zip(*blows, strict=True)]
    return list(zip(*by_mode, strict=True))


def combined(blows: Sequence[Plane]) -> Plane:
    """Each mode's weighted mean over the blows of one recording."""
    if len(blows) == 1:
        return blows[0]
    return [_mean(_reconciled(sharp(modes))) for modes in zip(*blows, strict=True)]


def sharp(plane: Plane) -> Plane:
    """The plane without the modes that are too blurred to be of use."""
    return [
        f"the peak at {mode.frequency_hz:.4g} Hz is too blurred to measure; record for longer, "
        "and let the beam ring untouched"
        if isinstance(mode, Resonance) and mode.sigma_hz > VAGUEST * mode.frequency_hz
        else mode
        for mode in plane
    ]


def _reconciled(modes: Plane) -> Plane:
    lines = [mode for mode in modes if isinstance(mode, Resonance)]
    if len(lines) < 2:
        return modes
    hz, sigma_hz = column(lines, "frequency_hz"), column(lines, "sigma_hz")
    # The least further error with which the blows agree is found by trial.
    trials_hz = np.append(0, np.ptp(hz) * np.geomspace(1e-3, 1, 40))
    weights = 1 / (sigma_hz**2 + trials_hz[:, None] ** 2)
    means_hz = weights @ hz / weights.sum(axis=1)
    misfits = np.sum(weights * (hz - means_hz[:, None]) ** 2, axis=1)
    extra_hz = trials_hz[np.argmax(misfits <= len(lines))]
    return [
        mode if isinstance(mode, str) else replace(mode, noise_hz=np.hypot(mode.noise_hz, extra_hz))
        for mode in modes
    ]


def _mean(modes: Plane) -> Resonance | str:
    lines = [mode for mode in modes if isinstance(mode, Resonance)]
    if len(lines) < 2:
        return lines[0] if lines else commonest(modes)
    weights = column(lines, "sigma_hz") ** -2
    weights /= weights.sum()
    return replace(
        lines[weights.argmax()],
        frequency_hz=float(weights @ column(lines, "frequency_hz")),
        noise_hz=float(np.linalg.norm(weights * column(lines, "noise_hz"))),
        doubt_hz=float(weights @ column(lines, "doubt_hz")),
        damping=float(weights @ column(lines, "damping")),
        rings_down=any(line.rings_down for line in lines),
        snr=float(np.linalg.norm(column(lines, "snr"))),
    )
