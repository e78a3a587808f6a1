"""Time per diagnosis, beside the same models run by Keras and scikit-learn."""

import time

import numpy as np

from modeshift.diagnosis.features import SUMMARY, places_of
from modeshift.diagnosis.models import sight_of
from modeshift.physics.shifts import cracked_frequencies_hz
from modeshift_trainer.cases import draw_cases
from modeshift_trainer.ensemble import fit_ensemble
from modeshift_trainer.lcnr.network import along_the_member
from modeshift_trainer.members import any_member
from modeshift_trainer.variability import FIELD
from tests.support.cases import PAPER_BEAM
from tests.support.diagnosing import NOW, calibrated, noisy, shipped_models

CASES, NOISE = 100, 2e-5


def unexported(rng):
    """A function that runs models of the shipped kinds and sizes on one reading's features."""
    cases = draw_cases(any_member, FIELD, 30_000, rng)
    forest, network = fit_ensemble(cases, cases[:2000], seed=0).estimator, along_the_member()

    def infer(rows, candidates, _):
        network.predict_on_batch(rows[None])
        forest.predict(rows[candidates, :SUMMARY])

    return infer


def run(scale):
    rng = np.random.default_rng()
    models, infer = shipped_models(PAPER_BEAM), unexported(rng)
    diagnoser = calibrated(PAPER_BEAM, NOISE, rng, models=models)

    def readings(shallowest_mm, deepest_mm):
        cracks = rng.uniform((20, shallowest_mm), (900, deepest_mm), (CASES * scale, 1, 2)).tolist()
        return [(noisy(cracked_frequencies_hz(PAPER_BEAM, c), NOISE, rng), NOW) for c in cracks]

    shallow, deep = readings(0.5, 1.0), readings(1.0, 3.2)
    own = diagnoser.reference
    sights = [sight_of(own, own.evidence(own.shifts(*reading))) for reading in deep]
    jobs = {
        "Keras and scikit-learn, models alone": (infer, list(map(places_of, sights))),
        "TFLite, models and their features": (models.propose, [(sight,) for sight in sights]),
        "whole diagnosis, intact beam": (diagnoser.judge, readings(0, 0)),
        "whole diagnosis, crack of 10 to 20 %": (diagnoser.judge, shallow),
        "whole diagnosis, crack of 20 to 64 %": (diagnoser.judge, deep),
    }

    best = dict.fromkeys(jobs, np.inf)
    for _ in range(7):
        for name, (job, rows) in jobs.items():
            start = time.process_time()
            for row in rows:
                job(*row)
            best[name] = min(best[name], (time.process_time() - start) / len(rows))
    reference = next(iter(best.values()))
    return {
        name: f"{seconds * 1e6:.0f} us, {reference / seconds:.1f} times as fast"
        for name, seconds in best.items()
    }
