"""Errors of the shipped learned models, each on its own, on the 3-D elasticity cases."""

from itertools import combinations

import numpy as np

import modeshift
from modeshift.physics.compliance import crack_spring, severity_of
from tests.support.cases import solid_cases
from tests.support.diagnosing import site

ANY_TWO = list(combinations(range(8), 2))


def paper_cases(at_tip):
    return [case for case in solid_cases("paper", "depths") if (case.cracks[0][0] == 946) == at_tip]


def without(values, modes):
    return np.where(np.isin(np.arange(8), modes), np.nan, values)


def steady(hertz, rng, noise=2e-6):
    return hertz * rng.normal(1, noise, (20, len(hertz)))


def misses_mm(report, member, position_mm):
    """Of the LCNR and the ensemble. On a symmetric member the mirror point is as good."""
    near, far = member.supports.split("-")
    truths_mm = [position_mm, member.length_mm - position_mm][: 1 + (near == far)]
    answers = report.models.lcnr, report.models.ensemble
    return [min(abs(answer.position_mm - mm) for mm in truths_mm) for answer in answers]


def proposal_errors(cases, lacking=((),)):
    """Position errors in mm and severity errors in percent, each (reports of a crack, 2 models)."""
    errors, rng = [], np.random.default_rng(0)
    for case in cases:
        beam, ((position_mm, depth_mm),) = case.beam, case.cracks
        severity = severity_of(crack_spring(beam, 0.5).compliance(depth_mm))
        baseline = modeshift.calibrate(site(beam), steady(case.healthy_hz, rng))
        for modes in lacking:
            report = modeshift.locate(baseline, without(case.damaged_hz, modes))
            if report.cracks:
                answers = report.models.lcnr, report.models.ensemble
                percents = [100 * abs(answer.severity / severity - 1) for answer in answers]
                errors.append([misses_mm(report, beam, position_mm), percents])
    return np.swapaxes(errors, 0, 1)


def member_errors(cases, planes=1):
    """(cases, 2 models) position errors, in percent of the length."""
    errors, rng = [], np.random.default_rng(0)
    for case in cases:
        side_rows = steady(case.healthy_hz[1], rng) if planes == 2 else None
        side_hz = case.damaged_hz[1] if planes == 2 else None
        baseline = modeshift.calibrate(
            case.beam, steady(case.healthy_hz[0], rng), side_rows=side_rows
        )
        report = modeshift.locate(baseline, case.damaged_hz[0], side_hz=side_hz)
        if report.cracks:
            member = case.beam.member
            misses = misses_mm(report, member, case.truth["crack_mm"])
            errors.append(np.multiply(misses, 100 / member.length_mm))
    return np.array(errors)
