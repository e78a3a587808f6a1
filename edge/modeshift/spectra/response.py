"""A frequency response function as the ring-down that it stands for."""

from dataclasses import replace

import numpy as np

from modeshift.arrays import Floats
from modeshift.errors import InputError
from modeshift.measurements import Response
from modeshift.spectra.conditioning import LONG_SAMPLES, MIN_SAMPLES, Signal
from modeshift.spectra.resonances import Resonance

MIN_LINES = 32


def impulse_response(response: Response, lowest_hz: float = 0.0) -> Signal:
    """Lines below `lowest_hz` are left out, since there noise often dwarfs the modes."""
    usable = np.isfinite(response.values).all(axis=1) & (response.frequencies_hz > lowest_hz)
    lines_hz, values = response.frequencies_hz[usable], response.values[usable]
    if lines_hz.size < MIN_LINES:
        raise InputError(
            f"the frequency response has {lines_hz.size} usable lines above {lowest_hz:.3g} Hz, "
            f"of {MIN_LINES} needed"
        )
    if not (scale := float(np.abs(values - values[0]).max())):
        raise InputError("the frequency response is flat; check the sensor and the export")

    # Logarithmic sweeps and zoomed bands are first put on even lines that start from zero.
    top_hz = float(lines_hz[-1])
    step_hz = np.quantile(np.diff(lines_hz), 0.1)
    count = round(np.clip(top_hz / max(step_hz, top_hz / LONG_SAMPLES), MIN_SAMPLES, None))
    even_hz = np.linspace(0, top_hz, count + 1)
    spectra = np.array([np.interp(even_hz, lines_hz, channel / scale) for channel in values.T])
    if np.iscomplexobj(spectra):
        ringing = np.fft.irfft(spectra)
        # Instruments differ in the sign of the phase, and the other sign runs time backwards.
        if np.sum(ringing[:, 1:count] ** 2) < np.sum(ringing[:, count:] ** 2):
            ringing = np.fft.irfft(spectra.conj())
    else:
        # Magnitudes alone fix the poles, so any causal phase serves. The minimum phase is one.
        cepstrum = np.fft.irfft(np.log(np.abs(spectra) + 1e-9))
        cepstrum[:, 1:count] *= 2
        cepstrum[:, count + 1 :] = 0
        ringing = np.fft.irfft(np.exp(np.fft.rfft(cepstrum)))
    span = float(np.ptp(ringing))
    missing = np.zeros(2 * count, bool)
    scaled = (ringing / span).astype(np.float32)
    return Signal(scaled, missing, 2 * top_hz, top_hz, scale * span, {}, is_one_blow=True)


def from_magnitudes(line: Resonance, lines_hz: Floats, magnitudes: Floats) -> Resonance:
    """The resonance placed anew if its peak is too narrow for the lines to fix its phase.

    The reciprocal of its power is then a parabola, on the slope of the rest of the response.
    """
    near = np.sort(np.argsort(np.abs(lines_hz - line.frequency_hz))[:5])
    step_hz = np.ptp(lines_hz[near]) / 4
    if line.damping * line.frequency_hz > step_hz or not (magnitudes[near] > 0).all():
        return line
    steps, shares = (lines_hz[near] - line.frequency_hz) / step_hz, magnitudes[near]
    shares = shares / shares.max()
    curve = np.polyfit(steps, shares**-2, 3, w=shares**3)
    trials = np.linspace(-1, 1, 2001)
    hz = line.frequency_hz + step_hz * trials[np.polyval(curve, trials).argmin()]
    return replace(line, frequency_hz=hz, doubt_hz=max(line.doubt_hz, 0.05 * step_hz))
