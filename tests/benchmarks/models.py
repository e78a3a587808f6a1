"""Errors of each shipped TFLite model on its own."""

from typing import get_args

import numpy as np

from modeshift.adapters.bundles.beam_models import KIND, SHIPPED, Coverage
from modeshift.adapters.bundles.manifest import read_bundle
from modeshift.physics.member import Supports
from modeshift_trainer.family import any_uniform_beam
from modeshift_trainer.scenarios import CLASS_TEST, draw_states
from tests.benchmarks.accuracy import spread
from tests.support.cases import solid_cases
from tests.support.proposals import ANY_TWO, paper_cases, proposal_errors


def run(scale):
    figures = {}
    for label, cases, lacking in (
        ("paper and depths", paper_cases(at_tip=False), [()]),
        ("the rows at 946 mm", paper_cases(at_tip=True), [()]),
        ("any two modes missing", solid_cases("paper", "depths"), ANY_TWO),
        ("other beams", solid_cases("other-beams"), [()]),
        ("other supports", solid_cases("other-supports"), [()]),
    ):
        positions, severities = proposal_errors(cases, lacking)
        for index, model in enumerate(("LCNR", "ensemble")):
            text = spread(positions[..., index].ravel(), "mm")
            if len(lacking) > 1:
                text += f"; mean {positions[..., index].mean(axis=0).max():.2f} for the worst pair"
            worst = severities[..., index].max()
            figures[f"{model}, {label}"] = f"{text}; severity within {worst:.1f} %"

    rng = np.random.default_rng(1)
    for supports in get_args(Supports):
        states = draw_states(any_uniform_beam(supports), CLASS_TEST, 20_000 * scale, rng)
        votes = read_bundle(SHIPPED / supports, KIND, Coverage).model("voters")(states.voter_inputs)
        accuracy = np.mean(votes.argmax(axis=1) == states.classes)
        figures[f"damage class at noise 1e-4, {supports}"] = f"{accuracy:.2%} (simulated)"
    return figures
