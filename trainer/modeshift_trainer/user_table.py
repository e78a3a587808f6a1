"""A user's own readings of known cracks on a beam, as further training cases."""

import math
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from modeshift.adapters.files.formats import read_table_file
from modeshift.adapters.files.table import Table
from modeshift.beam import Beam
from modeshift.diagnosis.baseline import Baseline
from modeshift.diagnosis.evidence import MODES_TO_PLACE, Reference
from modeshift.diagnosis.models import sight_of
from modeshift.errors import InputError
from modeshift.physics.compliance import crack_spring
from modeshift_trainer.cases import Cases, Example

MAX_ROWS = 20_000
_SHARE = 0.05
"""A short table is repeated until it makes up this much of a training set."""

Label = tuple[float, float] | None
"""A crack's position over the length and its depth in mm, or None for an intact row."""


def read_labels(path: Path, beam: Beam) -> tuple[Table, list[Label]]:
    """A frequency table with the further columns `position_mm` and `depth_mm`.

    In an intact row both are empty, or the depth is 0.
    """
    table = read_table_file(path, ("position_mm", "depth_mm"), beam.name)
    if len(table.readings) > MAX_ROWS:
        raise InputError(f"{path}: a labelled table may hold at most {MAX_ROWS:,} rows")
    labels: list[Label] = []
    length_mm, columns = beam.member.length_mm, table.further
    rows = zip(table.lines, columns["position_mm"], columns["depth_mm"], strict=True)
    for line, position_mm, depth_mm in rows:
        if depth_mm == 0 or (math.isnan(position_mm) and math.isnan(depth_mm)):
            labels.append(None)
        elif not 0 <= position_mm <= length_mm:
            cause = f"needs a value from 0 to {length_mm:g}"
            raise InputError(f"{path}, line {line}, column position_mm: {cause}")
        elif not 0 < depth_mm < math.inf:
            raise InputError(f"{path}, line {line}, column depth_mm: needs a value above 0")
        else:
            labels.append((position_mm / length_mm, depth_mm))
    return table, labels


def read_labelled(path: Path, beam: Beam, baseline: Baseline | None) -> Cases | None:
    """The cracked rows; None if there are none."""
    table, labels = read_labels(path, beam)
    reference, examples = Reference(beam, baseline), []
    for line, reading, label in zip(table.lines, table.readings, labels, strict=True):
        evidence = reference.evidence(reference.shifts(reading, datetime.now(UTC)))
        if (sight := sight_of(reference, evidence)) is None:
            raise InputError(f"{path}, line {line}: a row needs {MODES_TO_PLACE} modes or more")
        if label:
            position, depth_mm = label
            spring = crack_spring(beam.member, position)
            if depth_mm > spring.known_to_mm:
                raise InputError(
                    f"{path}, line {line}, column depth_mm: needs a value from 0 to "
                    f"{spring.known_to_mm:g}, as deep as a formula holds for this section"
                )
            examples.append(Example(sight, position, float(spring.compliance(depth_mm))))
    return Cases.of(examples) if examples else None


def mixed_in(simulated: Cases, measured: Cases) -> Cases:
    count = max(len(measured), round(_SHARE * len(simulated)))
    return Cases.joined([simulated, measured[np.arange(count) % len(measured)]])
