"""Time for each kind of reading, beside the same models run by Keras and scikit-learn."""

import time
from itertools import product

import numpy as np

from modeshift.diagnosis.features import SUMMARY, places_of
from modeshift.diagnosis.models import sight_of
from modeshift.physics.shifts import both_planes_hz
from modeshift_trainer.cases import draw_cases
from modeshift_trainer.ensemble import fit_ensemble
from modeshift_trainer.lcnr.network import along_the_member
from modeshift_trainer.members import any_member
from modeshift_trainer.variability import FIELD
from tests.support.diagnosing import NOW, calibrated, shipped_models
from tests.support.kinds import MEMBERS, NOISE, kinds_of_reading

CASES = 100


def unexported(rng):
    """A function that runs models of the shipped kinds and sizes on one reading's features."""
    cases = draw_cases(any_member, FIELD, 30_000, rng)
    forest, network = fit_ensemble(cases, cases[:2000], seed=0).estimator, along_the_member()

    def infer(rows, candidates, _):
        network.predict_on_batch(rows[None])
        features = rows[candidates, :SUMMARY].astype(np.float32)
        sum(tree.predict(features, check_input=False) for tree in forest.estimators_)

    return infer


def each_s(job, rows):
    """The CPU time of each row: the least of three, since other work only ever adds."""
    seconds = np.full(len(rows), np.inf)
    for _ in range(3):
        for index, row in enumerate(rows):
            start = time.thread_time()
            job(*row)
            seconds[index] = min(seconds[index], time.thread_time() - start)
    return seconds


def run(scale):
    rng = np.random.default_rng()
    infer, figures = unexported(rng), {}
    for (name, member), planes in product(MEMBERS.items(), (1, 2)):
        models, hertz = shipped_models(member), both_planes_hz(member)[:planes]
        diagnoser = calibrated(member, NOISE, rng, hertz, models=models, temperature_c=15.0)
        kinds, own = kinds_of_reading(member, planes, CASES * scale, rng), diagnoser.reference
        sights = [sight_of(own, own.evidence(own.shifts(each, NOW))) for each in kinds["crack"]]
        reference = np.median(each_s(infer, list(map(places_of, sights))))
        figures[f"{name}, {planes} planes: Keras and scikit-learn"] = f"{reference * 1e3:.2f} ms"
        jobs = {"TFLite alone": (models.propose, [(sight,) for sight in sights])}
        jobs |= {kind: (diagnoser.judge, [(r, NOW) for r in rows]) for kind, rows in kinds.items()}
        for kind, job in jobs.items():
            median, tail = np.percentile(each_s(*job), [50, 99])
            figures[f"{name}, {planes} planes: {kind}"] = (
                f"median {median * 1e3:.2f} ms, 99th percentile {tail * 1e3:.2f} ms, "
                f"which is {reference / tail:.1f} times as fast"
            )
    return figures
