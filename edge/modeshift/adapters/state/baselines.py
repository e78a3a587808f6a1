"""Every baseline of a beam, one numbered JSON file each. The highest number is in force."""

from contextlib import suppress
from pathlib import Path

import msgspec

from modeshift.adapters.state.atomic import write_atomically
from modeshift.beam import Beam
from modeshift.diagnosis.baseline import Baseline, StoredBaseline
from modeshift.errors import BaselineError


class BaselineStore:
    def __init__(self, state_dir: Path, beam: Beam) -> None:
        self._beam = beam
        self._folder = state_dir / "baselines" / beam.name

    def numbers(self) -> list[int]:
        stems = (path.stem for path in self._folder.glob("*.json"))
        return sorted(int(stem) for stem in stems if stem.isdecimal())

    def read(self, number: int) -> Baseline:
        path = self._path(number)
        try:
            content = path.read_bytes()
            if (first := msgspec.json.decode(content, type=StoredBaseline)).format == 1:
                from modeshift.diagnosis.calibration import upgraded

                return upgraded(first)
            return msgspec.json.decode(content, type=Baseline)
        except FileNotFoundError:
            raise BaselineError(f"{self._beam.name} has no baseline {number}") from None
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise BaselineError(
                f"baseline {path} is damaged or from a newer release ({error}); restore another "
                "with modeshift baselines, or run modeshift calibrate"
            ) from error

    def load(self, number: int) -> Baseline:
        """As `read`, but only if it was taken for the beam as it is now configured."""
        baseline = self.read(number)
        if differences := baseline.differences(self._beam.member):
            raise BaselineError(
                f"baseline {number} of {self._beam.name} was taken for other geometry "
                f"({'; '.join(differences)}); correct the configuration or run modeshift calibrate"
            )
        return baseline

    def current(self) -> Baseline | None:
        numbers = self.numbers()
        return self.load(numbers[-1]) if numbers else None

    def latest_readable(self) -> Baseline | None:
        """Whatever geometry it was taken for."""
        for number in reversed(self.numbers()):
            with suppress(BaselineError):
                return self.read(number)
        return None

    def required(self) -> Baseline:
        if (baseline := self.current()) is None:
            raise BaselineError(f"{self._beam.name} has no baseline: run modeshift calibrate")
        return baseline

    def add(self, baseline: Baseline) -> int:
        """Put `baseline` in force, keeping those before it. Returns its number."""
        number = max(self.numbers(), default=0) + 1
        write_atomically(self._path(number), msgspec.json.format(msgspec.json.encode(baseline)))
        return number

    def _path(self, number: int) -> Path:
        return self._folder / f"{number:04d}.json"
