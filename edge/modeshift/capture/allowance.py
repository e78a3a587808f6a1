"""Bounds the memory of the ambient windows of all sensors together."""

from weakref import WeakKeyDictionary

from modeshift.capture.buffer import Buffer
from modeshift.capture.plan import MAX_SAMPLES


class Allowance:
    """Recorders take turns, in the order they asked.

    A window's share comes back when its buffer is freed, whatever became of it.
    """

    def __init__(self, samples: int = 3 * MAX_SAMPLES) -> None:
        self._samples = samples
        self._shares: WeakKeyDictionary[Buffer, int] = WeakKeyDictionary()
        self._queue: WeakKeyDictionary[object, None] = WeakKeyDictionary()

    def is_turn(self, recorder: object, samples: int) -> bool:
        """Whether `recorder` may start a window now. If not, it keeps its place in the queue."""
        self._queue.setdefault(recorder)
        is_first = next(iter(self._queue)) is recorder
        return is_first and sum(self._shares.values()) + samples <= self._samples

    def take(self, recorder: object, buffer: Buffer, samples: int) -> None:
        self._shares[buffer] = samples
        self.withdraw(recorder)

    def withdraw(self, recorder: object) -> None:
        self._queue.pop(recorder, None)
