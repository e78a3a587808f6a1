import pytest

from modeshift.errors import InputError
from modeshift.inspection.margin import Load, fracture_margin
from modeshift.physics.section import Section

STRIP = Section("bar", 50, 5)


def test_a_shallow_crack_has_the_half_planes_stress_intensity():
    # 1.12 x 100 MPa x sqrt(pi x 0.1 mm)
    margin = fracture_margin(Section("bar", 50, 1000), 0.1, Load(100, 50))
    assert margin.k_mpa_sqrt_m == pytest.approx(1.988, rel=0.005)


def test_a_short_crack_through_a_tube_has_the_plates_and_a_long_one_more():
    tube, load = Section("tube", 210, 210, 10), Load(100, 50)
    # 100 MPa x sqrt(pi x 1 mm), for half of its length.
    assert fracture_margin(tube, 2, load).k_mpa_sqrt_m == pytest.approx(5.605, rel=0.005)
    # A quarter of the way round a tube of ten walls' radius, Zahoor's factor is 1.582.
    assert fracture_margin(tube, 157.08, load).k_mpa_sqrt_m == pytest.approx(78.6, rel=0.005)


@pytest.mark.parametrize("section", [STRIP, Section("rod", 9, 9), Section("tube", 60, 60, 4)])
def test_the_toughness_is_reached_at_the_critical_size(section):
    load = Load(200, 30)
    margin = fracture_margin(section, 1.5, load)
    assert margin.margin_mm == pytest.approx(margin.critical_mm - 1.5)
    reached = fracture_margin(section, margin.critical_mm, load).k_mpa_sqrt_m
    assert reached == pytest.approx(30, rel=1e-4)


def test_the_margin_is_negative_past_critical_and_absent_under_a_light_load():
    assert fracture_margin(STRIP, 2, Load(400, 20)).margin_mm < 0
    assert fracture_margin(STRIP, 2, Load(1, 50)).margin_mm is None
    assert fracture_margin(STRIP, 2, Load(0, 50)).margin_mm is None


@pytest.mark.parametrize(
    ("size_mm", "load", "cause"),
    [(6, (1, 1), "does not fit"), (1, (-1, 1), "stress"), (1, (1, 0), "toughness")],
)
def test_impossible_values_are_named(size_mm, load, cause):
    with pytest.raises(InputError, match=cause):
        fracture_margin(STRIP, size_mm, Load(*load))
