"""The drop of each mode for a crack, or for an added mass, at each place along a member.

A change of size a at x lowers a mode by d = a ((1/2 - d) own(x) + d others(x)), where `own` is
that mode's share there and `others` the answer of all other modes at the measured frequency. So
once the drops are measured they are linear in the size, and the fit needs no eigenproblem.
"""

from functools import cached_property, lru_cache

import numpy as np

from modeshift.arrays import MODES, Floats, Indices
from modeshift.physics.compliance import crack_spring
from modeshift.physics.grid import GRID, along, cells_of
from modeshift.physics.learned import Learned
from modeshift.physics.member import Member
from modeshift.physics.modes import AXIAL_MODES, BENDING_MODES, Modes, axial_response
from modeshift.physics.mounting import FittedMounting
from modeshift.physics.section import MAIN, SIDE

CRACK, MASS = 0, 1
"""The two kinds of change. A crack's size is its compliance, and a mass is in units of `grid`."""

HEAVIEST = 0.25
"""The largest added mass that is considered, over the member's own."""

_OWN = np.eye(MODES, BENDING_MODES + 1, dtype=bool)
_OTHER_PLANE = np.roll(np.arange(2 * MODES), MODES)
_DOUBT_STEP = 0.3
_SOFTER = 0.002


class Patterns:
    """Per-mode axes run over the modes of each plane that the mountings cover."""

    has_pairs = True
    """Whether `of_pairs` can say what two changes do together."""

    def __init__(self, member: Member, mountings: tuple[FittedMounting, ...]) -> None:
        self.member, self._mountings = member, mountings
        self.planes, self.clamps = len(mountings), member.clamps
        self.cells = cells = cells_of(member)
        self._local = [along(cells.bending_compliance[plane], GRID) for plane in range(self.planes)]
        self._modes = [Modes(member, plane, m.mounting) for plane, m in enumerate(mountings)]
        self._responses = [
            [modes.response_to_crack() for modes in self._modes],
            [modes.response_to_mass() for modes in self._modes],
        ]
        self.squares = np.array([modes.squares for modes in self._modes])
        # A last, infinitely slow mode stands for the static part of the answer.
        self._all_squares = np.c_[self.squares, np.zeros(self.planes)][:, None]
        self._own_squares = self.squares[:, :MODES, None]
        self._shares = np.array([
            [np.vstack([r.shares.T**2, r.static_between(GRID, GRID)]) for r in responses]
            for responses in self._responses
        ])  # fmt: skip
        self._shares[CRACK] *= np.array(self._local)[:, None]

        ends = [crack_spring(member, end) for end in (0.05, 0.95)]
        self.mass_g = member.mass_g
        heaviest = HEAVIEST * self.mass_g / cells.unit_g
        per_give = self._modes[MAIN].drops_per_spring()[: len(member.clamps)]
        self.drop_per_give = float(per_give.sum(axis=0).mean())
        self.largest = np.array([max(spring.softest for spring in ends), heaviest])
        self.shapes = {sizes.section(0.0).shape for _, _, sizes in member.stretches}
        self.is_round = member.is_round
        self.misfits = np.repeat([mounting.misfit for mounting in mountings], MODES)
        self.is_two_sided = np.array(
            [each.is_two_sided(doubt) for each in mountings for doubt in each.doubts], dtype=bool
        )
        """For each of the `doubts` after the first."""
        self.axial = axial_response(member)
        # A clamp that gives in bending gives along the axis too, as a further length would.
        self.give = sum(mountings[MAIN].mounting.gives)
        scale = mountings[MAIN].mounting.scale * (1 + self.give)
        either = np.r_[self.axial.squares, axial_response(member, True).squares]
        self.axial_ratios = self.squares[:, :MODES].reshape(-1, 1) * scale**2 / either
        """Each bending mode's squared frequency over each axial mode's, and then over each that
        there would be if a pin that is taken to slide did not."""

    def table(self, kind: int, drops: Floats, step: int = 1) -> Floats:
        """(modes, nodes) drops per unit size, exact for the change that causes `drops`."""
        tables = self._weights(drops) @ self._shares[kind, :, :, ::step]
        return tables.reshape(len(drops), -1)

    def tables(self, drops: Floats, step: int) -> Floats:
        """The `table` of each kind, for (2, modes) drops."""
        return (self._weights(drops) @ self._shares[..., ::step]).reshape(*drops.shape, -1)

    def near(self, kinds: Indices, drops: Floats, nodes: Indices) -> Floats:
        """The same as (cases, modes, nodes), for (cases, nodes) nodes and (cases, modes) drops."""
        shares = self._shares[kinds[:, None], :, :, nodes].transpose(0, 2, 3, 1)
        return (self._weights(drops) @ shares).reshape(*drops.shape, -1)

    def of_pairs(
        self, kind: int, drops: Floats, positions: Floats, sizes: Floats, factors: Floats
    ) -> Floats:
        """(cases, modes) drops of two changes at once. `factors` scales their sizes by plane."""
        parts = []
        weights = self._weights(drops)[..., :-1]
        for plane, response in enumerate(self._responses[kind]):
            own = drops[plane * MODES : (plane + 1) * MODES]
            shares = along(response.shares, positions)
            strength = sizes * factors[plane]
            if kind == CRACK:
                strength = strength * along(self._local[plane], positions)
            first, second = [0, 1, 0], [0, 1, 1]
            products = shares[:, first] * shares[:, second]
            static = response.static_between(positions[:, first], positions[:, second])
            others = products @ np.where(_OWN[:, :-1], 0.0, weights[plane]).T / _nonzero(own)
            (a, b, c) = (static[..., None] - others).swapaxes(0, 1)
            a, b = a + 1 / strength[:, :1], b + 1 / strength[:, 1:]
            aa, bb, ab = products[..., :MODES].swapaxes(0, 1)
            parts.append((0.5 - own) * (aa * b + bb * a - 2 * ab * c) / (a * b - c * c))
        return np.concatenate(parts, axis=1)

    def couplings(self, position: float, compliance: float, drops: Floats) -> tuple[Floats, float]:
        """How the member's resistance to stretching alters a one-sided crack's effect on each mode.

        Also the crack's compliance at right angles to itself, over its own.
        """
        spring = crack_spring(self.member, position)
        coupling, axial, across = map(float, spring.companions(compliance))
        ratios = self.axial_ratios[:, :AXIAL_MODES] * (1 - 2 * drops[:, None])
        node = round(position * (len(GRID) - 1))
        dynamic = ratios / _nonzero(ratios - 1) @ self.axial.shares[node] ** 2
        resistance = (self.axial.static[node // 10, node // 10] + dynamic) * self._local[MAIN][node]
        factors = 1 - coupling**2 / compliance * resistance / (1 + axial * resistance)
        stiffer = spring.section.inertia(SIDE) / spring.section.inertia(MAIN)
        return factors.clip(0.2, 3.0), across / compliance * stiffer

    @cached_property
    def shears(self) -> Floats:
        """(modes, nodes) drops per unit compliance as shear slides a tube's crack along itself.

        The shear flows round the wall, so it works on a crack that lies across its own plane.
        """
        radii = np.sqrt(2 * along(self.cells.rotary_inertia[MAIN] / self.cells.mass, GRID))
        forces = [
            np.gradient(modes.curvature_shares[:, :MODES], GRID, axis=0) for modes in self._modes
        ]
        return np.hstack(forces).T ** 2 * radii**2 * self._local[MAIN] / 2 * ("tube" in self.shapes)

    @cached_property
    def doubts(self) -> Floats:
        """(nodes, 1 + doubts, modes) how a shallow crack's pattern changes with the mounting.

        The first is for a unit more give in every clamp. The others are of one standard
        deviation each, in one plane.
        """
        width = self.planes * MODES
        changes = [np.zeros((len(GRID), width))]
        for plane, fitted in enumerate(self._mountings):
            modes, own = self._modes[plane], slice(plane * MODES, (plane + 1) * MODES)
            steps = [(fitted.softened(_SOFTER), _SOFTER)]
            steps += [(fitted.shifted(doubt, _DOUBT_STEP), _DOUBT_STEP) for doubt in fitted.doubts]
            for index, (mounting, step) in enumerate(steps):
                squares = modes.remounted(mounting).curvature_shares[:, :MODES] ** 2
                change = squares - modes.curvature_shares[:, :MODES] ** 2
                if index:
                    changes.append(np.zeros_like(changes[0]))
                changes[-1 if index else 0][:, own] = (
                    change * self._local[plane][:, None] / 2 / step
                )
        return np.stack(changes, axis=1).astype(np.float32)

    def _weights(self, drops: Floats) -> Floats:
        """(..., planes, MODES, BENDING_MODES + 1) the weight of each mode's share."""
        own = np.minimum(drops, 0.45).reshape(*drops.shape[:-1], self.planes, MODES, 1)
        measured = self._own_squares * (1 - 2 * own)
        return np.where(_OWN, 0.5 - own, own * measured / (self._all_squares - measured + 1e-9))


def pair_sums(drops: Floats) -> Floats:
    """Each of the (..., 2 * MODES) drops, plus that of the same mode in the other plane."""
    return drops + drops[..., _OTHER_PLANE]


def _nonzero(values: Floats) -> Floats:
    return values + 1e-30


@lru_cache(maxsize=8)
def patterns_of(member: Member, mountings: tuple[FittedMounting, ...]) -> Patterns:
    """Built when a beam first shows a change, and kept for few, as each takes about a megabyte."""
    if isinstance(member, Learned):
        from modeshift.diagnosis.learned import RunPatterns  # It builds on this module.

        return RunPatterns(member, mountings)
    return Patterns(member, mountings)
