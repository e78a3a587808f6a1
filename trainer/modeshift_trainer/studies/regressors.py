"""The plate paper's five regressors, set to place a crack in a beam, over a noise sweep."""

from typing import Any

import numpy as np

from modeshift.arrays import Floats
from modeshift_trainer.members import PAPER_BEAM
from modeshift_trainer.metrics import regression_scores
from modeshift_trainer.plots import draw_lines, panels
from modeshift_trainer.regressors import ForestMedian, five_regressors
from modeshift_trainer.studies.paper.scenarios import QUIET, draw_cracks, simulate
from modeshift_trainer.studies.study import MM, Study
from modeshift_trainer.tables import markdown_table
from modeshift_trainer.variability import Variability

_NOISES = (1e-6, 1e-5, 3e-5, 1e-4, 3e-4)
_TABLED = (1e-5, 1e-4)
_CLASSES_MM = np.arange(25, 1000, 50)
_TREES, _LEAVES, _LEVELS = 15, 3000, 19
_FORESTS = ("random forest", "extra trees")
_MOST_ROWS = {"SVR": 3000, "gradient boosting": 10_000}
"""These two take too long on more."""


def run(study: Study) -> str:
    rng, cases = study.rng(), study.scaled(2000)
    train = draw_cracks(QUIET, study.scaled(100_000), rng)
    train = train[rng.permutation(len(train))]
    models = _fit_candidates(train.regressor_inputs, train.positions, study.seed)

    positions, depths = rng.uniform(0.05, 0.92, cases), rng.uniform(0.2, 0.64, cases)
    scores = {}
    for noise in _NOISES:
        study.log(f"Noise {noise:g}")
        variability = Variability(noise=(noise, noise), clamp=0.4)
        # The same cracks and model errors at every level, so that only the noise differs.
        test, _ = simulate(PAPER_BEAM, positions, depths, variability, study.rng())
        for name, model in models.items():
            found_mm = MM * model.predict(test.regressor_inputs)
            scores[name, noise] = regression_scores(MM * positions, found_mm, _CLASSES_MM)

    with panels(study.folder / "regressors.png", columns=2, rows=2) as axes:
        labels = ("MAE, mm", "RMSE, mm", "R2", "nearest-class accuracy")
        for index, (panel, label) in enumerate(zip(axes, labels, strict=True)):
            lines = {name: [scores[name, noise][index] for noise in _NOISES] for name in models}
            draw_lines(panel, _NOISES, lines, xscale="log", xlabel="RFS noise", ylabel=label)
    rows = [
        [f"{noise:g}", name, mae, rmse, f"{r2:.4f}", f"{100 * accuracy:.1f}"]
        for (name, noise), (mae, rmse, r2, accuracy) in scores.items()
        if noise in _TABLED
    ]
    return markdown_table(["Noise", "Regressor", "MAE, mm", "RMSE, mm", "R2", "Class, %"], rows)


def _fit_candidates(inputs: Floats, targets: Floats, seed: int) -> dict[str, Any]:
    """The five regressors, and each forest again as the median of its trees."""
    models = five_regressors(seed, _TREES, _LEAVES)
    # The inputs are already scaled, and the two that are not the pattern should stay small.
    models["SVR"].set_params(
        regressor__standardscaler="passthrough", regressor__svr__gamma=2.0, regressor__svr__C=3.0
    )
    models["random forest"].set_params(max_depth=_LEVELS, max_features=0.4, min_samples_leaf=2)
    models["extra trees"].set_params(max_depth=_LEVELS, min_samples_leaf=2)
    models["gradient boosting"].set_params(max_depth=7, max_features=0.4, subsample=0.5)
    for name, model in models.items():
        rows = slice(_MOST_ROWS.get(name))
        model.fit(inputs[rows], targets[rows])
    return models | {f"{name}, median": ForestMedian(models[name]) for name in _FORESTS}
