"""Real members against 3-D elasticity: soft clamps, tapers, steps, tension, spans and tubes."""

import numpy as np
import pytest

import modeshift
from tests.support.cases import member_cases
from tests.support.jaws import error_and_interval, strip_in_jaws
from tests.support.members import BARS, TUBES, scored


@pytest.fixture
def rng():
    return np.random.default_rng(2)


def test_one_plane_places_and_sizes_a_crack_in_every_bar(rng):
    scores = [scored(case, rng, 1, 2e-5) for case in member_cases(*BARS)]
    assert {len(score.report.cracks) for score in scores} == {1}
    errors = [score.error for score in scores]
    assert np.mean(errors) <= 0.002
    assert max(errors) <= 0.01
    assert max(score.size_error or 0 for score in scores) <= 0.05
    assert np.mean([score.is_covered for score in scores]) >= 0.9
    assert np.median([score.width for score in scores]) <= 0.002


def test_intervals_are_as_wide_as_the_errors_on_strips_that_are_not_ideal(rng):
    errors, widths, covered = np.transpose([error_and_interval(rng, 2e-5) for _ in range(40)])
    assert np.mean(covered) >= 0.9
    assert np.nanmedian(widths) <= 10 * np.nanmedian(errors)
    assert np.nanmax(errors) <= 0.01


def test_calibration_says_what_padded_jaws_would_do():
    beam, _, intact_hz, _ = strip_in_jaws(np.random.default_rng(5), is_padded=True)
    assert "padded jaws" in " ".join(modeshift.calibrate(beam, [intact_hz] * 8).findings)


def test_calibration_finds_the_mass_of_the_sensor_on_each_strip_in_a_vice():
    for case in member_cases("vice"):
        baseline = modeshift.calibrate(case.beam, [case.healthy_hz[0]] * 8)
        assert baseline.record.mountings[0].mounting.masses[0] == pytest.approx(1, abs=0.06)


@pytest.mark.parametrize("modes", [4, 5])
def test_intervals_stay_honest_with_few_noisy_modes(rng, modes):
    scores = [scored(case, rng, 1, 2e-4, modes) for case in member_cases(*BARS) * 3]
    assert np.mean([score.is_covered for score in scores]) >= 0.9
    errors, widths = np.transpose([(score.error, score.width) for score in scores])
    assert np.nanmedian(widths) <= 10 * np.nanmedian(errors)


def test_an_i_beam_gets_a_loss_of_section_in_place_of_a_depth(rng):
    for case in member_cases("i-beam"):
        (crack,) = scored(case, rng, 1, 2e-5).report.cracks
        lost = (55 * 5.7 + 4.1 * (case.truth["depth_mm"] - 5.7)) / case.beam.member.section_at(
            0
        ).area
        assert (crack.depth_mm, crack.section_loss) == (None, pytest.approx(lost, rel=0.2))


def test_both_planes_find_a_crack_through_a_tube_in_any_warmth(rng):
    scores = [scored(case, rng, 2, 3e-5, shift=0.004) for case in member_cases(*TUBES)]
    assert all(score.report.alarm for score in scores)
    placed = [score for score in scores if score.report.cracks]
    assert {score.truth["crack_mm"] for score in scores if not score.report.cracks} <= {15}
    assert len(placed) >= len(scores) - 2
    assert np.mean([score.error for score in placed]) <= 0.003
    assert max(score.error for score in placed) <= 0.015
    assert np.median([score.size_error for score in placed]) <= 0.15
    turns = [score.report.cracks[0].angle_deg - score.truth["angle_deg"] for score in placed]
    assert np.median(np.abs(turns)) <= 10


def test_both_planes_tell_a_mass_and_ice_from_a_crack(rng):
    for case in member_cases("mass", "pole-mass", "pole-ice"):
        report = scored(case, rng, 2, 3e-5).report
        cause = "coating" if case.group == "pole-ice" else "mass"
        assert (report.state, report.state_code, report.cause, report.alarm) == (
            "disturbed",
            6,
            cause,
            False,
        )
        if cause == "mass":
            (mass,) = report.masses
            assert mass.position_mm == pytest.approx(
                case.truth["mass_at_mm"], abs=0.02 * case.beam.member.length_mm
            )
            assert mass.mass_g == pytest.approx(case.truth["mass_g"], rel=0.1)


def test_both_planes_leave_no_other_cause_for_a_crack_in_a_bar(rng):
    for case in member_cases(*BARS):
        report = scored(case, rng, 2, 3e-5).report
        assert (report.state, report.other_causes) == ("crack", [])


def test_a_wild_mode_is_set_aside_and_named(rng):
    case = member_cases("tapered")[0]
    case.damaged_hz[0, 4] *= 1.01
    score = scored(case, rng, 1, 2e-5)
    assert score.error < 0.002
    assert "Mode 5 disagrees" in score.report.explanation


def test_a_crack_at_a_weld_is_not_made_out_shorter_than_it_is(rng):
    for case in member_cases("pole-base"):
        score = scored(case, rng, 2, 3e-5)
        assert score.report.cracks[0].arc_mm == pytest.approx(score.truth["arc_mm"], rel=0.15)
        low_mm, high_mm = score.report.cracks[0].arc_interval_mm
        assert low_mm < score.truth["arc_mm"] < 1.02 * high_mm


@pytest.mark.parametrize("shift", [0.001, 0.002, 0.003])
def test_cold_that_cancels_its_common_drop_does_not_move_a_weld_crack_up_the_pole(rng, shift):
    case = max(member_cases("pole-base"), key=lambda case: case.truth["arc_mm"])
    rows = case.healthy_hz * rng.normal(1, 3e-5, (30, 2, 8))
    baseline = modeshift.calibrate(case.beam, rows[:, 0], side_rows=rows[:, 1])
    main, side = case.damaged_hz * (1 + shift)
    assert modeshift.locate(baseline, main, side_hz=side).cracks[0].position_mm < 65
