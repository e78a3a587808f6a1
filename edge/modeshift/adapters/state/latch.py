"""The latched alarm of a beam, and the record of who acknowledged each one."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from modeshift.adapters.state.atomic import Reserve
from modeshift.diagnosis.memory import Alarm

_UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


class Acknowledgement(Struct, frozen=True, kw_only=True):
    format: Literal[1] = 1
    time: datetime
    who: str
    note: str
    alarm: Alarm


def read_acknowledgements(state_dir: Path, beam_name: str) -> list[Acknowledgement]:
    """Every one that can be read, oldest first. `who` and `note` are a user's own text."""
    return list(Latch(state_dir, beam_name).acknowledgements())[::-1]


class Latch:
    """An alarm is a file that exists until an acknowledgement, a numbered file, replaces it."""

    def __init__(self, state_dir: Path, beam_name: str) -> None:
        self._path = state_dir / "alarms" / f"{beam_name}.json"
        self._records = state_dir / "acknowledgements" / beam_name
        self._alarm_room = Reserve(self._path.with_name(f".{beam_name}.reserve"))
        self._record_room = Reserve(self._records / ".reserve")

    @property
    def is_set(self) -> bool:
        return self.read() is not None

    def read(self) -> Alarm | None:
        try:
            alarm = msgspec.json.decode(self._path.read_bytes(), type=Alarm)
        except FileNotFoundError:
            return None
        except _UNREADABLE:
            # Damage to the file must not pass for an acknowledgement.
            raised = datetime.fromtimestamp(self._path.stat().st_mtime, UTC)
            alarm = Alarm(raised=raised, state="unexplained")
        # A crash, or the daemon updating the alarm just then, can leave the file behind.
        return None if self.is_acknowledged(alarm) else alarm

    def holds(self, alarm: Alarm) -> bool:
        """Whether the file is exactly as `set` would write it."""
        with suppress(OSError):
            return self._path.read_bytes() == msgspec.json.encode(alarm)
        return False

    def is_acknowledged(self, alarm: Alarm) -> bool:
        return any(record.alarm.raised == alarm.raised for record in self.acknowledgements())

    def set(self, alarm: Alarm) -> None:
        try:
            self._alarm_room.write(self._path, msgspec.json.encode(alarm))
        except OSError:
            # Where not even the reserve can be written, its name alone says that there is an alarm.
            if not self._path.exists():
                with suppress(OSError):
                    self._alarm_room.path.rename(self._path)
            raise

    def hold_room(self) -> None:
        """Reserve what the next alarm and its acknowledgement need on the disk."""
        self._alarm_room.hold()
        self._record_room.hold()

    def acknowledge(self, record: Acknowledgement) -> None:
        stems = (path.stem for path in self._records.glob("*.json"))
        number = max((int(stem) for stem in stems if stem.isdecimal()), default=0) + 1
        path = self._records / f"{number:06d}.json"
        self._record_room.write(path, msgspec.json.format(msgspec.json.encode(record)))
        with suppress(FileNotFoundError):
            self._path.unlink()

    def acknowledgements(self) -> Iterator[Acknowledgement]:
        """Newest first."""
        for path in sorted(self._records.glob("[0-9]*.json"), reverse=True):
            with suppress(FileNotFoundError, *_UNREADABLE):
                yield msgspec.json.decode(path.read_bytes(), type=Acknowledgement)
