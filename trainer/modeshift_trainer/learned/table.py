"""A table of runs as shifts from its own intact row, and whether it is enough to learn from."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from modeshift.arrays import MODES, Flags, Floats
from modeshift.beam import Beam
from modeshift.diagnosis.evidence import MODES_TO_PLACE, drops_of, in_planes
from modeshift.errors import InputError
from modeshift_trainer.user_table import read_labels

FEWEST_RUNS, FEWEST_DEPTHS = 40, 3
WIDEST_GAP, WIDEST_END = 0.08, 0.15
"""Of the path, without a run: between two, and at either end, where a part is often unstressed."""
_POSSIBLE_RATIOS = (0.3, 1.02)  # Of a cracked frequency to the intact one, with some scatter.


@dataclass(frozen=True)
class RunTable:
    length_mm: float
    intact_hz: Floats
    positions: Floats
    """(runs,) over the length."""
    depths_mm: Floats
    drops: Floats
    """(runs, MODES), NaN for a mode not given."""

    def __getitem__(self, runs: Any) -> "RunTable":
        columns = self.positions[runs], self.depths_mm[runs], self.drops[runs]
        return RunTable(self.length_mm, self.intact_hz, *columns)

    def every(self, nth: int, first: int) -> Flags:
        """The runs at every `nth` place, but for the ends.

        Runs at one place stay together, or a table on a grid would test no place between its own.
        """
        places, rank = np.unique(self.positions.round(4), return_inverse=True)
        return (rank % nth == first) & (rank > 0) & (rank < len(places) - 1)


def read_runs(path: Path, beam: Beam) -> RunTable:
    """Raises InputError for a table that is not of runs, or has too few of them."""
    table, labels = read_labels(path, beam)
    if any(row.frequencies_hz is None or row.side_hz is not None for row in table.readings):
        raise InputError(
            f"{path}: runs take one rising list of frequencies, in columns f1, f2, ..."
        )
    hertz = np.array([in_planes(row.frequencies_hz, None, MODES) for row in table.readings])
    is_intact = np.array([label is None for label in labels])
    if not is_intact.any():
        raise InputError(f"{path}: add the intact run, with position_mm and depth_mm left empty")
    intact_hz = np.ma.median(np.ma.masked_invalid(hertz[is_intact]), axis=0).filled(np.nan)
    ratios = hertz[~is_intact] / intact_hz
    for line, row in zip(np.array(table.lines)[~is_intact], ratios, strict=True):
        if np.isfinite(row).sum() < MODES_TO_PLACE:
            cause = f"a run needs {MODES_TO_PLACE} modes or more that the intact run has too"
            raise InputError(f"{path}, line {line}: {cause}")
        if (is_odd := (row < _POSSIBLE_RATIOS[0]) | (row > _POSSIBLE_RATIOS[1])).any():
            raise InputError(
                f"{path}, line {line}: f{is_odd.argmax() + 1} is {row[is_odd][0]:.3g} times the "
                "intact run's, which no crack causes; is a mode skipped?"
            )

    cracks = np.reshape([label for label in labels if label], (-1, 2))
    _check_enough(path, cracks[:, 0], cracks[:, 1], beam.member.length_mm)
    # A mode that few runs give cannot be followed along the path.
    intact_hz[np.isfinite(ratios).mean(axis=0) < 0.5] = np.nan
    drops = drops_of(1 - hertz[~is_intact] / intact_hz)
    if np.isfinite(intact_hz).sum() < MODES_TO_PLACE or not np.nanmean(drops) > 0:
        raise InputError(f"{path}: most runs must lower the same {MODES_TO_PLACE} modes or more")
    runs = RunTable(beam.member.length_mm, intact_hz, cracks[:, 0], cracks[:, 1], drops)
    return runs[np.isfinite(drops).sum(axis=1) >= MODES_TO_PLACE]


def stretches_in_words(stretches: Iterable[tuple[float, float]], length_mm: float) -> str:
    """Each is a start and an end over the length, rising. Those that touch are joined."""
    joined: list[list[float]] = []
    for start, end in stretches:
        if joined and start <= joined[-1][1] + 1e-9:
            joined[-1][1] = end
        else:
            joined.append([start, end])
    return ", ".join(f"from {a * length_mm:.0f} to {b * length_mm:.0f} mm" for a, b in joined)


def _check_enough(path: Path, positions: Floats, depths_mm: Floats, length_mm: float) -> None:
    lacks = []
    if len(positions) < FEWEST_RUNS:
        lacks.append(f"it has {len(positions)} cracked runs and needs at least {FEWEST_RUNS}")
    if len(np.unique(depths_mm)) < FEWEST_DEPTHS:
        lacks.append(f"it needs at least {FEWEST_DEPTHS} different depths")
    places = np.unique(np.r_[0.0, positions, 1.0])
    gaps = np.c_[places[:-1], places[1:]]
    is_end = ~np.isin(gaps, positions).all(axis=1)
    gaps = gaps[np.diff(places) > np.where(is_end, WIDEST_END, WIDEST_GAP) + 1e-9]
    if len(gaps):
        lacks.append(
            f"runs are lacking {stretches_in_words(gaps.tolist(), length_mm)}, where they must "
            f"lie at most {WIDEST_GAP * length_mm:g} mm apart"
        )
    if lacks:
        raise InputError(f"{path}: the table is too thin to learn from: {'; '.join(lacks)}")
