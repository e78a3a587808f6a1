"""Simulated hourly readings of a member outdoors, from beam elements and rough weather."""

from datetime import timedelta
from functools import cache

import numpy as np
from scipy.interpolate import interp1d
from scipy.signal import lfilter

from modeshift.beam import Beam
from modeshift.diagnosis.calibration import calibrate
from modeshift.diagnosis.diagnose import Diagnoser
from modeshift.diagnosis.monitor import Monitor
from modeshift.measurements import Reading
from modeshift.physics.compliance import crack_spring
from tests.support.diagnosing import NOW
from tests.support.elements import ELEMENTS, edge_crack_compliance, element_hz

BASELINE_HOURS = 14 * 24
YEAR_HOURS = 365 * 24
_HOURS = BASELINE_HOURS + YEAR_HOURS
_VISIT_HOUR = BASELINE_HOURS + 9

_BAR = {"width_mm": 40, "thickness_mm": 8}
MEMBERS = {
    "strip": {"length_mm": 1000, "width_mm": 50, "thickness_mm": 5},
    "pole": {"length_mm": 10000, "diameter_mm": [190, 90], "wall_mm": 4, "tip_mass_g": 15000},
    "arm": {
        "length_mm": 800, **_BAR, "material": "aluminium",
        "sensor_mass_g": 10, "sensor_position_mm": 768,
    },
    "tie-rod": {"length_mm": 2000, **_BAR, "supports": "clamped-clamped", "tension_n": 30000},
    "tapered": {"length_mm": 1200, "width_mm": [40, 20], "thickness_mm": [10, 6]},
    "pipe": {"length_mm": 4000, "diameter_mm": 60, "wall_mm": 4, "supports": "clamped-clamped"},
    "stepped": {
        "length_mm": 1000,
        "segment": [{"length_mm": 400, **_BAR}, {"length_mm": 600, **_BAR, "width_mm": 24}],
    },
    "two-span": {"length_mm": 1600, **_BAR, "supports": "pinned-pinned", "pinned_at_mm": [672]},
    "propped": {"length_mm": 1500, **_BAR, "supports": "clamped-pinned", "material": "stainless"},
    "mast": {"length_mm": 2000, "diameter_mm": 25, "mass": [{"position_mm": 1200, "mass_g": 800}]},
}  # fmt: skip


class Outdoors:
    """Site number `seed`. Its kind of member, planes, modes and baseline follow from that.

    Each mode's coefficient is up to 30 % off and bends at frost. The sun adds up to 15 K, and the
    thermometer is two hours late. The modes wander by 1e-4 over days, and scatter by as much. Ice
    of up to 1 % lies for three days, rain of 0.1 % for eight hours, and a bird sits for three.
    3 % of the modes are missing, and one reading in 200 has a wild one. A `calm` site has only
    the daily and yearly temperature, and the scatter.
    """

    def __init__(self, seed, thermometer=True, calm=False, calm_baseline=False):
        self.rng = rng = np.random.default_rng(seed)
        self.kind = list(MEMBERS)[seed % len(MEMBERS)]
        self.beam = Beam(**{"material": "steel", **MEMBERS[self.kind]})
        self.member = member = self.beam.member
        self.planes, self.is_one_visit = 1 + seed // 10 % 2, bool(seed // 20 % 2)
        self.modes, self.thermometer, self.hour = int(rng.integers(5, 9)), thermometer, 0
        self._give, self._calm = rng.uniform(0.005, 0.05), calm
        self._intact = self._hertz()
        shape, hours = self._intact.shape, np.arange(_HOURS)

        def lasting(sigma, tau_hours, size=()):
            keep = np.exp(-1 / tau_hours)
            white = rng.normal(0, sigma * np.sqrt(1 - keep**2), (_HOURS + 1000, *size))
            return lfilter([1], [1, -keep], white, axis=0)[1000:]

        air = 10 + 12 * np.sin(2 * np.pi * (hours / YEAR_HOURS + rng.random()))
        self.air = air = air + 5 * np.sin(np.pi * (hours - 9) / 12) + lasting(3, 100)
        self.has_calm_baseline = calm_baseline
        is_rough = (hours >= (_VISIT_HOUR + 1) * calm_baseline) * (not calm)
        clear = rng.uniform(-0.3, 1, _HOURS // 24).clip(0).repeat(24)
        beam_c = air + 15 * clear * np.sin(np.pi * (hours - 6) / 12).clip(0) * is_rough
        self.shown_c = np.where(is_rough, np.roll(air, 2), air) + rng.normal(0, 0.15, _HOURS)

        apart = 0.0 if calm else 0.3
        warmth = member.properties.drop_per_k * (1 + rng.uniform(-apart, apart, shape))
        frost = rng.uniform(0, 1e-3) * rng.uniform(0.3, 1, shape) * (not calm)
        drops = np.multiply.outer(beam_c - 10, warmth) + np.multiply.outer(
            beam_c.clip(max=0), frost
        )
        drops += (lasting(1e-4, 72, shape) + lasting(1e-4, 72, (1, 1))) * (not calm)
        self._ratios = (1 - drops) * self._restraint(beam_c - 10)
        self._add_events(is_rough, beam_c)

    def _hertz(self, compliances=(), node=0, **changes):
        hinges = [(node, compliance) for compliance in compliances] or [None] * 2
        return np.array([
            element_hz(self.member, k, self._give * (1 + 0.4 * k), hinge=hinges[k], **changes)
            for k in range(self.planes)
        ])  # fmt: skip

    def _restraint(self, kelvins):
        """Between two clamps, part of the thermal expansion becomes axial load."""
        if len(self.member.clamps) < 2:
            return 1.0
        material, grid = self.member.properties, np.linspace(-40, 50, 10)
        per_k = self.rng.uniform(0.1, 0.4) * material.e_gpa * 1e3 * material.expansion_per_k
        pulls = self.member.tension_n - per_k * self.member.section_at(0).area * grid
        table = [self._hertz(tension_n=pull) / self._intact for pull in pulls]
        return interp1d(grid, table, "cubic", axis=0)(kelvins)

    def _add_events(self, is_rough, beam_c):
        rng, kg = self.rng, self.member.mass_g / 1e3
        self._coating = 1 - self._hertz(ice_kg_m=kg / self.member.length_mm) / self._intact
        self._coating /= self._coating.mean()
        free_from = dict.fromkeys(["ice", "rain", "bird"], 0)
        perches = rng.integers(5, ELEMENTS + 1, 6)
        for hour in np.flatnonzero(is_rough):
            chances = {"ice": (beam_c[hour] < -1) / 200, "rain": 1 / 150, "bird": 1 / 70}
            for event, chance in chances.items():
                if hour < free_from[event] or rng.random() > chance:
                    continue
                span = {"ice": 72, "rain": 8, "bird": 3}[event]
                free_from[event] = hour + span
                if event == "bird":
                    if hour <= _VISIT_HOUR < hour + span:  # None sits beside an engineer.
                        continue
                    bird = self.bird(rng.choice(perches), rng.uniform(0.001, 0.01))
                    self._ratios[hour : hour + span] *= bird
                else:
                    size = 0.001 if event == "rain" else rng.uniform(0.002, 0.01)
                    self._coat(hour, hour + span, size, rng)

    def _coat(self, start, end, size, rng):
        self._ratios[start:end] *= 1 - size * self._coating * (1 + rng.normal(0, 0.05, 8))

    def ice_the_visit(self, rng):
        """Ice that lies there at the visit, and goes within three days."""
        self._coat(0, _VISIT_HOUR + 1 + rng.integers(1, 70), rng.uniform(0.002, 0.01), rng)

    def bird(self, node, share):
        """The ratios of the frequencies under this share of the member's own mass."""
        return self._hertz(bird=(node, self.member.mass_g / 1e3 * share)) / self._intact

    def crack(self, position):
        """The ratios of the frequencies, as a function of the crack's share of the section."""
        node, member = round(position * ELEMENTS), self.member
        section, spring = member.section_at(position), crack_spring(member, position)

        @cache
        def ratios(share):
            compliance = float(spring.compliance(share * spring.full_size_mm))
            if section.shape == "bar":
                compliance = edge_crack_compliance(share, section.height / member.length_mm)
            sides = (0.75, 0.27) if section.is_round else (1.0, 0.36)
            return self._hertz([compliance * side + 1e-7 for side in sides], node) / self._intact

        return lambda share: ratios(round(share, 3))

    def readings(self, count, ratios=1.0):
        for _ in range(count):
            self.hour += 1
            yield self._reading(self.hour - 1, ratios)

    def _reading(self, hour, ratios=1.0, minutes=0):
        rng = self.rng
        hertz = self._intact * self._ratios[hour] * ratios * rng.normal(1, 1e-4, self._intact.shape)
        if not self._calm:
            if rng.random() < 0.005:
                hertz[0, rng.integers(self.modes)] *= 1 + rng.choice([-1, 1]) * 10 ** rng.uniform(
                    -3, -2
                )
            hertz[rng.random(hertz.shape) < 0.03] = np.nan
        hertz[:, self.modes :] = np.nan
        return Reading(
            hertz[0],
            side_hz=hertz[1] if self.planes > 1 else None,
            temperature_c=round(self.shown_c[hour], 1) if self.thermometer else None,
            time=NOW + timedelta(hours=hour, minutes=minutes),
        )

    def baseline_readings(self):
        """The first two weeks, or one visit on the morning after them."""
        readings = list(self.readings(BASELINE_HOURS))
        if self.is_one_visit:
            self.hour = _VISIT_HOUR + 1
            readings = [self._reading(_VISIT_HOUR, minutes=minute) for minute in range(20)]
        return readings

    def monitor(self):
        self.baseline = calibrate(self.baseline_readings(), self.beam, NOW).baseline
        return Monitor(Diagnoser(self.beam, self.baseline, None))

    def first_alarm(self, monitor, count, ratios=1.0):
        """(readings taken, report) at the first alarm within `count` readings, or None."""
        for taken, reading in enumerate(self.readings(count, ratios), 1):
            report = monitor.observe(reading, NOW)
            if report.alarm:
                return taken, report
        return None
