"""Four classifiers of the damage class, and their hard and soft votes."""

import warnings
from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier, VotingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.frozen import FrozenEstimator
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from modeshift.arrays import Floats
from modeshift_trainer.studies.paper.scenarios import Scenarios

_MOST_ROWS = {"KNN": 2000, "SVM": 4000}
"""These two keep their rows, and visit each one for every reading."""


def fit_voters(train: Scenarios, validation: Scenarios, seed: int) -> Any:
    """A soft vote in which each classifier weighs as much as its validation accuracy."""
    voters = {
        "KNN": KNeighborsClassifier(5),
        "SVM": CalibratedClassifierCV(SVC(C=100.0, gamma=0.5), cv=3, ensemble=False),
        "random forest": RandomForestClassifier(
            12, max_depth=12, max_leaf_nodes=400, max_features=0.5, random_state=seed
        ),
        "MLP": MLPClassifier(
            (48, 48),
            alpha=1e-5,
            batch_size=min(512, len(train)),
            learning_rate_init=3e-3,
            max_iter=120,
            n_iter_no_change=30,
            random_state=seed,
        ),
    }
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for name, voter in voters.items():
            rows = train[: _MOST_ROWS.get(name)]
            voter.fit(rows.voter_inputs, rows.classes)

    held_out = validation.voter_inputs, validation.classes
    accuracies = np.array([voter.score(*held_out) for voter in voters.values()])
    members = [(name, FrozenEstimator(voter)) for name, voter in voters.items()]
    weights = accuracies / accuracies.sum()
    return VotingClassifier(members, voting="soft", weights=weights).fit(*held_out)


def hard_vote(soft_vote: Any, inputs: Floats) -> Floats:
    """(rows, classes) share of the same classifiers that choose each class."""
    ballots = [voter.predict(inputs)[:, None] for voter in soft_vote.estimators_]
    return np.mean(np.equal(ballots, soft_vote.classes_), axis=0)
