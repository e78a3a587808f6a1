"""The trees: for each candidate place, how likely the crack is there, and two corrections."""

from typing import Any, NamedTuple

import numpy as np

from modeshift.arrays import Floats
from modeshift.diagnosis.features import PLACES, SIZE, SIZE_SCALE, SLIDE, SUMMARY
from modeshift_trainer.cases import Cases
from modeshift_trainer.regressors import five_regressors

_TREES, _LEAVES = 12, 600
_LEVELS = 11
"""The node walks all trees level by level, so the deepest branch sets the time."""
_NEAR = 1.5  # A candidate within this many places of the crack is the right one.


class Choice(NamedTuple):
    estimator: Any
    name: str
    errors: dict[str, float]
    """Each kind of forest's mean squared error on the validation set."""


def fit_ensemble(train: Cases, validation: Cases, seed: int) -> Choice:
    """Of the five regressors, the two forests give several outputs at once. The better is kept."""
    regressors = five_regressors(seed, _TREES, _LEAVES)
    forests = {name: regressors[name] for name in ("random forest", "extra trees")}
    forests["random forest"].set_params(max_features=0.5, max_samples=0.5)
    lessons, (inputs, targets) = _lessons(train), _lessons(validation)
    errors = {}
    for name, forest in forests.items():
        forest.set_params(max_depth=_LEVELS, min_samples_leaf=10).fit(*lessons)
        errors[name] = float(np.mean((forest.predict(inputs) - targets) ** 2))
    best = min(errors, key=errors.__getitem__)
    return Choice(forests[best], best, errors)


def _lessons(cases: Cases) -> tuple[Floats, Floats]:
    """A row for each candidate of each case. Its targets are zero where the crack is elsewhere."""
    rows = cases.rows[np.arange(len(cases))[:, None], cases.candidates, :SUMMARY].astype(float)
    places, true = cases.candidates + rows[..., SLIDE], cases.positions[:, None] * (PLACES - 1)
    is_mirrored = cases.is_symmetric[:, None] & (places > (PLACES - 1) / 2)
    slides = np.where(is_mirrored, PLACES - 1 - true, true) - places
    factors = (cases.log_sizes[:, None] - SIZE_SCALE * rows[..., SIZE]).clip(-0.5, 0.5)
    targets = np.stack([np.ones_like(slides), slides, factors], axis=-1)
    targets *= np.abs(slides)[..., None] < _NEAR
    return rows.reshape(-1, SUMMARY), targets.reshape(-1, 3)
