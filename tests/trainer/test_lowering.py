"""A lowered estimator answers as scikit-learn does."""

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier, VotingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor

from modeshift.adapters.bundles.interpreter import Model
from modeshift_trainer.lowering.estimators import lower
from modeshift_trainer.regressors import five_regressors

TRAIN, TEST = np.random.default_rng(0).normal(3, [1, 5, 0.1], (2, 300, 3)).astype(np.float32)
TARGET = 50 * np.sin(TRAIN[:, 0]) + TRAIN[:, 1] * TRAIN[:, 2]


def test_regressors_and_their_weighted_mean():
    members = five_regressors(seed=0, trees=8)
    mean = VotingRegressor(list(members.items()), weights=[1, 2, 3, 4, 5]).fit(TRAIN, TARGET)
    fitted = [*mean.estimators_, mean]
    expected = np.transpose([each.predict(TEST) for each in fitted])
    found = Model(lower(*fitted))(TEST)
    np.testing.assert_allclose(found, expected, atol=5e-5 * np.ptp(TARGET))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("edges", [[10], [-20, 10, 40]])
def test_classifiers_in_batches(edges):
    classifiers = [
        KNeighborsClassifier(),
        CalibratedClassifierCV(SVC(), ensemble=False),
        RandomForestClassifier(8, min_samples_leaf=3, random_state=0),
        BaggingClassifier(n_estimators=8, max_features=2, random_state=0),
        MLPClassifier((8, 8), max_iter=20, random_state=0),
        SVC(),
    ]
    labels = np.digitize(TARGET, edges)
    fitted = [make_pipeline(StandardScaler(), each).fit(TRAIN, labels) for each in classifiers]
    expected = [each.predict_proba(TEST) for each in fitted[:-1]]
    expected = np.column_stack([*expected, fitted[-1].decision_function(TEST)])
    np.testing.assert_allclose(Model(lower(*fitted, batch=64))(TEST), expected, atol=1e-4)


def test_a_threshold_between_neighbouring_floats_keeps_its_branch():
    values = np.float32(1000) + np.arange(16, dtype=np.float32)[:, None] * np.spacing(
        np.float32(1e3)
    )
    tree = DecisionTreeRegressor().fit(values, np.arange(16) % 2)
    np.testing.assert_allclose(Model(lower(tree))(values)[:, 0], np.arange(16) % 2, atol=1e-4)


def test_an_unknown_estimator_is_named():
    with pytest.raises(TypeError, match="LinearRegression"):
        lower(LinearRegression().fit(TRAIN, TARGET))
