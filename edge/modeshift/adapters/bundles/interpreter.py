"""One TFLite model, run by whichever runtime this machine has."""

import threading
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from modeshift.arrays import Floats
from modeshift.errors import BundleError


class _Loaded(NamedTuple):
    interpreter: Any
    source: int
    sink: int
    shape: tuple[int, ...]


class Model:
    """A model with one float32 (batch, features) input and one output. Loaded on first use."""

    def __init__(self, content: bytes, name: str = "model") -> None:
        self.content = content
        self.name = name
        self._lock = threading.Lock()

    @property
    def width(self) -> int:
        """Features in a row."""
        return self._loaded.shape[1]

    def __call__(self, features: ArrayLike) -> Floats:
        """(rows, outputs) for (rows, features), however many rows the model takes at a time."""
        rows = np.asarray(features, dtype=np.float32)
        batch, width = self._loaded.shape
        if rows.ndim != 2 or rows.shape[1] != width:
            raise BundleError(f"{self.name} takes rows of {width} features, not {rows.shape}")
        if len(rows) == batch:
            return self._invoke(rows).astype(np.float64)
        padded = np.zeros((len(rows) // batch + 1, batch, width), dtype=np.float32)
        padded.reshape(-1, width)[: len(rows)] = rows
        return np.concatenate([self._invoke(part) for part in padded], dtype=float)[: len(rows)]

    def _invoke(self, rows: Any) -> Any:
        interpreter, source, sink, _ = self._loaded
        # Beams share a model, and an interpreter has one set of tensors.
        with self._lock:
            interpreter.set_tensor(source, rows)
            interpreter.invoke()
            return interpreter.get_tensor(sink)

    @cached_property
    def _loaded(self) -> _Loaded:
        try:
            from ai_edge_litert import interpreter as runtime
        except ModuleNotFoundError:
            from tflite_runtime import interpreter as runtime

        try:
            # XNNPACK announces itself on standard error, and copies the weights.
            kernels = runtime.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
            interpreter = runtime.Interpreter(
                model_content=self.content, num_threads=1, experimental_op_resolver_type=kernels
            )
            interpreter.allocate_tensors()
            (source,), (sink,) = interpreter.get_input_details(), interpreter.get_output_details()
        except (ValueError, RuntimeError) as error:
            raise BundleError(f"{self.name} cannot be loaded: {error}") from error
        return _Loaded(interpreter, source["index"], sink["index"], tuple(source["shape"].tolist()))
