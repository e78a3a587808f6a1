"""Gradient ascent on satisfiability."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from modeshift_trainer.backend import Tensor, keras, tf

EPOCHS = 20
_LEARNING_RATE = 4e-3
_SHARPNESS = (3.0, 30.0)
"""Equality starts lenient, so that a far miss still has a gradient, and ends strict."""


class Epoch(NamedTuple):
    """RMSE is of the position, over the length."""

    number: int
    satisfiability: float
    rmse: float
    test_satisfiability: float
    test_rmse: float


Judge = Callable[[Any, list[Tensor], Tensor], tuple[Tensor, Tensor]]
"""From a network, a batch of each column and a sharpness, to the truth and the position errors."""


def maximise(
    architecture: Callable[[], Any],
    judge: Judge,
    train: Sequence[Any],
    test: Sequence[Any],
    *,
    batch: int,
    steps: int,
    seed: int,
    on_epoch: Callable[[Epoch], None] | None = None,
) -> Any:
    """A Keras network after `steps` batches. Rows 2k and 2k + 1 of the columns stay together."""
    keras.utils.set_random_seed(seed)
    network, rng = architecture(), np.random.default_rng(seed)
    per_epoch = max(steps // EPOCHS, 1)
    total = per_epoch * EPOCHS
    rate = keras.optimizers.schedules.CosineDecay(
        0.0, total - total // 30, warmup_target=_LEARNING_RATE, warmup_steps=total // 30
    )
    optimizer = keras.optimizers.Adam(rate, beta_2=0.99)
    optimizer.build(network.trainable_variables)

    def ascend(columns: list[Tensor], batches: Tensor, sharpness: Tensor) -> None:
        def step(index: Tensor) -> tuple[Tensor]:
            rows = [tf.gather(column, batches[index]) for column in columns]
            with tf.GradientTape() as tape:
                loss = 1 - judge(network, rows, sharpness)[0]
            optimizer.apply(tape.gradient(loss, network.trainable_variables))
            return (index + 1,)

        tf.while_loop(lambda index: index < per_epoch, step, (0,))

    def score(*columns: Tensor) -> tuple[Tensor, Tensor]:
        truth, errors = judge(network, list(columns), _SHARPNESS[1])
        return truth, tf.sqrt(tf.reduce_mean(errors**2))

    compiled_ascend = tf.function(ascend, jit_compile=True, autograph=False)
    compiled_score = tf.function(score, autograph=False)
    columns = _columns(train)
    watched = [_columns(part, min(len(part[0]) // 2 * 2, 2000)) for part in (train, test)]
    for number, sharpness in enumerate(np.geomspace(*_SHARPNESS, EPOCHS), start=1):
        twins = 2 * rng.integers(len(train[0]) // 2, size=(per_epoch, batch // 2, 1)) + [0, 1]
        compiled_ascend(columns, twins.reshape(per_epoch, -1), tf.constant(sharpness, tf.float32))
        if on_epoch:
            on_epoch(Epoch(number, *(float(x) for part in watched for x in compiled_score(*part))))
    return network


def _columns(arrays: Sequence[Any], rows: int | None = None) -> list[Tensor]:
    return [tf.constant(array[:rows], tf.float32) for array in arrays]
