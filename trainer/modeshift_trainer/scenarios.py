"""Damage scenarios from the beam model, as a real sensor on a real solid would report them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from modeshift.arrays import MODES, Flags, Floats
from modeshift.diagnosis.features import Features, encode_cracks
from modeshift.errors import InputError
from modeshift.physics.compliance import compliance_of, crack_spring, severity_of
from modeshift.physics.member import Member
from modeshift.physics.modes import Modes, axial_response
from modeshift.physics.shifts import cracked_rfs
from modeshift_trainer.family import Family, as_built

DEPTHS = (0.04, 0.70)
CLAMP_DEPTHS = (0.08, 0.45)
CLASS_DEPTHS = (0.25, 0.45)
"""Depths, over the section's height, at which DS1 becomes DS2 and DS2 becomes DS3."""

CLASS_NOISE = 1e-4
DETECTABLE = 6.0
"""A crack counts when its shifts, less their mean, have a length of this many noise deviations."""

_ROOT_DROPS = (1e-3, 0.02)  # Uniform drops that count as DS4.
_DRIFT = 3e-4  # What 2 K of error in the temperature compensation does to steel.
_MODEL_ERROR = 0.01
_PER_BEAM = 200


@dataclass(frozen=True)
class Variability:
    """What differs between scenarios, beside the crack."""

    noise: tuple[float, float] = (1e-6, 1e-6)
    """Least and greatest RFS noise."""
    missing: tuple[float, ...] = (1.0,)
    """Shares of the scenarios that lack no mode, one mode, two modes and so on."""
    clamp: float = 0.0
    """Share of the cracks that have a weak clamp beside them."""
    temperature: bool = False
    slenderness: bool = False
    model_error: bool = True
    """The ways in which a solid strays from the beam model."""
    detectable_at: float = 0.0
    """A crack must stand out of this noise too, beside that of its own reading."""


CLASS_TEST = Variability((CLASS_NOISE, CLASS_NOISE), clamp=0.4, temperature=True, slenderness=True)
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


def compliance_at(beam: Member, depths: Any) -> Floats:
    return crack_spring(beam, 0.5).compliance(depths * beam.section_at(0.5).height)


def exact_rfs(beam: Member, positions: Floats, compliances: Floats) -> Floats:
    """(cases, MODES) shifts of a uniform beam for (cases, cracks) positions and compliances."""
    coupling, axial, _ = crack_spring(beam, 0.5).companions(compliances)
    springs = np.stack([compliances, coupling, coupling, axial], -1).reshape(*positions.shape, 2, 2)
    responses = [Modes(beam).response_to_crack(), axial_response(beam)]
    return cracked_rfs(responses, positions, springs)[0][:, :MODES]


def scaled_count(usual: int, effort: float) -> int:
    """Even, so that twins stay whole."""
    return 2 * max(round(usual * effort / 2), 150)


def joined(parts: Sequence[Scenarios]) -> Scenarios:
    names = [field.name for field in fields(Scenarios)]
    return Scenarios(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))


def labelled(
    beam: Member, reach: float, rfs: Floats, positions: Floats, depths: Floats
) -> Scenarios:
    """Readings with known answers. A NaN position is DS0, or DS4 where it has a depth."""
    features = Features(beam, reach)
    crack_classes = 1 + np.digitize(depths, CLASS_DEPTHS)
    return Scenarios(
        rfs,
        np.minimum(positions, 2 * reach - positions),
        depths,
        severity_of(compliance_at(beam, depths)),
        np.where(np.isnan(positions), 4 * (depths > 0), crack_classes),
        *features.for_regressors(rfs),
        features.for_voters(rfs),
    )


def simulate(
    beam: Member,
    reach: float,
    positions: Floats,
    depths: Floats,
    variability: Variability,
    rng: np.random.Generator,
) -> tuple[Scenarios, Flags]:
    """Readings of these cracks, and which of them are detectable."""
    cases = len(positions)
    is_loose = (rng.random(cases) < variability.clamp) & bool(beam.clamps)
    # A root face freed to some depth opens on one side only: half a crack's compliance.
    roots = is_loose * compliance_at(beam, rng.uniform(*CLAMP_DEPTHS, cases)) / 2
    built = as_built(beam, rng) if variability.model_error else beam
    joints, springs = np.c_[np.zeros(cases), positions], np.c_[roots, compliance_at(beam, depths)]
    drops = _some_missing(-np.log1p(-exact_rfs(built, joints, springs)), variability, rng)
    clamp_alone = np.where(np.isnan(drops), np.nan, _root_drops(built, roots))

    noise = _log_uniform(variability.noise, cases, rng)
    # A weak clamp is a little uneven itself, and hides a crack that is less so.
    floor = np.maximum(
        DETECTABLE * np.maximum(noise, variability.detectable_at), 2 * _unevenness(clamp_alone)
    )
    is_detectable = _unevenness(drops - clamp_alone) >= floor
    if variability.model_error:
        drops += _crack_error(drops, rng) + clamp_alone * _clamp_error(cases, rng)
    rfs = _measured(drops, noise, variability, rng)
    return labelled(beam, reach, rfs, positions, depths), is_detectable


def draw_cracks(
    family: Family, variability: Variability, count: int, rng: np.random.Generator
) -> Scenarios:
    """Detectable cracks. Rows 2k and 2k + 1 are twins: one place, another depth and setting."""
    parts: list[Scenarios] = []
    while (drawn := sum(map(len, parts))) < count:
        if len(parts) > 20 and drawn < 4 * len(parts):
            raise InputError("this beam is so slender that hardly a crack rises above the noise")
        beam = family.draw(rng) if variability.slenderness else family.typical
        positions = rng.uniform(0.003, 0.997, _PER_BEAM // 2).repeat(2)
        depths = rng.uniform(*DEPTHS, _PER_BEAM)
        cracks, keep = simulate(beam, family.coverage.reach, positions, depths, variability, rng)
        parts.append(cracks[keep.reshape(-1, 2).all(axis=1).repeat(2)])
    return joined(parts)[:count]


def draw_states(
    family: Family, variability: Variability, count: int, rng: np.random.Generator
) -> Scenarios:
    """About a fifth each of intact beams and loose clamps, and the rest cracks."""
    parts = [draw_cracks(family, variability, count * 3 // 5, rng)]
    cases = _PER_BEAM // 5
    while sum(map(len, parts)) < count:
        beam = family.draw(rng) if variability.slenderness else family.typical
        is_loose = np.arange(cases) % 2
        sizes = is_loose * _log_uniform(_ROOT_DROPS, cases, rng)
        # Other supports have no root, and there DS4 is any uniform drop.
        drops = _root_drops(beam, compliance_of(sizes)) if beam.clamps else sizes[:, None]
        drops = _some_missing(drops * (1 + _clamp_error(cases, rng)), variability, rng)
        rfs = _measured(drops, _log_uniform(variability.noise, cases, rng), variability, rng)
        depths = np.where(
            is_loose,
            crack_spring(beam, 0.5).size_mm(compliance_of(sizes)) / beam.section_at(0.5).height,
            np.nan,
        )
        parts.append(labelled(beam, family.coverage.reach, rfs, np.full(cases, np.nan), depths))
    return joined(parts)[rng.permutation(count)]


def _root_drops(beam: Member, compliances: Floats) -> Floats:
    """(cases, MODES) for a spring at the root alone."""
    drops, is_loose = np.zeros((len(compliances), MODES)), compliances > 0
    if is_loose.any():
        springs = compliances[is_loose, None]
        drops[is_loose] = -np.log1p(-exact_rfs(beam, np.zeros_like(springs), springs))
    return drops


def _unevenness(drops: Floats) -> Floats:
    """Length of each row's drops less their mean, over the modes seen."""
    return np.sqrt(np.nanvar(drops, axis=1) * np.isfinite(drops).sum(axis=1))


def _crack_error(drops: Floats, rng: np.random.Generator) -> Floats:
    """A little on every mode, more on those that move most, and now and then much on one."""
    own = drops - np.nanmin(drops, axis=1, keepdims=True)
    span = np.nanmax(own, axis=1, keepdims=True)
    usual = _MODEL_ERROR * rng.uniform(0, 2, span.shape) * np.hypot(own, 0.3 * span)
    is_odd = rng.random(drops.shape) < 0.005
    return np.where(is_odd, 0.1 * span, usual) * rng.normal(size=drops.shape)


def _clamp_error(cases: int, rng: np.random.Generator) -> Floats:
    """A real clamp is no ideal spring: it lowers high and low modes by slightly unlike amounts."""
    return rng.normal(0, _MODEL_ERROR, (cases, 1)) * np.linspace(-1, 1, MODES)


def _some_missing(drops: Floats, variability: Variability, rng: np.random.Generator) -> Floats:
    cases = len(drops)
    lacking = rng.choice(len(variability.missing), (cases, 1), p=variability.missing)
    # A third of the time the highest modes go, as with a slow sensor; otherwise any do.
    order = np.where(rng.random((cases, 1)) < 1 / 3, -np.arange(MODES), rng.random(drops.shape))
    return np.where(order.argsort().argsort() < lacking, np.nan, drops)


def _log_uniform(bounds: tuple[float, float], cases: int, rng: np.random.Generator) -> Floats:
    low, high = np.log(bounds)
    return np.exp(rng.uniform(low, high, cases))


def _measured(
    drops: Floats, noise: Floats, variability: Variability, rng: np.random.Generator
) -> Floats:
    """(cases, MODES) RFS for drops in the logarithm of each frequency."""
    drift = variability.temperature * rng.uniform(-_DRIFT, _DRIFT, (len(drops), 1))
    return -np.expm1(-drops - drift - noise[:, None] * rng.normal(size=drops.shape))
