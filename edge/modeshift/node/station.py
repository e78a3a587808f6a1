"""One beam in the daemon: from what its reader delivers to reports and a status."""

import logging
import math
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from modeshift.adapters.history.queries import latest_report
from modeshift.adapters.mqtt.payloads import BeamStatus
from modeshift.adapters.state.alarm_recordings import AlarmRecordings
from modeshift.adapters.state.baselines import BaselineStore
from modeshift.adapters.state.latch import Latch
from modeshift.beam import Beam
from modeshift.diagnosis.report import ALARMING, Report
from modeshift.errors import IdentityError, InputError, StateError
from modeshift.measurements import Reading, Recording
from modeshift.node.sensor_thread import Batch, Reader
from modeshift.node.status_file import age_by_wall_clock
from modeshift.node.stored_monitor import LiveMonitor
from modeshift.spectra.estimate import estimate_modes
from modeshift_bridge.errors import ModeshiftError

log = logging.getLogger(__name__)

_LOG_EVERY_S = 60.0
_KEEP_EVERY_S = 86_400.0
"""While one alarm stands, a further recording is kept this often."""


class Station:
    """All methods belong to the daemon's one analysis thread."""

    def __init__(
        self,
        beam: Beam,
        state_dir: Path,
        deliver: Callable[["Station", Batch], None],
        ambient_delay_s: float,
    ) -> None:
        self.beam = beam
        self.failure: Exception | None = None
        """Why the beam cannot be watched."""
        self.reader: Reader | None = None
        self._state_dir, self._deliver, self._ambient_delay_s = state_dir, deliver, ambient_delay_s
        self._monitor: LiveMonitor | None = None
        self._latch = Latch(state_dir, beam.name)
        self._counters = Counter(readings=0, rejected=0)
        self._rejection: str | None = None
        self._logged_s = self._kept_s = -math.inf
        self._last: Report | None = None
        with suppress(StateError):
            self._last = latest_report(state_dir, beam.name)
        age_s = age_by_wall_clock(self._last)
        self._began_s = time.monotonic()
        self._last_s = None if age_s is None else self._began_s - age_s

    def refresh(self) -> None:
        """Start watching the beam if that has become possible, and take up a new baseline."""
        try:
            if self._monitor is None:
                self._monitor = LiveMonitor(self.beam, self._state_dir)
            self._monitor.refresh()
            reader = self.reader or Reader(
                self.beam, self._state_dir, lambda b: self._deliver(self, b), self._ambient_delay_s
            )
            reader.mode_count = self._monitor.mode_count
            if self.reader is None:
                reader.start()
                self.reader = reader
            self.failure = None
        except Exception as error:
            self.failure = error

    def judge(self, batch: Batch) -> list[Report]:
        """Whatever goes wrong with one item is counted, and costs only that item."""
        assert self._monitor and self.reader
        reports = []
        for item in batch:
            try:
                report = self._monitor.observe(self._reading(item, self._monitor, self.reader))
            except Exception as error:
                self._reject(error)
                continue
            if isinstance(item, Recording):
                self._keep(report, item)
            self._counters["readings"] += 1
            self._last, self._last_s, self._rejection = report, time.monotonic(), None
            reports.append(report)
        self.reader.release()
        return reports

    def status(self, gateway: str) -> BeamStatus:
        reader, now_s = self.reader, time.monotonic()
        counters = dict(self._counters)
        for name, count in (dict(reader.faults) if reader else {}).items():
            counters[name] = counters.get(name, 0) + count
        problem = str(self.failure) if self.failure else self._rejection
        if reader and (problem is None or reader.state != "connected"):
            problem = reader.problem or problem
        age_s = None if self._last_s is None else now_s - self._last_s
        status = BeamStatus(
            beam=self.beam.name,
            gateway=gateway,
            time=datetime.now(UTC),
            alarm=self._alarm(),
            sensor=reader.state if reader else "stopped",
            problem=problem,
            counters=counters,
        ).with_report(self._last, age_s)
        waited_s = now_s - self._began_s if age_s is None else age_s
        is_stale = waited_s > self.beam.sensor.silent_after_s or (self._last and age_s is None)
        is_blind = self.failure or status.sensor not in ("connected", "borrowed")
        return status.silenced() if is_stale or is_blind else status

    def _alarm(self) -> bool:
        with suppress(OSError):
            return self._monitor.alarm if self._monitor else self._latch.is_set
        return bool(self._last and self._last.alarm)

    def _reading(self, item: Reading | Recording, monitor: LiveMonitor, reader: Reader) -> Reading:
        if isinstance(item, Reading):
            return item
        monitor.refresh()
        correction = reader.rate_correction
        if correction and not BaselineStore(self._state_dir, self.beam).required().rate_sigma:
            # The baseline took its rate on trust, so it may hold the very error corrected here.
            item = replace(item, rate_sigma=math.hypot(item.rate_sigma, correction / 2))
        estimate = estimate_modes(item, monitor.expected)
        if not estimate.seen:  # as a report, this would keep a still beam from ever falling silent
            raise InputError("the last recording showed no mode of the beam: it needs a tap")
        return estimate.reading()

    def _reject(self, error: Exception) -> None:
        is_bug = not isinstance(error, ModeshiftError)
        kind = "wrong_sensor" if isinstance(error, IdentityError) else "rejected"
        self._counters["errors" if is_bug else kind] += 1
        self._rejection = f"analysis failed: {error!r}" if is_bug else str(error)
        if time.monotonic() - self._logged_s > _LOG_EVERY_S:
            self._logged_s = time.monotonic()
            log.warning("%s: %s", self.beam.name, self._rejection, exc_info=is_bug)

    def _keep(self, report: Report, recording: Recording) -> None:
        """Keep the recording that raises an alarm, those that change its verdict, and one a day."""
        if not report.alarm or report.state not in ALARMING:
            return
        last = self._last
        is_news = not (last and last.alarm and last.damage_class == report.damage_class)
        if is_news or time.monotonic() - self._kept_s > _KEEP_EVERY_S:
            try:
                AlarmRecordings(self._state_dir, self.beam.name).keep(report.id, recording)
                self._kept_s = time.monotonic()
            except OSError as error:
                self._kept_s = -math.inf
                log.error("%s: the alarm's recording was not kept: %s", self.beam.name, error)
