"""The trained network as a TFLite file, in one of four number formats."""

from typing import Any, Literal

import numpy as np

from modeshift.arrays import Floats
from modeshift_trainer.backend import silenced, tf

Precision = Literal["float32", "float16", "int16x8", "int8"]


def quantise(network: Any, precision: Precision, typical_inputs: Floats | None = None) -> bytes:
    """`network` has a fixed batch. Inputs and outputs stay float32.

    Integer formats need `typical_inputs`, a batch each, to set the ranges of their tensors.
    """
    converter = tf.lite.TFLiteConverter.from_keras_model(network)
    if precision != "float32":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if precision == "float16":
        converter.target_spec.supported_types = [tf.float16]
    elif precision != "float32":
        rows = np.asarray(typical_inputs, np.float32)
        converter.representative_dataset = lambda: ([row] for row in rows)
        operators = tf.lite.OpsSet
        converter.target_spec.supported_ops = [
            operators.TFLITE_BUILTINS_INT8
            if precision == "int8"
            else operators.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8
        ]
        # tflite-runtime 2.14 cannot run dense layers with a scale for each channel.
        converter._experimental_disable_per_channel_quantization_for_dense_layers = True
    with silenced():
        return converter.convert()
