"""Prints this machine's answers, or compares them with those in the file named."""

import json
import platform
import sys
from pathlib import Path

import numpy as np

from modeshift.measurements import Expected, Recording
from modeshift.spectra.estimate import estimate_modes
from modeshift_bridge.vibration import tap
from tests.support.cases import solid_cases
from tests.support.diagnosing import judged, shipped_models

TOLERANCES = {"physics_mm": 0.05, "lcnr_mm": 0.05, "ensemble_mm": 0.05, "tap_hz": 1e-4}

rng = np.random.default_rng(0)
cases = solid_cases("depths", "other-beams", "other-supports")
models = [judged(case, 1e-5, rng, models=shipped_models(case.beam)).models for case in cases]
answers = {
    f"{name}_mm": [getattr(answer, name).position_mm for answer in models]
    for name in ("physics", "lcnr", "ensemble")
}
hertz = cases[0].healthy_hz
recording = Recording(tap(hertz, rng)[:, None], 3200.0)
expected = Expected(hertz, hertz * np.nan, True)
answers["tap_hz"] = estimate_modes(recording, expected).frequencies_hz.tolist()

if len(sys.argv) == 1:
    json.dump({"machine": platform.machine(), **answers}, sys.stdout)
else:
    other = json.loads(Path(sys.argv[1]).read_text())
    print(f"{len(cases)} diagnoses and a tap, {other['machine']} against {platform.machine()}:")
    for name, tolerance in TOLERANCES.items():
        difference = np.abs(np.subtract(other[name], answers[name])).max()
        print(f"  largest difference in {name}: {difference:.2g}")
        assert difference <= tolerance
