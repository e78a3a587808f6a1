"""Train on each set of growing variability, and test on all of them."""

import numpy as np

from modeshift_trainer.gate import placing_scores
from modeshift_trainer.plots import draw_matrix, panels
from modeshift_trainer.studies.paper.axioms import KnowledgeBase
from modeshift_trainer.studies.paper.ladder import LADDER, crack_errors, ladder_sets, vote_scores
from modeshift_trainer.studies.paper.network import train_network
from modeshift_trainer.studies.paper.scenarios import draw_cracks, draw_states
from modeshift_trainer.studies.paper.voters import fit_voters
from modeshift_trainer.studies.study import Study
from modeshift_trainer.tables import markdown_table

_TITLES = {
    "tpr": "soft vote: TPR, %",
    "tnr": "soft vote: TNR, %",
    "precision": "soft vote: precision, %",
    "placed": "LCNR: within 2 % of the length, %",
}


def run(study: Study) -> str:
    rng, names = study.rng(), list(LADDER)
    tests, scores = ladder_sets(rng), []
    for name, variability in LADDER.items():
        study.log(f"Training on {name}")
        train, validation = (
            draw_states(variability, study.scaled(count), rng) for count in (8000, 1000)
        )
        vote = fit_voters(train, validation, study.seed)
        cracks = draw_cracks(variability, study.scaled(15_000), rng)
        steps = study.scaled(3000)
        network = train_network(KnowledgeBase(), cracks, cracks, steps=steps, seed=study.seed)
        for states in tests.values():
            test = states[states.is_cracked]
            found = vote_scores(vote.predict_proba(states.voter_inputs), states)
            found |= placing_scores(crack_errors(network(test.regressor_inputs), test))
            scores.append([100 * found[key] for key in _TITLES])

    percent = np.reshape(scores, (len(names), len(names), -1))
    with panels(study.folder / "robustness.png", columns=2, rows=2) as axes:
        for index, (panel, title) in enumerate(zip(axes, _TITLES.values(), strict=True)):
            labels = {"title": title, "xlabel": "tested on", "ylabel": "trained on"}
            draw_matrix(panel, percent[..., index], names, names, **labels)
    rows = [
        [name, *("/".join(f"{value:.0f}" for value in cell[:3]) for cell in row)]
        for name, row in zip(names, percent, strict=True)
    ]
    return markdown_table(["Trained on (TPR/TNR/precision, %)", *names], rows)
