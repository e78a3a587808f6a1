"""Time per diagnosis, beside the same models run by Keras and scikit-learn."""

import time

import numpy as np

from modeshift.adapters.bundles.beam_models import KIND, SHIPPED, Coverage
from modeshift.adapters.bundles.manifest import read_manifest
from modeshift.diagnosis.features import Features
from modeshift.physics.shifts import cracked_frequencies_hz
from modeshift_trainer.ensemble import LEAVES, fit_candidates
from modeshift_trainer.family import any_uniform_beam
from modeshift_trainer.lcnr.network import convolutional
from modeshift_trainer.pipeline import QUIET, STATES
from modeshift_trainer.scenarios import draw_cracks, draw_states
from modeshift_trainer.voters import fit_voters
from tests.support.cases import PAPER_BEAM
from tests.support.diagnosing import NOW, calibrated, noisy, shipped_models

CASES, NOISE = 100, 2e-5


def unexported(rng):
    """A function that runs models of the shipped kinds and sizes on one row of each input."""
    family = any_uniform_beam("clamped-free")
    chosen = read_manifest(SHIPPED / "clamped-free", KIND, Coverage).scores["ensemble"]
    cracks, regressors = draw_cracks(family, QUIET, 20_000, rng), []
    for targets, (name, leaves) in zip(cracks.targets.T, LEAVES.items(), strict=True):
        candidates = fit_candidates(cracks.regressor_inputs, targets, leaves, seed=0)
        regressors += [candidates[member] for member in chosen[name]["members"]]
    states = draw_states(family, STATES, 6000, rng)
    vote, network = fit_voters(states, states[:500], seed=0), convolutional()

    def infer(regressor_inputs, voter_inputs):
        network.predict_on_batch(regressor_inputs)
        for regressor in regressors:
            regressor.predict(regressor_inputs)
        vote.predict_proba(voter_inputs)

    return infer


def run(scale):
    rng = np.random.default_rng()
    models, infer, features = shipped_models(PAPER_BEAM), unexported(rng), Features(PAPER_BEAM, 1.0)
    diagnoser = calibrated(PAPER_BEAM, NOISE, rng, models=models)

    def readings(shallowest_mm, deepest_mm):
        cracks = rng.uniform((20, shallowest_mm), (900, deepest_mm), (CASES * scale, 1, 2)).tolist()
        return [(noisy(cracked_frequencies_hz(PAPER_BEAM, c), NOISE, rng), NOW) for c in cracks]

    shallow, deep = readings(0.5, 1.0), readings(1.0, 3.2)
    shifts = [diagnoser.reference.rfs(reading) for reading, _ in deep]
    inputs = [(features.for_regressors(r[None])[0], features.for_voters(r[None])) for r in shifts]
    jobs = {
        "Keras and scikit-learn, models alone": (infer, inputs),
        "TFLite, models and their features": (
            lambda rfs: (models.propose(rfs), models.classify(rfs)),
            [(rfs,) for rfs in shifts],
        ),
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
