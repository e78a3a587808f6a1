"""What a few seconds of a sensor's samples say about the sensor and its link."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from modeshift.capture.ticks import Stamper, stamps_of
from modeshift.errors import InputError
from modeshift.spectra.faults import clipped, is_dead, repeated_share
from modeshift_bridge.roles import signed
from modeshift_bridge.samples import Samples

_GAP_PERIODS = 3.0
_NOISE_BLOCK = 256
_RATE_TOLERANCE = 0.05


class Survey(Struct, frozen=True):
    rate_hz: float
    """By this computer's clock."""
    stated_rate_hz: float | None
    """By the stream's own times, or else as configured."""
    noise: list[float]
    """Standard deviation of each axis at its quietest, in the sensor's unit."""
    gaps: int
    clipped_samples: int
    sensor_id: int | None
    temperature_c: float | None
    advice: list[str]


def survey(arrivals: Sequence[tuple[float, Samples]], configured_hz: float | None) -> Survey:
    """`arrivals` pairs each stretch of samples with the host's time, in seconds, on reading it."""
    last = arrivals[-1][1]
    arrivals = [pair for pair in arrivals if pair[1].values.shape[1] == last.values.shape[1]]
    parts = [part for _, part in arrivals]
    values = np.concatenate([part.values for part in parts]).astype(float)
    steps = np.diff(np.concatenate([part.slots for part in parts]), prepend=parts[0].slots[0] - 1)
    sent = np.cumsum(np.maximum(steps, 1))[np.cumsum([len(part.slots) for part in parts]) - 1]
    # The first read also holds whatever had queued up before it.
    times_s = [time_s for time_s, _ in arrivals]
    rate_hz = float(np.polyfit(times_s[1:], sent[1:], 1)[0]) if len(set(times_s)) > 2 else 0.0

    advice = []
    gaps = int(np.count_nonzero(steps != 1))
    stated_hz = None
    try:
        stamper = Stamper(configured_hz, Counter())
        placed = [placed for part in parts for placed in stamper.place(part)]
    except InputError as error:
        advice.append(f"{error} (about {rate_hz:.0f}).".capitalize())
    else:
        if placed:
            stated_hz = placed[-1].nominal_hz
            pauses_s = np.diff(np.concatenate([stamps_of(part) for part in placed]))
            usual_s = max(np.quantile(pauses_s, 0.99), pauses_s.mean())
            gaps = max(gaps, int(np.count_nonzero(pauses_s > _GAP_PERIODS * usual_s)))
    if stated_hz and abs(rate_hz / stated_hz - 1) > _RATE_TOLERANCE:
        advice.append(
            f"{rate_hz:.0f} samples a second arrive, not the {stated_hz:.0f} stated. Check "
            "`sample_rate_hz`, and that the baud rate can carry them all."
        )
    if gaps:
        advice.append("Samples are being lost. Raise the baud rate, or use a shorter cable.")

    live = [axis for axis in values.T if not is_dead(axis)]
    clips = sum(int(clipped(axis).sum()) for axis in live if np.ptp(axis) > 50 * _noise(axis))
    if not live:
        advice.append("The values never change: the sensor is dead or asleep. Check its wiring.")
    if wrap := max(signed(axis)[1] for axis in values.T):
        advice.append(f"The values wrap at {wrap}: make the sketch print them as signed numbers.")
    if clips:
        advice.append("The signal clips. Tap softer, or choose a wider range.")
    if any(repeated_share(axis) for axis in live):
        advice.append("Samples repeat: the sketch reads faster than the chip measures.")
    noise = [float(f"{_noise(axis):.3g}") for axis in values.T]
    return Survey(
        round(rate_hz, 1), stated_hz, noise, gaps, clips, last.sensor_id, last.temperature_c, advice
    )


def _noise(axis: np.ndarray) -> float:
    blocks = np.array_split(axis, max(len(axis) // _NOISE_BLOCK, 1))
    return float(np.quantile([block.std() for block in blocks], 0.25))
