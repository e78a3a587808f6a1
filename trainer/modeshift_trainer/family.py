"""The beams that one bundle is trained for."""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from modeshift.adapters.bundles.beam_models import Coverage
from modeshift.physics.grid import cells_of
from modeshift.physics.member import STUBBIEST, Member, Supports

PAPER_BEAM = Member(length_mm=1000, width_mm=50, thickness_mm=5, material="steel")
"""The cantilever of the LCNR paper."""

_ASPECTS = (0.001, 0.007, 0.04)
"""Least, most usual and greatest thickness over length of a shipped bundle's beams."""

_TOLERANCE = 0.02
"""How well a user knows a beam's slenderness."""


@dataclass(frozen=True)
class Family:
    coverage: Coverage
    typical: Member
    is_wide: bool
    """Whether the family spans all usual slenderness, or is the typical beam alone."""

    def draw(self, rng: np.random.Generator) -> Member:
        if not self.is_wide:
            return self.typical
        return _bar(self.coverage.supports, float(np.exp(rng.triangular(*np.log(_ASPECTS)))))


def any_uniform_beam(supports: Supports) -> Family:
    thinnest, typical, thickest = (_bar(supports, aspect) for aspect in _ASPECTS)
    return _family(typical, thinnest.slenderness, thickest.slenderness, is_wide=True)


def one_beam(beam: Member) -> Family:
    return _family(beam, beam.slenderness, beam.slenderness, is_wide=False)


def as_built(beam: Member, rng: np.random.Generator) -> Member:
    """`beam` a little off its drawing, which moves its axial modes against the bending ones."""
    length_mm = beam.length_mm * float(np.exp(rng.normal(0, _TOLERANCE)))
    length_mm = min(max(length_mm, 1.001 * beam.section_at(0).height / STUBBIEST), 1e6)
    at_mm = beam.sensor_position_mm
    at_mm = at_mm and at_mm / beam.length_mm * length_mm
    return replace(beam, length_mm=length_mm, sensor_position_mm=at_mm)


def _family(typical: Member, least: float, greatest: float, is_wide: bool) -> Family:
    span = least * (1 - _TOLERANCE), greatest * (1 + _TOLERANCE)
    coverage = Coverage(typical.supports, span, cells_of(typical).point_masses.tolist(), features=1)
    return Family(coverage, typical, is_wide)


def _bar(supports: Supports, aspect: float) -> Member:
    return replace(PAPER_BEAM, supports=supports, thickness_mm=PAPER_BEAM.length_mm * aspect)
