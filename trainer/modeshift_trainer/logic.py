"""Real Logic on tensors. A truth value lies in [0, 1]; the first axis runs over individuals.

Variables that are quantified diagonally, as inputs and their labels are, share that axis.
"""

from collections.abc import Callable
from functools import partial

from modeshift_trainer.backend import Tensor, tf

Distance = Callable[[Tensor, Tensor], Tensor]

_MARGIN = 1e-4
"""Keeps truth values off 0 and 1, where the gradients of powers vanish or explode."""

_TINY = 1e-12


def euclidean(u: Tensor, v: Tensor) -> Tensor:
    return tf.sqrt(tf.reduce_sum(tf.square(u - v), axis=-1) + _TINY)


def manhattan(u: Tensor, v: Tensor) -> Tensor:
    return tf.reduce_sum(tf.abs(u - v), axis=-1)


def minkowski(u: Tensor, v: Tensor, p: float) -> Tensor:
    return (tf.reduce_sum(tf.abs(u - v) ** p, axis=-1) + _TINY) ** (1 / p)


DISTANCES: dict[str, Distance] = {
    "Euclidean": euclidean,
    "Manhattan": manhattan,
    "Minkowski p=1": partial(minkowski, p=1.0),
    "Minkowski p=2": partial(minkowski, p=2.0),
}


def equal(u: Tensor, v: Tensor, distance: Distance = euclidean, sharpness: Tensor = 1.0) -> Tensor:
    return tf.exp(-sharpness * distance(u, v))


def forall(truths: Tensor, where: Tensor | None = None, p: float = 2.0) -> Tensor:
    """One minus the p-mean error, over the individuals that the guard `where` admits."""
    errors = (1 - (1 - _MARGIN) * truths) ** p
    admitted = tf.ones_like(errors) if where is None else tf.cast(where, errors.dtype)
    mean = tf.reduce_sum(admitted * errors) / tf.maximum(tf.reduce_sum(admitted), 1)
    return 1 - (mean + _TINY**2) ** (1 / p)


def exists(truths: Tensor, choices: Tensor) -> Tensor:
    """Over the last axis, for a witness that is chosen with the probabilities `choices`."""
    return tf.reduce_sum(choices * truths, axis=-1)


def satisfiability(axioms: list[Tensor]) -> Tensor:
    """Truth of a knowledge base: all of its axioms hold."""
    return forall(tf.stack(axioms))
