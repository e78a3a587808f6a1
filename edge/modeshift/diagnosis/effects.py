"""The pattern in which each effect moves the modes of one beam, as a covariance."""

import math
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from modeshift.arrays import MODES, Flags, Floats
from modeshift.diagnosis.causes import (
    ACTS,
    NAMES,
    Effect,
)
from modeshift.diagnosis.evidence import Reference, same_modes

T = TypeVar("T")
_E = Effect
_ALIKE = 0.997


class Units(NamedTuple, Generic[T]):
    """A value for each independent part of the effects."""

    warmth: T
    warmth_law: T
    """The error in the ratios of the modes' laws."""
    thaw: T
    """The warmth reaches across the bend at frost."""
    coating: T
    coating_shape: T
    uneven_law: T
    uneven_coating: T
    frost: T
    tension: T
    clamp: T
    clamp_shape: T
    """The clamps, or the planes, give unequally."""
    clamp_bend: T
    """A clamp's pattern changes as it loosens."""
    sensor: T
    anything: T
    clamp_spread: T
    """A real clamp may lower the modes more evenly than a spring does."""


COLUMN = Units(*range(len(Units._fields)))


class Effects:
    """The covariances of the effects on one beam, as its habits now stand."""

    def __init__(self, reference: Reference) -> None:
        self.habits = habits = reference.habits
        signatures, held = reference.signatures, reference.held
        width, ones = len(held), np.ones(len(held))
        warmth, frost = habits.slopes
        self.drop_per_k = float(np.abs(warmth[held]).mean())
        coating = signatures.coatings.mean(axis=0)
        coating = coating / coating[held].mean()
        clamp, clamp_shapes = np.zeros(width), [np.zeros(width)]
        if len(signatures.clamps):
            clamps = signatures.clamps / signatures.clamps.sum(axis=0)[held].mean()
            clamp = clamps.sum(axis=0)
            planes = np.where(np.arange(width) < MODES, 1.0, -1.0) * (width > MODES)
            clamp_shapes = [
                clamps[0] - clamps[-1],
                clamp * planes * (0.1 if reference.member.is_round else 0.5),
                0.015 * np.resize(np.linspace(-1, 1, MODES), width),
            ]
        gives = [sum(doubt.gives) for doubt in reference.mountings[0].doubts]
        self.clamp_doubt = math.hypot(*gives) * float(signatures.clamps.sum()) / width
        """The mean drop by which the clamps are uncertain, and with it their own pattern."""
        self.reference_c = reference.lessons.reference[0]
        self.directions = np.array([warmth, coating, clamp])
        """The patterns of the three common drops."""
        self.means = np.array([warmth[held].mean(), 1.0, 1.0])

        def gram(*rows: Floats) -> Floats:
            return np.transpose(rows) @ np.array(rows)

        coating_shapes = signatures.coatings[0] - signatures.coatings[1], (ones - coating) * 0.7
        units = {
            "warmth": (_E.WARMTH, gram(warmth)),
            "warmth_law": (_E.WARMTH, habits.law[0, 0, 0]),
            "thaw": (_E.WARMTH, gram(frost) + np.diag((0.1 * frost) ** 2)),
            "coating": (_E.COATING, gram(coating)),
            "coating_shape": (_E.COATING, gram(*coating_shapes) + 0.01**2 * np.eye(width)),
            "uneven_law": (_E.UNEVEN, habits.law[1, 0, 0]),
            "uneven_coating": (_E.UNEVEN, 0.12**2 * same_modes(width) + 0.03**2 * np.eye(width)),
            "frost": (_E.FROST, gram(frost) + np.diag((0.2 * frost) ** 2)),
            "tension": (_E.TENSION, gram(signatures.tension[0])),
            "clamp": (_E.CLAMP, gram(clamp)),
            "clamp_shape": (_E.CLAMP, gram(*clamp_shapes) + 0.015**2 * np.eye(width) * clamp.any()),
            "clamp_bend": (_E.CLAMP, gram(signatures.clamp_bend)),
            "sensor": (
                _E.SENSOR,
                gram(signatures.sensor) + np.diag((0.2 * signatures.sensor) ** 2),
            ),
            "anything": (_E.ANYTHING, gram(ones)),
            "clamp_spread": (_E.CLAMP, gram(ones - clamp) * clamp.any()),
        }
        self.units = np.array([units[name][1].ravel() for name in Units._fields])
        self.acts = ACTS[:, [units[name][0] for name in Units._fields]]
        """(hypotheses, units): one where it acts."""
        self.acts[:, COLUMN.uneven_coating] *= ACTS[:, _E.COATING]
        self.blind_acts = self.acts.copy()
        """Without a thermometer, a clamp is always seen through an unknown warmth."""
        self.blind_acts[np.ix_(ACTS[:, _E.CLAMP] > 0, [COLUMN.warmth, COLUMN.warmth_law])] = 1.0
        for acts in (self.acts, self.blind_acts):
            acts[:, COLUMN.clamp_spread] *= 1 - acts[:, COLUMN.warmth]
        needs = {"tension": signatures.tension, "sensor": signatures.sensor, "root": clamp}
        self.is_possible = np.array([needs.get(name, ones).any() for name in NAMES])
        self._tension = signatures.tension[0]
        self.may_hold_tension = bool(self._tension.any())
        shapes = [ones, warmth, signatures.tension[0]]
        lowering_all = [shape for shape in shapes if (shape[held] > 0).all()]
        self._backgrounds = np.array(lowering_all).clip(1e-9)

    def without_tension(self, drops: Floats, seen: Flags) -> list[float]:
        """The drops that were seen, apart from what a change of tension accounts for."""
        drops = drops[seen]
        if self.may_hold_tension and len(drops) > 2:
            tension = self._tension[seen]
            # A little of it is left, where tension and a common drop can hardly be told apart.
            apart = tension - _ALIKE * tension.mean()
            drops = drops - tension * (apart @ drops / (apart @ tension))
        return drops.tolist()

    def least_left(self, drops: Floats, seen: Flags) -> Floats:
        """A first guess at a crack's own drops: the least that any one common cause can leave."""
        amounts = (drops / self._backgrounds)[:, seen].min(axis=1, keepdims=True)
        lefts = (drops - amounts * self._backgrounds) * seen
        return lefts[lefts.max(axis=1).argmin()]
