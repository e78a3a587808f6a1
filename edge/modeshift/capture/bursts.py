"""Samples that a chip took evenly, but that were stamped in bursts as its FIFO was read.

A clock coarser than the samples looks the same. Only the last stamp of each burst says when a
sample was taken, so the times come from a line through those.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from modeshift.arrays import Floats
from modeshift.capture.ticks import usual_limit

_NEIGHBOURS = 5
"""A late read is made up for within this many bursts, and a loss never is."""
_PREDICTOR_ORDER = 12
_WANDER_BURSTS = 32


def unburst(stamps_s: Floats, values: Floats, slots: Floats) -> tuple[Floats, float] | None:
    """True times, and the relative standard error of their rate; None unless these are bursts.

    `values` is (n, axes). `slots` numbers the samples, counting those known to be missing.
    """
    ends = _burst_ends(stamps_s, values)
    if ends is None:
        return None
    slots = slots.astype(float)
    ends_s = stamps_s[ends] - stamps_s[ends[0]]
    for end, lost in _losses(ends, slots[ends], ends_s):
        slots[end + 1 :] += lost
    centred = slots[ends] - slots[ends].mean()
    period_s = float(centred @ ends_s / (centred @ centred))
    late = (ends_s - ends_s.mean()) / period_s - centred
    # Even a prompt read comes at any moment within one period.
    sigma = max(float(late.std()), 12**-0.5) / float(np.linalg.norm(centred))
    slots += _wander(slots, ends, late)
    return np.maximum.accumulate(slots - slots[0]) * period_s, sigma


def _burst_ends(stamps_s: Floats, values: Floats) -> NDArray[np.intp] | None:
    steps_s = np.diff(stamps_s)
    ordered_s = np.sort(steps_s.clip(max=usual_limit(steps_s)))
    elapsed_s = np.cumsum(ordered_s)
    # A quarter of the time passes in steps of this length or more.
    pause_s = ordered_s[np.searchsorted(elapsed_s, 0.75 * elapsed_s[-1])]
    ends = np.flatnonzero(steps_s > pause_s / 3)
    if np.mean(steps_s < 0.02 * ordered_s.mean()) > 0.01:  # Samples share their stamps.
        return ends if len(ends) > 1 else None
    has_pauses = pause_s > 3 * ordered_s[len(ordered_s) // 2] and len(ends) > _NEIGHBOURS
    return ends if has_pauses and _runs_on(values, ends) else None


def _runs_on(values: Floats, ends: NDArray[np.intp]) -> bool:
    """Whether the motion carries on across the pauses. A logger that stalls has the same stamps.

    Each sample is predicted from those before it, which fails just after a real pause.
    """
    signal = np.nan_to_num(values - np.nanmedian(values[:4096], axis=0))
    signal = signal[:, signal.std(axis=0).argmax()]
    start = max(0, min(int(np.abs(signal).argmax()), len(signal) - 1024))
    loud = signal[start : start + 4096]
    if len(loud) < 8 * _PREDICTOR_ORDER:
        return False
    windows = sliding_window_view(loud, _PREDICTOR_ORDER + 1)
    before, after = windows[:, :-1], windows[:, -1]
    errors = np.abs(after - before @ np.linalg.lstsq(before, after, rcond=None)[0])
    is_first = np.isin(np.arange(len(errors)) + start + _PREDICTOR_ORDER - 1, ends)
    return bool(is_first.any() and np.median(errors[is_first]) <= 2.5 * np.median(errors))


def _losses(ends: NDArray[np.intp], slots: Floats, ends_s: Floats) -> list[tuple[int, float]]:
    """The rows after which samples went missing, and how many. The stamps stay late after each."""
    if len(ends) < 2 * _NEIGHBOURS:
        return []
    lag = _NEIGHBOURS - 1
    period_s = np.median((ends_s[lag:] - ends_s[:-lag]) / (slots[lag:] - slots[:-lag]))
    late, sizes = ends_s / period_s - slots, np.diff(slots)
    steps, size = np.diff(late), float(np.median(sizes))
    least = max(2.0, size / 2, 6 * float(np.median(np.abs(steps))))
    is_loss = steps > least
    for k in np.flatnonzero(is_loss):
        before, after = late[max(0, k - lag) : k + 1], late[k + 1 : k + 1 + _NEIGHBOURS]
        is_loss[k] = after.min() - np.median(before) > least
    # One slope through all the stretches between losses gives the offset of each.
    stretch = np.append(0, np.cumsum(is_loss))
    mean_slot, mean_s = (np.bincount(stretch, x) / np.bincount(stretch) for x in (slots, ends_s))
    centred = slots - mean_slot[stretch]
    if not centred.any():
        return []
    lost = np.diff(mean_s * (centred @ centred) / (centred @ ends_s) - mean_slot)
    if np.mean(sizes == size) > 0.9:  # Bursts of one size are mostly lost whole.
        whole = size * np.round(lost / size)
        lost = np.where(np.abs(lost - whole) < size / 4, whole, lost)
    return list(zip(ends[:-1][is_loss].tolist(), lost.round().clip(0).tolist(), strict=True))


def _wander(slots: Floats, ends: NDArray[np.intp], late: Floats) -> Floats | float:
    """How far a polled sensor strayed from the line, in samples, if by more than its stamps do."""
    groups = len(ends) // _WANDER_BURSTS
    if groups < 3:
        return 0.0
    where, mean = (
        x[: groups * _WANDER_BURSTS].reshape(groups, -1).mean(axis=1) for x in (slots[ends], late)
    )
    by_chance = np.diff(late).std() / np.sqrt(2 * _WANDER_BURSTS)
    is_real = np.ptp(mean) > 1.5 and mean.std() > 3 * by_chance
    return np.interp(slots, where, mean) if is_real else 0.0
