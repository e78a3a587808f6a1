"""Tables and recordings in the forms in which they are saved."""

import zipfile
from datetime import UTC, datetime

import numpy as np
import openpyxl
import pytest
import pyuff
from scipy.io import savemat, wavfile

from modeshift.adapters.files import limits
from modeshift.adapters.files.formats import read_file
from modeshift.errors import InputError

NOON = datetime(2027, 1, 31, 12, tzinfo=UTC)
TIMES_S = np.arange(400) / 800
SIGNAL = np.sin(200 * TIMES_S).round(4)


@pytest.fixture
def read_text(tmp_path):
    def read(text, name="in.csv", **options):
        (tmp_path / name).write_text(text, encoding="utf-8", newline="")
        return read_file(tmp_path / name, **options)

    return read


def lines(form, scale=1):
    return "".join(
        form.format(t=t * scale, a=a) + "\n" for t, a in zip(TIMES_S, SIGNAL, strict=True)
    )


def assert_is_signal(recording, axes=1):
    assert recording.samples.shape == (SIGNAL.size, axes)
    assert recording.rate_hz == pytest.approx(800, rel=1e-5)
    assert recording.times_s is None
    np.testing.assert_allclose(recording.samples[:, 0], SIGNAL, atol=1e-6)


@pytest.mark.parametrize(
    "text",
    [
        "time,temperature_c,f1,f2,f3\n2027-01-31T12:00:00Z,-3.5,4.091,,1071.5\n",
        "\ufefff3,F2 (Hz),f_1,Temperature (°C),Time,note\r\n"
        '"1,071.5",n/a,4.091,\N{MINUS SIGN}3.5,2027-01-31 13:00+01:00,"a\nb"\r\n,,,,,\r\n',
        "Arm 1, north\n\ntime;temperature_c;f1;f2;f3\n;°C;Hz;Hz;Hz\n"
        "31.01.2027 12:00;-3,5;4,091;;1.071,5\nTotal;;;;\n",
        "date\ttime\ttemp\tf1\tf2\tf3\tf9\r1/31/2027\t12:00\t-3.5\t4.091\tNaN\t1071.5\t1",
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
        ("temperature_c,f1\n-999,4\n", "not a temperature"),
        ("f1,f2\n4,09,25,6\n", "line 2: 4 cells under 2 column names"),
        ("f1,F1\n4,5\n", "a second column for f1"),
        ("f1,f2\n", "no rows"),
        ("", "empty"),
        ("mode1,mode2\n4,25\n", "found neither a table"),
        ("1," * 200_000, "a line is over"),
        ("time_s,accel_g\n" + lines("{t},{a}") + "1,x\n", "line 402, column accel_g"),
        ("time_s,accel_g\n" + 2 * lines("{t},{a}"), "time runs backwards at sample 401"),
        ("accel_g\n" + lines("{a}"), "sample_rate_hz"),
    ],
    ids=lambda value: value[:24],
)
def test_bad_text_is_refused_with_its_place_and_cause(read_text, text, message):
    with pytest.raises(InputError, match=message):
        read_text(text)


PHYPHOX = ["Time (s)", *(f"Linear Acceleration {axis} (m/s^2)" for axis in "xyz")]
RECORDINGS = {
    "plain": ("time_s,accel_g\n" + lines("{t},{a}"), 1),
    "bare": (lines("  {t:.5f}   {a}"), 1),
    "phyphox": (
        ";".join(f'"{name}"' for name in [*PHYPHOX, "Absolute acceleration (m/s^2)"])
        + "\n"
        + lines("{t:E};{a:E};0.1;0.2;9.8").replace(".", ","),
        3,
    ),
    "klipper": ("#time,accel_x,accel_y,accel_z\n" + lines("{t:.6f},{a},1,2"), 3),
    "microseconds": ("\ufefftime_us,ax\r\n" + lines("{t:.0f},{a}", 1e6), 1),
    "unlabelled milliseconds": ("timestamp,x,gyro_x\n" + lines("{t},{a},3", 1e3), 1),
    "headed": ("Logger 7\nRate,800\nTime,Force,Accel\nms,N,g\n" + lines("{t},5,{a}", 1e3), 1),
    "dates": ("time,accel\n" + lines("2027-01-31T12:00:{t:09.6f},{a}"), 1),
    "index": (",time_s,accel_g\n" + lines("7,{t},{a}"), 1),
}


@pytest.mark.parametrize("form", RECORDINGS)
def test_a_text_recording_reads_alike_however_it_was_saved(read_text, form):
    text, axes = RECORDINGS[form]
    assert_is_signal(read_text(text), axes)


def test_the_configured_rate_serves_only_samples_without_times(read_text):
    assert_is_signal(read_text("accel_g\n" + lines("{a}"), sample_rate_hz=800))
    assert_is_signal(read_text(lines("{t:.0f},{a}", 800), sample_rate_hz=800))
    assert_is_signal(read_text("time_s,accel_g\n" + lines("{t},{a}"), sample_rate_hz=3200))


def test_a_recording_keeps_its_temperature(read_text):
    recording = read_text("time_s,accel_g,temperature_c\n" + lines("{t},{a},21.5"))
    assert_is_signal(recording)
    assert recording.temperature_c == 21.5


def test_a_microsecond_counter_may_wrap_and_uneven_times_are_kept(tmp_path):
    ticks = (2**32 - 100_000 + np.round(TIMES_S * 1e6)) % 2**32
    table = np.delete(np.column_stack([ticks, SIGNAL]), 200, axis=0)
    np.savetxt(tmp_path / "in.txt", table, header="micros accel")
    np.testing.assert_allclose(read_file(tmp_path / "in.txt").times_s, np.delete(TIMES_S, 200))


def write_uff(path):
    def dataset(values, quantity):
        return pyuff.prepare_58(
            func_type=1, rsp_node=1, rsp_dir=3, ref_node=1, ref_dir=3, data=values, x=TIMES_S,
            abscissa_spacing=1, abscissa_spec_data_type=17, ordinate_spec_data_type=quantity,
            orddenom_spec_data_type=0,
        )  # fmt: skip

    pyuff.UFF(str(path)).write_sets([dataset(TIMES_S**2, 13), dataset(SIGNAL, 12)], "overwrite")


LVM = (
    "LabVIEW Measurement\t\nSeparator\tTab\nDecimal_Separator\t,\nX_Columns\tOne\n"
    "***End_of_Header***\t\n\t\nChannels\t2\t\t\nY_Unit_Label\tVolts\tg\t\n"
    "Delta_X\t1,0E-5\t1,0E-5\t\n***End_of_Header***\t\t\t\nX_Value\tDrive\tTip\tComment\n"
) + lines("{t:.6f}\t0.5\t{a}").replace(".", ",")
WRITERS = {
    "rows.npy": lambda path: np.save(path, [TIMES_S, SIGNAL]),
    "columns.npy": lambda path: np.save(path, np.column_stack([TIMES_S, SIGNAL])),
    "named.npz": lambda path: np.savez(path, accel=SIGNAL, fs=800),
    "vectors.mat": lambda path: savemat(path, {"t": TIMES_S, "y": SIGNAL, "psd": np.ones(999)}),
    "struct.mat": lambda path: savemat(path, {"s": {"a": SIGNAL, "Fs": 800}}, do_compression=True),
    "float.wav": lambda path: wavfile.write(path, 800, SIGNAL.astype(np.float32)),
    "stale_step.lvm": lambda path: path.write_text(LVM),
    "two_sets.uff": write_uff,
}


@pytest.mark.parametrize("name", WRITERS)
def test_instrument_formats(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert_is_signal(read_file(tmp_path / name))
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "xls", "wav", "npy", "npz", "mat", "lvm", "uff"])
@pytest.mark.parametrize("size", [0, 3000])
def test_rubbish_is_refused_by_name(tmp_path, suffix, size):
    path = tmp_path / f"in.{suffix}"
    path.write_bytes(np.random.default_rng(0).bytes(size))
    with pytest.raises(InputError, match=path.name):
        read_file(path)


def test_a_pickle_is_not_loaded(tmp_path):
    np.save(tmp_path / "in.npy", np.array([{"a": 1}]), allow_pickle=True)
    with pytest.raises(InputError, match="not a readable NumPy file"):
        read_file(tmp_path / "in.npy")


def test_the_size_limit_holds_on_disk_and_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 1_000_000)
    zeros = np.zeros(200_000)
    np.save(tmp_path / "in.npy", zeros)
    np.savez_compressed(tmp_path / "in.npz", a=zeros)
    savemat(tmp_path / "in.mat", {"s": {"a": zeros}}, do_compression=True)
    with zipfile.ZipFile(tmp_path / "in.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", zeros.tobytes())
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="the limit of 1 MB"):
            read_file(path)


@pytest.mark.parametrize(("delimiter", "point"), [(",", "."), (";", ","), ("\t", ","), ("  ", ".")])
def test_one_odd_cell_changes_no_other_sample(tmp_path, delimiter, point):
    """Plain numbers are read in bulk, and a file with anything else in it cell by cell."""
    table = np.c_[np.arange(400) / 3200, np.random.default_rng(0).normal(size=400)]
    rows = [[f"{value:.7f}".replace(".", point) for value in row] for row in table]
    samples = []
    for last in (rows[-1][1], "n/a"):
        lines = [["time_s", "accel_g"], *rows[:-1], [], [rows[-1][0], last]]
        (tmp_path / "tap.csv").write_text("\r\n".join(map(delimiter.join, lines)))
        samples.append(read_file(tmp_path / "tap.csv").samples[:, 0])
    np.testing.assert_allclose(samples[0], table[:, 1], atol=1e-7)
    np.testing.assert_array_equal(samples[1], [*samples[0][:-1], np.nan])
