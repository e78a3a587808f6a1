"""A structure that no beam describes, known only from its user's runs."""

from collections.abc import Callable
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from modeshift.arrays import MODES, Floats
from modeshift.physics.grid import along
from modeshift.physics.member import Member

Positive = Annotated[float, Meta(gt=0)]


class Runs(Struct, frozen=True, eq=False):
    """A smooth surface through the runs' drops, over the path and the crack's size.

    A size plays the part of a beam's compliance, and is scaled so that its severity is about the
    largest shift that a crack of that depth causes in any mode, anywhere.
    """

    length_mm: Positive
    intact_hz: Annotated[list[Positive | None], Meta(min_length=MODES, max_length=MODES)]
    depths_mm: Annotated[list[float], Meta(min_length=2)]
    sizes: list[float]
    """Of cracks of those depths. Both rise from zero."""
    terms: list[list[list[float]]]
    """(nodes, powers, MODES) drops per unit size, by powers of the size over the largest."""
    error: Annotated[float, Meta(ge=0)]
    """By how much it missed the drops of runs that were left out, over the largest of each."""
    position_stretch: Positive = 1.0
    size_stretch: Positive = 1.0
    """Factors that made the intervals hold on the runs that were held back."""

    def __post_init__(self) -> None:
        shape = np.shape(self.terms)
        if len(shape) != 3 or shape[0] < 2 or shape[2] != MODES:
            raise ValueError("`terms` has the wrong shape")
        if len(self.sizes) != len(self.depths_mm) or min(self.sizes) < 0 or self.sizes[-1] <= 0:
            raise ValueError("`sizes` does not suit `depths_mm`")

    @property
    def frequencies_hz(self) -> Floats:
        """NaN for a mode that the runs lack."""
        return np.array(self.intact_hz, dtype=float)

    def drops(self, positions: Floats, sizes: Floats) -> Floats:
        """(cracks, MODES) for positions over the length."""
        terms = along(np.array(self.terms), positions)
        powers = (sizes[:, None] / self.sizes[-1]) ** np.arange(terms.shape[1])
        return sizes[:, None] * np.einsum("cp,cpm->cm", powers, terms)


class Learned(Member, frozen=True, kw_only=True):
    """A member of `model = "learned"`, joined to its runs."""

    source: Callable[[], Runs]
    """Asked only when they are needed, since a structure is configured before it is trained."""

    @classmethod
    def of(cls, member: Member, source: Callable[[], Runs]) -> "Learned":
        return cls(**member.as_keys(), source=source)

    @property
    def runs(self) -> Runs:
        return self.source()
