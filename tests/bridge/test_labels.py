import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from modeshift_bridge.labels import label_of
from modeshift_bridge.rounding import Rounding, form_of

MEANINGS = {
    "time": "t|time_s|Time (ms)|Zeit [s]|Tempo (s)|Temps (s)|timestamp|millis|Datum|Aika (s)|t/s",
    "acceleration": "ax|accel 50 Hz|accX|AcX|gFx|X|"
    "accel_g|Aceleração z (m/s²)|Linear Acceleration x (m/s^2)",
    "temperature": "temp|tempC|T (°C)|Temperatur (°C)|Température|Temperature (ºC)|Lämpö [°C]|Tmp",
    "other": "x (rad/s)|GyX|gyro_x|Force (N)|AngleX(°)|cpu_temp|f1_sigma|sample_rate_hz",
    "f": "f1|F2 (Hz)|f_1|freq_3|Mode 1 (Hz)|1st mode|Eigenfrequenz 2|Peak 1 [Hz]|f1hz|f01",
    "side": "side1|Side 2 (Hz)|side_f3",
    "rfs": "rfs1|RFS2 (%)|shift 3",
    "side_rfs": "side_rfs1|rfs_side_2",
    None: "CH1|note|Value|state|damage_class|Lampotila",
}


@pytest.mark.parametrize("quantity", MEANINGS)
def test_a_name_gives_its_quantity(quantity):
    names = MEANINGS[quantity].split("|")
    assert {name: label_of(name).quantity for name in names} == dict.fromkeys(names, quantity)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(
            (name, 21.5)
            for name in (
                "temperature_c",
                "Temp (K-type)",
                "temp",
                "T [C]",
                "Temp deg C",
                "T (\ufffdC)",
            )
        ),
        *(
            (name, 70.7)
            for name in ("tempF", "temp_f", "T (°F)", "Temp, degF", "air in Fahrenheit")
        ),
        *(
            (name, 294.65)
            for name in ("temperature_k", "Temp_K_avg", "T (K)", "T/K", "Temperatur [Kelvin]")
        ),
    ],
)
def test_temperatures_come_in_celsius(name, value):
    assert label_of(name).quantity == "temperature"
    assert label_of(name).celsius(value) == 21.5


@pytest.mark.parametrize("name", ["temp (0.1 °C)", "temp (mV)", "temp_raw", "temp (°R)"])
def test_another_unit_gives_no_temperature(name):
    assert label_of(name).celsius(215) is None


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.text(max_size=30))
def test_any_text_is_a_name(name):
    assert label_of(name).mode is None or 0 <= label_of(name).mode < 100


@pytest.mark.parametrize(
    ("rows", "steps"),
    [
        ("4.082 25.57 71.59 140.3 231.8 346", [1e-3, 0.01, 0.01, 0.1, 0.1, 0.1]),
        ("4.077 25.546 71.5 140.095 231.497 345.65", [1e-3] * 6),
        ("4.08 25.5 71.5 140 485 1230", [0.01, 0.1, 0.1, 1, 1, 10]),
        ("4.0771 25.5 71.5 140 231 346", [1e-4, 0.1, 0.1, 1, 1, 1]),
        ("4.0770 25.5460", [1e-4, 1e-4]),
        ("4.0800000000000001 25.550000000000001 71.510000000000005", [0.01] * 3),
        ("3.49e-03 5.10e-04", [1e-5, 1e-6]),
        ("4.081 25.571|4.08 25.572", [1e-3, 1e-3]),
        ("4.08123 25.57123|4.08 25.57", [0.01, 0.01]),
        ("25.57 99.99|25.57 100", [0.01, 0.1]),
    ],
)
def test_the_step_of_the_last_row(rows, steps):
    rounding = Rounding()
    for row in rows.split("|"):
        rounding.learn(forms := tuple(map(form_of, row.split())))
    assert rounding.steps(forms) == pytest.approx(steps)
