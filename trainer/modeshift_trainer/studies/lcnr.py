"""The LCNR paper's studies: predicates, baselines, cross-validation and less data."""

from dataclasses import replace
from typing import Any

import numpy as np

from modeshift.arrays import MODES, Floats
from modeshift.physics.compliance import severity_of
from modeshift.physics.first_order import first_order_rfs
from modeshift_trainer.backend import Tensor, tf
from modeshift_trainer.lcnr.training import Epoch
from modeshift_trainer.logic import DISTANCES
from modeshift_trainer.members import PAPER_BEAM
from modeshift_trainer.plots import draw_lines, panels
from modeshift_trainer.studies.paper.axioms import Axiom, Batch, MatchesLabel
from modeshift_trainer.studies.paper.network import convolutional, dense, train_network
from modeshift_trainer.studies.paper.scenarios import (
    Scenarios,
    compliance_at,
    joined,
    labelled,
    simulate,
)
from modeshift_trainer.studies.study import MM, REPEATS, Study, with_range
from modeshift_trainer.tables import markdown_table
from modeshift_trainer.variability import Variability

_SCENARIOS = 36_573
_CLAMP_DEPTHS = (0.0, 0.10, 0.133, 0.167, 0.20)
_STEPS = 3000
_FOLDS = 5


def run(study: Study) -> str:
    rng = study.rng()
    everything = _paper_recipe(study.scaled(_SCENARIOS), rng)
    cut = round(0.7 * len(everything))
    train, test = everything[:cut], everything[cut:]
    return "\n\n".join(
        [
            _objectives(study, train, test, _unlike_training(rng)),
            _cross_validation(study, everything),
            _less_data(study, train, test),
        ]
    )


def _paper_recipe(count: int, rng: np.random.Generator) -> Scenarios:
    """Equation 3 without noise: depths of 4 to 64 %, and a perfect or one of four weak clamps."""
    positions, depths = rng.uniform(0.002, 0.998, count), rng.uniform(0.04, 0.64, count)
    compliances = compliance_at(PAPER_BEAM, [depths, rng.choice(_CLAMP_DEPTHS, count)])
    rfs = first_order_rfs(PAPER_BEAM, positions, *severity_of(compliances))
    return labelled(PAPER_BEAM, rfs, positions, depths)


def _unlike_training(rng: np.random.Generator) -> Scenarios:
    """The depth and places of the paper's FEM set, by the spring model with model error."""
    variability = Variability(noise=(1e-5, 1e-5), clamp=2 / 3)
    places, depths = rng.uniform(0.056, 0.946, (5, 200)), np.full(200, 0.2)
    return joined([simulate(PAPER_BEAM, at, depths, variability, rng)[0] for at in places])


def _least_squares(batch: Batch) -> Tensor:
    return 1 - tf.reduce_mean(tf.square(batch.outputs - batch.targets))


def _raw(scenarios: Scenarios) -> Scenarios:
    """The shifts themselves as inputs, scaled to about 1."""
    inputs = np.zeros_like(scenarios.regressor_inputs)
    inputs[:, :MODES] = 30 * scenarios.rfs
    return replace(scenarios, regressor_inputs=inputs)


def _misses_mm(network: Any, scenarios: Scenarios) -> Floats:
    return MM * (np.asarray(network(scenarios.regressor_inputs))[:, 0] - scenarios.positions)


def _objectives(study: Study, *sets: Scenarios) -> str:
    raw = tuple(map(_raw, sets))
    entrants: dict[str, tuple[Axiom, Any, tuple[Scenarios, ...]]] = {
        f"LCNR, {name}": (MatchesLabel(distance), convolutional, sets)
        for name, distance in DISTANCES.items()
    }
    entrants["Conv1D, least squares"] = _least_squares, convolutional, sets
    entrants["Dense, least squares"] = _least_squares, dense, sets
    entrants["LCNR, Euclidean, raw shifts"] = MatchesLabel(), convolutional, raw
    entrants["Conv1D, least squares, raw shifts"] = _least_squares, convolutional, raw

    rows, histories = [], {}
    for name, (objective, architecture, (train, test, unlike)) in entrants.items():
        study.log(name)
        figures = []
        for repeat in range(REPEATS):
            epochs: list[Epoch] = []
            network = train_network(
                objective,
                train,
                test,
                steps=study.scaled(_STEPS),
                seed=study.seed + repeat,
                architecture=architecture,
                on_epoch=epochs.append,
            )
            held_out, other = _misses_mm(network, test), _misses_mm(network, unlike)
            figures.append([np.abs(held_out).mean(), np.abs(other).mean(), other.std()])
        histories[name] = epochs
        rows.append([name, *map(with_range, np.transpose(figures).tolist())])

    _draw_history(study, histories["LCNR, Euclidean"])
    header = ["Model", "Held-out 30 %: mean, mm", "Noisy set: mean, mm", "Noisy set: deviation, mm"]
    return markdown_table(header, rows)


def _draw_history(study: Study, epochs: list[Epoch]) -> None:
    number, truth, rmse, test_truth, test_rmse = np.transpose(epochs)
    with panels(study.folder / "lcnr-training.png", columns=2) as (left, right):
        truths = {"training": truth, "held out": test_truth}
        draw_lines(left, number, truths, xlabel="epoch", ylabel="satisfiability")
        errors = {"training": MM * rmse, "held out": MM * test_rmse}
        draw_lines(right, number, errors, xlabel="epoch", ylabel="RMSE, mm", yscale="log")


def _trained(study: Study, train: Scenarios, test: Scenarios) -> Any:
    return train_network(MatchesLabel(), train, test, steps=study.scaled(_STEPS), seed=study.seed)


def _cross_validation(study: Study, everything: Scenarios) -> str:
    rows, folds = [], np.arange(len(everything)) % _FOLDS
    with panels(study.folder / "lcnr-residuals.png", columns=3, rows=2) as (*axes, last):
        for fold, panel in enumerate(axes):
            study.log(f"Fold {fold + 1} of {_FOLDS}")
            test = everything[folds == fold]
            misses = _misses_mm(_trained(study, everything[folds != fold], test), test)
            rows.append([fold + 1, *_summary(misses)])
            panel.plot(MM * test.positions, misses, ",")
            panel.set(title=f"fold {fold + 1}", xlabel="position, mm", ylabel="residual, mm")
            panel.set_yscale("symlog", linthresh=2)
            last.plot(MM * test.positions, MM * test.positions + misses, ",")
        last.set(title="all folds", xlabel="position, mm", ylabel="prediction, mm")
    return markdown_table(["Fold", "Mean, mm", "RMSE, mm", "Worst, mm"], rows)


def _less_data(study: Study, train: Scenarios, test: Scenarios) -> str:
    percents, figures = range(10, 100, 10), []
    for percent in percents:
        study.log(f"{percent} % of the data")
        part = train[: len(train) * percent // 100]
        figures.append(_summary(_misses_mm(_trained(study, part, test), test)))
    mean, rmse, _ = np.transpose(figures)
    with panels(study.folder / "lcnr-data.png") as (axes,):
        labels = {"xlabel": "share of the training set, %", "ylabel": "held-out error, mm"}
        draw_lines(
            axes, percents, {"mean": mean, "RMSE": rmse}, ylim=(0, 1.1 * max(rmse)), **labels
        )
    rows = [[percent, *row] for percent, row in zip(percents, figures, strict=True)]
    return markdown_table(["Data, %", "Mean, mm", "RMSE, mm", "Worst, mm"], rows)


def _summary(misses: Floats) -> list[float]:
    return [np.abs(misses).mean(), np.sqrt(np.mean(misses**2)), np.abs(misses).max()]
