"""Errors of the whole diagnosis on 3-D elasticity cases and on the LCNR paper's Table 5."""

import numpy as np

from modeshift.diagnosis.diagnose import Diagnoser
from modeshift.measurements import Reading
from tests.support.bounds import position_width_mm
from tests.support.cases import PAPER_BEAM, member_cases, solid_cases, table5
from tests.support.diagnosing import NOW, judged, miss_mm, shipped_models, site
from tests.support.jaws import error_and_interval
from tests.support.members import BARS, TUBES, scored
from tests.support.proposals import paper_cases

LOW_NOISE, FIELD_NOISE = 2e-6, 1e-4


def spread(errors, unit):
    return f"mean {np.mean(errors):.2f}, worst {np.max(errors):.2f} {unit} ({len(errors)} cases)"


def run(scale):
    rng = np.random.default_rng(0)
    models = shipped_models(PAPER_BEAM)
    cases = solid_cases("paper", "depths")
    figures = {}
    for label, at_tip in (("paper and depths", False), ("the rows at 946 mm", True)):
        chosen = paper_cases(at_tip) * scale
        found = [judged(case, LOW_NOISE, rng, models=models).cracks[0] for case in chosen]
        truth = np.array([case.cracks[0] for case in chosen])
        errors = np.abs([(crack.position_mm, crack.depth_mm) for crack in found] - truth)
        figures[f"position, {label}"] = spread(errors[:, 0], "mm")
        figures[f"depth, {label}"] = spread(errors[:, 1] * 20, "% of thickness")

    diagnoser = Diagnoser(site(), None, models)
    errors = [miss_mm(diagnoser.judge(Reading(rfs=r), NOW).cracks[0], x) for x, r in table5()]
    figures["position, Table 5"] = spread(errors, "mm")

    errors = [
        miss_mm(
            judged(case, LOW_NOISE, rng, models=shipped_models(case.beam)).cracks[0],
            case.cracks[0][0],
        )
        * 100
        / case.beam.length_mm
        for case in solid_cases("other-beams", "other-supports") * scale
    ]
    figures["position, other beams and supports"] = spread(errors, "% of length")

    errors = [
        min(miss_mm(crack, position_mm) for crack in judged(case, LOW_NOISE, rng).cracks)
        for case in solid_cases("two-cracks") * scale
        for position_mm, _ in case.cracks
    ]
    figures["position, each of two cracks"] = spread(errors, "mm")

    covered, widths, errors = [], [], []
    for case in cases * 10 * scale:
        cracks = judged(case, FIELD_NOISE, rng, FIELD_NOISE, models).cracks
        ((position_mm, depth_mm),) = case.cracks
        low, high = cracks[0].position_interval_mm if cracks else (np.nan, np.nan)
        covered.append(low <= position_mm <= high)
        widths.append(
            (high - low) / position_width_mm(case.beam, position_mm, depth_mm, FIELD_NOISE)
        )
        errors += [abs(crack.position_mm - position_mm) for crack in cracks[:1]]
    figures["position at noise 1e-4"] = f"median {np.median(errors):.2f}, " + spread(errors, "mm")
    figures["intervals that cover the truth at noise 1e-4"] = f"{np.mean(covered):.1%}"
    figures["their median width over the Cramer-Rao width"] = f"{np.nanmedian(widths):.2f}"

    for label, groups, options in (
        ("bars, main plane, noise 2e-5", BARS, {"planes": 1, "noise": 2e-5}),
        ("bars, five modes, noise 2e-4", BARS, {"planes": 1, "noise": 2e-4, "modes": 5}),
        ("bars, four modes, noise 2e-4", BARS, {"planes": 1, "noise": 2e-4, "modes": 4}),
        ("tubes, both planes, noise 3e-5", TUBES, {"planes": 2, "noise": 3e-5, "shift": 0.004}),
    ):
        scores = [scored(case, rng, **options) for case in member_cases(*groups) * 16 * scale]
        placed = [score for score in scores if score.report.cracks]
        errors = [100 * score.error for score in placed]
        sizes = [100 * score.size_error for score in placed if score.size_error is not None]
        figures[label] = (
            f"{np.mean([score.report.alarm for score in scores]):.0%} alarming, {len(placed)} of "
            f"{len(scores)} placed: median {np.median(errors):.2f}, "
            f"{spread(errors, '% of length')}; "
            f"{np.mean([score.is_covered for score in placed]):.0%} covered, median width "
            f"{(width := np.median([100 * score.width for score in placed])):.2f} %, which is "
            f"{width / np.median(errors):.1f} times the error; size median "
            f"{np.median(sizes):.1f}, worst {max(sizes):.1f} %"
        )
    turns = [abs(s.report.cracks[0].angle_deg - s.truth["angle_deg"]) for s in placed]
    figures["their angle"] = f"median {np.median(turns):.0f}, worst {max(turns):.0f} degrees"

    for label, is_padded in (("a vice", False), ("padded jaws", True)):
        strips = [error_and_interval(rng, 2e-5, is_padded) for _ in range(200 * scale)]
        errors, widths, covered = 100 * np.transpose([row for row in strips if row[0] >= 0])
        figures[f"imperfect strips in {label}"] = (
            f"median {np.median(errors):.2f}, {spread(errors, '% of length')}; "
            f"{covered.mean():.0f} % covered, median width {np.median(widths):.2f} %"
        )
    return figures
