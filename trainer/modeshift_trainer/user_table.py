"""A user's own measurements of known cracks, as further training scenarios."""

import math
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from modeshift.adapters.files.formats import read_table_file
from modeshift.arrays import MODES
from modeshift.beam import Beam
from modeshift.diagnosis.baseline import Baseline
from modeshift.diagnosis.evidence import MODES_TO_PLACE, Reference, rfs_of
from modeshift.errors import InputError
from modeshift.physics.compliance import crack_spring
from modeshift_trainer.scenarios import Scenarios, joined, labelled

MAX_ROWS = 20_000
_SHARE = 0.05
"""A short table is repeated until it makes up this much of a training set."""

_LABELS = ("position_mm", "depth_mm")


def read_labelled(path: Path, beam: Beam, baseline: Baseline | None, reach: float) -> Scenarios:
    """A frequency table with the further columns `position_mm` and `depth_mm`.

    For an intact beam both are empty, or the depth is 0.
    """
    table = read_table_file(path, _LABELS, beam.name)
    if len(table.readings) > MAX_ROWS:
        raise InputError(f"{path}: a labelled table may hold at most {MAX_ROWS:,} rows")
    reference, shifts, labels = Reference(beam, baseline), [], []
    cracks = zip(table.further["position_mm"], table.further["depth_mm"], strict=True)
    for line, reading, crack in zip(table.lines, table.readings, cracks, strict=True):
        own = reference.shifts(reading, datetime.now(UTC))
        if own.seen[:MODES].sum() < MODES_TO_PLACE:
            raise InputError(f"{path}, line {line}: a row needs {MODES_TO_PLACE} modes or more")
        shifts.append(np.where(own.seen, rfs_of(own.drops), np.nan)[:MODES])
        labels.append(_crack(f"{path}, line {line}", *crack, beam))
    return labelled(beam.member, reach, np.array(shifts), *np.transpose(labels))


def mixed_in(simulated: Scenarios, measured: Scenarios, rng: np.random.Generator) -> Scenarios:
    """Both in one random order, in which twins stay together. A measured row is its own twin."""
    if not len(measured):
        return simulated
    pairs = max(len(measured), round(_SHARE * len(simulated) / 2))
    both = joined([simulated, measured[(np.arange(pairs) % len(measured)).repeat(2)]])
    return both[(2 * rng.permutation(len(both) // 2)[:, None] + [0, 1]).ravel()]


def _crack(place: str, position_mm: float, depth_mm: float, beam: Beam) -> tuple[float, float]:
    """Position over length and depth over height; NaN for an intact beam."""
    if depth_mm == 0 or (math.isnan(position_mm) and math.isnan(depth_mm)):
        return math.nan, math.nan
    if not 0 <= position_mm <= beam.member.length_mm:
        cause = f"needs a value from 0 to {beam.member.length_mm:g}"
        raise InputError(f"{place}, column position_mm: {cause}")
    deepest_mm = crack_spring(beam.member, 0.5).known_to_mm
    if not 0 < depth_mm <= deepest_mm:
        cause = (
            f"needs a value from 0 to {deepest_mm:g}, as deep as a formula holds for this section"
        )
        raise InputError(f"{place}, column depth_mm: {cause}")
    return position_mm / beam.member.length_mm, depth_mm / beam.member.section_at(0.5).height
