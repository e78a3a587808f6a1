"""The ways in which a real sensor on a real solid strays from a model's drops."""

from dataclasses import dataclass

import numpy as np

from modeshift.arrays import MODES, Floats

DEPTHS = (0.04, 0.70)
"""Of simulated cracks, over the section's height."""
USUAL_NOISE = 1e-4
DETECTABLE = 6.0
"""A crack counts when its shifts, less their mean, have a length of this many noise deviations."""

DRIFT = 3e-4
"""What 2 K of error in the temperature compensation does to steel."""
MODEL_ERROR = 0.01


@dataclass(frozen=True)
class Variability:
    """What differs between scenarios, beside the crack."""

    noise: tuple[float, float] = (1e-6, 1e-6)
    """Least and greatest RFS noise."""
    missing: tuple[float, ...] = (1.0,)
    """Shares of the scenarios that lack no mode, one mode, two modes and so on."""
    clamp: float = 0.0
    """Share of the cracks that have a weak clamp beside them."""
    temperature: bool = False
    weather: float = 0.0
    """Share that have unmeasured warmth, a coating or a change of tension beside them."""
    wild: float = 0.0
    """Share in which one mode is far off."""
    slenderness: bool = False
    """For the studies, whose networks know one kind of beam."""
    model_error: bool = True
    """The ways in which a solid strays from the beam model."""
    detectable_at: float = 0.0
    """A crack must stand out of this noise too, beside that of its own reading."""


MISSING = (0.6, 0.15, 0.2, 0.03, 0.015, 0.005)
FIELD = Variability((1e-6, 3e-4), MISSING, clamp=0.25, temperature=True, weather=0.3, wild=0.15)
"""What bundles are trained on."""


def scaled_count(usual: int, effort: float) -> int:
    """Even, so that twins stay whole."""
    return 2 * max(round(usual * effort / 2), 150)


def unevenness(drops: Floats) -> Floats:
    """Length of each row's drops less their mean, over the modes seen."""
    return np.sqrt(np.nanvar(drops, axis=1) * np.isfinite(drops).sum(axis=1))


def crack_error(drops: Floats, rng: np.random.Generator) -> Floats:
    """A little on every mode, more on those that move most, and now and then much on one."""
    own = drops - np.nanmin(drops, axis=1, keepdims=True)
    span = np.nanmax(own, axis=1, keepdims=True)
    usual = MODEL_ERROR * rng.uniform(0, 2, span.shape) * np.hypot(own, 0.3 * span)
    is_odd = rng.random(drops.shape) < 0.005
    return np.where(is_odd, 0.1 * span, usual) * rng.normal(size=drops.shape)


def some_missing(drops: Floats, variability: Variability, rng: np.random.Generator) -> Floats:
    cases = len(drops)
    lacking = rng.choice(len(variability.missing), (cases, 1), p=variability.missing)
    # A third of the time the highest modes go, as with a slow sensor; otherwise any do.
    order = np.where(rng.random((cases, 1)) < 1 / 3, -np.arange(MODES), rng.random(drops.shape))
    return np.where(order.argsort().argsort() < lacking, np.nan, drops)


def log_uniform(bounds: tuple[float, float], cases: int, rng: np.random.Generator) -> Floats:
    low, high = np.log(bounds)
    return np.exp(rng.uniform(low, high, cases))
