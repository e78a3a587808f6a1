"""Four classifiers and their two votes: accuracy, confusion and micro-averaged ROC."""

from typing import get_args

import numpy as np
from sklearn.metrics import auc, confusion_matrix, roc_curve

from modeshift.diagnosis.report import DamageClass
from modeshift_trainer.plots import draw_matrix, panels
from modeshift_trainer.studies.paper.scenarios import CLASS_TEST, STATES, draw_states
from modeshift_trainer.studies.paper.voters import fit_voters, hard_vote
from modeshift_trainer.studies.study import Study
from modeshift_trainer.tables import markdown_table

_CLASSES = get_args(DamageClass)


def run(study: Study) -> str:
    rng = study.rng()
    train = draw_states(STATES, study.scaled(120_000), rng)
    validation = draw_states(STATES, study.scaled(3000), rng)
    test = draw_states(CLASS_TEST, study.scaled(20_000), rng)
    vote, inputs = fit_voters(train, validation, study.seed), test.voter_inputs
    shares = {name: voter.predict_proba(inputs) for name, voter in vote.named_estimators_.items()}
    weights = dict(zip(shares, vote.weights, strict=True))
    shares |= {"hard vote": hard_vote(vote, inputs), "soft vote": vote.predict_proba(inputs)}

    rows, is_true = [], np.eye(len(_CLASSES))[test.classes].ravel()
    with (
        panels(study.folder / "voters-confusion.png", columns=3, rows=2) as matrices,
        panels(study.folder / "voters-roc.png") as (roc,),
    ):
        for panel, (name, share) in zip(matrices, shares.items(), strict=True):
            chosen = share.argmax(axis=1)
            percent = 100 * confusion_matrix(test.classes, chosen, normalize="true")
            draw_matrix(
                panel, percent, _CLASSES, _CLASSES, title=name, xlabel="found", ylabel="true"
            )
            false_rates, true_rates, _ = roc_curve(is_true, share.ravel())
            roc.plot(false_rates, true_rates, label=name)
            weight = f"{weights[name]:.3f}" if name in weights else ""
            accuracy, area = 100 * np.mean(chosen == test.classes), auc(false_rates, true_rates)
            rows.append([name, weight, accuracy, *percent.diagonal(), f"{area:.4f}"])
        roc.set(
            xlim=(0, 0.05), ylim=(0.9, 1), xlabel="false positive rate", ylabel="true positive rate"
        )
        roc.legend(fontsize="small")
    return markdown_table(["Classifier", "Weight", "All, %", *_CLASSES, "ROC area"], rows, digits=1)
