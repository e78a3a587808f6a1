"""A beam's monitor, kept in step with the baseline and the latch in the state directory."""

import logging
from datetime import UTC, datetime
from pathlib import Path

from modeshift.adapters.bundles.beam_models import models_for
from modeshift.adapters.state.baselines import BaselineStore
from modeshift.adapters.state.latch import Latch
from modeshift.beam import Beam
from modeshift.diagnosis.baseline import expectation
from modeshift.diagnosis.diagnose import Diagnoser
from modeshift.diagnosis.monitor import Alarm, Monitor
from modeshift.diagnosis.report import Report
from modeshift.measurements import Reading

log = logging.getLogger(__name__)


class LiveMonitor:
    """Raises BaselineError or BundleError if the beam cannot be watched."""

    def __init__(self, beam: Beam, state_dir: Path) -> None:
        self._beam = beam
        self._baselines = BaselineStore(state_dir, beam)
        self._latch = Latch(state_dir, beam.name)
        self._models = models_for(beam, state_dir)
        self._saved = self._latch.read()
        self._load_baseline(self._saved)

    @property
    def alarm(self) -> bool:
        self._notice_acknowledgement()
        return self._monitor.alarm is not None

    def observe(self, reading: Reading) -> Report:
        """Raises InputError for a reading that cannot be of this beam."""
        self.refresh()
        self._notice_acknowledgement()
        report = self._monitor.observe(reading, datetime.now(UTC))
        if (alarm := self._monitor.alarm) and alarm != self._saved:
            try:
                self._latch.set(alarm)
                self._saved = alarm
            except OSError as error:
                # The alarm must go out even from a full disk. The next reading tries again.
                log.error("%s: the alarm could not be saved: %s", self._beam.name, error)
        return report

    def refresh(self) -> None:
        """Take up a baseline that has been stored since the last call."""
        if self._baselines.numbers() != self._numbers:
            self._notice_acknowledgement()
            self._load_baseline(self._monitor.alarm)

    def _load_baseline(self, alarm: Alarm | None) -> None:
        numbers = self._baselines.numbers()
        baseline = self._baselines.required()
        self._numbers = numbers
        self.expected = expectation(self._beam.member, baseline)
        self.mode_count = baseline.mode_count
        self._monitor = Monitor(Diagnoser(self._beam, baseline, self._models), alarm)

    def _notice_acknowledgement(self) -> None:
        if self._saved and not self._latch.is_set:
            self._saved = None
            self._monitor.acknowledge()
