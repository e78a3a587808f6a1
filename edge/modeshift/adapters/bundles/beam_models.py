"""The bundle of learned models that serves a beam."""

from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct

from modeshift.adapters.bundles.interpreter import Model
from modeshift.adapters.bundles.manifest import MANIFEST, Bundle, read_bundle
from modeshift.beam import Beam
from modeshift.diagnosis.evidence import rfs_of
from modeshift.diagnosis.features import PLACES, SUMMARY, Places, Sight, crack_from, places_of
from modeshift.diagnosis.models import Models, Proposal, Proposals
from modeshift.diagnosis.patterns import CRACK
from modeshift.diagnosis.uniform_features import Features, decode_cracks
from modeshift.errors import BundleError
from modeshift.physics.compliance import compliance_of
from modeshift.physics.grid import cells_of
from modeshift.physics.learned import Learned, Runs
from modeshift.physics.member import Member, Supports

KIND = "beam"
SHIPPED = Path(__file__).parents[2] / "models"

NEGLIGIBLE_MASS = 0.005
"""Attached mass, over the beam's own, that leaves the mode shapes as good as unchanged."""

_FOR_BEAMS = "it is for beams, and holds no runs"


class Conditioned(Struct, frozen=True, tag_field="features", tag=2):
    """The models of this bundle are shown the member's own patterns with each reading."""

    runs: Runs | None = None
    """Those of a learned structure. Without them the bundle serves any beam."""

    def mismatch(self, beam: Member) -> str | None:
        """Why the bundle cannot serve `beam`, or None if it can."""
        if self.runs is None:
            return _FOR_BEAMS if beam.model == "learned" else None
        if beam.model != "learned":
            return 'it is for a structure of model = "learned"'
        if beam.length_mm != self.runs.length_mm:
            return f"it is for a path of {self.runs.length_mm:g} mm"
        return None


class UniformBeams(Struct, frozen=True, tag_field="features", tag=1):
    """The beams that a bundle of format 1 was trained for."""

    supports: Supports
    slenderness: tuple[float, float]
    """Least and greatest radius of gyration over length."""
    point_masses: list[tuple[float, float]]

    @property
    def reach(self) -> float:
        """Between like supports the models give the distance from the nearer end."""
        return 1.0 if self.supports == "clamped-free" else 0.5

    def mismatch(self, beam: Member) -> str | None:
        if beam.model == "learned":
            return _FOR_BEAMS
        if beam.supports != self.supports:
            return f"it is for a {self.supports} beam, not a {beam.supports} one"
        if beam.segment or beam.pinned_at_mm or beam.section_at(0) != beam.section_at(1):
            return "it is for a uniform beam of one span"
        low, high = self.slenderness
        if not low <= beam.slenderness <= high:
            return f"it is for a slenderness of {low:.3g} to {high:.3g}, not {beam.slenderness:.3g}"
        own, trained = cells_of(beam).point_masses.tolist(), self.point_masses
        if trained:
            alike = len(own) == len(trained) and np.allclose(own, trained, atol=NEGLIGIBLE_MASS)
        else:
            alike = sum(ratio for _, ratio in own) <= NEGLIGIBLE_MASS
        return None if alike else "it is for other attached masses"


BeamBundle = Bundle[Conditioned | UniformBeams]


class MemberModels:
    """The LCNR, which runs along the member, and the trees, which weigh a few places on it."""

    def __init__(self, lcnr: Model, ensemble: Model) -> None:
        self._lcnr, self._ensemble = lcnr, ensemble

    def propose(self, sight: Sight) -> Proposals:
        return self.answer(places_of(sight), sight.patterns.largest.item(CRACK))

    def answer(self, places: Places, largest: float) -> Proposals:
        """`largest` is the compliance by which the sizes in `places` are scaled."""
        rows, candidates, is_symmetric = places
        votes = self._ensemble(rows[candidates, :SUMMARY])
        # The trees learn no correction at a wrong place, which dilutes the mean of their leaves.
        votes[:, 1:] /= np.maximum(votes[:, :1], 0.1)
        lcnr, ensemble = (
            Proposal(min(position, 1 - position) if is_symmetric else position, size * largest)
            for position, size in (
                crack_from(rows, range(PLACES), self._lcnr(rows)),
                crack_from(rows, candidates, votes),
            )
        )
        return Proposals(lcnr, ensemble, is_symmetric)


class UniformModels:
    """Those of a bundle of format 1, which see the shifts alone."""

    def __init__(self, beam: Member, reach: float, lcnr: Model, ensemble: Model) -> None:
        self._beam, self._reach = beam, reach
        self._lcnr, self._ensemble = lcnr, ensemble

    def propose(self, sight: Sight) -> Proposals:
        rfs = np.where(sight.seen, rfs_of(sight.drops), np.nan)
        inputs, spread = self._features.for_regressors(rfs[None])
        outputs = np.concatenate([self._lcnr(inputs), self._ensemble(inputs)])
        positions, severities = decode_cracks(outputs, spread, self._reach)
        lcnr, ensemble = map(Proposal, positions.tolist(), compliance_of(severities).tolist())
        return Proposals(lcnr, ensemble, self._reach < 1)

    @cached_property
    def _features(self) -> Features:
        return Features(self._beam, self._reach)


def trained_folder(beam: Beam, state_dir: Path) -> Path:
    """Where `modeshift-train --config` puts a beam's own bundle."""
    return state_dir / "bundles" / beam.name


def read_beam_bundle(folder: Path) -> BeamBundle:
    details: Any = Conditioned | UniformBeams
    return read_bundle(folder, KIND, details)


def bundle_for(beam: Beam, state_dir: Path | None) -> BeamBundle:
    """The configured bundle, else the beam's own if it still fits, else the shipped one."""
    if beam.bundle:
        bundle = read_beam_bundle(Path(beam.bundle))
        if reason := bundle.manifest.details.mismatch(beam.member):
            raise BundleError(
                f"{beam.bundle}: the bundle does not fit {beam.name}: {reason}; "
                "remove the `bundle` key or run modeshift-train --config"
            )
        return bundle
    if state_dir and (trained_folder(beam, state_dir) / MANIFEST).exists():
        bundle = read_beam_bundle(trained_folder(beam, state_dir))
        if bundle.manifest.details.mismatch(beam.member) is None:
            return bundle
    if beam.member.model == "learned":
        raise BundleError(
            f"{beam.name} has no bundle trained for its path of {beam.member.length_mm:g} mm: run "
            "modeshift-train --config FILE --table RUNS, or name a bundle with the `bundle` key"
        )
    return read_beam_bundle(SHIPPED / KIND)


def with_runs(beam: Beam, state_dir: Path | None) -> Beam:
    """`beam`, joined to the runs in its bundle if it is a learned structure. Reads nothing yet."""
    if beam.member.model != "learned" or isinstance(beam.member, Learned):
        return beam

    @cache
    def runs() -> Runs:
        details = bundle_for(beam, state_dir).manifest.details
        assert isinstance(details, Conditioned) and details.runs
        return details.runs

    return beam.with_member(Learned.of(beam.member, runs))


def models_in(bundle: BeamBundle, member: Member) -> Models:
    details, models = bundle.manifest.details, (bundle.model("lcnr"), bundle.model("ensemble"))
    if isinstance(details, UniformBeams):
        return UniformModels(member, details.reach, *models)
    return MemberModels(*models)


def models_for(beam: Beam, state_dir: Path | None) -> Models:
    return models_in(bundle_for(beam, state_dir), beam.member)
