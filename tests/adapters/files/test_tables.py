"""Frequency tables in the forms in which they are saved."""

from datetime import UTC, datetime

import numpy as np
import openpyxl
import pytest

from modeshift.adapters.files.formats import read_file, read_table_file
from modeshift.errors import InputError

NOON = datetime(2027, 1, 31, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    "text",
    [
        "time,temperature_c,f1,f2,f3\n2027-01-31T12:00:00Z,-3.5,4.091,,1071.5\n",
        "\ufefff3,F2 (Hz),f_1,Temperature (°C),Time,note\r\n"
        '"1,071.5",n/a,4.091,\N{MINUS SIGN}3.5,2027-01-31 13:00+01:00,"a\nb"\r\n,,,,,\r\n',
        "Arm 1, north\n\ntime;temperature_c;f1;f2;f3\n;°C;Hz;Hz;Hz\n"
        "31.01.2027 12:00;-3,5;4,091;;1.071,5\nTotal;;;;\n",
        'time,"Temp, °F (LGR S/N: 12)",f1 [Hz] avg,f3 [kHz] avg\n1801396800,25.7,4.091,1.0715\n',
        ",,°F,Hz,kHz\nDate,Heure,temp,f1,f3\n31/01/2027,12h00,25.7,4.091,1.0715\n",
        "time,temp,f1,f3\n-,-,-,-\n2027-01-31T12:00Z,(3.5),4.091,1071.5\n",
        "date\ttime\ttemp\tf1\tf2\tf3\tf9\r1/31/2027\t12:00\t-3.5\t4.091\tNaN\t1071.5\t1",
        "Datum,T (°F),Mode 1 (Hz),Mode 2 (Hz),Mode 3 (Hz)\n2027-01-31T12:00,25.7,4.091,,1071.5\n",
        "Hetki,Temp,freq_1,freq_2,freq_3\n,K,Hz,Hz,kHz\n31 Jan 2027 12:00,269.65,4.091,,1.0715",
        "time,T,f1,f3\n1801396800,-3.5 °C,4.091 Hz,1 071.5 Hz\nExported by Logger 7\n",
        "time\tTemp (°C)\tf1\tf3\r\n46418.5\t-3.5\t4.091\t1071.5\r\n".encode("utf-16"),
        "time;Temp (°F);f1;f3\n2027-01-31 14:00 GMT+02:00;25,7;4,091;1071,5\n".encode("cp1252"),
        '"Date Time, GMT-05:00",temp,f1,f3\n01/31/27 07:00:00 AM,-3.5,4.091,1071.5\n',
        '"time,temp,f1,f3"\n"20270131120000,-3.5,4.091,1071.5"\n',
        "| time | temp | f1 | f3 |\n|---|---|---|---|\n| 1801396800000 | -3.5 | 4.091 | 1071.5 |\n",
        "time,beam,temp,f1,f3\n2027-01-30,leg,5,9,99\n2027-01-31T12:00Z,arm,-3.5,4.091,1071.5\n",
        "time,temp,mode,Hz\n2027-01-31T12:00Z,-3.5,1,4.091\n,,2,\n,,3,1071.5\n",
    ],
)
def test_a_table_reads_alike_however_it_was_saved(read_text, text):
    (reading,) = read_text(text)
    np.testing.assert_array_equal(reading.frequencies_hz, [4.091, np.nan, 1071.5, *[np.nan] * 5])
    assert (reading.time, reading.temperature_c, reading.rfs) == (NOON, -3.5, None)


def test_shifts_may_be_negative_and_a_row_may_have_no_modes(read_text):
    first, second = read_text("time,rfs1,rfs2\n,0.002,-1e-5\n2027-01-31T12:00Z,,\n")
    assert (first.rfs[:2].tolist(), first.frequencies_hz, first.time) == (
        [0.002, -1e-5],
        None,
        None,
    )
    assert np.isnan(second.rfs).all()


def test_a_workbook_is_searched_for_its_table(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes"])
    sheet = workbook.create_sheet()
    for row in (["Arm 1"], [], ["time", "f1", "f2"], [NOON.replace(tzinfo=None), 4.091, None]):
        sheet.append(row)
    workbook.save(tmp_path / "in.XLSX")
    (reading,) = read_file(tmp_path / "in.XLSX")
    assert (reading.time, reading.frequencies_hz[0]) == (NOON, 4.091)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("f1,f2\n4,25\n\n4,oops\n", "in.csv, line 4, column f2: 'oops' is not a number"),
        ("f1,f2\n-4,25\n", "line 2, column f1: -4 is not a positive"),
        ("f1,f2,f3\n25,,4\n", "line 2, column f3: 4 Hz is not above"),
        ("f1,f2\n4,inf\n", "not a finite number"),
        ("rfs1,rfs2\n1.5,0\n", "column rfs1: 1.5 is not a relative shift"),
        ("time,f1\n01/02/2027,4\n", "line 2, column time: '01/02/2027' is not an unambiguous"),
        ("time,f1\n12:00,4\n", "not an unambiguous date"),
        ("f1,f2\n4,09,25,6\n", "line 2: 4 cells under 2 column names"),
        ("f1,F1\n4,5\n", "a second column for f1"),
        ("f1,f2\n", "no rows"),
        ("a,b\n4,25\n", "found neither a table"),
        ("temperature,f1\n294.65,4\n", "looks like kelvin"),
        ("temp (mV),f1\n715,4\n", "its unit is not one"),
        ("f1 (%),f2 (%)\n4,25\n", "its unit is not one"),
        ("f1,f2\n4 Hz,25\n0.004 kHz,25\n", "line 3, column f1: '0.004 kHz' is in another unit"),
        ("f0,f1,f2\n4,25,71\n", "numbered from 1"),
        ("Mode,f0 (Hz),f1 (Hz)\n1,4.07,4.06\n2,25.5,25.4\n", "numbered from 1"),
        ("mode,frequency\n1,4\n1,4\n1,4\n2,25\n2,25\n2,25\n", "must count 1, 2, 3"),
        ("time,f1\n27/02/13 10:00,4\n", "--date-order dmy or ymd"),
        ("time,f1\n28/01/2027,4\n01/28/2027,4\n", "line 3, column time"),
        ("time,f1\n2027-01-31 10:00 CET,4\n", "not an unambiguous"),
        ("beam,f1\nleg,4\n", "its rows are for leg, not for arm"),
        ("p,q,r,u\n" + "4.07,25.5,71.5,140\n" * 300, "if it is a frequency table"),
        ("", "empty"),
        ("1," * 200_000, "a line is over"),
    ],
    ids=lambda value: value[:24],
)
def test_bad_text_is_refused_with_its_place_and_cause(read_text, text, message):
    with pytest.raises(InputError, match=message):
        read_text(text)


def test_one_row_or_an_option_settles_the_order_of_day_and_month(read_text):
    assert read_text("time,f1\n03/02/2027,4\n28/01/2027,4\n")[0].time.month == 2
    assert read_text("time,f1\n03/02/2027,4\n01/28/2027,4\n")[0].time.month == 3
    assert read_text("time,f1\n27/01/31 12:00,4\n", date_order="ymd")[0].time == NOON


def test_elapsed_seconds_are_no_date(read_text, told):
    assert read_text("time_s,f1\n46418,4\n")[0].time is None
    assert "left out time_s" in told[0]


def test_a_failed_thermometer_costs_no_reading(read_text):
    readings = read_text("temperature_c,f1\n-127,4\n85,4\n-999,4\nerror,4\n,4\n")
    assert [reading.temperature_c for reading in readings] == [-127, 85, -999, None, None]


def test_the_side_plane_is_read_where_a_row_has_one(read_text):
    both, one = read_text("f1,f2,side1,side2\n4.077,25.55,40.71,\n4.077,25.55,,\n")
    assert (both.side_hz[0], one.side_hz, one.side_sigma_hz) == (40.71, None, None)
    assert both.side_sigma_hz[0] == pytest.approx(0.01 / 12**0.5)
    (shifts,) = read_text("rfs1,side_rfs1\n0.002,0.001\n")
    assert (shifts.side_rfs[0], shifts.side_hz) == (0.001, None)


@pytest.mark.parametrize(
    "text",
    [
        "RFS1 (%),RFS2 (%)\n0.3491,0.1005\n",
        "rfs1,rfs2\n[%],[%]\n0.3491,0.1005\n",
        "rfs1,rfs2\n0.3491%,0.1005%\n",
        "Shifts in %\nrfs1,rfs2\n0.3491,0.1005\n",
        "Mode,RFS (%)\n1,0.3491\n2,0.1005\n",
        "Ref 1 (Hz),rfs1,rfs2\n4.077,0.003491,0.001005\n",
        "rfs1_ppm,rfs2_ppm\n3491,1005\n",
    ],
)
def test_shifts_and_their_rounding_are_fractions(read_text, text):
    (reading,) = read_text(text)
    assert reading.rfs[:2] == pytest.approx([0.003491, 0.001005])
    assert reading.sigma_hz[:2] == pytest.approx([1e-6 / 12**0.5] * 2)


@pytest.mark.parametrize("form", ["{:.4g}", "{:#.4g}", "{:.3e}", "{:.2f}", "{:.5f}"])
@pytest.mark.parametrize(
    "resaved", [str, lambda cell: f"{float(cell):.17g}", lambda cell: f"{float(cell):.8f}"]
)
def test_the_stated_rounding_matches_the_real_one(read_text, form, resaved):
    hertz = np.random.default_rng(0).normal(1, 0.01, (300, 5)) * [4.08, 25.5, 71.5, 140, 1346]
    rows = (",".join(resaved(form.format(hz)) for hz in row) for row in hertz)
    readings = read_text("f1,f2,f3,f4,f5\n" + "\n".join(rows) + "\n")
    errors = np.array(
        [
            (r.frequencies_hz[:5] - hz) / r.sigma_hz[:5]
            for r, hz in zip(readings, hertz, strict=True)
        ]
    )
    assert errors.std(axis=0) == pytest.approx(1, abs=0.12)


@pytest.mark.parametrize("last", ["4.07700,25.546,71", "4.07700,25.546,71.513,140.0"])
def test_a_cut_value_is_not_believed(read_text, told, last):
    _, cut = read_text(f"f1,f2,f3,f4\n4.07700,25.546,71.513,140.095\n{last}")
    assert np.isfinite(cut.frequencies_hz).sum() == last.count(",")
    assert "line 3 is cut short" in told[0]


def test_modes_may_run_down_the_rows(read_text):
    for text in (
        "Mode,Intact (Hz),Damaged (Hz),Damping (%)\n1,4.077,4.063,0.2\n2,25.55,25.52,0.3\n",
        ",Intact,Damaged\nMode 1,4.077,4.063\nMode 2,25.55,25.52\n",
        "Case,Mode,Frequency\n1,1,4.077\n1,2,25.55\n2,1,4.063\n2,2,25.52\n",
    ):
        found = [reading.frequencies_hz[:2].tolist() for reading in read_text(text)]
        assert found == [[4.077, 25.55], [4.063, 25.52]]


def test_a_hidden_sheet_is_passed_over_and_a_percentage_is_read_as_shown(tmp_path):
    workbook = openpyxl.Workbook()
    for sheet, shift in ((workbook.active, 0.5), (workbook.create_sheet(), 0.0035)):
        sheet.append(["rfs1 (%)"])
        sheet.append([shift])
        sheet["A2"].number_format = "0.00%"
    workbook.worksheets[0].sheet_state = "hidden"
    workbook.save(tmp_path / "in.xlsx")
    assert read_file(tmp_path / "in.xlsx")[0].rfs[0] == pytest.approx(0.0035)


def test_columns_can_be_named(read_text, told):
    columns = {"low": "f1", "3": "f2", "Probe": "temperature_f", "beam": "ignore"}
    (reading,) = read_text("beam,low,high,temp,Probe\nleg,4,25,3,70.7\n", columns=columns)
    assert (reading.frequencies_hz[1], reading.temperature_c) == (25, 21.5)
    assert "left out beam (ignored), temp (ignored)" in told[0]
    with pytest.raises(InputError, match="there is no column lo, only f1, f2"):
        read_text("f1,f2\n4,25\n", columns={"lo": "f1"})


def test_further_columns_come_as_numbers(tmp_path):
    (tmp_path / "runs.csv").write_text("Position (mm);f1\n;4\n\n480,9;3,9\n")
    table = read_table_file(tmp_path / "runs.csv", ["position_mm"])
    np.testing.assert_array_equal(table.further["position_mm"], [np.nan, 480.9])
    assert table.lines == [2, 4]
