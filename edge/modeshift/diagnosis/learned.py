"""What stands in for beam theory on a learned structure.

The table of hypotheses decides, as for a beam, whether anything changed and whether it is like
any run. The models then say where the crack is and how deep.
"""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from modeshift.arrays import MODES, Floats, Indices
from modeshift.diagnosis.bounds import FittedCrack
from modeshift.diagnosis.patterns import CRACK, Patterns
from modeshift.physics.grid import GRID, along
from modeshift.physics.learned import Learned, Runs
from modeshift.physics.mounting import FittedMounting

_SAME_PLACE = 0.015  # Answers this near, over the length, are of one crack.
_ERROR_PER_MISFIT = 4.0  # As `tolerances` counts a member's misfit.
_OF_MISMATCH = 0.5
"""Much of a finite-element model's error in frequency is its mesh's, which moves no node."""


class RunPatterns(Patterns):
    """The runs show one crack at a time, in one list of modes. They say nothing of masses."""

    has_pairs = False

    def __init__(self, member: Learned, mountings: tuple[FittedMounting, ...]) -> None:
        runs = member.runs
        self.member, self.planes, self.is_round, self.shapes = member, 1, False, set()
        self.largest = np.array([runs.sizes[-1], 0.0])
        self.misfits = np.full(
            MODES, math.hypot(runs.error / _ERROR_PER_MISFIT, _OF_MISMATCH * mountings[0].misfit)
        )
        # The runs hold the effects of the supports and of axial motion already.
        self.clamps = []
        self.give = self.drop_per_give = 0.0
        self.axial_ratios = np.full((MODES, 1), 1e6)
        self.doubts = np.zeros((len(GRID), 1, MODES))
        self.is_two_sided = np.zeros(0, dtype=bool)
        self._terms = np.ascontiguousarray(along(np.array(runs.terms), GRID).transpose(1, 2, 0))

    def table(self, kind: int, drops: Floats, step: int = 1) -> Floats:
        return self._at_size(self._terms[..., ::step], drops) * (kind == CRACK)

    def tables(self, drops: Floats, step: int) -> Floats:
        cracks = self.table(CRACK, drops[CRACK], step)
        return np.array([cracks, np.zeros_like(cracks)])

    def near(self, kinds: Indices, drops: Floats, nodes: Indices) -> Floats:
        terms = self._terms[..., nodes].swapaxes(1, 2)
        return self._at_size(terms, drops) * (kinds == CRACK)[:, None, None]

    def couplings(self, position: float, compliance: float, drops: Floats) -> tuple[Floats, float]:
        return np.ones(MODES), 0.0

    def _at_size(self, terms: Floats, drops: Floats) -> Floats:
        """(..., MODES, nodes) at each node for the size that would cause `drops` from there."""
        rows = np.maximum(drops, 0.0)[..., None, :]
        wanted = (rows * rows).sum(axis=-1, keepdims=True) / self.largest[CRACK]
        table = terms[0]
        for _ in range(3):
            shares = wanted / np.maximum(rows @ table, wanted + 1e-30)
            table = terms[-1]
            for term in terms[-2::-1]:
                table = table * shares + term
        return table


def published(
    answers: Sequence[tuple[float, float]], fitted: FittedCrack, runs: Runs
) -> FittedCrack:
    """The models' crack. `answers` holds the position and size by the LCNR, then by the trees.

    They are averaged if they agree, and otherwise the LCNR's stands. Its intervals grow with
    the noise, as the `fitted` crack's do, and with the distance between the answers.
    """
    alike = [answer for answer in answers if abs(answer[0] - answers[0][0]) < _SAME_PLACE]
    positions, sizes = zip(*alike, strict=True)
    position, size = sum(positions) / len(alike), sum(sizes) / len(alike)

    low, high = fitted.interval
    if low - _SAME_PLACE < position < high + _SAME_PLACE:
        before, after = position - low, high - position
    else:
        before = after = (high - low) / 2
    before, after = (
        runs.position_stretch * math.hypot(max(reach, (high - low) / 4), np.ptp(positions))
        for reach in (before, after)
    )
    interval = max(position - before, 0.0), min(position + after, 1.0)

    others: list[float] = []
    for place in (*(answer[0] for answer in answers), fitted.position, *fitted.others):
        is_new = all(abs(place - other) > _SAME_PLACE for other in others)
        if is_new and not interval[0] <= place <= interval[1]:
            others.append(place)

    least, most = (end * size / fitted.compliance for end in fitted.compliance_interval)
    apart = max(abs(size - fitted.compliance), float(np.ptp(sizes)))
    below, above = (runs.size_stretch * math.hypot(end - size, apart) for end in (least, most))
    return replace(
        fitted,
        position=position,
        interval=interval,
        others=others,
        compliance=size,
        compliance_interval=(max(size - below, 0.0), size + above),
    )
