"""The LCNR: a Conv1D along the member, and the axioms that it is trained to make true."""

from collections.abc import Callable
from typing import Any

from modeshift.diagnosis.features import COLUMNS, PLACES, SIZE, SIZE_SCALE, SLIDE
from modeshift_trainer.backend import Tensor, keras, tf
from modeshift_trainer.cases import Cases
from modeshift_trainer.lcnr.training import Epoch, maximise
from modeshift_trainer.logic import equal, exists, forall, satisfiability

layers = keras.layers

_BATCH = 32
_POSITION_SHARPNESS, _SIZE_SHARPNESS = 10.0, 0.4
"""Factors that leave equality at 1/e for 0.3 % of the length and 8 % of the size, in the end."""


def along_the_member() -> Any:
    """From (cases, PLACES, COLUMNS) to the three outputs of `crack_from` at each place."""
    rows = keras.Input((PLACES, COLUMNS))
    x = layers.Conv1D(16, 1, activation="relu")(rows)
    x = layers.Conv1D(16, 3, padding="same", activation="relu")(x)
    x = layers.Conv1D(16, 1, activation="relu")(x)
    return keras.Model(rows, layers.Conv1D(3, 1, kernel_initializer="zeros")(x))


def for_one_reading(network: Any) -> Any:
    """The same from (PLACES, COLUMNS), which is how the node calls a model."""
    rows = keras.Input((COLUMNS,), batch_size=PLACES)
    outputs = network(keras.ops.reshape(rows, (1, PLACES, COLUMNS)))
    return keras.Model(rows, keras.ops.reshape(outputs, (PLACES, 3)))


def train_lcnr(
    train: Cases, test: Cases, steps: int, seed: int, on_epoch: Callable[[Epoch], None]
) -> Any:
    sets = [
        (part.rows, part.positions, part.log_sizes, part.is_symmetric) for part in (train, test)
    ]
    return maximise(
        along_the_member, _judge, *sets, batch=_BATCH, steps=steps, seed=seed, on_epoch=on_epoch
    )


def _judge(network: Any, columns: list[Tensor], sharpness: Tensor) -> tuple[Tensor, Tensor]:
    """For all cracks there is a place, the one chosen, that gives its position; and its size."""
    rows, true_positions, true_log_sizes, is_symmetric = columns
    scores, slides, factors = tf.unstack(network(rows), axis=-1)
    positions = (tf.range(PLACES, dtype=tf.float32) + rows[..., SLIDE] + slides) / (PLACES - 1)
    mirrored = tf.minimum(positions, 1 - positions)
    positions = tf.where(is_symmetric[:, None] > 0, mirrored, positions)
    log_sizes = SIZE_SCALE * rows[..., SIZE] + factors

    def matches(found: Tensor, true: Tensor, factor: float) -> Tensor:
        return equal(found[..., None], true[:, None, None], sharpness=factor * sharpness)

    is_placed = matches(positions, true_positions, _POSITION_SHARPNESS)
    is_sized = matches(log_sizes, true_log_sizes, _SIZE_SHARPNESS)
    choices = tf.nn.softmax(scores)
    axioms = [forall(exists(truths, choices), p=1) for truths in (is_placed, is_placed * is_sized)]
    chosen = tf.gather(positions, tf.argmax(scores, axis=1), batch_dims=1)
    return satisfiability(axioms), chosen - true_positions
