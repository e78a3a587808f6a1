"""The shipped TFLite models, each on its own, on cases that they were not trained on."""

import numpy as np
import pytest
from msgspec.structs import replace

from modeshift.adapters.bundles.beam_models import KIND, SHIPPED
from modeshift.diagnosis.models import sight_of
from modeshift.measurements import Reading
from modeshift.physics.compliance import severity_of
from modeshift.physics.shifts import cracked_frequencies_hz
from tests.support.cases import PAPER_BEAM, member_cases, solid_cases
from tests.support.diagnosing import NOW, calibrated, judged, shipped_models
from tests.support.proposals import ANY_TWO, member_errors, proposal_errors


def test_each_model_on_solid_bars():
    cases = solid_cases("paper", "depths", "other-beams", "other-supports")
    positions_mm, severities_percent = proposal_errors(cases)
    assert len(positions_mm) == len(cases)
    assert positions_mm.mean(axis=0).max() <= 2
    assert positions_mm.max() <= 6
    assert np.median(severities_percent, axis=0).max() <= 5


def test_each_model_with_any_two_modes_missing():
    positions_mm, _ = proposal_errors(solid_cases("depths"), ANY_TWO)
    assert positions_mm.mean(axis=0).max() <= 5


@pytest.mark.parametrize("group", ["vice", "tapered", "stepped"])
def test_each_model_on_real_members(group):
    cases = member_cases(group)
    percents = member_errors(cases)
    assert len(percents) == len(cases)
    assert (np.median(percents, axis=0) <= (0.5, 1.0)).all()


def test_the_bundle_is_small():
    assert sum(path.stat().st_size for path in (SHIPPED / KIND).iterdir()) <= 1e6


def test_the_reports_damage_class_follows_the_depth():
    rng = np.random.default_rng(0)
    for case in solid_cases("depths"):
        depth = case.cracks[0][1] / PAPER_BEAM.thickness_mm
        if min(abs(depth - 0.25), abs(depth - 0.45)) > 0.02:
            expected = "DS1" if depth < 0.25 else "DS2" if depth < 0.45 else "DS3"
            assert judged(case, 2e-6, rng).damage_class == expected


def test_the_reported_answers_are_the_models_own():
    case, models = solid_cases("depths")[0], shipped_models(PAPER_BEAM)
    diagnoser = calibrated(PAPER_BEAM, 0.0, np.random.default_rng(0), case.healthy_hz, 1, models)
    reading, reference = Reading(case.damaged_hz), diagnoser.reference
    reported = diagnoser.judge(reading, NOW).models
    own = models.propose(sight_of(reference, reference.evidence(reference.shifts(reading, NOW))))
    for answer, proposal in ((reported.lcnr, own.lcnr), (reported.ensemble, own.ensemble)):
        assert answer.position_mm == pytest.approx(1000 * proposal.position, abs=0.01)
        assert answer.severity == pytest.approx(severity_of(proposal.compliance), abs=1e-7)
    assert len({reported.lcnr, reported.ensemble, reported.physics}) == 3


def test_a_light_sensor_on_a_symmetric_beam_leaves_the_models_in_agreement():
    beam = replace(PAPER_BEAM, supports="pinned-pinned", sensor_mass_g=9, sensor_position_mm=130)
    diagnoser = calibrated(beam, 1e-6, np.random.default_rng(0), models=shipped_models(beam))
    report = diagnoser.judge(Reading(cracked_frequencies_hz(beam, [(820, 0.8)])), NOW)
    assert report.cracks[0].position_mm == pytest.approx(820, abs=0.5)
    assert report.models.lcnr.position_mm == pytest.approx(180, abs=5)
    assert report.checks.models_agree > 0.9
