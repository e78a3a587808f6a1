"""The rate and the days left of simulated fatigue cracks, 60, 30 and 10 days before the end."""

import math
import time
from unittest.mock import patch

import msgspec
import numpy as np

from modeshift.diagnosis import growth
from modeshift.diagnosis.growth_words import mm_per_day
from modeshift.physics.member import Member
from tests.support.fatigue import POLE, Fatigue

CRACKS = 4
THICK = Member(
    length_mm=1500, width_mm=40, thickness_mm=12, material="aluminium", supports="pinned-pinned"
)
TUBE = {"member": POLE, "planes": 2, "first_mm": 40, "critical_mm": 130, "angle_deg": 20}
WORLDS = {
    "steady": {"every_hours": 6},
    "exponent 2.2": {"exponent": 2.2},
    "exponent 4": {"exponent": 4.0},
    "daily readings": {"every_hours": 24},
    "thick bar on pins": {"member": THICK, "first_mm": 1.5, "critical_mm": 6.0, "planes": 2},
    "pole": TUBE,
    "pole, at its weld": {**TUBE, "position_mm": 20, "angle_deg": 0},
    "gusty days": {"gusts": 0.8},
    "windy spells": {"gusts": 0.6, "spell_days": 5},
    "pole, gusty days": {**TUBE, "gusts": 0.8},
}


def accuracy(world, cracks):
    rows = []
    for seed in range(cracks):
        rng = np.random.default_rng(seed)
        keys = {"every_hours": 12, "life_days": rng.uniform(150, 300), **world}
        length_mm = keys.get("member", Fatigue.member).length_mm
        crack = Fatigue(seed=seed, **{"position_mm": rng.uniform(0.08, 0.6) * length_mm} | keys)
        for found, rate, days in crack.forecasts():
            least, most = (found and found.days_left) or (math.inf, None)
            error = abs(((found and mm_per_day(found)) or 0.0) / rate - 1)
            ratio = most / least if most and least else math.inf
            rows.append((error, least <= days <= (most or math.inf), ratio))
    errors, held, ratios = np.array(rows).T
    return (
        f"rate off by {np.median(errors):.0%} (worst {errors.max():.0%}), truth held in "
        f"{held.sum():.0f} of {len(held)}, high over low {np.median(ratios):.1f} "
        f"(worst {ratios.max():.1f})"
    )


def cost(every_hours):
    crack, follow, spent = Fatigue(every_hours=every_hours), growth.follow, []

    def timed(*arguments):
        start = time.process_time()
        result = follow(*arguments)
        spent.append(time.process_time() - start)
        return result

    watch, start = crack.watch(), time.process_time()
    with patch.object(growth, "follow", timed):
        count = len(list(crack.reports(watch, crack.end_day)))
    share = sum(spent) / (time.process_time() - start)
    size = len(msgspec.json.encode(watch.monitor.memory().tracks))
    return f"{1e3 * sum(spent) / count:.2f} ms a reading, {share:.0%} of its time; {size} bytes"


def run(scale):
    figures = {name: accuracy(world, CRACKS * scale) for name, world in WORLDS.items()}
    return figures | {f"cost, a reading every {hours} h": cost(hours) for hours in (1, 6, 24)}
