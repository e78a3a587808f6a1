"""False alarms over a simulated year on 40 beams, and the delay to a true one."""

import copy

from modeshift.physics.modes import Modes
from modeshift.physics.shifts import cracked_frequencies_hz
from tests.support.cases import PAPER_BEAM
from tests.support.year import YEAR_HOURS, Outdoors

BEAMS = 40


def run(scale):
    intact_hz = Modes(PAPER_BEAM).frequencies_hz
    figures = {}
    for thermometer in (True, False):
        false_alarms, delays = 0, {"crack": [], "root": []}
        for seed in range(BEAMS * scale):
            site = Outdoors(seed, thermometer)
            monitor = site.monitor()
            false_alarms += site.first_alarm(monitor, YEAR_HOURS) is not None
            site.first_alarm(monitor, site.rng.integers(YEAR_HOURS // 2))
            crack = [(site.rng.uniform(30, 750), 1.0)]
            damage = {"crack": 1 - cracked_frequencies_hz(PAPER_BEAM, crack) / intact_hz}
            if thermometer:
                damage["root"] = 0.0026
            for state, rfs in damage.items():
                found = site.first_alarm(
                    copy.deepcopy(monitor, {id(monitor._diagnoser): monitor._diagnoser}), 24, rfs
                )
                delays[state].append(found[0] if found and found[1].state == state else None)
        label = "with temperature" if thermometer else "without temperature"
        figures[f"beams with a false alarm, {label}"] = f"{false_alarms} of {BEAMS * scale}"
        for state, taken in delays.items():
            if taken:
                found = [count for count in taken if count]
                figures[f"{state} alarms within 24 readings, {label}"] = (
                    f"{len(found)} of {len(taken)}, after at most {max(found)}"
                )
    return figures
