"""The diagnosis against 3-D elasticity and the published tables."""

import numpy as np
import pytest
from msgspec.structs import replace

from modeshift.diagnosis.diagnose import Diagnoser
from modeshift.diagnosis.models import Proposal, Proposals
from modeshift.measurements import Reading
from modeshift.physics.member import Member
from modeshift.physics.shifts import cracked_frequencies_hz
from tests.support.bounds import position_width_mm
from tests.support.cases import PAPER_BEAM, numbers, rows, solid_cases, table5
from tests.support.diagnosing import NOW, calibrated, judged, miss_mm, noisy, only, site


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.mark.parametrize("temperature_c", [None, 20.0])
def test_position_and_depth_on_the_papers_beam(rng, temperature_c):
    errors = []
    for case in solid_cases("paper", "depths"):
        (crack,) = judged(case, 2e-6, rng, temperature_c=temperature_c).cracks
        ((position_mm, depth_mm),) = case.cracks
        is_at_tip = position_mm == 946
        assert crack.position_mm == pytest.approx(position_mm, abs=5 if is_at_tip else 2)
        assert crack.depth_mm == pytest.approx(depth_mm, abs=0.1 if is_at_tip else 0.05)
        errors.append(abs(crack.position_mm - position_mm))
    assert np.mean(errors) <= 0.75


def test_a_weak_clamp_beside_a_crack_is_reported(rng):
    for case in solid_cases("paper")[::5]:
        expected = {0: 0.0, 0.8: 0.00118, 1.2: 0.0026}[case.clamp_depth_mm]
        assert judged(case, 2e-6, rng).root_severity == pytest.approx(expected, abs=1e-4)


def test_the_papers_table_five():
    diagnoser = Diagnoser(site(), None, None)
    for position_mm, rfs in table5():
        (crack,) = diagnoser.judge(Reading(rfs=rfs), NOW).cracks
        assert crack.position_mm == pytest.approx(position_mm, abs=2)


def test_intervals_cover_the_truth_and_are_not_wasteful(rng):
    covered, widths = [], []
    for case in 2 * solid_cases("paper", "depths"):
        ((position_mm, depth_mm),) = case.cracks
        (crack,) = judged(case, 1e-4, rng, reading_noise=1e-4).cracks
        low, high = crack.position_interval_mm
        covered.append(low <= position_mm <= high)
        widths.append((high - low) / position_width_mm(case.beam, position_mm, depth_mm, 1e-4))
    assert np.mean(covered) >= 0.9
    assert np.median(widths) <= 1.7


def test_other_beams_and_supports(rng):
    errors = []
    for case in solid_cases("other-beams", "other-supports"):
        (crack,) = judged(case, 2e-6, rng).cracks
        errors.append(miss_mm(crack, case.cracks[0][0]) / case.beam.length_mm)
    assert np.mean(errors) <= 0.0015
    assert max(errors) <= 0.005


def test_two_cracks(rng):
    for case in solid_cases("two-cracks"):
        found = sorted(crack.position_mm for crack in judged(case, 2e-6, rng).cracks)
        assert found == pytest.approx([position for position, _ in case.cracks], abs=10)


def test_a_weak_clamp_alone_needs_a_thermometer(rng):
    for case in solid_cases("clamp-only"):
        report = judged(case, 1e-5, rng, temperature_c=20.0)
        assert (report.state, report.damage_class) == ("root", "DS4")
        assert report.root_severity == pytest.approx(case.rfs.mean(), rel=0.05)
        report = judged(case, 1e-5, rng)
        assert (report.state, report.alarm) == ("uniform_shift", False)


def test_two_modes_report_the_change_but_place_nothing(rng):
    beam = Member(length_mm=300, width_mm=20, thickness_mm=20, material="steel", e_gpa=206)
    for row in rows("two_mode_cracks.csv"):
        diagnoser = calibrated(beam, 0.0, rng, only(numbers(row["healthy_hz"]), [1, 2]))
        report = diagnoser.judge(Reading(only(numbers(row["damaged_hz"]), [1, 2])), NOW)
        assert (report.state, report.cracks) == ("unexplained", [])
        assert "cannot place" in report.explanation


@pytest.mark.parametrize("modes", [[1, 2, 3], [2, 3, 5, 6, 8]])
def test_a_deep_crack_is_placed_from_few_modes(rng, modes):
    for case in solid_cases("depths"):
        ((position_mm, depth_mm),) = case.cracks
        if depth_mm > 2:
            diagnoser = calibrated(case.beam, 1e-5, rng, case.healthy_hz)
            report = diagnoser.judge(noisy(only(case.damaged_hz, modes), 1e-5, rng), NOW)
            assert miss_mm(report.cracks[0], position_mm) < 10
            assert [n for n, rfs in enumerate(report.rfs, 1) if rfs is not None] == modes


@pytest.mark.parametrize(
    ("beam", "has_depth"),
    [
        (replace(PAPER_BEAM, tip_mass_g=400, sensor_mass_g=20, sensor_position_mm=930), True),
        (replace(PAPER_BEAM, supports="pinned-pinned"), True),
        (replace(PAPER_BEAM, thickness_mm=80), True),
        (Member(length_mm=1000, diameter_mm=16, material="aluminium"), True),
        (Member(length_mm=1000, diameter_mm=30, wall_mm=2, material="stainless"), False),
    ],
)
def test_other_members(rng, beam, has_depth):
    size_mm = 0.3 * beam.section_at(0).height
    damaged_hz = cracked_frequencies_hz(beam, [(333, size_mm)])
    (crack,) = calibrated(beam, 1e-5, rng).judge(noisy(damaged_hz, 1e-5, rng), NOW).cracks
    assert crack.position_mm == pytest.approx(333, abs=2)
    sizes_mm = (pytest.approx(size_mm, rel=0.03), None)
    assert (crack.depth_mm, crack.arc_mm) == sizes_mm[:: 1 if has_depth else -1]


class WrongModels:
    def propose(self, rfs):
        return Proposals(Proposal(0.8, 0.01), Proposal(0.6, 0.01), False)


def test_proposals_in_the_wrong_basin_do_not_mislead_the_fit(rng):
    diagnoser = calibrated(PAPER_BEAM, 1e-5, rng, models=WrongModels())
    damaged_hz = cracked_frequencies_hz(PAPER_BEAM, [(200, 1.5)])
    report = diagnoser.judge(noisy(damaged_hz, 1e-5, rng), NOW)
    assert report.cracks[0].position_mm == pytest.approx(200, abs=1)
    assert (report.models.lcnr.position_mm, report.models.ensemble.position_mm) == (800, 600)
    assert report.checks.models_agree < 0.5
    assert "models disagree" in report.explanation
    assert report.damage_class == "DS2"
