"""Errors of the whole diagnosis on 3-D elasticity cases and on the LCNR paper's Table 5."""

import numpy as np

from modeshift.diagnosis.diagnose import Diagnoser
from modeshift.measurements import Reading
from tests.support.bounds import position_width_mm
from tests.support.cases import PAPER_BEAM, solid_cases, table5
from tests.support.diagnosing import NOW, judged, miss_mm, shipped_models, site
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
    return figures
