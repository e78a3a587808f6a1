"""Readings for a baseline from the live sensor, with a prompt for each tap."""

import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime

import numpy as np
from msgspec.structs import replace

from modeshift.beam import Beam
from modeshift.diagnosis.baseline import expectation
from modeshift.errors import InputError
from modeshift.measurements import Reading, Recording
from modeshift.node.sensor import Sensor
from modeshift.spectra.coaching import across_both_planes, judge_tap
from modeshift.spectra.estimate import estimate_blows, estimate_prepared
from modeshift.spectra.results import ModeEstimate
from modeshift.spectra.views import Prepared, prepare

SILENCE_S = {"samples": 10.0, "frequencies": 60.0}
"""Without usable input for this long, or for the beam's `silent_after_s`, it gives up."""
PATIENCE_S = 300.0
"""Likewise without a good tap, so that a forgotten terminal hands the port back to the daemon."""

Say = Callable[[str], None]


def collect_lines(sensor: Sensor, beam: Beam, count: int, say: Say) -> list[Reading]:
    """The next `count` readings of a sensor that sends frequencies."""
    say(f"{beam.name}: taking {count} readings from {beam.sensor.port}.")
    readings: list[Reading] = []
    polls = _polls(sensor, beam)
    while len(readings) < count:
        for reading in next(polls)[: count - len(readings)]:
            if isinstance(reading, Reading) and reading.frequencies_hz is not None:
                readings.append(reading)
                seen = np.isfinite(reading.frequencies_hz).sum()
                say(f"Reading {len(readings)} of {count}: {seen} modes")
    return readings


def collect_taps(sensor: Sensor, beam: Beam, count: int, say: Say) -> list[ModeEstimate]:
    """The modes of `count` good taps, numbered together."""
    has_tip = beam.member.supports.endswith("free")
    expected = expectation(beam.member, None)
    say(
        f"{beam.name}: tap the beam once {'near its tip' if has_tip else 'near a support'}, and "
        f"let it ring for {sensor.recorder.plan.tap_s:g} s, until the next prompt. If the sensor "
        f"has more than one axis, tap {across_both_planes(expected)}.\n"
        f"Tap 1 of {count}: tap now."
    )
    kept: list[Prepared] = []
    polls = _polls(sensor, beam)
    deadline_s = time.monotonic() + PATIENCE_S
    while len(kept) < count:
        if time.monotonic() > deadline_s:
            raise InputError(
                f"no good tap for {PATIENCE_S:g} s, after {len(kept)} of {count}; "
                "nothing was stored"
            )
        for recording in next(polls):
            if not isinstance(recording, Recording) or len(kept) == count:
                continue
            try:
                estimate = estimate_prepared(prepared := prepare(recording, expected), expected)
                accepted, advice = judge_tap(estimate, expected, recording.rate_hz, has_tip)
            except InputError as error:
                accepted, advice = False, str(error)
            say(f"  {'kept' if accepted else 'not kept'}: {advice}")
            if accepted:
                kept.append(prepared)
                deadline_s = time.monotonic() + PATIENCE_S
            if len(kept) < count:
                say(f"Tap {len(kept) + 1} of {count}: tap now.")
    return estimate_blows(kept, expected)


def _polls(sensor: Sensor, beam: Beam) -> Iterator[list[Reading | Recording]]:
    """What each poll brings, stamped with the time, for as long as the sensor speaks."""
    limit_s = min(SILENCE_S[beam.sensor.input], beam.sensor.silent_after_s)
    while True:
        arrived = sensor.poll()
        if not arrived and time.monotonic() - sensor.heard_s > limit_s:
            skipped = f" ({sensor.last_fault})" if sensor.last_fault else ""
            raise InputError(
                f"{beam.sensor.port} sent no usable {beam.sensor.input} for {limit_s:g} s"
                f"{skipped}; modeshift probe shows what it sends"
            )
        yield [replace(item, time=datetime.now(UTC)) for item in arrived]
