"""The shipped TFLite models, each on its own, on cases that they were not trained on."""

import numpy as np
import pytest
from msgspec.structs import replace

from modeshift.adapters.bundles.beam_models import KIND, SHIPPED, Coverage
from modeshift.adapters.bundles.manifest import read_bundle
from modeshift.measurements import Reading
from modeshift.physics.shifts import cracked_frequencies_hz
from modeshift_trainer.family import any_uniform_beam
from modeshift_trainer.scenarios import CLASS_TEST, draw_states
from tests.support.cases import PAPER_BEAM, solid_cases
from tests.support.diagnosing import NOW, calibrated, judged, shipped_models
from tests.support.proposals import ANY_TWO, paper_cases, proposal_errors


def test_each_regressor_on_the_papers_beam():
    positions_mm, severities_percent = proposal_errors(paper_cases(at_tip=False))
    assert positions_mm.mean(axis=0).max() <= 2
    assert positions_mm.max() <= 6
    assert severities_percent.max() <= 10


def test_each_regressor_with_any_two_modes_missing():
    positions_mm, _ = proposal_errors(solid_cases("paper", "depths"), ANY_TWO)
    assert positions_mm.mean(axis=0).max() <= 5


def test_each_regressor_on_other_beams_and_supports():
    cases = solid_cases("other-beams", "other-supports")
    positions_mm, _ = proposal_errors(cases)
    lengths_mm = np.array([case.beam.length_mm for case in cases])[:, None, None]
    assert (positions_mm / lengths_mm).mean(axis=0).max() <= 0.003


@pytest.mark.parametrize("supports", ["clamped-free"])
def test_the_soft_vote_and_the_bundles_size(supports):
    states = draw_states(any_uniform_beam(supports), CLASS_TEST, 20_000, np.random.default_rng(7))
    votes = read_bundle(SHIPPED / supports, KIND, Coverage).model("voters")(states.voter_inputs)
    assert np.mean(votes.argmax(axis=1) == states.classes) >= 0.98
    assert sum(path.stat().st_size for path in (SHIPPED / supports).iterdir()) <= 2e6


def test_the_reports_damage_class_follows_the_depth():
    rng, models = np.random.default_rng(0), shipped_models(PAPER_BEAM)
    for case in solid_cases("depths"):
        depth = case.cracks[0][1] / PAPER_BEAM.thickness_mm
        if min(abs(depth - 0.25), abs(depth - 0.45)) > 0.02:
            expected = "DS1" if depth < 0.25 else "DS2" if depth < 0.45 else "DS3"
            assert judged(case, 2e-6, rng, models=models).damage_class == expected


def test_the_reported_answers_are_the_models_own():
    case, models = solid_cases("depths")[0], shipped_models(PAPER_BEAM)
    diagnoser = calibrated(PAPER_BEAM, 0.0, np.random.default_rng(0), case.healthy_hz, 1, models)
    reported = diagnoser.judge(Reading(case.damaged_hz), NOW).models
    for answer, own in zip(
        (reported.lcnr, reported.ensemble), models.propose(case.rfs), strict=True
    ):
        assert answer.position_mm == pytest.approx(1000 * own.position, abs=0.01)
        assert answer.severity == pytest.approx(own.severity, abs=1e-7)


def test_a_light_sensor_on_a_symmetric_beam_leaves_the_models_in_agreement():
    beam = replace(PAPER_BEAM, supports="pinned-pinned", sensor_mass_g=9, sensor_position_mm=130)
    diagnoser = calibrated(beam, 1e-6, np.random.default_rng(0), models=shipped_models(beam))
    report = diagnoser.judge(Reading(cracked_frequencies_hz(beam, [(820, 0.8)])), NOW)
    assert report.cracks[0].position_mm == pytest.approx(820, abs=0.5)
    assert report.models.lcnr.position_mm == pytest.approx(180, abs=5)
    assert report.checks.models_agree > 0.9
