"""The bundle of learned models that serves a beam."""

from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
from msgspec import Struct

from modeshift.adapters.bundles.interpreter import Model
from modeshift.adapters.bundles.manifest import MANIFEST, Bundle, read_bundle
from modeshift.arrays import Floats
from modeshift.beam import Beam
from modeshift.diagnosis.features import Features, decode_cracks
from modeshift.diagnosis.models import Models, Proposal, Proposals
from modeshift.errors import BundleError
from modeshift.physics.grid import cells_of
from modeshift.physics.member import Member, Supports

KIND = "beam"
SHIPPED = Path(__file__).parents[2] / "models"

NEGLIGIBLE_MASS = 0.005
"""Attached mass, over the beam's own, that leaves the mode shapes as good as unchanged."""


class Coverage(Struct, frozen=True):
    """The beams that a bundle was trained for."""

    supports: Supports
    slenderness: tuple[float, float]
    """Least and greatest radius of gyration over length."""
    point_masses: list[tuple[float, float]]
    features: Literal[1]
    """Version of the inputs and outputs in `diagnosis.features`."""

    @property
    def reach(self) -> float:
        """Between like supports the models give the distance from the nearer end."""
        return 1.0 if self.supports == "clamped-free" else 0.5

    def mismatch(self, beam: Member) -> str | None:
        """Why the bundle cannot serve `beam`, or None if it can."""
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


class BeamModels:
    """The LCNR, the ensemble and the soft vote, bound to one beam."""

    def __init__(
        self, beam: Member, reach: float, lcnr: Model, ensemble: Model, voters: Model
    ) -> None:
        self._beam, self._reach = beam, reach
        self._lcnr, self._ensemble, self._voters = lcnr, ensemble, voters

    @classmethod
    def of(cls, beam: Member, bundle: Bundle[Coverage]) -> "BeamModels":
        models = map(bundle.model, ("lcnr", "ensemble", "voters"))
        return cls(beam, bundle.manifest.details.reach, *models)

    def propose(self, rfs: Floats) -> Proposals:
        inputs, spread = self._features.for_regressors(rfs[None])
        outputs = np.concatenate([self._lcnr(inputs), self._ensemble(inputs)])
        positions, severities = decode_cracks(outputs, spread, self._reach)
        return Proposals(*map(Proposal, positions.tolist(), severities.tolist()))

    def classify(self, rfs: Floats) -> Floats:
        return self._voters(self._features.for_voters(rfs[None]))[0]

    @cached_property
    def _features(self) -> Features:
        return Features(self._beam, self._reach)


def trained_folder(beam: Beam, state_dir: Path) -> Path:
    """Where `modeshift-train --config` puts a beam's own bundle."""
    return state_dir / "bundles" / beam.name


def bundle_for(beam: Beam, state_dir: Path | None) -> Bundle[Coverage] | None:
    """The configured bundle, else the beam's own, else the shipped one, if it covers the beam."""
    if beam.bundle:
        bundle = read_bundle(Path(beam.bundle), KIND, Coverage)
        if reason := bundle.manifest.details.mismatch(beam.member):
            raise BundleError(
                f"{beam.bundle}: the bundle does not fit {beam.name}: {reason}; "
                "remove the `bundle` key or run modeshift-train --config"
            )
        return bundle
    own = [trained_folder(beam, state_dir)] if state_dir else []
    for folder in [*own, SHIPPED / beam.member.supports]:
        if not (folder / MANIFEST).exists():
            continue
        bundle = read_bundle(folder, KIND, Coverage)
        if bundle.manifest.details.mismatch(beam.member) is None:
            return bundle
    return None


def models_for(beam: Beam, state_dir: Path | None) -> Models | None:
    bundle = bundle_for(beam, state_dir)
    return BeamModels.of(beam.member, bundle) if bundle else None
