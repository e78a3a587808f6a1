"""The resonances of each blow, in each of the ways that the channels may show the planes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from modeshift.arrays import MODES, Floats
from modeshift.measurements import Expected, Recording, Response
from modeshift.spectra.blows import stretches
from modeshift.spectra.conditioning import Signal, condition
from modeshift.spectra.peaks import Bins, Spectrum, fast_length, transform
from modeshift.spectra.planes import find_directions, uncoupled
from modeshift.spectra.resonances import Resonance, find_resonances
from modeshift.spectra.response import from_magnitudes, impulse_response

PAIRED = 0.05
"""Planes whose frequencies differ by less than this share ring within each other's peaks."""
REMOUNTED, NOT_AXES = 10.0, 5.0
"""Log odds against a sensor turned since its baseline, and against channels that are no axes."""
MOST_CHANNELS = 4
"""Of channels that are not the axes of one sensor, only the liveliest are tried."""


class Prepared(NamedTuple):
    """A recording with the stretches between its blows, and their (axes, bins) transforms."""

    source: Recording | Response
    signal: Signal
    stretches: list[slice]
    spectra: list[Bins]

    @property
    def channels(self) -> tuple[int, bool]:
        """How many it has, and whether they can be the axes of one sensor."""
        count = len(self.signal.values)
        return count, count in (2, 3) and isinstance(self.source, Recording)


class Blow(NamedTuple):
    """The resonances of one stretch. The side plane's are None where it cannot be seen."""

    signal: Signal
    main: list[Resonance]
    side: list[Resonance] | None


class View(NamedTuple):
    directions: Floats
    """(planes, channels) unit vectors."""
    blows: list[Blow]
    handicap: float = 0.0
    """The log odds against it, before the resonances are seen."""


def prepare(recording: Recording | Response, expected: Expected) -> Prepared:
    """Raises InputError where the recording cannot be used."""
    expected_hz = np.concatenate([expected.frequencies_hz, expected.side_hz])
    lowest_hz, highest_hz = np.fmin.reduce(expected_hz), np.fmax.reduce(expected_hz)
    if isinstance(recording, Response):
        signal = impulse_response(recording, lowest_hz / 3)
    else:
        signal = condition(recording, highest_hz)
    parts = [
        slice(part.start, part.start + fast_length(part.stop - part.start))
        for part in stretches(signal, 1 / lowest_hz)
    ]
    return Prepared(recording, signal, parts, [transform(signal.values[:, part]) for part in parts])


def views(recordings: Sequence[Prepared], expected: Expected) -> list[View]:
    """The recordings have the same channels."""
    count, are_axes = recordings[0].channels
    if count == 1:
        return [_view(recordings, np.eye(1), has_pairs=False)]
    if not are_axes:
        liveliest = np.argsort(-np.ptp(recordings[0].signal.values, axis=1))[:MOST_CHANNELS]
        return [_view(recordings, np.eye(count)[[index]], has_pairs=False) for index in liveliest]

    gaps = np.abs(expected.side_hz / expected.frequencies_hz - 1)
    has_pairs = expected.is_round or bool(np.count_nonzero(gaps < PAIRED) > MODES / 2)
    if expected.directions is not None and expected.directions.shape == (2, count):
        units = expected.directions / np.linalg.norm(expected.directions, axis=1, keepdims=True)
        view = _view(recordings, units, has_pairs)
        return [view] if has_pairs else [view, _swapped(view, REMOUNTED)]
    spectra = [bins for prepared in recordings for bins in prepared.spectra]
    view = _view(recordings, find_directions(spectra, has_pairs), has_pairs)
    if expected.is_round:
        return [view]
    # On a bar only the frequencies can say which plane is which. The channels may also be sensors
    # at several places, which all show the main plane.
    merged = [Blow(blow.signal, blow.main + (blow.side or []), None) for blow in view.blows]
    return [view, _swapped(view, 0.0), View(view.directions[:1], merged, NOT_AXES)]


def _swapped(view: View, handicap: float) -> View:
    blows = [Blow(blow.signal, blow.side or [], blow.main) for blow in view.blows]
    return View(view.directions[::-1], blows, handicap)


def _view(recordings: Sequence[Prepared], directions: Floats, has_pairs: bool) -> View:
    rows = directions.astype(np.float32)
    blows = []
    for source, signal, parts, spectra in recordings:
        for part, bins in zip(parts, spectra, strict=True):
            values = signal.values[:, part]
            if len(values) > 1:
                values, bins = rows @ values, (rows @ bins.view(np.float32)).view(np.complex64)
            spectrum = Spectrum(values, bins)
            if has_pairs:
                spectrum = uncoupled(spectrum)
            lines = find_resonances(spectrum, signal.missing[part], signal.rate_hz)
            if isinstance(source, Response) and not np.iscomplexobj(source.values):
                magnitudes = np.abs(source.values[:, rows.argmax()])
                lines = [from_magnitudes(x, source.frequencies_hz, magnitudes) for x in lines]
            main, side = ([x for x in lines if x.channel == c] for c in (0, 1))
            blows.append(Blow(signal, main, side if len(rows) == 2 else None))
    return View(directions, blows)
