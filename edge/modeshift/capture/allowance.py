"""Bounds the memory of the ambient windows of all sensors together."""

from weakref import WeakKeyDictionary, WeakSet

from modeshift.capture.buffer import Buffer


class Allowance:
    """Recorders take turns, in the order they asked.

    A window's place comes free with its buffer, whatever became of that.
    """

    def __init__(self) -> None:
        self._windows: WeakSet[Buffer] = WeakSet()
        self._queue: WeakKeyDictionary[object, None] = WeakKeyDictionary()

    def is_turn(self, recorder: object, at_once: int) -> bool:
        """Whether `recorder` may start a window now. If not, it keeps its place in the queue."""
        self._queue.setdefault(recorder)
        return len(self._windows) < at_once and next(iter(self._queue)) is recorder

    def take(self, recorder: object, buffer: Buffer) -> None:
        self._windows.add(buffer)
        self.withdraw(recorder)

    def withdraw(self, recorder: object) -> None:
        self._queue.pop(recorder, None)
