"""What is stored with a beam's reports so that a restart changes nothing."""

import time
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Raw, Struct

from modeshift.adapters.history.queries import read_checkpoint
from modeshift.adapters.state.latch import Latch
from modeshift.diagnosis.memory import Alarm, Memory
from modeshift.errors import StateError

NO_MEMORY = Raw(b"null")
UNREADABLE = (StateError, msgspec.DecodeError, ValueError, RecursionError)


class Moment(Struct, frozen=True):
    """By the wall clock, and by one that cannot jump but starts again at each boot."""

    time: datetime
    boot: str = ""
    steady_s: float = 0.0

    @classmethod
    def now(cls) -> "Moment":
        return cls(datetime.now(UTC), _boot(), time.monotonic())

    def seconds_since(self, earlier: "Moment | None") -> float | None:
        """None unless the steady clock can tell."""
        is_known = earlier and earlier.boot == self.boot and earlier.steady_s <= self.steady_s
        return self.steady_s - earlier.steady_s if earlier and is_known else None

    def age_of(self, earlier: "Moment | None") -> float | None:
        """Across a boot by the wall clock: None if that lies, as when a Pi boots into the past."""
        if (seconds := self.seconds_since(earlier)) is not None or earlier is None:
            return seconds
        seconds = (self.time - earlier.time).total_seconds()
        return seconds if seconds >= 0 else None


class Checkpoint(Struct, frozen=True, kw_only=True):
    format: Literal[1] = 1
    alarm: Alarm | None = None
    last_reading: Moment | None = None
    watched: Moment | None = None
    """The last verdict, or else when the wait for the first one began."""
    memory: Raw = NO_MEMORY
    """The monitor's, decoded apart so that the alarm outlives a memory that cannot be read."""

    def decoded_memory(self) -> Memory | None:
        return msgspec.json.decode(self.memory, type=Memory | None)


def load_checkpoint(state_dir: Path, beam: str) -> Checkpoint | None:
    """Raises one of `UNREADABLE`."""
    stored = read_checkpoint(state_dir, beam)
    return msgspec.json.decode(stored, type=Checkpoint) if stored else None


def open_alarm(latch: Latch, known: Alarm | None) -> Alarm | None:
    """Only an acknowledgement closes the alarm `known` to the daemon, whatever befell the latch."""
    return known if known and not latch.is_acknowledged(known) else latch.read()


@cache
def _boot() -> str:
    with suppress(OSError):
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return f"unknown, process of {time.time()}"
