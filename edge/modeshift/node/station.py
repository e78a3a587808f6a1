"""One beam in the daemon: what its sensor delivers is judged, latched and put in the outbox."""

import logging
import math
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from modeshift.adapters.bundles.beam_models import models_for
from modeshift.adapters.history.outbox import Outbox
from modeshift.adapters.history.queries import latest_report
from modeshift.adapters.state.alarm_recordings import AlarmRecordings
from modeshift.adapters.state.baselines import BaselineStore
from modeshift.adapters.state.latch import Latch
from modeshift.capture.buffer import Buffer
from modeshift.capture.decimation import passband_only
from modeshift.capture.plan import plan_recordings
from modeshift.diagnosis.baseline import expectation
from modeshift.diagnosis.diagnose import Diagnoser
from modeshift.diagnosis.memory import Alarm, Memory
from modeshift.diagnosis.monitor import Monitor
from modeshift.diagnosis.report import ALARMING, Report
from modeshift.errors import IdentityError, InputError, StateError
from modeshift.measurements import Reading, Recording
from modeshift.node.checkpoint import (
    NO_MEMORY,
    UNREADABLE,
    Checkpoint,
    Moment,
    load_checkpoint,
    open_alarm,
)
from modeshift.node.identity import Identity
from modeshift.node.listener import Batch, Feed
from modeshift.node.sensor import port_of
from modeshift.node.status import BeamStatus
from modeshift.spectra.estimate import estimate_modes
from modeshift_bridge.errors import ModeshiftError

log = logging.getLogger(__name__)

_LOG_EVERY_S = 60.0
_KEEP_EVERY_S = 86_400.0
"""While one alarm stands, a further recording is kept this often."""


class Station:
    """All methods belong to the daemon's one analysis thread."""

    def __init__(self, feed: Feed, state_dir: Path, outbox: Outbox) -> None:
        self.feed, self.beam = feed, feed.beam
        self.failure: Exception | None = None
        """Why the beam cannot be watched."""
        self._state_dir, self._outbox = state_dir, outbox
        self._baselines = BaselineStore(state_dir, self.beam)
        self._baseline_numbers: list[int] = []
        self._latch = Latch(state_dir, self.beam.name)
        self._monitor: Monitor | None = None
        self._counters: Counter[str] = Counter()
        self._rejection: str | None = None
        self._latch_problem: str | None = None
        self._logged_s = self._kept_s = -math.inf
        self._cut_short_at_verdict = 0
        self._last: Report | None = None
        with suppress(StateError):
            self._last = latest_report(state_dir, self.beam.name)
        self._checkpoint, self._memory = self._recall()
        self._latched = self._checkpoint.alarm

    def judge(self, batch: Batch) -> list[Report]:
        """Whatever goes wrong with one item is counted, and costs only that item."""
        self.refresh()
        reports = []
        for item in batch.items:
            try:
                reports.append(self._judge(item, batch.arrived))
            except Exception as error:
                self._reject(error)
        if reports:
            self._save_latch()
            self._store(reports)
        return reports

    def _judge(self, item: Reading | Buffer, arrived: Moment) -> Report:
        if self.failure or not self._monitor:
            raise InputError(str(self.failure))
        reading, recording = (item, None) if isinstance(item, Reading) else self._estimate(item)
        had_alarm = self._monitor.alarm is not None
        elapsed_s = arrived.seconds_since(self._checkpoint.last_reading)
        report = self._monitor.observe(replace(reading, time=arrived.time), arrived.time, elapsed_s)

        self._checkpoint = replace(self._checkpoint, last_reading=arrived)
        if report.state != "insufficient_data":
            self._checkpoint = replace(self._checkpoint, watched=arrived)
            self._cut_short_at_verdict = self.feed.faults["cut_short"]
        if recording and report.alarm:
            self._keep(report, recording, raises_alarm=not had_alarm)
        self._counters["readings"] += 1
        self._last, self._rejection = report, None
        return report

    def _estimate(self, buffer: Buffer) -> tuple[Reading, Recording]:
        if (recording := buffer.recording()) is None:
            raise InputError("the sensor's clock stood still during the last recording")
        if not self._baseline.rate_sigma:
            # The baseline took its rate on trust, so it may hold the very error corrected here.
            doubt = (buffer.scale.factor - 1) / 2
            recording = replace(recording, rate_sigma=math.hypot(recording.rate_sigma, doubt))
        estimate = estimate_modes(recording, self._expected)
        if not estimate.seen + estimate.side_seen:
            raise InputError("the last recording showed no mode of the beam: it needs a tap")
        return estimate.reading(), recording

    def _store(self, reports: list[Report]) -> None:
        """One commit holds the reports and the memory, so the two always agree."""
        assert self._monitor
        checkpoints = {}
        try:
            memory = msgspec.Raw(msgspec.json.encode(self._monitor.memory()))
            checkpoint = replace(self._checkpoint, alarm=self._monitor.alarm, memory=memory)
            checkpoints[self.beam.name] = msgspec.json.encode(checkpoint)
        finally:
            self._outbox.add(reports, checkpoints)

    def refresh(self) -> None:
        """Take up a new baseline and an acknowledgement, or start if that has become possible."""
        try:
            numbers = self._baselines.numbers()
            if deleted := set(self._baseline_numbers) - set(numbers):
                self._counters["deleted_files"] += len(deleted)
                log.error("%s: baseline %d was deleted", self.beam.name, max(deleted))
            is_new, self._baseline_numbers = numbers[-1:] != self._baseline_numbers[-1:], numbers
            if is_new or self.failure or not self._monitor:
                self._load_baseline()
            self.failure = None
        except Exception as error:
            self.failure = error
        if self._monitor and (alarm := self._monitor.alarm) and self._latch.is_acknowledged(alarm):
            self._monitor.acknowledge()
            self._latched = self._latch_problem = None
            self._store([])

    def tend(self) -> None:
        """Look after the sensor and the latch, twice a second."""
        if self._monitor:
            if self._monitor.alarm and not self._latch.holds(self._monitor.alarm):
                self.refresh()
                self._save_latch()
            self.feed.tend(self._plan, self._baseline)

    def hold_room(self) -> None:
        self._latch.hold_room()

    @property
    def alarm(self) -> Alarm | None:
        if self._monitor:
            return self._monitor.alarm
        with suppress(OSError):
            return open_alarm(self._latch, self._checkpoint.alarm)
        return self._checkpoint.alarm

    def status(self, identity: Identity, now: Moment) -> BeamStatus:
        feed = self.feed
        status = BeamStatus(
            beam=self.beam.name,
            gateway=identity.gateway,
            node=identity.node,
            time=now.time,
            sensor=feed.state,
            counters={
                "readings": 0,
                "rejected": 0,
                **(self._counters + Counter(dict(feed.faults))),
            },
        )
        status = status.with_report(self._last, now.age_of(self._checkpoint.last_reading))
        status = status.with_alarm(self.alarm).with_problems(
            str(self.failure or ""), self._latch_problem, feed.problem, self._rejection
        )
        if self.failure or feed.state != "connected":
            return status.silenced()
        waited_s = now.age_of(self._checkpoint.watched)
        if waited_s is None or waited_s > self.beam.sensor.silent_after_s:
            return status.silenced(f"no verdict within `silent_after_s`{self._why_no_verdict()}")
        return status

    def _why_no_verdict(self) -> str:
        if self.feed.faults["cut_short"] > self._cut_short_at_verdict:
            return ": knocks or gaps in the samples cut the recordings short"
        if self._last and self._last.state == "insufficient_data":
            return f": {self._last.explanation}"
        return ""

    def _recall(self) -> tuple[Checkpoint, Memory | None]:
        """What was stored, or else as much of it as the last report shows."""
        checkpoint, last = None, self._last
        try:
            if checkpoint := load_checkpoint(self._state_dir, self.beam.name):
                return replace(checkpoint, memory=NO_MEMORY), checkpoint.decoded_memory()
            if last:
                self._forget("none is stored")
        except UNREADABLE as error:
            self._forget(error)
        if checkpoint:
            return checkpoint, None
        watched = reading = Moment(last.time) if last else None
        if last is None or last.state == "insufficient_data":
            watched = None if last else Moment.now()
        # An alarm that was acknowledged while there was no checkpoint has yet to reach the monitor.
        acknowledged = next(self._latch.acknowledgements(), None)
        alarm = acknowledged.alarm if acknowledged else None
        return Checkpoint(alarm=alarm, last_reading=reading, watched=watched), None

    def _forget(self, cause: object) -> None:
        self._counters["lost_memories"] += 1
        log.warning("%s starts without its monitor's memory: %s", self.beam.name, cause)

    def _load_baseline(self) -> None:
        port_of(self.beam)
        baseline, settings = self._baselines.required(), self.beam.sensor
        diagnoser = Diagnoser(self.beam, baseline, models_for(self.beam, self._state_dir))
        expected = expectation(self.beam.member, baseline)
        self._plan = plan_recordings(expected, settings.tap_s, settings.ambient_every_s)
        self._baseline, self._expected = baseline, expected
        # An acknowledged alarm is handed over too, so that `refresh` tells the monitor of that.
        alarm, memory = self.alarm or self._checkpoint.alarm, self._memory
        if self._monitor:
            alarm, memory = self._monitor.alarm, self._monitor.memory()
            log.info("%s: baseline %d is in force", self.beam.name, self._baseline_numbers[-1])
        try:
            self._monitor = Monitor(diagnoser, alarm, memory)
        except Exception as error:
            self._monitor = Monitor(diagnoser, alarm, None)
            self._forget(repr(error))
        self._memory = None
        if self._last is None:  # so that restarts do not prolong the wait for a first verdict
            self._store([])

    def _save_latch(self) -> None:
        """The alarm goes out even if this fails, and the next tick tries again."""
        alarm = self.alarm
        if alarm is None or self._latch.holds(alarm):
            return
        if alarm == self._latched:
            self._latched = None
            self._counters["deleted_files"] += 1
            log.error("%s: the latch was deleted or changed; only ack closes it", self.beam.name)
        try:
            self._latch.set(alarm)
            self._latched, self._latch_problem = alarm, None
        except OSError as error:
            if not self._latch_problem:
                log.error("%s: the alarm could not be saved: %s", self.beam.name, error)
            self._latch_problem = f"the alarm cannot be saved ({error.strerror})"

    def _reject(self, error: Exception) -> None:
        is_bug = not isinstance(error, ModeshiftError)
        kind = "wrong_sensor" if isinstance(error, IdentityError) else "rejected"
        self._counters["errors" if is_bug else kind] += 1
        self._rejection = f"analysis failed: {error!r}" if is_bug else str(error)
        if time.monotonic() - self._logged_s > _LOG_EVERY_S:
            self._logged_s = time.monotonic()
            log.warning("%s: %s", self.beam.name, self._rejection, exc_info=is_bug)

    def _keep(self, report: Report, recording: Recording, raises_alarm: bool) -> None:
        """Keep the recording that raises an alarm, those that change its verdict, and one a day."""
        is_news = not self._last or self._last.damage_class != report.damage_class
        is_due = is_news or time.monotonic() - self._kept_s > _KEEP_EVERY_S
        if raises_alarm or (is_due and report.state in ALARMING):
            try:
                recordings = AlarmRecordings(self._state_dir, self.beam.name)
                recordings.keep(report.id, passband_only(recording), raises_alarm)
                self._kept_s = time.monotonic()
            except OSError as error:
                self._kept_s = -math.inf
                log.error("%s: the alarm's recording was not kept: %s", self.beam.name, error)
