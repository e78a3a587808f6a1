"""The classifiers of the two inspection papers, and the check that precedes a bundle."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from modeshift.adapters.bundles.interpreter import Model
from modeshift.arrays import Floats
from modeshift.errors import BundleError
from modeshift_trainer.metrics import DetectionScores


def bagged_trees(seed: int, trees: int) -> Any:
    """Z-scores, then Gini trees on bootstrap samples.

    Each split tries the root of the number of features: all 200,704 of a tensor would take hours.
    """
    forest = RandomForestClassifier(trees, random_state=seed)
    return make_pipeline(StandardScaler(), forest)


def gaussian_svm() -> Any:
    return make_pipeline(StandardScaler(), SVC(C=10.0))


def percentages(scores: DetectionScores) -> str:
    return " / ".join(f"{100 * share:.1f}" for share in scores)


def verified_model(
    estimator: Any, rows: ArrayLike, expected: Floats, tolerance: float, batch: int = 1
) -> Model:
    """`estimator` in TFLite, once its last output is seen to be `expected` on `rows`."""
    from modeshift_trainer.lowering.estimators import lower

    model = Model(lower(estimator, batch=batch))
    error = np.abs(model(rows)[:, -1] - expected).max()
    if not error <= tolerance:
        raise BundleError(f"the TFLite model differs from the one trained by {error:.3g}")
    return model
