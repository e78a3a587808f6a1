"""Scenarios on uniform beams, as inputs to the papers' own kinds of model."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from msgspec.structs import replace

from modeshift.arrays import MODES, Flags, Floats
from modeshift.diagnosis.uniform_features import Features, encode_cracks
from modeshift.physics.compliance import compliance_of, crack_spring, severity_of
from modeshift.physics.member import Member
from modeshift.physics.modes import Modes, axial_response
from modeshift.physics.shifts import cracked_rfs
from modeshift_trainer.members import PAPER_BEAM
from modeshift_trainer.variability import (
    DEPTHS,
    DETECTABLE,
    DRIFT,
    MISSING,
    MODEL_ERROR,
    USUAL_NOISE,
    Variability,
    crack_error,
    log_uniform,
    some_missing,
    unevenness,
)

CLAMP_DEPTHS = (0.08, 0.45)
CLASS_DEPTHS = (0.25, 0.45)
"""Depths, over the section's height, at which DS1 becomes DS2 and DS2 becomes DS3."""

_ASPECTS = (0.001, 0.007, 0.04)  # Least, most usual and greatest thickness over length.
_ROOT_DROPS = (1e-3, 0.02)  # Uniform drops that count as DS4.
_PER_BEAM = 200
_QUIET_RFS = 1e-4  # Shifts well below this are noise to the voters.


FIELD = Variability((1e-6, 2e-4), MISSING, clamp=0.4, temperature=True, slenderness=True)
QUIET = Variability((1e-6, 3e-5), (0.8, 0.1, 0.1), clamp=0.4, temperature=True, slenderness=True)
"""For trees, which would spend their few leaves on memorising noise."""
STATES = Variability((2e-5, 1.5e-4), MISSING, clamp=0.4, temperature=True, slenderness=True)
CLASS_TEST = Variability((USUAL_NOISE, USUAL_NOISE), clamp=0.4, temperature=True, slenderness=True)
"""The conditions under which the accuracy of the damage class is stated."""


@dataclass(frozen=True)
class Scenarios:
    """Arrays share their first axis. Positions and depths are ratios, NaN without a crack."""

    rfs: Floats
    positions: Floats
    depths: Floats
    severities: Floats
    classes: Any
    regressor_inputs: Floats
    spreads: Floats
    voter_inputs: Floats

    def __len__(self) -> int:
        return len(self.rfs)

    def __getitem__(self, rows: Any) -> "Scenarios":
        return Scenarios(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def targets(self) -> Floats:
        return encode_cracks(self.positions, self.severities, self.spreads)

    @property
    def is_cracked(self) -> Flags:
        return ~np.isnan(self.positions)


def any_cantilever(rng: np.random.Generator) -> Member:
    aspect = float(np.exp(rng.triangular(*np.log(_ASPECTS))))
    return replace(PAPER_BEAM, thickness_mm=PAPER_BEAM.length_mm * aspect)


def as_built(beam: Member, rng: np.random.Generator) -> Member:
    """`beam` a little off its drawing, which moves its axial modes against the bending ones."""
    return replace(beam, length_mm=beam.length_mm * float(np.exp(rng.normal(0, 0.02))))


def compliance_at(beam: Member, depths: Any) -> Floats:
    return crack_spring(beam, 0.5).compliance(np.multiply(depths, beam.section_at(0.5).height))


def exact_rfs(beam: Member, positions: Floats, compliances: Floats) -> Floats:
    """(cases, MODES) shifts of a uniform beam for (cases, cracks) positions and compliances."""
    coupling, axial, _ = crack_spring(beam, 0.5).companions(compliances)
    springs = np.stack([compliances, coupling, coupling, axial], -1).reshape(*positions.shape, 2, 2)
    responses = [Modes(beam).response_to_crack(), axial_response(beam)]
    return cracked_rfs(responses, positions, springs)[0][:, :MODES]


def joined(parts: Sequence[Scenarios]) -> Scenarios:
    names = [field.name for field in fields(Scenarios)]
    return Scenarios(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))


def labelled(beam: Member, rfs: Floats, positions: Floats, depths: Floats) -> Scenarios:
    """Readings with known answers. A NaN position is DS0, or DS4 where it has a depth."""
    features = Features(beam, 1.0)
    crack_classes = 1 + np.digitize(depths, CLASS_DEPTHS)
    return Scenarios(
        rfs,
        positions,
        depths,
        severity_of(compliance_at(beam, depths)),
        np.where(np.isnan(positions), 4 * (depths > 0), crack_classes),
        *features.for_regressors(rfs),
        _voter_inputs(beam, features, rfs),
    )


def simulate(
    beam: Member,
    positions: Floats,
    depths: Floats,
    variability: Variability,
    rng: np.random.Generator,
) -> tuple[Scenarios, Flags]:
    """Readings of these cracks, and which of them are detectable."""
    cases = len(positions)
    is_loose = rng.random(cases) < variability.clamp
    # A root face freed to some depth opens on one side only: half a crack's compliance.
    roots = is_loose * compliance_at(beam, rng.uniform(*CLAMP_DEPTHS, cases)) / 2
    built = as_built(beam, rng) if variability.model_error else beam
    joints, springs = np.c_[np.zeros(cases), positions], np.c_[roots, compliance_at(beam, depths)]
    drops = some_missing(-np.log1p(-exact_rfs(built, joints, springs)), variability, rng)
    clamp_alone = np.where(np.isnan(drops), np.nan, _root_drops(built, roots))

    noise = log_uniform(variability.noise, cases, rng)
    # A weak clamp is a little uneven itself, and hides a crack that is less so.
    floor = np.maximum(
        DETECTABLE * np.maximum(noise, variability.detectable_at), 2 * unevenness(clamp_alone)
    )
    is_detectable = unevenness(drops - clamp_alone) >= floor
    if variability.model_error:
        drops += crack_error(drops, rng) + clamp_alone * _clamp_error(cases, rng)
    rfs = _measured(drops, noise, variability, rng)
    return labelled(beam, rfs, positions, depths), is_detectable


def draw_cracks(variability: Variability, count: int, rng: np.random.Generator) -> Scenarios:
    """Detectable cracks. Rows 2k and 2k + 1 are twins: one place, another depth and setting."""
    parts: list[Scenarios] = []
    while sum(map(len, parts)) < count:
        beam = any_cantilever(rng) if variability.slenderness else PAPER_BEAM
        positions = rng.uniform(0.003, 0.997, _PER_BEAM // 2).repeat(2)
        depths = rng.uniform(*DEPTHS, _PER_BEAM)
        cracks, keep = simulate(beam, positions, depths, variability, rng)
        parts.append(cracks[keep.reshape(-1, 2).all(axis=1).repeat(2)])
    return joined(parts)[:count]


def draw_states(variability: Variability, count: int, rng: np.random.Generator) -> Scenarios:
    """About a fifth each of intact beams and loose clamps, and the rest cracks."""
    parts = [draw_cracks(variability, count * 3 // 5, rng)]
    cases = _PER_BEAM // 5
    while sum(map(len, parts)) < count:
        beam = any_cantilever(rng) if variability.slenderness else PAPER_BEAM
        is_loose = np.arange(cases) % 2
        sizes = is_loose * log_uniform(_ROOT_DROPS, cases, rng)
        drops = _root_drops(beam, compliance_of(sizes))
        drops = some_missing(drops * (1 + _clamp_error(cases, rng)), variability, rng)
        rfs = _measured(drops, log_uniform(variability.noise, cases, rng), variability, rng)
        depths = np.where(
            is_loose,
            crack_spring(beam, 0.5).size_mm(compliance_of(sizes)) / beam.section_at(0.5).height,
            np.nan,
        )
        parts.append(labelled(beam, rfs, np.full(cases, np.nan), depths))
    return joined(parts)[rng.permutation(count)]


def _voter_inputs(beam: Member, features: Features, rfs: Floats) -> Floats:
    """(rows, 6) how uneven and how uniform the shifts are, and the crack they suggest."""
    match, spring = features.match(-np.log1p(-rfs)), crack_spring(beam, 0.5)
    return np.c_[
        np.arcsinh(match.spread / _QUIET_RFS) / 2,
        np.arcsinh(match.offset / _QUIET_RFS) / 4,
        spring.size_mm(compliance_of(np.minimum(match.severity, 0.9))) * 10 / spring.full_size_mm,
        match.explained,
        features.places[match.place],
        np.full(len(rfs), features.stoutness),
    ]


def _root_drops(beam: Member, compliances: Floats) -> Floats:
    """(cases, MODES) for a spring at the root alone."""
    drops, is_loose = np.zeros((len(compliances), MODES)), compliances > 0
    if is_loose.any():
        springs = compliances[is_loose, None]
        drops[is_loose] = -np.log1p(-exact_rfs(beam, np.zeros_like(springs), springs))
    return drops


def _clamp_error(cases: int, rng: np.random.Generator) -> Floats:
    """A real clamp is no ideal spring: it lowers high and low modes by slightly unlike amounts."""
    return rng.normal(0, MODEL_ERROR, (cases, 1)) * np.linspace(-1, 1, MODES)


def _measured(
    drops: Floats, noise: Floats, variability: Variability, rng: np.random.Generator
) -> Floats:
    """(cases, MODES) RFS for drops in the logarithm of each frequency."""
    drift = variability.temperature * rng.uniform(-DRIFT, DRIFT, (len(drops), 1))
    return -np.expm1(-drops - drift - noise[:, None] * rng.normal(size=drops.shape))
