"""Errors of the shipped learned models, each on its own, on the 3-D elasticity cases."""

from itertools import combinations

import numpy as np

from modeshift.physics.compliance import crack_spring, severity_of
from tests.support.cases import solid_cases
from tests.support.diagnosing import shipped_models

ANY_TWO = list(combinations(range(8), 2))


def paper_cases(at_tip):
    return [case for case in solid_cases("paper", "depths") if (case.cracks[0][0] == 946) == at_tip]


def without(values, modes):
    return np.where(np.isin(np.arange(8), modes), np.nan, values)


def proposal_errors(cases, lacking=((),)):
    """Position errors in mm and severity errors in percent, each (cases, lacking, 2 models)."""
    errors = []
    for case in cases:
        beam, ((position_mm, depth_mm),) = case.beam, case.cracks
        if beam.supports != "clamped-free":
            position_mm = min(position_mm, beam.length_mm - position_mm)
        severity = severity_of(crack_spring(beam, 0.5).compliance(depth_mm))
        models = shipped_models(beam)
        found = np.array([models.propose(without(case.rfs, modes)) for modes in lacking])
        errors.append(np.abs(found * [beam.length_mm, 100 / severity] - [position_mm, 100]))
    return np.moveaxis(errors, -1, 0)
