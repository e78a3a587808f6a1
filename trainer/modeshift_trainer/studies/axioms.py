"""Whether physical axioms help the LCNR."""

import numpy as np

from modeshift_trainer.members import PAPER_BEAM
from modeshift_trainer.studies.paper.axioms import (
    Axiom,
    KnowledgeBase,
    MatchesLabel,
    ReproducesShifts,
    twins_agree,
)
from modeshift_trainer.studies.paper.ladder import crack_errors
from modeshift_trainer.studies.paper.network import train_network
from modeshift_trainer.studies.paper.scenarios import FIELD, draw_cracks
from modeshift_trainer.studies.study import MM, REPEATS, Study, with_range
from modeshift_trainer.tables import markdown_table


def run(study: Study) -> str:
    rng, steps = study.rng(), study.scaled(4000)
    train = draw_cracks(FIELD, study.scaled(40_000), rng)
    test = draw_cracks(FIELD, study.scaled(8000), rng)
    label, shifts = MatchesLabel(), ReproducesShifts(PAPER_BEAM)
    entrants: dict[str, tuple[Axiom, ...]] = {
        "label": (label,),
        "label, with p = 2": (MatchesLabel(p=2),),
        "label + shifts": (label, shifts),
        "label + twins": (label, twins_agree),
        "label + shifts + twins": (label, shifts, twins_agree),
    }
    rows = []
    for name, axioms in entrants.items():
        study.log(name)
        figures = []
        for seed in range(study.seed, study.seed + REPEATS):
            network = train_network(KnowledgeBase(axioms), train, test, steps=steps, seed=seed)
            position, severity = crack_errors(network(test.regressor_inputs), test)
            figures.append(
                [MM * np.median(position), MM * position.mean(), 100 * np.median(severity)]
            )
        rows.append([name, *map(with_range, np.transpose(figures).tolist())])
    return markdown_table(["Axioms", "Median, mm", "Mean, mm", "Severity: median, %"], rows)
