"""The Python API. The commands call the same functions, with readings from files or a sensor."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec
from msgspec.structs import replace
from numpy.typing import ArrayLike

from modeshift import arguments
from modeshift.adapters.bundles.beam_models import models_for, with_runs
from modeshift.adapters.state.baselines import BaselineStore
from modeshift.arrays import MODES, Floats
from modeshift.beam import Beam, validated
from modeshift.config import load_config
from modeshift.diagnosis import baseline as stored
from modeshift.diagnosis.diagnose import Diagnoser
from modeshift.diagnosis.report import Crack, Report, Size
from modeshift.errors import InputError
from modeshift.measurements import Reading
from modeshift.physics.compliance import crack_spring
from modeshift.physics.grid import check_is_beam
from modeshift.physics.member import Member
from modeshift.physics.shifts import Cut, both_planes_hz

if TYPE_CHECKING:  # What only one function needs is imported there, so that the others start soon.
    from modeshift.spectra.results import ModeEstimate

OnRefusal = Callable[[int, InputError], None]
"""Takes the index of a reading that cannot be of this beam, and why."""


class Baseline:
    """A beam, and what is known of it intact. `calibrate` and `load_baseline` make one."""

    def __init__(
        self, beam: Beam, record: stored.Baseline, state_dir: Path | None = None, outliers: int = 0
    ) -> None:
        self.beam, self.record, self._state_dir = beam, record, state_dir
        self.outliers = outliers
        """Frequencies that calibration left out as wild."""

    @property
    def frequencies_hz(self) -> Floats:
        """Eight, with NaN for a mode not seen."""
        return self.record.measured_hz[:MODES]

    @property
    def side_frequencies_hz(self) -> Floats | None:
        return self.record.measured_hz[MODES:] if self.record.side_modes else None

    @property
    def cracks(self) -> list[Crack]:
        """Those that were carried over from the baseline before."""
        return self.record.carried.cracks if self.record.carried else []

    @property
    def findings(self) -> list[str]:
        """What calibration found out about the member, in words."""
        from modeshift.diagnosis.matching import findings

        return findings(self.record.beam, self.record.mountings)

    @property
    def advice(self) -> list[str]:
        """What this baseline leaves the diagnosis unable to see."""
        from modeshift.diagnosis.advice import blind_spots

        return blind_spots(self.record)

    @property
    def smallest_visible(self) -> Size | None:
        """The least crack that one reading like its own shows over most of the length."""
        thermal, hertz = self.record.thermal, self.record.per_mode("frequency_hz")
        side_hz = hertz[MODES:] if self.record.side_modes else None
        reading = Reading(
            hertz[:MODES], side_hz=side_hz, temperature_c=thermal.reference_c if thermal else None
        )
        return self._alone.judge(reading, self.record.time).smallest_visible

    def save(self, config: str | PathLike[str] = "modeshift.toml") -> int:
        """Put it in force for the beam of its name in this configuration. Returns its number."""
        node = load_config(Path(config))
        beam = node.beam(self.beam.name)
        if differences := self.record.differences(beam.member):
            raise InputError(f"{config} describes another {beam.name}: {'; '.join(differences)}")
        return BaselineStore(node.state_dir, beam).add(self.record)

    def diagnoser(self) -> Diagnoser:
        """A new one, since a monitor teaches its own what it learns."""
        return Diagnoser(self.beam, self.record, models_for(self.beam, self._state_dir))

    @cached_property
    def _alone(self) -> Diagnoser:
        return self.diagnoser()


class Frequencies(NamedTuple):
    """Eight in each plane."""

    frequencies_hz: Floats
    side_frequencies_hz: Floats


def calibrate(
    beam: Beam,
    rows: ArrayLike,
    *,
    side_rows: ArrayLike | None = None,
    temperature_c: ArrayLike | None = None,
    times: Sequence[datetime] | None = None,
    note: str = "",
    before: Baseline | None = None,
) -> Baseline:
    """The baseline from `rows`: (readings, modes) frequencies in Hz, None or NaN where not seen.

    Any crack that they show against the baseline `before` is carried over.
    """
    readings = arguments.to_readings(rows, side_rows, temperature_c, times)
    record = None if before is None else arguments.of_kind(before, Baseline, "before").record
    note = arguments.of_kind(note, str, "note")
    return calibrate_readings(arguments.of_kind(beam, Beam, "beam"), readings, note, record)


def calibrate_readings(
    beam: Beam,
    readings: Sequence[Reading],
    note: str,
    before: stored.Baseline | None,
    state_dir: Path | None = None,
) -> Baseline:
    from modeshift.diagnosis import calibration, carrying

    beam = with_runs(beam, state_dir)
    record, outliers = calibration.calibrate(readings, beam, datetime.now(UTC), note)
    if before is not None:
        record = carrying.with_known_damage(beam, record, before)
    return Baseline(beam, record, state_dir, outliers)


def load_baseline(
    config: str | PathLike[str] = "modeshift.toml", beam: str | None = None
) -> Baseline:
    """The baseline in force for the named beam, or the only one, of a configuration."""
    node = load_config(Path(config))
    chosen = node.beam(beam)
    return Baseline(chosen, BaselineStore(node.state_dir, chosen).required(), node.state_dir)


def locate(
    baseline: Baseline,
    frequencies_hz: ArrayLike,
    *,
    side_hz: ArrayLike | None = None,
    temperature_c: float | None = None,
    time: datetime | None = None,
) -> Report:
    """The report on one reading, judged alone. It may hold fewer modes than the baseline."""
    (reading,) = arguments.to_readings(frequencies_hz, side_hz, temperature_c, [time], dimensions=1)
    return arguments.of_kind(baseline, Baseline, "baseline")._alone.judge(
        reading, datetime.now(UTC)
    )


def replay(
    baseline: Baseline,
    rows: ArrayLike,
    *,
    side_rows: ArrayLike | None = None,
    temperature_c: ArrayLike | None = None,
    times: Sequence[datetime] | None = None,
    on_refusal: OnRefusal | None = None,
) -> list[Report]:
    """The reports that the daemon would make on these readings, with its alarm.

    Without `times` they count as an hour apart. A reading that cannot be of this beam raises an
    error, unless `on_refusal` is there to be told.
    """
    readings = arguments.to_readings(rows, side_rows, temperature_c, times)
    diagnoser = arguments.of_kind(baseline, Baseline, "baseline").diagnoser()
    return list(judge_readings(diagnoser, readings, True, on_refusal))


def judge_readings(
    diagnoser: Diagnoser, readings: Iterable[Reading], in_order: bool, on_refusal: OnRefusal | None
) -> Iterator[Report]:
    """Each alone, or else `in_order` as the daemon does."""
    judge: Callable[[Reading, datetime], Report] = diagnoser.judge
    if in_order:
        from modeshift.diagnosis.monitor import Monitor

        judge = Monitor(diagnoser).observe
    for index, reading in enumerate(readings):
        try:
            yield judge(reading, datetime.now(UTC))
        except InputError as error:
            if on_refusal is None:
                raise InputError(f"reading {index + 1}: {error}") from error
            on_refusal(index, error)


def modes(beam: Beam | Baseline, samples: ArrayLike, rate_hz: float) -> "ModeEstimate":
    """The modes in evenly sampled accelerations, (samples,) or (samples, axes), in any unit.

    Given a baseline, they are numbered by it, and a round member's planes are those it fixed.
    """
    from modeshift.spectra.estimate import estimate_modes

    recording = arguments.to_recording(samples, rate_hz)
    if isinstance(beam, Baseline):
        return estimate_modes(recording, stored.expectation(beam.beam.member, beam.record))
    member = with_runs(arguments.of_kind(beam, Beam, "beam"), None).member
    return estimate_modes(recording, stored.expectation(member, None))


def simulate(
    beam: Beam | Baseline,
    cracks: Iterable[Sequence[float]] = (),
    masses: Iterable[Sequence[float]] = (),
) -> Frequencies:
    """The frequencies with these cracks and added masses, by the beam model.

    A crack is (position_mm, depth_mm), or in a tube (position_mm, arc_mm); in a round member a
    third number is its angle in degrees. A mass is (position_mm, mass_g). Given a baseline, the
    member is held as calibration found it, and its own frequencies are the ones lowered.
    """
    record = beam.record if isinstance(beam, Baseline) else None
    member = (
        beam.beam.member
        if isinstance(beam, Baseline)
        else arguments.of_kind(beam, Beam, "beam").member
    )
    check_is_beam(member)
    cuts = [_cut(member, crack) for crack in cracks]
    added = [
        {"position_mm": at, "mass_g": g} for at, g in (_pair(mass, "masses", 2) for mass in masses)
    ]
    keys = msgspec.to_builtins(member)
    loaded = validated(keys | {"mass": [*added, *keys.get("mass", ())]}, Member)
    if record is None:
        return Frequencies(*both_planes_hz(loaded, cuts))
    held = record.both_mountings
    more = len(loaded.attached) - len(member.attached)
    changed_hz = both_planes_hz(loaded, cuts, [each.with_masses(more) for each in held])
    expected = stored.expectation(member, replace(record, carried=None))
    intact_hz = [expected.frequencies_hz, expected.side_hz]
    return Frequencies(*(changed_hz / both_planes_hz(member, [], held) * intact_hz))


def history(
    config: str | PathLike[str] = "modeshift.toml",
    beam: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
) -> Iterator[Report]:
    """A node's stored reports, of one beam or all, in the order they were made."""
    from modeshift.adapters.history import read_history

    node = load_config(Path(config))
    node.selection(beam)  # A misspelt name is an error, and not an empty history.
    span = arguments.to_moment(since, "since"), arguments.to_moment(until, "until")
    return read_history(node.state_dir, beam, *span)


def _pair(values: Sequence[float], name: str, most: int) -> list[float]:
    shape = "a list of (position_mm, size) pairs"
    entry = arguments.numbers(values, name, (1,), shape).tolist()
    if not 2 <= len(entry) <= most or any(value != value for value in entry):
        raise InputError(f"`{name}` must be {shape}")
    return entry


def _cut(member: Member, crack: Sequence[float]) -> Cut:
    cut = Cut(*_pair(crack, "cracks", 3))
    if not 0 <= cut.position_mm <= member.length_mm:
        raise InputError(f"a crack at {cut.position_mm:g} mm lies outside the member")
    spring = crack_spring(member, cut.position_mm / member.length_mm)
    if not 0 <= cut.size_mm <= spring.sizes_mm[-1]:
        raise InputError(f"a crack's size there must be from 0 to {spring.sizes_mm[-1]:.3g} mm")
    if cut.angle_deg and not spring.section.is_round:
        raise InputError("only a crack in a round member has an angle")
    return cut
