"""What the paper's LCNR is asked to make true.

Outputs and targets are (rows, 2): position, severity.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from modeshift.arrays import MODES
from modeshift.diagnosis.uniform_features import SEVERITY_SCALE
from modeshift.physics.first_order import curvature_squared
from modeshift.physics.grid import CELLS, GRID
from modeshift.physics.member import Member
from modeshift_trainer.backend import Tensor, tf
from modeshift_trainer.logic import Distance, equal, euclidean, forall, satisfiability

_FIRST_ORDER_BELOW = 0.005
"""Spread of the shifts up to which a crack's pattern does not depend on its depth."""

_PATTERN_PER_POSITION = 30.0
"""A pattern of unit length moves about this far while its crack moves one beam length."""


class Batch(NamedTuple):
    inputs: Tensor
    outputs: Tensor
    targets: Tensor
    spreads: Tensor
    sharpness: Tensor
    """Equality has fallen to 1/e at a distance of one over this."""


Axiom = Callable[[Batch], Tensor]


@dataclass(frozen=True)
class MatchesLabel:
    """The paper's axiom: forall diag(x, y), eq(F(x), y)."""

    distance: Distance = euclidean
    p: float = 1.0

    def __call__(self, batch: Batch) -> Tensor:
        truths = equal(batch.outputs, batch.targets, self.distance, batch.sharpness)
        return forall(truths, p=self.p)


def twins_agree(batch: Batch) -> Tensor:
    """Position does not change with severity, a weak clamp or a uniform shift."""
    first, second = tf.unstack(tf.reshape(batch.outputs[:, 0], [-1, 2, 1]), axis=1)
    return forall(equal(first, second, sharpness=batch.sharpness), p=1)


@dataclass(frozen=True)
class ReproducesShifts:
    """For all shallow cracks, the predicted crack causes the pattern that was measured."""

    beam: Member

    def __call__(self, batch: Batch) -> Tensor:
        table = curvature_squared(self.beam, GRID)
        table = (table - table.mean(axis=1, keepdims=True)).astype(np.float32)
        place = tf.clip_by_value(batch.outputs[:, :1], 0.0, 0.9999) * CELLS
        cell = tf.cast(place[:, 0], tf.int32)
        left, right = tf.gather(table, cell), tf.gather(table, cell + 1)
        pattern = left + (place - tf.floor(place)) * (right - left)
        # To first order, severity is twice the compliance.
        size = 2 * tf.exp(SEVERITY_SCALE * tf.minimum(batch.outputs[:, 1:], 2.0))
        sharpness = batch.sharpness / _PATTERN_PER_POSITION
        truths = equal(size * pattern, batch.inputs[:, :MODES], sharpness=sharpness)
        return forall(truths, where=batch.spreads < _FIRST_ORDER_BELOW, p=1)


@dataclass(frozen=True)
class KnowledgeBase:
    axioms: tuple[Axiom, ...] = (MatchesLabel(), twins_agree)
    """By default those that the axioms study finds to help."""

    def __call__(self, batch: Batch) -> Tensor:
        return satisfiability([axiom(batch) for axiom in self.axioms])
