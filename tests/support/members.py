"""Real members from 3-D elasticity, judged through the Python API and scored against the truth."""

from typing import NamedTuple

import numpy as np

import modeshift

BARS = ("vice", "tapered", "stepped", "tie-rod", "two-span", "i-beam")
TUBES = ("pole", "pole-base", "pipe")


class Score(NamedTuple):
    """Lengths are over the member's. On a symmetric member the nearer twin counts."""

    report: modeshift.Report
    truth: dict
    error: float = np.nan
    width: float = np.nan
    is_covered: bool = False
    size_error: float | None = None
    """Of a depth over the thickness there, or of an arc over itself."""


def scored(case, rng, planes, noise, modes=8, shift=0.0):
    """Calibrated on 30 readings without a temperature. All modes move by up to `shift` more."""

    def planes_of(hertz, *count):
        measured = [rng.normal(1, noise, (*count, modes)) * own[:modes] for own in hertz[:planes]]
        return (*measured, None)[:2]

    rows, side_rows = planes_of(case.healthy_hz, 30)
    baseline = modeshift.calibrate(case.beam, rows, side_rows=side_rows)
    hertz, side_hz = planes_of(case.damaged_hz * (1 + rng.uniform(-shift, shift)))
    report, truth = modeshift.locate(baseline, hertz, side_hz=side_hz), case.truth
    if not report.cracks or "crack_mm" not in truth:
        return Score(report, truth)
    crack, member, true_mm = report.cracks[0], case.beam.member, truth["crack_mm"]
    is_symmetric = (
        member.supports in ("clamped-clamped", "pinned-pinned") and not member.pinned_at_mm
    )
    if is_symmetric:
        true_mm = min(
            true_mm, member.length_mm - true_mm, key=lambda mm: abs(mm - crack.position_mm)
        )
    low, high = crack.position_interval_mm
    size_error = crack.arc_mm and abs(crack.arc_mm / truth["arc_mm"] - 1)
    if crack.depth_mm:
        height_mm = member.section_at(truth["crack_mm"] / member.length_mm).height
        size_error = abs(crack.depth_mm - truth["depth_mm"]) / height_mm
    error, width = np.array([abs(crack.position_mm - true_mm), high - low]) / member.length_mm
    return Score(report, truth, error, width, low <= true_mm <= high, size_error)
