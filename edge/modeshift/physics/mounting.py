"""Fits what no drawing gives to the intact frequencies of one plane of a member.

To first order a soft clamp lowers every mode alike, as a thinner section would. Only its second
order shows it, so the evidence about a clamp is far from Gaussian and is summed over a grid of
gives. At each point of that grid everything else is taken as linear, and is integrated out.
"""

import math
from contextlib import suppress
from functools import reduce

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.polynomial.chebyshev import chebfit, chebval

from modeshift.arrays import MODES, Flags, Floats
from modeshift.physics.grid import cells_of
from modeshift.physics.member import Member
from modeshift.physics.modes import BucklingError, Modes, Mounting, as_drawn

_STIFFEST, _SOFTEST = 1e-4, 0.4
"""A clamp's give is as likely to lie in one decade between these as in another."""
_STIFF_GIVE, _UNKNOWN_GIVE = 0.001, 0.025
"""A clamp of which no frequency is known is taken to be stiff, give or take 5 % of mode 1."""
_KNEE = 0.05  # Frequencies are nearly polynomials in give / (give + _KNEE).
_KNOTS = np.cos(np.linspace(np.pi, 0, 12))

_ROUGHNESS = np.array([3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2])
"""How closely a real member may follow its description, mode by mode. The data chooses."""
_USUAL, _ROUGH = 2, 3
"""The indices of a well-made member's, and of one at which no single mode steers the fit."""
_SCALE, _MASS, _PLACING, _TENSION = 0.04, 0.15, 0.003, 0.5
"""Usual errors of a drawing: of the frequencies, a mass, its place, and a stated tension."""
_LOCKED_STRAIN = 2e-4  # What assembly and weather leave in a member that is held at both ends.
_ROUNDS = 8


class FittedMounting(Struct, frozen=True):
    mounting: Mounting
    doubts: tuple[Mounting, ...]
    """Independent departures from it, of one standard deviation each."""
    misfit: float
    """RMS relative error that is left in the frequencies."""

    def shifted(self, doubt: Mounting, share: float) -> Mounting:
        return _mounting(_vector(self.mounting) + share * _vector(doubt), self.mounting)

    def is_two_sided(self, doubt: Mounting) -> bool:
        """Whether the member may as well depart the other way, where no give can be negative."""
        pairs = zip(doubt.gives, self.mounting.gives, strict=True)
        return all(1.5 * abs(departure) < give for departure, give in pairs)

    def softened(self, give: float) -> Mounting:
        return replace(self.mounting, gives=tuple(own + give for own in self.mounting.gives))


def unknown_mounting(member: Member) -> FittedMounting:
    """The member as drawn, with the doubt that no measured frequency has reduced."""
    if member.model == "learned":
        return FittedMounting(Mounting((), (), 0.0, ()), (), 0.0)
    drawn = as_drawn(member)
    sigmas = _priors(member, drawn)
    sigmas[: len(drawn.gives)] = _UNKNOWN_GIVE
    stiff = replace(drawn, gives=(_STIFF_GIVE,) * len(drawn.gives))
    return FittedMounting(stiff, _doubts(np.diag(sigmas**2), drawn), 0.0)


def fit_mounting(member: Member, plane: int, hertz: Floats, errors: Floats) -> FittedMounting:
    """`hertz` is (MODES,), NaN for a mode not seen, and `errors` is relative."""
    seen = ~np.isnan(hertz)
    drawn = as_drawn(member)
    clamps, prior = len(drawn.gives), _vector(drawn)
    gives = np.geomspace(_STIFFEST, _SOFTEST, 120 if clamps == 1 else 40)
    modes = Modes(member, plane, drawn)
    for _ in range(_ROUNDS):
        grid = np.reshape(
            np.meshgrid(*[gives] * clamps, indexing="ij"), (clamps, len(gives) ** clamps)
        ).T
        now = _vector(modes.mounting)
        slopes = _slopes(member, modes)[:, seen]
        residual = np.log(hertz / modes.frequencies_hz)[seen] + (now - prior)[clamps:] @ slopes
        sigmas = np.tile(_priors(member, drawn)[clamps:], (len(_ROUGHNESS), 1))
        # A rough member is also one whose supports may slip: by a few times its misfit.
        slips = len(drawn.slips)
        sigmas[:, :slips] = (
            6 * _ROUGHNESS.clip(_ROUGHNESS[_USUAL])[:, None] / np.abs(slopes[:slips]).max(axis=1)
        )
        spreads = sigmas[:, :, None] ** 2 * slopes
        covariances = slopes.T @ spreads + _model_error(modes)[:, seen][:, :, seen]
        covariances += np.eye(seen.sum()) * (_ROUGHNESS[:, None, None] ** 2 + errors[seen] ** 2)

        precisions = np.linalg.inv(covariances)
        gains = spreads @ precisions
        residuals = residual - _give_effects(modes, gives, seen, slopes, gains[_ROUGH])
        costs = (residuals @ precisions * residuals).sum(axis=2)
        costs += np.linalg.slogdet(covariances)[1][:, None]
        weights = np.exp((costs.min() - costs) / 2)
        weights /= weights.sum()
        estimates = np.concatenate(
            [np.broadcast_to(grid, (len(gains), *grid.shape)), residuals @ gains.swapaxes(1, 2)], 2
        )

        medians = [_median(gives, grid[:, k], weights.sum(axis=0)) for k in range(clamps)]
        level = int(weights.sum(axis=1).argmax())
        at_medians = int(np.abs(np.log(grid / medians)).sum(axis=1).argmin())
        found = np.r_[grid[at_medians], prior[clamps:] + estimates[level, at_medians, clamps:]]
        before, modes = modes, _stepped(modes, found)
        if np.ptp(np.log(modes.squares[:MODES] / before.squares[:MODES])) < 2e-3:
            likely = grid[weights.sum(axis=0) > 1e-5]
            if not clamps or 3 * len(np.unique(likely)) > len(gives) or gives[1] < 1.01 * gives[0]:
                break
            # The evidence is sharper than the grid, so look closer.
            step = (gives[1] / gives[0]) ** 2
            gives = np.geomspace(
                likely.min() / step, min(likely.max() * step, _SOFTEST), len(gives)
            )

    apart = estimates - estimates[level, at_medians]
    covariance = np.einsum("lg,lgi,lgj->ij", weights, apart, apart, optimize=True)
    covariance[clamps:, clamps:] += np.diag(sigmas[level] ** 2) - gains[level] @ spreads[level].T
    cells = np.array(modes.mounting.gives) * math.log(gives[1] / gives[0])
    covariance[:clamps, :clamps] += np.diag(cells**2 / 12)
    left = np.log(hertz / modes.frequencies_hz)[seen]
    return FittedMounting(
        modes.mounting, _doubts(covariance, drawn), float(np.sqrt(np.mean(left**2)))
    )


def _vector(mounting: Mounting) -> Floats:
    m = mounting
    moves = m.moves or (0.0,) * len(m.masses)
    return np.array([*m.gives, *m.slips, m.tension, *m.masses, *moves, math.log(m.scale)])


def _mounting(vector: Floats, like: Mounting) -> Mounting:
    ends = np.cumsum([len(like.gives), len(like.slips), 1, *[len(like.masses)] * 2])
    gives, slips, tension, masses, moves, scale = (
        tuple(part.tolist()) for part in np.split(vector, ends)
    )
    return Mounting(gives, slips, tension[0], masses, math.exp(scale[0]), moves)


def _priors(member: Member, drawn: Mounting) -> Floats:
    """Standard deviations in the order of `_vector`; zero for the supports."""
    locked = _LOCKED_STRAIN / cells_of(member).axial_compliance.mean()
    # A slender member buckles, and so sheds its load, long before it takes that strain.
    tension = _TENSION * abs(drawn.tension) or min(locked, 30.0) * member.can_hold_tension
    supports = np.zeros(len(drawn.gives) + len(drawn.slips))
    return np.r_[supports, tension, np.repeat([_MASS, _PLACING], len(drawn.masses)), _SCALE]


def _slopes(member: Member, modes: Modes) -> Floats:
    """Change of each log frequency with each entry of `_vector` after the gives."""
    masses = cells_of(member).point_masses[:, 1:]
    return -np.vstack([
        modes.drops_per_spring()[len(modes.mounting.gives) :],
        modes.drops_per_tension(),
        modes.drops_per_mass(modes.mass_places) * masses,
        modes.drops_per_move(modes.mass_places) * masses * np.c_[list(modes.mounting.masses)],
        -np.ones(MODES),
    ])  # fmt: skip


def _model_error(modes: Modes) -> Floats:
    """(roughnesses, MODES, MODES) covariance of errors that grow smoothly or in a known pattern."""
    shares = (_ROUGHNESS / _ROUGHNESS[_USUAL]).clip(1 / 3, 10.0)[:, None]
    patterns = np.stack([
        # The plate's theory is as rough on the best-made member as on a usual one.
        0.2 * shares.clip(1.0) * modes.plate_stiffening,
        0.2 * shares * modes.stoutness / (1 + modes.stoutness),
        1e-3 * shares * np.linspace(0, 1, MODES) ** 2,
    ], axis=2)  # fmt: skip
    return patterns @ patterns.swapaxes(1, 2)


def _give_effects(modes: Modes, gives: Floats, seen: Flags, slopes: Floats, gain: Floats) -> Floats:
    """(grid, modes seen) change of each log frequency with each combination of `gives`.

    A give is told from a longer or heavier member only by second-order terms, and those of the
    others cancel much of its own. So each is tried with the others moved to make up for it, by
    `gain` times the change, and their linear part, by `slopes`, is taken off again.
    """
    now, clamps = _vector(modes.mounting), len(modes.mounting.gives)

    def change(other: Modes) -> Floats:
        return np.log(other.frequencies_hz / modes.frequencies_hz)[seen]

    bent = gives / (gives + _KNEE)
    middle, half = (bent[-1] + bent[0]) / 2, (bent[-1] - bent[0]) / 2
    wanted, tables = (bent - middle) / half, [np.zeros((1, seen.sum()))]
    for clamp in range(clamps):
        knots, changes = [], []
        for knot in _KNOTS:
            trial = now.copy()
            trial[clamp] = _KNEE / (1 / (middle + half * knot) - 1)
            with suppress(BucklingError):
                other = modes.remounted(_mounting(trial, modes.mounting))
                trial[clamps:] -= gain @ change(other)
                other = _stepped(other, trial)
                changes.append(change(other) - (_vector(other.mounting) - now)[clamps:] @ slopes)
                knots.append(knot)
        values = chebval(wanted, chebfit(knots, changes, len(knots) - 1)).T
        # Beyond the last give that did not buckle the member, nothing may fit.
        values[wanted > knots[-1] + 1e-9] = 1 + np.arange(seen.sum())
        tables.append(values)
    return reduce(lambda sums, table: (sums[:, None] + table).reshape(-1, seen.sum()), tables)


def _median(gives: Floats, column: Floats, weights: Floats) -> float:
    marginal = np.bincount(gives.searchsorted(column), weights, len(gives))
    return float(gives[marginal.cumsum().searchsorted(0.5)])


def _stepped(modes: Modes, wanted: Floats) -> Modes:
    """The modes at `wanted`, or as far towards it as the member does not buckle."""
    now = _vector(modes.mounting)
    for halving in range(8):
        with suppress(BucklingError):
            mounting = _mounting(now + (wanted - now) / 2**halving, modes.mounting)
            slips = tuple(max(slip, 0.0) for slip in mounting.slips)
            masses = tuple(max(mass, 0.0) for mass in mounting.masses)
            return modes.remounted(replace(mounting, slips=slips, masses=masses))
    return modes


def _doubts(covariance: Floats, like: Mounting) -> tuple[Mounting, ...]:
    """The principal departures. The scale moves no mode's shape, and is left out."""
    covariance = covariance[:-1, :-1]
    sigmas = np.sqrt(np.maximum(np.diag(covariance), 1e-40))
    values, vectors = np.linalg.eigh(covariance / np.outer(sigmas, sigmas))
    doubts = []
    for value, vector in list(zip(values, vectors.T, strict=True))[::-1][:7]:
        if value > 0.05:
            # A give cannot be negative, so each doubt points towards softer clamps.
            sign = -1 if vector[: len(like.gives)].sum() < 0 else 1
            doubts.append(_mounting(np.r_[sign * math.sqrt(value) * sigmas * vector, 0.0], like))
    return tuple(doubts)
