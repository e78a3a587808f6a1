"""Readings for a baseline from the live sensor. Prompts go to standard error and need no key."""

import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import click
import numpy as np
from msgspec.structs import replace

from modeshift.beam import Beam
from modeshift.cli.spectrum import check_plot, plot_spectra
from modeshift.config import Config
from modeshift.diagnosis.baseline import expectation
from modeshift.errors import InputError
from modeshift.measurements import Reading, Recording
from modeshift.node.sensor import Sensor, borrow_sensor
from modeshift.spectra.coaching import judge_tap
from modeshift.spectra.estimate import ModeEstimate, estimate_modes

READINGS = 20
TAPS = 8
SILENCE_S = {"samples": 10.0, "frequencies": 60.0}
"""Without usable input for this long, or for the beam's `silent_after_s`, it gives up."""
PATIENCE_S = 300.0
"""Likewise without a good tap, so that a forgotten terminal hands the port back to the daemon."""


def collect_readings(
    config: Config, beam: Beam, count: int | None, plot: Path | None
) -> list[Reading]:
    """`count` readings or good taps. The spectra of the taps are saved as `plot`."""
    if plot:
        if beam.sensor.input != "samples":
            raise InputError('--plot needs input = "samples": frequencies have no spectrum')
        check_plot(plot)
    with borrow_sensor(config, beam) as sensor:
        if beam.sensor.input != "samples":
            return _collect_lines(sensor, beam, count or READINGS)
        estimates = _collect_taps(sensor, beam, count or TAPS)
    if plot:
        try:
            plot_spectra(estimates, plot)
        except OSError as error:  # the taps are worth more than their picture
            _say(f"The plot was not saved: {error}")
    return [estimate.reading() for estimate in estimates]


def _collect_lines(sensor: Sensor, beam: Beam, count: int) -> list[Reading]:
    _say(f"{beam.name}: taking {count} readings from {beam.sensor.port}.")
    readings: list[Reading] = []
    polls = _polls(sensor, beam)
    while len(readings) < count:
        for reading in next(polls)[: count - len(readings)]:
            if isinstance(reading, Reading) and reading.frequencies_hz is not None:
                readings.append(reading)
                seen = np.isfinite(reading.frequencies_hz).sum()
                _say(f"Reading {len(readings)} of {count}: {seen} modes")
    return readings


def _collect_taps(sensor: Sensor, beam: Beam, count: int) -> list[ModeEstimate]:
    has_tip = beam.member.supports.endswith("free")
    expected = expectation(beam.member, None)
    _say(
        f"{beam.name}: tap the beam once {'near its tip' if has_tip else 'near a support'}, and "
        f"let it ring for {sensor.recorder.plan.tap_s:g} s, until the next prompt.\n"
        f"Tap 1 of {count}: tap now."
    )
    estimates: list[ModeEstimate] = []
    polls = _polls(sensor, beam)
    deadline_s = time.monotonic() + PATIENCE_S
    while len(estimates) < count:
        if time.monotonic() > deadline_s:
            raise InputError(
                f"no good tap for {PATIENCE_S:g} s, after {len(estimates)} of {count}; "
                "nothing was stored"
            )
        for recording in next(polls):
            if not isinstance(recording, Recording) or len(estimates) == count:
                continue
            try:
                estimate = estimate_modes(recording, expected)
                accepted, advice = judge_tap(estimate, expected.frequencies_hz, has_tip)
            except InputError as error:
                accepted, advice = False, str(error)
            _say(f"  {'kept' if accepted else 'not kept'}: {advice}")
            if accepted:
                estimates.append(estimate)
                deadline_s = time.monotonic() + PATIENCE_S
            if len(estimates) < count:
                _say(f"Tap {len(estimates) + 1} of {count}: tap now.")
    return estimates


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


def _say(text: str) -> None:
    click.echo(text, err=True)
