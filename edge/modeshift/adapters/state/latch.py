"""The latched alarm of a beam: a file that exists until someone acknowledges it."""

from datetime import UTC, datetime
from pathlib import Path

import msgspec

from modeshift.adapters.state.atomic import write_atomically
from modeshift.diagnosis.monitor import Alarm


class Latch:
    def __init__(self, state_dir: Path, beam_name: str) -> None:
        self._path = state_dir / "alarms" / f"{beam_name}.json"

    @property
    def is_set(self) -> bool:
        return self._path.exists()

    def read(self) -> Alarm | None:
        try:
            return msgspec.json.decode(self._path.read_bytes(), type=Alarm)
        except FileNotFoundError:
            return None
        except (msgspec.DecodeError, UnicodeDecodeError):
            # Damage to the file must not pass for an acknowledgement.
            raised = datetime.fromtimestamp(self._path.stat().st_mtime, UTC)
            return Alarm(raised=raised, state="unexplained")

    def set(self, alarm: Alarm) -> None:
        write_atomically(self._path, msgspec.json.encode(alarm))

    def clear(self) -> None:
        self._path.unlink(missing_ok=True)
