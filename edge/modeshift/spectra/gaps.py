"""Lost and clipped samples, filled in from the ring-downs that the other samples show."""

import numpy as np

from modeshift.arrays import Flags
from modeshift.spectra.conditioning import Singles, bridge
from modeshift.spectra.poles import Step

NEGLIGIBLE = 0.01
"""A change to the samples with less than this share of the noise's energy needs no new fit."""


def refilled(values: Singles, missing: Flags, step: Step) -> Singles | None:
    """The (channels, n) values with a better guess where they are missing, if there is one."""
    length = values.shape[1]
    near = np.flatnonzero(np.convolve(missing, [True, True, True], "same"))
    model = np.zeros_like(values)
    for channel, pole, size in zip(step.old.channels, step.old.poles, step.ring_downs, strict=True):
        if pole.imag > -1:
            model[channel, near] += 2 * (size * np.exp(2j * np.pi * pole * near / length)).real
    filled = values.copy()
    for row, fitted in zip(filled, model, strict=True):
        row[missing] = fitted[missing] + bridge(row - fitted, missing)
    change = np.sum((filled - values) ** 2) / length**2
    return filled if change > NEGLIGIBLE * np.median(step.new.noise) else None
