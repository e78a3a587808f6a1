"""Simulated recordings that are no clean tap: modes found, errors held, and alarms when intact."""

import numpy as np

from tests.support import scenes

RECORDS = 100


def run(scale: int) -> dict[str, str]:
    """`scale` multiplies the number of recordings."""
    rng = np.random.default_rng()
    figures = {}
    for scene in scenes.SCENES:
        trials = scenes.trials(scene, rng, RECORDS * scale)
        figures[scene.__name__.replace("_", " ")] = (
            f"{trials.found:.0%} of the modes found, {trials.misnumbered} wrong, "
            f"{trials.covered:.1%} within 1.96 sigma"
        )
        if scene in scenes.ONE_CHANNEL:
            alarms = sum(scenes.report_when_intact(scene, rng).alarm for _ in trials.true_hz)
            figures[scene.__name__.replace("_", " ")] += f", {alarms} alarms"
    return figures
