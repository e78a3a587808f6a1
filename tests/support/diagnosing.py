"""Calibrated diagnosers and noisy readings, without files."""

from datetime import UTC, datetime

import msgspec
import numpy as np

from modeshift.adapters.bundles.beam_models import models_for
from modeshift.beam import Beam
from modeshift.diagnosis.calibration import calibrate
from modeshift.diagnosis.diagnose import Diagnoser
from modeshift.measurements import Reading
from modeshift.physics.modes import Modes
from tests.support.cases import PAPER_BEAM

NOW = datetime(2027, 1, 1, tzinfo=UTC)


def site(beam=PAPER_BEAM):
    return Beam(name="arm", **msgspec.to_builtins(beam))


def shipped_models(beam):
    return models_for(site(beam), None)


def noisy(hertz, noise, rng, **fields):
    """`hertz` holds the main plane's modes, or a row for each plane."""
    main, *side = np.atleast_2d(hertz * (1 + noise * rng.standard_normal(np.shape(hertz))))
    return Reading(main, side_hz=side[0] if side else None, **fields)


def calibrated(beam, noise, rng, healthy_hz=None, count=30, models=None, **fields):
    if healthy_hz is None:
        healthy_hz = Modes(beam).frequencies_hz
    readings = [noisy(healthy_hz, noise, rng, **fields) for _ in range(count)]
    return Diagnoser(site(beam), calibrate(readings, site(beam), NOW).baseline, models)


def only(hertz, modes):
    """`hertz` with just these modes, numbered from 1."""
    padded = np.r_[hertz, np.full(8 - len(hertz), np.nan)]
    return np.where(np.isin(np.arange(1, 9), modes), padded, np.nan)


def miss_mm(crack, position_mm):
    """Distance from the truth to the nearest position that the report offers."""
    return min(abs(x - position_mm) for x in (crack.position_mm, *crack.other_positions_mm))


def judged(case, noise, rng, reading_noise=0.0, models=None, **fields):
    """The report on a solid case, after calibrating on its own intact frequencies."""
    diagnoser = calibrated(case.beam, noise, rng, case.healthy_hz, models=models, **fields)
    return diagnoser.judge(noisy(case.damaged_hz, reading_noise, rng, **fields), NOW)
