"""From recordings to the frequency, damping and standard error of each bending mode.

A recording is conditioned, cut at its blows and turned into the two bending planes (`views`). The
peaks of each stretch are fitted (`resonances`), numbered (`numbering`) and combined (`results`).
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from msgspec.structs import replace

from modeshift.arrays import MODES, Floats
from modeshift.measurements import Expected, Recording, Response
from modeshift.spectra import results
from modeshift.spectra.numbering import BASELINE, DRAWING, Numbering, number_modes
from modeshift.spectra.resonances import Resonance
from modeshift.spectra.results import ModeEstimate, Plane
from modeshift.spectra.views import Blow, Prepared, View, prepare, views

NO_SIDE = "the side plane needs a sensor with two or three axes"


def estimate_modes(recording: Recording | Response, expected: Expected) -> ModeEstimate:
    """The modes near the expected ones, with all the blows of the recording combined."""
    return estimate_prepared(prepare(recording, expected), expected)


def estimate_prepared(prepared: Prepared, expected: Expected) -> ModeEstimate:
    view, mains, sides = _likeliest_view([prepared], expected)
    main, side = (results.sharp(results.combined(blows)) for blows in (mains, sides))
    return _estimate(prepared, view.directions, main, side, len(mains))


def estimate_blows(recordings: Sequence[Prepared], expected: Expected) -> list[ModeEstimate]:
    """An estimate for each blow of a calibration, all with the same planes and mode numbers."""
    kinds = [prepared.channels for prepared in recordings]
    estimates = []
    for kind in dict.fromkeys(kinds):
        alike = [prepared for prepared in recordings if prepared.channels == kind]
        estimates += _estimate_together(alike, expected)
    return estimates


def _estimate_together(recordings: Sequence[Prepared], expected: Expected) -> list[ModeEstimate]:
    """Each blow is numbered twice: alone, and then by what all of them showed."""
    view, mains, sides = _likeliest_view(recordings, expected)
    main_hz, side_hz = _medians(mains), _medians(sides)
    agreed = replace(
        expected,
        frequencies_hz=_filled(main_hz, expected.frequencies_hz),
        side_hz=_filled(side_hz, expected.side_hz),
        is_measured=expected.is_measured or bool(np.isfinite(main_hz).any()),
    )
    blows = iter(view.blows)
    estimates = []
    for prepared in recordings:
        numbered = [_number(next(blows), agreed) for _ in prepared.stretches]
        mains = results.reconciled([results.sharp(main.modes) for main, _ in numbered])
        sides = results.reconciled([results.sharp(side.modes) for _, side in numbered])
        for main, side in zip(mains, sides, strict=True):
            estimates.append(_estimate(prepared, view.directions, main, side, 1))
    return estimates


def _likeliest_view(
    recordings: Sequence[Prepared], expected: Expected
) -> tuple[View, list[Plane], list[Plane]]:
    """The view that best fits what is expected, and the main and side modes of each blow in it."""
    numbered = [
        (view, [_number(blow, expected) for blow in view.blows])
        for view in views(recordings, expected)
    ]
    evidence = [
        sum(main.evidence + side.evidence - view.handicap for main, side in blows)
        for view, blows in numbered
    ]
    view, blows = numbered[np.argmax(evidence)]
    return view, [main.modes for main, _ in blows], [side.modes for _, side in blows]


def _number(blow: Blow, expected: Expected) -> tuple[Numbering, Numbering]:
    prior = BASELINE if expected.is_measured else DRAWING
    main = number_modes(blow.main, expected.frequencies_hz, prior, blow.signal)
    if blow.side is None:
        return main, Numbering([NO_SIDE] * MODES, 0.0)
    return main, number_modes(blow.side, expected.side_hz, prior, blow.signal)


def _medians(blows: Sequence[Plane]) -> Floats:
    """Each mode's middle frequency among the blows that name it, or NaN."""
    table = np.sort([results.column(results.sharp(plane), "frequency_hz") for plane in blows], 0)
    return table[np.isfinite(table).sum(axis=0) // 2, np.arange(MODES)]


def _filled(measured_hz: Floats, drawn_hz: Floats) -> Floats:
    """The measured frequencies, with the drawing's scaled to fill the gaps."""
    if np.isnan(measured_hz).all():
        return drawn_hz
    scale = np.nanmedian(measured_hz / drawn_hz)
    return np.where(np.isnan(measured_hz), scale * drawn_hz, measured_hz)


def _estimate(
    prepared: Prepared, directions: Floats, main: Plane, side: Plane, blows: int
) -> ModeEstimate:
    fading = [mode.rings_down for mode in (*main, *side) if isinstance(mode, Resonance)]
    excitation: Literal["tap", "ambient", "response"] = "ambient"
    if isinstance(prepared.source, Response):
        excitation = "response"
    elif 3 * sum(fading) >= max(1, len(fading)):
        excitation = "tap"
    return ModeEstimate(
        frequencies_hz=results.column(main, "frequency_hz"),
        sigma_hz=results.column(main, "sigma_hz"),
        damping=results.column(main, "damping"),
        amplitude=results.column(main, "amplitude") * prepared.signal.scale,
        snr=results.column(main, "snr"),
        reasons=results.reasons(main),
        side_frequencies_hz=results.column(side, "frequency_hz"),
        side_sigma_hz=results.column(side, "sigma_hz"),
        side_damping=results.column(side, "damping"),
        side_snr=results.column(side, "snr"),
        side_reasons=results.reasons(side),
        directions=directions if len(directions) == 2 else None,
        axis=int(np.abs(directions[0]).argmax()),
        excitation=excitation,
        blows=blows,
        problems=prepared.signal.problems,
        recording=prepared.source,
    )
