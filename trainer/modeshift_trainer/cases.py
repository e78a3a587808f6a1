"""Readings of known cracks on any member, as the models are shown them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np

from modeshift.arrays import MODES, Flags, Floats, Indices
from modeshift.diagnosis.evidence import MODES_TO_PLACE, drops_of
from modeshift.diagnosis.features import Places, Sight, places_of
from modeshift.diagnosis.patterns import CRACK, Patterns
from modeshift.diagnosis.signatures import Signatures, signatures_of
from modeshift.errors import InputError
from modeshift.physics.compliance import crack_spring
from modeshift.physics.member import Member
from modeshift.physics.modes import Modes, axial_response
from modeshift.physics.mounting import FittedMounting
from modeshift.physics.section import MAIN
from modeshift.physics.shifts import cracked_rfs, local_unit
from modeshift_trainer.members import Family, any_mounting, as_built
from modeshift_trainer.variability import (
    DEPTHS,
    DETECTABLE,
    DRIFT,
    Variability,
    crack_error,
    log_uniform,
    some_missing,
    unevenness,
)

_PLACES_PER_MEMBER, _DEPTHS_PER_PLACE = 25, 4
_ARC_PER_DEPTH = 0.5  # A tube cracked a third of the way round is as far gone as a bar can be.
_WEATHER, _LOOSENING = (1e-4, 8e-3), (3e-4, 2e-2)
"""Least and greatest mean drop from the weather, and from a weak clamp."""
_MODES_TO_TAME = 6  # With fewer, a wild mode cannot be told from the others.


class Example(NamedTuple):
    sight: Sight
    position: float
    compliance: float
    is_detectable: bool = True


@dataclass(frozen=True)
class Cases:
    """Arrays share their first axis. The first three are the fields of `Places`."""

    rows: Any
    candidates: Indices
    is_symmetric: Flags
    positions: Floats
    """Over the length; from the nearer end where the member is symmetric."""
    log_sizes: Floats
    """Of the compliance over the largest that the member's patterns allow."""

    @classmethod
    def of(cls, examples: Iterable[Example]) -> "Cases":
        cases = []
        for sight, position, compliance, _ in examples:
            rows, candidates, is_symmetric = places_of(sight)
            position = min(position, 1 - position) if is_symmetric else position
            log_size = np.log(compliance / sight.patterns.largest[CRACK])
            cases.append((rows.astype(np.float16), candidates, is_symmetric, position, log_size))
        return cls(*map(np.array, zip(*cases, strict=True)))

    @classmethod
    def joined(cls, parts: Sequence["Cases"]) -> "Cases":
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, rows: Any) -> "Cases":
        return Cases(*(getattr(self, field.name)[rows] for field in fields(self)))

    def places(self, case: int) -> Places:
        rows = self.rows[case].astype(float)
        return Places(rows, self.candidates[case], bool(self.is_symmetric[case]))


def draw_cases(
    family: Family, variability: Variability, count: int, rng: np.random.Generator
) -> Cases:
    """Detectable cracks, a hundred or so on each member."""

    def on_one_member() -> list[Example]:
        member = family(rng)
        positions = rng.uniform(0.003, 0.997, _PLACES_PER_MEMBER)
        depths = rng.uniform(*DEPTHS, (len(positions), _DEPTHS_PER_PLACE))
        if crack_spring(member, 0.5).is_arc:
            depths *= _ARC_PER_DEPTH
        return simulate(member, any_mounting(member, rng), positions, depths, variability, rng)

    return gathered(on_one_member, count, rng)


def gathered(batch: Callable[[], list[Example]], count: int, rng: np.random.Generator) -> Cases:
    """So many detectable examples, in a random order."""
    tried = 0
    parts: list[Cases] = []
    while (drawn := sum(map(len, parts))) < count:
        if tried > 2000 and drawn < tried / 50:
            raise InputError("hardly a crack in this member rises above the noise")
        examples = batch()
        tried += len(examples)
        if kept := [example for example in examples if example.is_detectable]:
            parts.append(Cases.of(kept))
    return Cases.joined(parts)[rng.permutation(drawn)[:count]]


def simulate(
    member: Member,
    fitted: FittedMounting,
    positions: Floats,
    depths: Floats,
    variability: Variability,
    rng: np.random.Generator,
) -> list[Example]:
    """By the exact spring model. `depths` is (positions, cracks at each), over the full size."""
    compliances, springs = [], []
    for position, shares in zip(positions.tolist(), depths, strict=True):
        spring = crack_spring(member, position)
        bending = spring.compliance(shares * spring.full_size_mm)
        coupling, axial, _ = spring.companions(bending)
        compliances.append(bending)
        springs.append(local_unit(member, position) * np.c_[bending, coupling, coupling, axial])
    positions = positions.repeat(depths.shape[1])
    mounting = as_built(fitted.mounting, rng) if variability.model_error else fitted.mounting
    responses = [Modes(member, MAIN, mounting).response_to_crack(), axial_response(member)]
    rfs = cracked_rfs(responses, positions[:, None], np.reshape(springs, (-1, 1, 2, 2)))[0]
    patterns, signatures = Patterns(member, (fitted,)), signatures_of(member, (fitted,))
    sights, is_detectable = as_read(
        drops_of(rfs[:, :MODES]), patterns, signatures, variability, rng
    )
    return list(map(Example, sights, positions, np.ravel(compliances), is_detectable))


def as_read(
    drops: Floats,
    patterns: Patterns,
    signatures: Signatures,
    variability: Variability,
    rng: np.random.Generator,
) -> tuple[list[Sight], Flags]:
    """Readings of cracks that cause (cases, MODES) `drops`, and which of them are detectable."""
    cases = len(drops)
    fewer = some_missing(drops, variability, rng)
    drops = np.where(np.isfinite(fewer).sum(axis=1, keepdims=True) < MODES_TO_PLACE, drops, fewer)
    seen, strengths = np.isfinite(drops), unevenness(drops)
    noise = log_uniform(variability.noise, cases, rng)
    sigmas = noise[:, None] * rng.lognormal(0, 0.3, drops.shape)
    harmless = _harmless(signatures, variability, cases, rng)
    floor = DETECTABLE * np.maximum(noise, variability.detectable_at)
    # The weather is a little uneven itself, and hides a crack that is less so.
    is_detectable = strengths >= np.maximum(floor, 2 * unevenness(harmless))

    if variability.model_error:
        drops = drops + crack_error(drops, rng)
    drops = drops + harmless * (1 - 2 * drops) + sigmas * rng.normal(size=drops.shape)
    is_wild = (rng.random(cases) < variability.wild) & (seen.sum(axis=1) >= _MODES_TO_TAME)
    strays = is_wild * strengths * log_uniform((0.1, 2.0), cases, rng) * rng.choice([-1, 1], cases)
    drops[np.arange(cases), rng.integers(MODES, size=cases)] += strays.clip(-0.1, 0.1)

    drift = variability.temperature * DRIFT**2 / 3
    covariances = np.where(seen, sigmas**2, 1.0)[:, None] * np.eye(MODES) + drift
    rows = zip(np.where(seen, drops, 0.0), seen, covariances, strict=True)
    return [Sight(patterns, signatures, *row) for row in rows], is_detectable


def _harmless(
    signatures: Signatures, variability: Variability, cases: int, rng: np.random.Generator
) -> Floats:
    """(cases, MODES) drops from warmth, a coating, a change of tension and a weak clamp."""
    drops = np.zeros((cases, MODES))
    drops += variability.temperature * rng.uniform(-DRIFT, DRIFT, (cases, 1))
    warmth, tension = np.ones(MODES), signatures.tension[0]
    causes = np.array([warmth, -warmth, *signatures.coatings, tension, -tension])
    sizes = (rng.random(cases) < variability.weather) * log_uniform(_WEATHER, cases, rng)
    uneven = rng.normal(1, 0.01, drops.shape)
    drops += sizes[:, None] * causes[rng.integers(len(causes), size=cases)] * uneven
    if len(signatures.clamps):
        sizes = (rng.random(cases) < variability.clamp) * log_uniform(_LOOSENING, cases, rng)
        drops += sizes[:, None] * signatures.clamps[0] / signatures.clamps[0].mean()
    return drops
