"""Simulated hourly readings of a steel beam outdoors."""

from datetime import timedelta

import numpy as np

from modeshift.diagnosis.calibration import calibrate
from modeshift.diagnosis.diagnose import Diagnoser
from modeshift.diagnosis.monitor import Monitor
from modeshift.measurements import Reading
from modeshift.physics.modes import Modes
from tests.support.cases import PAPER_BEAM
from tests.support.diagnosing import NOW, shipped_models, site

BASELINE_HOURS = 14 * 24
YEAR_HOURS = 365 * 24


class Outdoors:
    """-15 to +40 C, a coefficient 10 % off, RFS noise 1e-4, 3 % missing and 2 % wild readings."""

    def __init__(self, seed, thermometer=True):
        self.rng = np.random.default_rng(seed)
        self.drop_per_k = 140e-6 * self.rng.choice([0.9, 1.1])
        self.season = self.rng.uniform(0, 2 * np.pi)
        self.thermometer = thermometer
        self.hour = 0

    def readings(self, count, rfs=0.0):
        rng = self.rng
        for _ in range(count):
            self.hour += 1
            celsius = 12.5 + 20 * np.sin(2 * np.pi * self.hour / YEAR_HOURS + self.season)
            celsius += 7.5 * np.sin(2 * np.pi * self.hour / 24)
            hertz = Modes(PAPER_BEAM).frequencies_hz * (1 - rfs)
            hertz *= (1 - self.drop_per_k * (celsius - 20)) * (1 + 1e-4 * rng.standard_normal(8))
            if rng.random() < 0.02:
                modes = rng.choice([[rng.integers(8)] * 8, range(8)])
                hertz[modes] *= 1 + rng.choice([-1, 1]) * 10 ** rng.uniform(-3.3, -1.5)
            hertz[rng.random(8) < 0.03] = np.nan
            measured_c = float(celsius) + rng.normal(0, 0.2) if self.thermometer else None
            yield Reading(hertz, temperature_c=measured_c, time=NOW + timedelta(hours=self.hour))

    def monitor(self):
        """One calibrated on the next two weeks."""
        baseline = calibrate(list(self.readings(BASELINE_HOURS)), site(), NOW).baseline
        return Monitor(Diagnoser(site(), baseline, shipped_models(PAPER_BEAM)))

    def first_alarm(self, monitor, count, rfs=0.0):
        """(readings taken, report) at the first alarm within `count` readings, or None."""
        for taken, reading in enumerate(self.readings(count, rfs), 1):
            report = monitor.observe(reading, NOW)
            if report.alarm:
                return taken, report
        return None
