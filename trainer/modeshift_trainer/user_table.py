"""A user's own measurements of known cracks, as further training scenarios."""

import math
from itertools import islice
from pathlib import Path

import numpy as np

from modeshift.adapters.files.cells import number, words
from modeshift.adapters.files.sheets import Row, Sheet, read_sheets
from modeshift.adapters.files.table import is_summary, read_table, table_header
from modeshift.beam import Beam
from modeshift.diagnosis.baseline import Baseline
from modeshift.diagnosis.evidence import MODES_TO_PLACE, Reference
from modeshift.diagnosis.verdict import measured_rfs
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
    for sheet in read_sheets(path):
        if header := table_header(sheet):
            rows = list(islice(sheet.below(header), MAX_ROWS + 1))
            break
    else:
        raise InputError(f"{path}: found no table with columns f1, f2, ... or rfs1, rfs2, ...")
    if len(rows) > MAX_ROWS:
        raise InputError(f"{path}: a labelled table may hold at most {MAX_ROWS:,} rows")
    names = ["_".join(words(cell)) for cell in header.cells]
    for label in _LABELS:
        if names.count(label) != 1:
            raise InputError(f"{path}: a labelled table needs exactly one column {label}")

    rows = [row for row in rows if not is_summary(row)]
    readings = read_table(Sheet(path, rows, iter(())), header)
    reference, shifts, labels = Reference(beam, baseline), [], []
    # Only a leading row of units gives no reading.
    for row, reading in zip(rows[-len(readings) :], readings, strict=True):
        evidence = reference.evidence(reading)
        if evidence.modes < MODES_TO_PLACE:
            raise InputError(f"{path}, line {row.line}: a row needs {MODES_TO_PLACE} modes or more")
        shifts.append(measured_rfs(evidence))
        labels.append(_crack(sheet, row, names, beam))
    return labelled(beam.member, reach, np.array(shifts), *np.transpose(labels))


def mixed_in(simulated: Scenarios, measured: Scenarios, rng: np.random.Generator) -> Scenarios:
    """Both in one random order, in which twins stay together. A measured row is its own twin."""
    if not len(measured):
        return simulated
    pairs = max(len(measured), round(_SHARE * len(simulated) / 2))
    both = joined([simulated, measured[(np.arange(pairs) % len(measured)).repeat(2)]])
    return both[(2 * rng.permutation(len(both) // 2)[:, None] + [0, 1]).ravel()]


def _crack(sheet: Sheet, row: Row, names: list[str], beam: Beam) -> tuple[float, float]:
    """Position over length and depth over height; NaN for an intact beam."""
    values = []
    for label in _LABELS:
        try:
            values.append(number(row.cells[names.index(label)]))
        except ValueError as error:
            raise sheet.error(row.line, label, error) from None
    position_mm, depth_mm = values
    if depth_mm == 0 or (math.isnan(position_mm) and math.isnan(depth_mm)):
        return math.nan, math.nan
    if not 0 <= position_mm <= beam.member.length_mm:
        raise sheet.error(
            row.line, _LABELS[0], f"needs a value from 0 to {beam.member.length_mm:g}"
        )
    deepest_mm = crack_spring(beam.member).known_to * beam.member.height_mm
    if not 0 < depth_mm <= deepest_mm:
        cause = (
            f"needs a value from 0 to {deepest_mm:g}, as deep as a formula holds for this section"
        )
        raise sheet.error(row.line, _LABELS[1], cause)
    return position_mm / beam.member.length_mm, depth_mm / beam.member.height_mm
