"""Real reports in any number, without the cost of diagnosing each."""

from contextlib import closing
from datetime import timedelta
from functools import cache

import numpy as np
from msgspec.structs import replace

from modeshift.adapters.history.outbox import Outbox
from modeshift.diagnosis.monitor import Monitor
from tests.support.cases import PAPER_BEAM
from tests.support.diagnosing import NOW, calibrated, noisy
from tests.support.node import CRACKED_PLANES_HZ, HEALTHY_PLANES_HZ


@cache
def _template(alarm):
    rng = np.random.default_rng(0)
    monitor = Monitor(calibrated(PAPER_BEAM, 2e-5, rng, HEALTHY_PLANES_HZ))
    hertz = CRACKED_PLANES_HZ if alarm else HEALTHY_PLANES_HZ
    readings = [noisy(hertz, 2e-6, rng, temperature_c=20.0) for _ in range(3)]
    return [monitor.observe(reading, NOW) for reading in readings][-1]


def report(number, beam="arm", alarm=False):
    """Its id is `number`, and it was made `number` hours after `NOW`."""
    time = NOW + timedelta(hours=number)
    return replace(_template(alarm), id=f"{number:032d}", beam=beam, time=time)


def store_reports(state_dir, reports):
    state_dir.mkdir(exist_ok=True)
    with closing(Outbox(state_dir, 1_000_000)) as store:
        store.add(reports)
