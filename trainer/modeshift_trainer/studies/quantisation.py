"""The LCNR in four number formats: error, size and time."""

import timeit
from dataclasses import replace
from functools import partial
from time import process_time
from typing import get_args

import numpy as np

from modeshift.adapters.bundles.interpreter import Model
from modeshift_trainer.lcnr.quantise import Precision, quantise
from modeshift_trainer.studies.paper.axioms import KnowledgeBase
from modeshift_trainer.studies.paper.ladder import crack_errors
from modeshift_trainer.studies.paper.network import convolutional, train_network
from modeshift_trainer.studies.paper.scenarios import FIELD, QUIET, draw_cracks
from modeshift_trainer.studies.study import MM, Study
from modeshift_trainer.tables import markdown_table


def run(study: Study) -> str:
    rng = study.rng()
    train = draw_cracks(FIELD, study.scaled(60_000), rng)
    test = draw_cracks(replace(QUIET, slenderness=False), study.scaled(4000), rng)
    network = train_network(
        KnowledgeBase(), train, test, steps=study.scaled(12_000), seed=study.seed
    )
    one_row = convolutional(batch=1)
    one_row.set_weights(network.get_weights())
    inputs, figures = test.regressor_inputs, {}
    for precision in get_args(Precision):
        study.log(precision)
        model = Model(quantise(one_row, precision, train.regressor_inputs[:1000, None]))
        position = MM * crack_errors(model(inputs), test).position
        seconds = min(timeit.repeat(partial(model, inputs[:1]), timer=process_time, number=1000))
        figures[precision] = np.median(position), position.mean(), len(model.content) / 1e3, seconds
    rows = [
        [name, median, mean, round(kilobytes), seconds / figures["float32"][3]]
        for name, (median, mean, kilobytes, seconds) in figures.items()
    ]
    return markdown_table(["Format", "Median, mm", "Mean, mm", "Size, kB", "Relative time"], rows)
