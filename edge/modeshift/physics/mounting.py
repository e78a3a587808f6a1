"""Fits what no drawing gives to the intact frequencies of one plane of a member.

To first order a soft clamp lowers every mode alike, as a thinner section would. Only its second
order shows it, so the evidence about a clamp is far from Gaussian and is summed over a grid of
gives. At each point of that grid everything else is linear, and is integrated out.
"""

import math
from contextlib import suppress
from functools import reduce

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from modeshift.arrays import MODES, Floats
from modeshift.physics.grid import cells_of
from modeshift.physics.member import Member
from modeshift.physics.modes import BucklingError, Modes, Mounting, as_drawn

_STIFFEST, _SOFTEST = 1e-4, 0.4
"""A clamp's give is as likely to lie in one decade between these as in another."""
_STIFF_GIVE, _UNKNOWN_GIVE = 0.001, 0.025
"""A clamp of which no frequency is known is taken to be stiff, give or take 5 % of mode 1."""
_KNEE = 0.05  # Frequencies are nearly polynomials in give / (give + _KNEE).
_KNOTS = (1 - np.cos(np.linspace(0, np.pi, 7))) / 2 * _SOFTEST / (_SOFTEST + _KNEE)

_ROUGHNESS = np.array([3e-4, 1e-3, 3e-3, 1e-2, 3e-2])
"""How closely a real member may follow its description, mode by mode. The data chooses."""
_SCALE, _MASS, _PLACING, _TENSION = 0.04, 0.15, 0.003, 0.5
"""Usual errors of a drawing: of the frequencies, a mass, its place, and a stated tension."""
_LOCKED_STRAIN = 2e-4  # What assembly and weather leave in a member that is held at both ends.
_GIVE_ERROR = 0.02  # No clamp is an ideal spring.
_ROUNDS = 8


class FittedMounting(Struct, frozen=True):
    mounting: Mounting
    doubts: tuple[Mounting, ...]
    """Independent departures from it, of one standard deviation each."""
    misfit: float
    """RMS relative error that is left in the frequencies."""

    def shifted(self, doubt: Mounting, share: float) -> Mounting:
        return _mounting(_vector(self.mounting) + share * _vector(doubt), self.mounting)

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
        residuals = residual - _give_effects(modes, gives)[:, seen]
        sigmas = np.tile(_priors(member, drawn)[clamps:], (len(_ROUGHNESS), 1))
        # A rough member is also one whose supports may slip: by a few times its misfit.
        slips = len(drawn.slips)
        sigmas[:, :slips] = 6 * _ROUGHNESS[:, None] / np.abs(slopes[:slips]).max(axis=1)
        spreads = sigmas[:, :, None] ** 2 * slopes
        covariances = slopes.T @ spreads + _model_error(member, modes)[:, seen][:, :, seen]
        covariances += np.eye(seen.sum()) * (_ROUGHNESS[:, None, None] ** 2 + errors[seen] ** 2)

        precisions = np.linalg.inv(covariances)
        costs = (residuals @ precisions * residuals).sum(axis=2)
        costs += np.linalg.slogdet(covariances)[1][:, None]
        weights = np.exp((costs.min() - costs) / 2)
        weights /= weights.sum()
        gains = spreads @ precisions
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
    covariance[:clamps, :clamps] += np.diag((_GIVE_ERROR * np.array(modes.mounting.gives)) ** 2)
    left = np.log(hertz / modes.frequencies_hz)[seen]
    return FittedMounting(
        modes.mounting, _doubts(covariance, drawn), float(np.sqrt(np.mean(left**2)))
    )


def _vector(mounting: Mounting) -> Floats:
    m = mounting
    return np.array([*m.gives, *m.slips, m.tension, *m.masses, math.log(m.scale)])


def _mounting(vector: Floats, like: Mounting) -> Mounting:
    ends = np.cumsum([len(like.gives), len(like.slips), 1, len(like.masses)])
    gives, slips, tension, masses, scale = (part.tolist() for part in np.split(vector, ends))
    return Mounting(tuple(gives), tuple(slips), tension[0], tuple(masses), math.exp(scale[0]))


def _priors(member: Member, drawn: Mounting) -> Floats:
    """Standard deviations in the order of `_vector`; zero for the supports."""
    locked = _LOCKED_STRAIN / cells_of(member).axial_compliance.mean()
    # A slender member buckles, and so sheds its load, long before it takes that strain.
    tension = _TENSION * abs(drawn.tension) or min(locked, 30.0) * member.can_hold_tension
    supports = np.zeros(len(drawn.gives) + len(drawn.slips))
    return np.r_[supports, tension, np.full(len(drawn.masses), _MASS), _SCALE]


def _slopes(member: Member, modes: Modes) -> Floats:
    """Change of each log frequency with each entry of `_vector` after the gives."""
    positions, masses = cells_of(member).point_masses.T
    return -np.vstack([
        modes.drops_per_spring()[len(modes.mounting.gives) :],
        modes.drops_per_tension(),
        modes.drops_per_mass(positions) * masses[:, None],
        -np.ones(MODES),
    ])  # fmt: skip


def _model_error(member: Member, modes: Modes) -> Floats:
    """(roughnesses, MODES, MODES) covariance of errors that grow smoothly or in a known pattern."""
    positions, masses = cells_of(member).point_masses.T
    patterns = np.vstack([
        0.2 * modes.plate_stiffening,
        0.2 * modes.stoutness / (1 + modes.stoutness),
        1e-3 * np.linspace(0, 1, MODES) ** 2,
        _PLACING * modes.drops_per_move(positions) * masses[:, None],
    ])  # fmt: skip
    return np.minimum(_ROUGHNESS / _ROUGHNESS[0], 10.0)[:, None, None] ** 2 * (
        patterns.T @ patterns
    )


def _give_effects(modes: Modes, gives: Floats) -> Floats:
    """(grid, MODES) change of each log frequency if the clamps had each combination of `gives`."""
    tables = [np.zeros((1, MODES))]
    for clamp, own in enumerate(modes.mounting.gives):
        knots, logs = [], []
        for knot in _KNOTS:
            trial = list(modes.mounting.gives)
            trial[clamp] = _KNEE * knot / (1 - knot)
            with suppress(BucklingError):
                softer = modes.remounted(replace(modes.mounting, gives=tuple(trial)))
                logs.append(np.log(softer.frequencies_hz))
                knots.append(knot)
        wanted = np.r_[own, gives] / (np.r_[own, gives] + _KNEE)
        values = np.vander(wanted, len(knots)) @ np.linalg.solve(np.vander(knots), logs)
        # Beyond the last give that did not buckle the member, nothing may fit.
        values[wanted > knots[-1] + 1e-9] = np.arange(MODES)
        tables.append(values[1:] - values[0])
    return reduce(lambda sums, table: (sums[:, None] + table).reshape(-1, MODES), tables)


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
    for value, vector in list(zip(values, vectors.T, strict=True))[::-1][:6]:
        if value > 0.05:
            # A give cannot be negative, so each doubt points towards softer clamps.
            sign = -1 if vector[: len(like.gives)].sum() < 0 else 1
            doubts.append(_mounting(np.r_[sign * math.sqrt(value) * sigmas * vector, 0.0], like))
    return tuple(doubts)
