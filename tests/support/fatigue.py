"""Fatigue cracks that grow by Paris's law, as a monitor sees them.

The stress intensities are other handbook formulas than the product's own.
"""

from dataclasses import dataclass
from datetime import timedelta

import msgspec
import numpy as np
from scipy.interpolate import CubicSpline

from modeshift.beam import Beam
from modeshift.diagnosis.calibration import calibrate
from modeshift.diagnosis.diagnose import Diagnoser
from modeshift.diagnosis.monitor import Monitor
from modeshift.physics.member import Member
from modeshift.physics.shifts import both_planes_hz
from tests.support.cases import PAPER_BEAM
from tests.support.diagnosing import NOW, noisy

POLE = Member(length_mm=8000, diameter_mm=(180, 90), wall_mm=4, material="steel", tip_mass_g=12000)
NOISE = 1e-4


def intensity(section, sizes_mm):
    """Brown and Srawley's polynomial for a bar, and for a tube a plate's secant correction."""
    if section.shape == "tube":
        return np.sqrt(sizes_mm) / np.cos(sizes_mm / (section.height - section.wall)) ** 1.5
    return np.sqrt(sizes_mm) * np.polyval(
        [14, -13.08, 7.33, -1.4, 1.122], sizes_mm / section.height
    )


class Watch:
    """A monitor on a member that was calibrated intact, at a steady 20 C."""

    def __init__(self, member=PAPER_BEAM, planes=1, seed=0, **limits):
        self.beam = Beam(name="arm", **msgspec.to_builtins(member), **limits)
        self.planes, self.rng = planes, np.random.default_rng(seed)
        intact_hz = both_planes_hz(member)
        readings = [self.reading(intact_hz, None) for _ in range(60)]
        self.baseline = calibrate(readings, self.beam, NOW).baseline
        self.diagnoser = Diagnoser(self.beam, self.baseline, None)
        self.monitor = Monitor(self.diagnoser)

    def reading(self, hertz, time):
        celsius = round(self.rng.normal(20, 0.1), 2)
        return noisy(hertz[: self.planes], NOISE, self.rng, temperature_c=celsius, time=time)

    def see(self, hertz, day):
        time = NOW + timedelta(days=float(day))
        return self.monitor.observe(self.reading(hertz, time), time)


@dataclass
class Fatigue:
    """From `first_mm` to `critical_mm` in `life_days` of mean loading."""

    member: Member = PAPER_BEAM
    position_mm: float = 300.0
    first_mm: float = 0.6
    critical_mm: float = 3.0
    life_days: float = 200.0
    exponent: float = 3.0
    every_hours: float = 6.0
    planes: int = 1
    angle_deg: float = 0.0
    gusts: float = 0.0
    """The spread of the logarithm of each day's loading."""
    spell_days: float = 0.01
    """How long a windy or a calm spell lasts."""
    seed: int = 0

    def __post_init__(self):
        rng, keep = np.random.default_rng([self.seed, 1]), np.exp(-1 / self.spell_days)
        logs = [rng.normal()]
        for step in rng.normal(size=int(4 * self.life_days)):
            logs.append(keep * logs[-1] + np.sqrt(1 - keep**2) * step)
        self._loads = np.r_[0, np.exp(self.gusts * np.array(logs) - self.gusts**2 / 2).cumsum()]
        self._sizes_mm = np.linspace(self.first_mm, self.critical_mm, 2000)
        section = self.member.section_at(self.position_mm / self.member.length_mm)
        slowness = intensity(section, self._sizes_mm) ** -self.exponent
        self._needs = np.r_[0, (slowness[1:] + slowness[:-1]).cumsum()]
        self._needs *= self.life_days / self._needs[-1]
        self.end_day = np.interp(self.life_days, self._loads, np.arange(len(self._loads)))
        knots_mm = np.linspace(self.first_mm, self.critical_mm, 12)
        cuts = [[(self.position_mm, size_mm, self.angle_deg)] for size_mm in knots_mm]
        self.hertz = CubicSpline(knots_mm, [both_planes_hz(self.member, cut) for cut in cuts])

    def size_mm(self, day):
        load = np.interp(day, np.arange(len(self._loads)), self._loads)
        return float(np.interp(load, self._needs, self._sizes_mm))

    def mm_per_day(self, day):
        """Under the mean loading."""
        rates = np.gradient(self._sizes_mm, self._needs)
        return float(np.interp(self.size_mm(day), self._sizes_mm, rates))

    def watch(self):
        limits = {"critical_depth_mm": self.critical_mm, "critical_arc_mm": self.critical_mm}
        return Watch(self.member, self.planes, self.seed, **limits)

    def reports(self, watch, until_day):
        for day in np.arange(0, until_day, self.every_hours / 24):
            yield day, watch.see(self.hertz(self.size_mm(day)), day)

    def forecasts(self, days_before=(60, 30, 10)):
        """At each of these times before the end: the growth, the true rate and the true days."""
        reports = self.reports(self.watch(), self.end_day - min(days_before) + 1e-6)
        # A crack at a weld often reads as a loose clamp, so take the last report that saw it.
        seen = [(day, report) for day, report in reports if report.state != "root"]
        for before in days_before:
            day, report = [pair for pair in seen if pair[0] <= self.end_day - before + 1e-6][-1]
            yield report.growth, self.mm_per_day(day), self.end_day - day
