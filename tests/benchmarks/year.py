"""A rough simulated year on 40 members: false alarms, and then how soon damage alarms."""

import copy
from collections import defaultdict

import numpy as np

from modeshift.diagnosis.diagnose import Diagnoser
from modeshift.diagnosis.monitor import Monitor
from modeshift.diagnosis.report import ALARMING
from tests.support.diagnosing import NOW, miss_mm
from tests.support.year import YEAR_HOURS, Outdoors

SITES, MONTH_HOURS, FIRST_SEED = 40, 730, 25000


def branch(site, monitor):
    """Copies that can meet another fate from here on."""
    twin = copy.copy(site)
    twin.rng = copy.deepcopy(site.rng)
    return twin, Monitor(Diagnoser(site.beam, site.baseline, None), None, monitor.memory())


def one_site(seed, found):
    site, rng = (
        Outdoors(seed, calm_baseline=(seed + seed // 10) % 2 == 0),
        np.random.default_rng(seed),
    )
    monitor, position = site.monitor(), rng.integers(3, 41) / 50
    crack, crack_hour, alarming = site.crack(position), rng.integers(YEAR_HOURS - 300), []
    has_root = site.member.clamps and site.has_calm_baseline

    twin, watcher = branch(site, monitor)
    for hour in range(YEAR_HOURS // 2):
        if twin.first_alarm(watcher, 1, crack(share := 0.8 * hour / YEAR_HOURS)):
            break
    found["grown"].append((site.kind, 100 * share))

    for hour in range(YEAR_HOURS - 24):
        if hour == crack_hour:
            twin, watcher = branch(site, monitor)
            taken, report = twin.first_alarm(watcher, 200, crack(0.25)) or (np.inf, None)
            misses = [
                miss_mm(each, position * site.member.length_mm)
                for each in (report.cracks if report else [])
            ]
            found["crack"].append((site.kind, taken))
            found["placed"].append(
                (site.kind, 100 * min(misses, default=np.inf) / site.member.length_mm)
            )
        if has_root and hour >= crack_hour / 2 and site.shown_c[site.hour - 24 :][:48].min() > 2:
            twin, watcher = branch(site, monitor)
            found["root"].append(
                (site.kind, (twin.first_alarm(watcher, 200, 0.9974) or [np.inf])[0])
            )
            has_root = False
        report = monitor.observe(next(site.readings(1)), NOW)
        alarming.append(report.state in ALARMING)
    found["false"].append((site.kind, int(report.alarm)))
    found["alarming"].append((site.kind, 100 * np.mean(alarming[MONTH_HOURS:])))


def run(scale):
    found = defaultdict(list)
    for seed in range(FIRST_SEED, FIRST_SEED + SITES * scale):
        one_site(seed, found)

    def summary(name, limit, unit):
        values = [value for _, value in found[name]]
        over = [f"{kind} {value:.3g}" for kind, value in found[name] if value > limit]
        return (
            f"{len(values) - len(over)} of {len(values)} within {limit} {unit}; median "
            f"{np.median(values):.2g}, worst {max(values):.3g}; beyond: {', '.join(over) or 'none'}"
        )

    return {
        "intact, false alarms": summary("false", 0, "a year"),
        "intact, alarming readings after a month": summary("alarming", 3, "%"),
        "a 25 % crack alarms": summary("crack", 48, "readings"),
        "and is then placed": summary("placed", 2, "% of the length"),
        "a crack that grows to 40 % in six months alarms": summary("grown", 30, "%"),
        "a root loss of 0.26 % alarms": summary("root", 24, "readings"),
    }
