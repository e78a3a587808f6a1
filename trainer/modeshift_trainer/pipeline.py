"""From physics to a verified bundle."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from modeshift.adapters.bundles.beam_models import KIND
from modeshift.adapters.bundles.interpreter import Model
from modeshift_trainer.ensemble import Choice, fit_ensemble
from modeshift_trainer.export import write_bundle
from modeshift_trainer.family import Family
from modeshift_trainer.gate import GateError, crack_errors, pass_gate
from modeshift_trainer.lcnr.axioms import KnowledgeBase
from modeshift_trainer.lcnr.quantise import Precision, quantise
from modeshift_trainer.lcnr.training import EPOCHS, Epoch, train_network
from modeshift_trainer.lowering.estimators import lower
from modeshift_trainer.scenarios import (
    Scenarios,
    Variability,
    draw_cracks,
    draw_states,
    scaled_count,
)
from modeshift_trainer.user_table import mixed_in
from modeshift_trainer.voters import fit_voters

PRECISION: Precision = "float16"
_QUANTISATION_LOSS = 5e-4
"""Most that quantisation may add to the mean position error, over the length."""

_MISSING = (0.6, 0.15, 0.2, 0.03, 0.015, 0.005)
FIELD = Variability((1e-6, 2e-4), _MISSING, clamp=0.4, temperature=True, slenderness=True)
QUIET = Variability((1e-6, 3e-5), (0.8, 0.1, 0.1), clamp=0.4, temperature=True, slenderness=True)
"""For trees, which would spend their few leaves on memorising noise."""
STATES = Variability((2e-5, 1.5e-4), _MISSING, clamp=0.4, temperature=True, slenderness=True)

Log = Callable[[str], None]


class Trained(NamedTuple):
    """The models before export."""

    network: Any
    epochs: list[Epoch]
    ensemble: dict[str, Choice]
    vote: Any
    validation: Scenarios


def train_models(
    family: Family, seed: int, effort: float, log: Log, measured: Scenarios | None = None
) -> Trained:
    """`effort` scales the number of scenarios and of steps. `measured` joins every training set."""
    rng = np.random.default_rng(seed)

    def drawn(draw: Callable[..., Scenarios], variability: Variability, usual: int) -> Scenarios:
        return draw(family, variability, scaled_count(usual, effort), rng)

    def training(draw: Callable[..., Scenarios], variability: Variability, usual: int) -> Scenarios:
        simulated = drawn(draw, variability, usual)
        if measured is None:
            return simulated
        usable = measured[measured.is_cracked] if draw is draw_cracks else measured
        return mixed_in(simulated, usable, rng)

    epochs: list[Epoch] = []

    def note(epoch: Epoch) -> None:
        epochs.append(epoch)
        log(
            f"  epoch {epoch.number:2}/{EPOCHS}  satisfiability {epoch.satisfiability:.4f} "
            f"(held out {epoch.test_satisfiability:.4f})  "
            f"RMSE {epoch.rmse:.4f} (held out {epoch.test_rmse:.4f}) of the length"
        )

    log("Simulating cracks and training the LCNR")
    validation = drawn(draw_cracks, FIELD, 6000)
    cracks, steps = training(draw_cracks, FIELD, 100_000), round(16_000 * effort)
    network = train_network(
        KnowledgeBase(), cracks, validation, steps=steps, seed=seed, on_epoch=note
    )

    log("Fitting the five regressors")
    ensemble = fit_ensemble(training(draw_cracks, QUIET, 100_000), validation, seed)
    for target, choice in ensemble.items():
        log(f"  {target}: {' + '.join(choice.members)}")

    log("Fitting the four voters")
    states = training(draw_states, STATES, 120_000)
    vote = fit_voters(states, drawn(draw_states, STATES, 3000), seed)
    return Trained(network, epochs, ensemble, vote, validation)


def export_models(trained: Trained, family: Family, folder: Path, seed: int, log: Log) -> None:
    """Quantise, run the exported files through the gate, and only then write them."""
    log("Exporting to TFLite and running the gate")
    inputs, reach = trained.validation.regressor_inputs, family.coverage.reach
    files = {
        "lcnr": quantise(trained.network, PRECISION, inputs),
        "ensemble": lower(*(choice.estimator for choice in trained.ensemble.values())),
        "voters": lower(trained.vote),
    }
    exact, rounded = (
        float(crack_errors(model(inputs), trained.validation, reach).position.mean())
        for model in (trained.network, Model(files["lcnr"]))
    )
    if not rounded - exact < _QUANTISATION_LOSS:
        raise GateError(
            f"no bundle was written, as quantisation costs {rounded - exact:.2%} of the length"
        )
    # The gate's scenarios come from a stream of their own, which training has never seen.
    gate = pass_gate(files, family, np.random.default_rng([seed, 1]))

    scores = {
        "lcnr": {
            "precision": PRECISION,
            "quantisation_loss": rounded - exact,
            "epochs": [epoch._asdict() for epoch in trained.epochs],
        },
        "ensemble": {
            target: {"members": choice.members, "validation_mae": choice.errors}
            for target, choice in trained.ensemble.items()
        },
        "voters": dict(
            zip(trained.vote.named_estimators_, trained.vote.weights.tolist(), strict=True)
        ),
        "gate": gate,
    }
    write_bundle(folder, KIND, files, seed=seed, details=family.coverage, scores=scores)
    log(f"Wrote {folder} ({sum(map(len, files.values())) / 1e6:.2f} MB)")
