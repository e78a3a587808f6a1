"""From a source of cases to a verified bundle."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from modeshift.adapters.bundles.beam_models import KIND, Conditioned
from modeshift.adapters.bundles.manifest import FORMAT
from modeshift.diagnosis.features import CANDIDATES
from modeshift_trainer.cases import Cases
from modeshift_trainer.ensemble import fit_ensemble
from modeshift_trainer.export import write_bundle
from modeshift_trainer.gate import Draw, GateError, errors_of, pass_gate
from modeshift_trainer.lcnr.network import for_one_reading, train_lcnr
from modeshift_trainer.lcnr.quantise import Precision, quantise
from modeshift_trainer.lcnr.training import EPOCHS, Epoch
from modeshift_trainer.lowering.estimators import lower
from modeshift_trainer.user_table import mixed_in
from modeshift_trainer.variability import FIELD, scaled_count

PRECISION: Precision = "float16"
_QUANTISATION_LOSS = 1e-4
"""Most that quantisation may add to the median position error, over the length."""

Log = Callable[[str], None]


class Trained(NamedTuple):
    files: dict[str, bytes]
    scores: dict[str, Any]


def train_models(
    draw: Draw, seed: int, effort: float, log: Log, measured: Cases | None = None
) -> Trained:
    """`effort` scales the number of cases and of steps. `measured` joins the training set."""
    rng = np.random.default_rng(seed)
    log("Drawing readings of known cracks")
    validation = draw(FIELD, scaled_count(2000, effort), rng)
    train = draw(FIELD, scaled_count(30_000, effort), rng)
    train = mixed_in(train, measured) if measured else train
    epochs: list[Epoch] = []

    def note(epoch: Epoch) -> None:
        epochs.append(epoch)
        log(
            f"  epoch {epoch.number:2}/{EPOCHS}  satisfiability {epoch.satisfiability:.4f} "
            f"(held out {epoch.test_satisfiability:.4f})  "
            f"RMSE {epoch.rmse:.4f} (held out {epoch.test_rmse:.4f}) of the length"
        )

    log("Training the LCNR")
    network = for_one_reading(train_lcnr(train, validation, round(8000 * effort), seed, note))
    log("Fitting the forests")
    forest = fit_ensemble(train, validation, seed)

    log(f"Exporting the LCNR and the {forest.name} to TFLite")
    files = {
        "lcnr": quantise(network, PRECISION),
        "ensemble": lower(forest.estimator, batch=CANDIDATES),
    }
    exact, rounded = (
        float(np.median(errors_of(files | {"lcnr": lcnr}, validation)["lcnr"].position))
        for lcnr in (quantise(network, "float32"), files["lcnr"])
    )
    if not rounded - exact < _QUANTISATION_LOSS:
        raise GateError(
            f"no bundle was written, as quantisation costs {rounded - exact:.2%} of the length"
        )
    scores = {
        "lcnr": {
            "precision": PRECISION,
            "quantisation_loss": rounded - exact,
            "epochs": [epoch._asdict() for epoch in epochs],
        },
        "ensemble": {"kind": forest.name, "validation_mse": forest.errors},
    }
    return Trained(files, scores)


def build_bundle(
    draw: Draw, folder: Path, seed: int, effort: float, log: Log, measured: Cases | None = None
) -> None:
    """Train for beams, run the exported files through the gate, and only then write them."""
    files, scores = train_models(draw, seed, effort, log, measured)
    log("Running the gate")
    # The gate's cases come from a stream of their own, which training has never seen.
    scores["gate"] = pass_gate(files, draw, np.random.default_rng([seed, 1]))
    save(Trained(files, scores), Conditioned(), folder, seed, log)


def save(trained: Trained, details: object, folder: Path, seed: int, log: Log) -> None:
    files, scores = trained
    write_bundle(folder, KIND, files, seed=seed, details=details, scores=scores, format=FORMAT)
    log(f"Wrote {folder} ({sum(map(len, files.values())) / 1e6:.2f} MB)")
