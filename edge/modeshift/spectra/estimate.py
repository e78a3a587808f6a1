"""From a recording to the frequency, damping and standard error of each bending mode."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from modeshift.arrays import Floats
from modeshift.errors import InputError
from modeshift.measurements import Expected, Reading, Recording, Response
from modeshift.spectra.ambient import ambient_resonances
from modeshift.spectra.conditioning import MIN_SAMPLES, Signal, condition, live_axes
from modeshift.spectra.decay import analyse_decay
from modeshift.spectra.identify import identify
from modeshift.spectra.matching import BASELINE, MODEL, Trust, departure_cost
from modeshift.spectra.onset import fading, ringing_span
from modeshift.spectra.resonance import Resonance

Excitation = Literal["tap", "ambient"]

_TRIAL_SAMPLES = 65_536


@dataclass(frozen=True, slots=True)
class ModeEstimate:
    """Arrays are (MODES,), NaN for a mode not seen."""

    frequencies_hz: Floats
    sigma_hz: Floats
    damping: Floats
    amplitude: Floats
    """In the recording's unit."""
    snr: Floats
    reasons: tuple[str | None, ...]
    """Why each mode was not seen; None where it was."""
    problems: dict[str, str]
    """Descriptions under those of the keys clipped, frozen, gaps, repeats, spikes that apply."""
    excitation: Excitation
    axis: int
    """Column of the recording that was used."""
    recording: Recording
    side_frequencies_hz: Floats | None = None
    side_sigma_hz: Floats | None = None

    @property
    def seen(self) -> int:
        return self.reasons.count(None)

    def reading(self) -> Reading:
        return Reading(
            frequencies_hz=self.frequencies_hz,
            sigma_hz=self.sigma_hz,
            rate_sigma=self.recording.rate_sigma,
            temperature_c=self.recording.temperature_c,
            time=self.recording.time,
            sensor_id=self.recording.sensor_id,
        )


def estimate_modes(recording: Recording | Response, expected: Expected) -> ModeEstimate:
    """Measure the modes near the expected ones, on the axis that shows them best."""
    if isinstance(recording, Response):
        raise InputError("modes are not yet estimated from a frequency response")
    expected_hz = expected.frequencies_hz
    trust = BASELINE if expected.is_measured else MODEL
    axes = live_axes(recording.samples)
    estimates = [_on_axis(recording, axis, expected_hz, trust) for axis in axes]

    def merit(estimate: ModeEstimate) -> float:
        seen = ~np.isnan(estimate.snr)
        merits = np.log(estimate.snr[seen])
        if expected_hz is not None and seen.any():
            ratios = np.log(estimate.frequencies_hz / expected_hz)[seen]
            costs = departure_cost(ratios - np.median(ratios), trust.scatter)
            merits = np.maximum(merits - costs, 0.1)
        return float(merits.sum())

    return max(estimates, key=merit) if len(estimates) > 1 else estimates[0]


def _on_axis(
    recording: Recording, axis: int, expected_hz: Floats | None, trust: Trust
) -> ModeEstimate:
    signal = condition(recording, axis)
    lines, excitation = _resonances(signal, 0.5 if expected_hz is None else 1 / expected_hz[0])
    modes = identify([x for x in lines if x.frequency_hz < signal.top_hz], expected_hz, trust)
    for mode, hz in enumerate([] if expected_hz is None else expected_hz.tolist()):
        if isinstance(modes[mode], str) and hz > signal.top_hz:
            modes[mode] = f"near {hz:.4g} Hz, above half the sample rate"
        elif isinstance(modes[mode], str) and hz * signal.values.size < 4 * signal.rate_hz:
            modes[mode] = f"near {hz:.4g} Hz, too slow for so short a recording"

    def column(name: str) -> Floats:
        return np.array([getattr(mode, name, np.nan) for mode in modes])

    return ModeEstimate(
        frequencies_hz=column("frequency_hz"),
        sigma_hz=column("sigma_hz"),
        damping=column("damping"),
        amplitude=column("amplitude") * signal.scale,
        snr=column("snr"),
        reasons=tuple(mode if isinstance(mode, str) else None for mode in modes),
        problems=signal.problems,
        excitation=excitation,
        axis=axis,
        recording=recording,
    )


def _resonances(signal: Signal, period_s: float) -> tuple[list[Resonance], Excitation]:
    """A signal that clearly fades is a tap; so is one that fades a little and fits as a tap."""
    span = ringing_span(signal.values, signal.rate_hz, period_s)
    ringing = signal.values[span]
    fade = fading(ringing) if ringing.size >= MIN_SAMPLES // 2 else 0.0

    def as_tap(count: int) -> list[Resonance] | None:
        absent, clipped = signal.absent[span][:count], signal.clipped[span][:count]
        decay = analyse_decay(ringing[:count], absent, clipped, signal.rate_hz)
        fits = decay.unexplained < (0.3 if fade > 4 else 0.01) or (fade > 2 and decay.is_exact)
        return decay.resonances if fits or fade > 30 else None

    # Failing to fit a whole ambient window would take more memory than all else together.
    is_doubtful = fade < 10 and ringing.size > 2 * _TRIAL_SAMPLES
    may_be_tap = fade > 1.2 and not (is_doubtful and as_tap(_TRIAL_SAMPLES) is None)
    if may_be_tap and (lines := as_tap(ringing.size)) is not None:
        return lines, "tap"
    return ambient_resonances(signal.values, signal.rate_hz), "ambient"
