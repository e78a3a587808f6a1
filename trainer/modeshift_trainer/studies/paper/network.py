"""The paper's LCNR, a dense network of the same size to compare it with, and their training."""

from collections.abc import Callable
from typing import Any

from modeshift.arrays import MODES
from modeshift.diagnosis.uniform_features import REGRESSOR_INPUTS
from modeshift_trainer.backend import Tensor, keras
from modeshift_trainer.lcnr.training import Epoch, maximise
from modeshift_trainer.studies.paper.axioms import Axiom, Batch
from modeshift_trainer.studies.paper.scenarios import Scenarios

layers = keras.layers


def convolutional(batch: int | None = None) -> Any:
    """Conv1D along the modes; the inputs that are not modes join at the dense layers."""
    inputs = keras.Input((REGRESSOR_INPUTS,), batch_size=batch)
    x = layers.Reshape((MODES, 1))(inputs[:, :MODES])
    x = layers.Conv1D(24, 3, activation="relu")(x)
    x = layers.Conv1D(32, 3, activation="relu")(x)
    return _with_head(inputs, layers.Concatenate()([layers.Flatten()(x), inputs]))


def dense(batch: int | None = None) -> Any:
    inputs = keras.Input((REGRESSOR_INPUTS,), batch_size=batch)
    return _with_head(inputs, layers.Dense(145, activation="relu")(inputs))


def _with_head(inputs: Any, x: Any) -> Any:
    for width in (128, 64):
        x = layers.Dense(width, activation="relu")(x)
    return keras.Model(inputs, layers.Dense(2)(x))


def train_network(
    objective: Axiom,
    train: Scenarios,
    test: Scenarios,
    *,
    steps: int,
    seed: int,
    architecture: Callable[[], Any] = convolutional,
    on_epoch: Callable[[Epoch], None] | None = None,
) -> Any:
    """A Keras network that maximises `objective`."""

    def judge(network: Any, columns: list[Tensor], sharpness: Tensor) -> tuple[Tensor, Tensor]:
        inputs, targets, spreads = columns
        outputs = network(inputs)
        truth = objective(Batch(inputs, outputs, targets, spreads, sharpness))
        return truth, outputs[:, 0] - targets[:, 0]

    sets = [(part.regressor_inputs, part.targets, part.spreads) for part in (train, test)]
    return maximise(
        architecture, judge, *sets, batch=128, steps=steps, seed=seed, on_epoch=on_epoch
    )
