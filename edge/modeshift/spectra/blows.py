"""Where a recording was struck. Each stretch between two blows is a measurement of its own.

A hard blow shows as a lasting rise in the signal's steps. A soft one, or a nudge to a beam that
still rings, shows as a moment that the slow motion before it does not predict.
"""

import numpy as np

from modeshift.arrays import Floats
from modeshift.spectra.conditioning import MIN_SAMPLES, Signal, Singles

BLOCK_S = 0.02
RISE = 4.0
"""Rise in the energy of the steps, over anything in the last period, that marks a hard blow."""
CONTACT_BLOCKS = 30
SURPRISE = 50.0
"""Squared error of prediction, over that of the last period, that marks a soft blow."""
SAMPLES_A_PERIOD = 8
ORDER = 4
"""Earlier samples from which the slow motion is predicted."""
FAINTEST = 0.003
"""A blow or a stretch with less of the greatest energy than this is disregarded."""
FEWEST_PERIODS = 6
MOST_STRETCHES = 32


def stretches(signal: Signal, period_s: float) -> list[slice]:
    """The stretches worth measuring, in order. `period_s` is that of the lowest mode."""
    values, count = signal.values, signal.missing.size
    if signal.is_one_blow:
        return [slice(0, count)]
    period = int(min(max(period_s * signal.rate_hz, SAMPLES_A_PERIOD), count / 4))
    blows = _hard_blows(values, max(8, round(BLOCK_S * signal.rate_hz)), period)
    for before, after in _soft_blows(signal, period // SAMPLES_A_PERIOD):
        if all(abs(after - other) > period for _, other in blows):
            blows.append((before, after))
    blows.sort()
    starts, ends = [0, *(after for _, after in blows)], [*(before for before, _ in blows), count]
    found = [slice(a, b) for a, b in zip(starts, ends, strict=True) if b - a >= MIN_SAMPLES // 4]
    if len(found) < 2:
        return found or [slice(0, count)]

    lengths = np.array([part.stop - part.start for part in found])
    energies = np.array([values[:, part].var(axis=1).sum() for part in found]) * lengths
    is_loud = energies >= FAINTEST * energies.max()
    is_kept = is_loud & (lengths >= FEWEST_PERIODS * period)
    if not is_kept.any():  # blows that follow so closely are a random force
        return [slice(found[is_loud.argmax()].start, count)]
    best = np.argsort(-energies * np.sqrt(lengths) * is_kept)[:MOST_STRETCHES]
    return [found[index] for index in sorted(best) if is_kept[index]]


def _hard_blows(values: Singles, block: int, period: int) -> list[tuple[int, int]]:
    """For each blow, the last sample that is surely before it and the first that is after it."""
    steps = values[:, 1:] - values[:, :-1]
    blocks = steps[:, : steps.shape[1] // block * block].reshape(len(steps), -1, block)
    energy = np.einsum("abi,abi->b", blocks, blocks)
    if energy.size < 8:
        return []
    # One wild sample fills at most two blocks, whereas ringing lasts.
    lasting = np.minimum(np.minimum(energy[:-2], energy[1:-1]), energy[2:])
    least = max(RISE * _middle(energy), FAINTEST * lasting.max())
    memory = max(4, period // block + 1)
    rises = lasting > least
    rises[2:] &= lasting[2:] > RISE * energy[:-4]
    blows: list[tuple[int, int]] = []
    for index in rises.nonzero()[0].tolist():
        first = max(0, index - 1)
        is_new = not blows or first * block > blows[-1][1]
        if is_new and lasting[index] > RISE * energy[max(0, first - memory) : first].max(initial=0):
            near = np.abs(steps[:, first * block : (index + 2) * block]).max(axis=0)
            onset = 1 + int(np.argmax(near > 0.4 * near.max()))
            free = max(onset, _contact(energy[first:], memory) * block)
            blows.append((first * block, first * block + free))
    return blows


def _contact(energy: Floats, memory: int) -> int:
    """For how many of the blocks from a blow on the beam was still being knocked or rubbed.

    Contact ends abruptly, whereas a ring-down fades no faster in the end than it did before.
    """
    for end in range(CONTACT_BLOCKS, 4, -1):
        if end + memory < energy.size and energy[end - 2] > RISE * energy[end]:
            fading = max(1, energy[end - 4] / energy[end - 2])
            if energy[end - 4 : end - 1].min() > RISE * fading * energy[end : end + memory].max():
                return end
    return 0


def _soft_blows(signal: Signal, block: int) -> list[tuple[int, int]]:
    """As `_hard_blows`, from the sums of blocks of samples."""
    count = signal.missing.size // block
    if count < 4 * SAMPLES_A_PERIOD:
        return []
    blocks = signal.values[:, : count * block].reshape(-1, count, block)
    slow = np.einsum("abi->ab", blocks).astype(float)
    lagged = np.array([slow[:, lag : count - ORDER + lag].ravel() for lag in range(ORDER + 1)])
    past, present = lagged[:-1], lagged[-1]

    def squared_errors(trusted: Floats) -> Floats:
        normal = trusted @ past.T
        normal.flat[:: ORDER + 1] += 1e-14 * normal.trace() + 1e-30  # A pure tone needs only two.
        return (present - np.linalg.solve(normal, trusted @ present) @ past) ** 2

    squares = squared_errors(past)
    # Once more without the blows, which spoil the prediction.
    squares = squared_errors(past * (squares <= 2 * squares.sum() / squares.size))
    errors = squares.reshape(len(slow), -1).sum(axis=0)
    least = max(SURPRISE * _middle(errors), FAINTEST * (slow**2).max())
    blows: list[tuple[int, int]] = []
    for index in (errors > least).nonzero()[0].tolist():
        # A push takes a moment, so the block before this one may already hold part of it.
        earlier = errors[max(0, index - 1 - SAMPLES_A_PERIOD) : max(0, index - 1)].tolist()
        before, after = (index + ORDER - 1) * block, (index + 2 * ORDER) * block
        is_new = not blows or before > blows[-1][1]
        # Fewer earlier errors may be small by chance.
        is_surprise = (
            errors[index] * len(earlier) ** 3 > SURPRISE * sum(earlier) * SAMPLES_A_PERIOD**2
        )
        # Samples that are only guessed surprise too.
        if (
            is_new
            and is_surprise
            and signal.missing[index * block : before + 2 * block].mean() <= 0.05
        ):
            blows.append((before, after))
    return blows


def _middle(values: Floats) -> float:
    """The median, without the checks that take NumPy's longer than the sorting."""
    return float(np.sort(values)[values.size // 2])
