"""Recordings and responses in the forms in which they are saved."""

import re
import zipfile

import h5py
import nptdms
import numpy as np
import pytest
import pyuff
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy.io import savemat, wavfile

from modeshift.adapters.files import limits
from modeshift.adapters.files.formats import read_file
from modeshift.errors import InputError

TIMES_S = np.arange(400) / 800
SIGNAL = np.sin(200 * TIMES_S).round(4)


def lines(form, scale=1):
    return "".join(
        form.format(k=k, t=t * scale, a=a, second=1_802_513_730 + k // 250) + "\n"
        for k, (t, a) in enumerate(zip(TIMES_S, SIGNAL, strict=True))
    )


def assert_is_signal(recording, axes=1):
    assert recording.samples.shape == (SIGNAL.size, axes)
    assert recording.rate_hz == pytest.approx(800, rel=1e-5)
    assert recording.times_s is None
    np.testing.assert_allclose(recording.samples[:, 0], SIGNAL, atol=1e-6)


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
    "g axes": ("time,Gx,Gy,Gz\n" + lines("{t},{a},0,1"), 3),
    "tilted": (lines("{t},{a},2.5,9.4"), 3),
    "displacement": ("t (s),Displacement (mm),mode\n" + lines("{t},{a},1"), 1),
    "accounting": ("t,az\n" + re.sub(r"-(0?[\d.]+)\n", r"(\1)\n", lines("{t},{a}")), 1),
    "noise first": (b"\0\xff\0boot\n" + lines("{t},{a}").encode() + bytes(9000), 1),
    "date and time": ("Date,Time,az\n" + lines("2027-02-13,10:15:{t:08.5f},{a}"), 1),
    "counter": (lines("{k},{t},{a}"), 1),
    "two clocks": ("timestamp,millis,az\n" + lines("{second},{t},{a}", 1e3), 1),
    "unknown language": ("Aika;Kiihtyvyys\n" + lines("{t};{a}").replace(".", ","), 1),
    "cp1252": (("Time (µs);Acceleration (m/s²)\n" + lines("{t:.0f};{a}", 1e6)).encode("cp1252"), 1),
    "terminal": (lines("10:15:30.033 -> {t:.0f},{a},0,1", 1e6), 3),
    "terminal heading": ("10:15:30.0 -> t,gx,az\n" + lines("10:15:30.0 -> {t},5,{a}"), 1),
    "time of day": ("Time\tAccX(g)\tAngleX(°)\n" + lines(" 10:15:{t:08.5f}\t{a}\t0.5"), 1),
    "labelled": (lines("t:{t:.0f} ax:{a} ay:0 az:1 rssi:-60", 1e6), 3),
    "json": (lines('{{"t": {t}, "accel": {a}}}'), 1),
    "inertial": (lines("a/g:\t{t}\t{a}\t0\t1\t5\t6\t7"), 3),
    "log": (
        "=~= PuTTY log 2027.02.13 10:15:30 =~=\n02,1.001\n" + lines("{t},{a},0,1") + "0.5,0",
        3,
    ),
    "messages": (lines("{t},{a}").replace("\n0.25,", "\nFIFO half full\n0.25,") + "Done\n", 1),
    "logger": (";Title, logger\n;SampleRate, 500,Hz\n;Headers, time,Ax\n" + lines("{t},{a}"), 1),
    "scope": ("Record Length,Analog:400\nSource,CH1\nSecond,Value\n" + lines("{t},{a}"), 1),
    "scope, settings beside": ("Record Length,400" + lines(",,,{t},{a},")[1:], 1),
    "scope, increment": (
        "X,CH1,Start,Increment,\nSequence,Volt,-3e-01,1.25e-03\n" + lines("{k},{a},"),
        1,
    ),
    "stated rate": ("# Sample rate: 0.8 kHz\naccel\n" + lines("{a}"), 1),
    "steps": ("dt_us,az\n" + lines("1250,{a}"), 1),
    "quoted rows": ('"t, g"\n' + lines('"{t}, {a}"'), 1),
    "quoted commas": ("time_s,az\n" + lines('"{t}","{a}"').replace(".", ","), 1),
    "index": (",time_s,accel_g\n" + lines("7,{t},{a}"), 1),
}


@pytest.mark.parametrize("form", RECORDINGS)
def test_a_text_recording_reads_alike_however_it_was_saved(read_text, form):
    text, axes = RECORDINGS[form]
    assert_is_signal(read_text(text), axes)
    if "rate" not in form and "increment" not in form:
        assert_is_signal(read_text(text, sample_rate_hz=830), axes)


def test_the_configured_rate_serves_only_samples_without_times(read_text):
    assert_is_signal(read_text("accel_g\n" + lines("{a}"), sample_rate_hz=800))
    assert_is_signal(read_text(lines("{t:.0f},{a}", 800), sample_rate_hz=800))
    assert_is_signal(read_text("time_s,accel_g\n" + lines("{t},{a}"), sample_rate_hz=3200))


def test_times_may_be_a_spreadsheets_days(read_text):
    rows = (f"{46431.4 + t / 86400:.11f},{a}\n" for t, a in zip(TIMES_S, SIGNAL, strict=True))
    assert_is_signal(read_text("time,az\n" + "".join(rows)))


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


def write_hdf5(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("run/accel", data=SIGNAL).attrs["fs"] = 800


def write_matlab_hdf5(path):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["data"] = np.array([TIMES_S, SIGNAL])
        file.create_dataset("note", data=np.ones(999, "u2")).attrs["MATLAB_class"] = np.bytes_(
            "char"
        )
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")


def write_tdms(path):
    def channel(name, values, unit):
        properties = {"wf_increment": 1 / 800, "unit_string": unit}
        return nptdms.ChannelObject("run", name, values, properties)

    with nptdms.TdmsWriter(path) as writer:
        writer.write_segment([channel("ai0", SIGNAL**2, "N"), channel("ai1", SIGNAL, "g")])


def write_phyphox(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("Gyroscope.csv", '"Time (s)","Gyroscope x (rad/s)"\n' + lines("{t},1"))
        archive.writestr("Raw Data.csv", f'"Time (s)","{PHYPHOX[1]}"\n' + lines("{t:E},{a:E}"))
        archive.writestr("meta/device.csv", '"property","value"\n')


WRITERS = {
    "run.h5": write_hdf5,
    "v73.mat": write_matlab_hdf5,
    "daq.tdms": write_tdms,
    "phyphox.zip": write_phyphox,
    "headless.lvm": lambda path: path.write_text(lines("{t}\t{a}")),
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


@pytest.mark.parametrize(
    "suffix", ["csv", "xlsx", "xls", "wav", "npy", "npz", "mat", "lvm", "uff", "zip", "h5", "tdms"]
)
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


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time_s,accel_g\n" + 2 * lines("{t},{a}"), "time runs backwards near sample 401"),
        ("time_s,accel_g\n" + lines("{t},{a}", -1), "the times in time_s do not rise"),
        ("time_s,accel_g\n" + lines("{t},{a}") + lines("{t},x"), "line 402, column accel_g"),
        ("time_s,accel_g\n" + lines("{t},{a}", 3600 * 800), "too slow"),
        ("time_s,gyro_x\n" + lines("{t},{a}"), "name one with --column"),
        ("accel_g\n" + lines("{a}"), "sample_rate_hz"),
        ("t (ms);az\n" + lines("10.{k:03};7"), "separator of thousands"),
        (lines("{k},{a},0,1"), "sample_rate_hz"),
        (b"%PDF-1.4\n" + bytes(range(256)) * 9, "a binary file of a kind that is not supported"),
        (" ,\n\n" * 100_000, "the file is empty"),
    ],
    ids=range(10),
)
def test_a_bad_recording_is_refused_with_its_cause(read_text, text, message):
    with pytest.raises(InputError, match=message):
        read_text(text)


@pytest.mark.parametrize(("delimiter", "point"), [(",", "."), (";", ","), ("\t", ","), ("  ", ".")])
@pytest.mark.parametrize("odd", ["n/a", "#DIV/0!", "ovf"])
def test_one_odd_cell_changes_no_other_sample(read_text, delimiter, point, odd):
    rows = lines("{t}|{a}").replace(".", point).replace("|", delimiter).splitlines()
    rows[300] = rows[300].partition(delimiter)[0] + delimiter + odd
    recording = read_text("\r\n".join([f"time_s{delimiter}accel_g", *rows, ""]))
    samples = recording.samples[:, 0]
    np.testing.assert_array_equal(samples[np.isfinite(samples)], np.delete(SIGNAL, 300))


@pytest.mark.parametrize(("start_ms", "first"), [(4_500_000, 1), (300, 0)])
def test_a_cut_first_or_last_number_is_left_out(read_text, start_ms, first):
    text = "98,0.1\n" + "".join(f"{start_ms + 2 * k},{a:.4f}\n" for k, a in enumerate(SIGNAL))
    recording = read_text(text[:-4])
    assert (recording.rate_hz, recording.times_s) == (pytest.approx(500), None)
    np.testing.assert_array_equal(recording.samples[:, 0], SIGNAL[first:-1])


@pytest.mark.parametrize(
    "spelt",
    [
        lambda ms, count: f'{ms},"{count:,}"',
        lambda ms, count: f"{ms:,};{count:,}".replace(",", "."),
        lambda ms, count: f"{ms:,}\t{count:,}",
        lambda ms, count: f"{ms},{count % 2**16}",
        lambda ms, count: f"{(ms + 65_000) % 2**16},{count}",
    ],
)
def test_counts_survive_separators_of_thousands_and_wraps(read_text, spelt):
    counts = np.r_[np.arange(300) % 7 - 3, (3000 * SIGNAL).astype(int)].tolist()
    recording = read_text("".join(spelt(2 * k, count) + "\n" for k, count in enumerate(counts)))
    assert (recording.samples[:, 0].tolist(), recording.rate_hz) == (counts, pytest.approx(500))


def test_a_rounded_step_is_doubted_or_replaced(read_text):
    text = LVM.partition("X_Value")[0].replace("One", "No").replace("1,0E-5", "0,000195")
    text += "X_Value\tDrive\tTip\tComment\n" + lines("\t0.5\t{a}").replace(".", ",")
    doubted, known = (read_text(text, "in.lvm", rate_hz) for rate_hz in (None, 5120))
    assert abs(doubted.rate_hz / 5120 - 1) < 2 * doubted.rate_sigma < 0.004
    assert (known.rate_hz, known.rate_sigma) == (5120, 0)


def test_named_columns_displace_the_guessed_ones(read_text, told):
    text = "fine,coarse,ax,tip\n" + lines("{t},{t},0.5,{a}", 1e3)
    assert_is_signal(read_text(text, columns={"2": "time_ms", "tip": "accel"}))
    assert told[0].endswith(
        "time from time_ms; acceleration from accel; left out fine, ax (ignored)"
    )


HERTZ = np.arange(1, 401) / 4
RATIO = 1 / (1 - (HERTZ / 40) ** 2 + 0.02j * HERTZ / 40)


@pytest.mark.parametrize(
    ("heading", "columns", "expected"),
    [
        ("Frequency (Hz),Real,Imaginary", [HERTZ, RATIO.real, RATIO.imag], RATIO),
        ("freq,Re(H),Im(H),Coherence", [HERTZ, RATIO.real, RATIO.imag, HERTZ**0], RATIO),
        ("f [kHz],Mag,Phase (rad)", [HERTZ / 1e3, abs(RATIO), np.angle(RATIO)], RATIO),
        (
            "Hz,Magnitude (dB),Phase",
            [HERTZ, 20 * np.log10(abs(RATIO)), np.angle(RATIO, True)],
            RATIO,
        ),
        ("Frequenz,H (g/N)", [HERTZ, abs(RATIO)], abs(RATIO)),
        ("frequency_hz,FRF [dB re 1 g/N]", [HERTZ, 20 * np.log10(abs(RATIO))], abs(RATIO)),
        ("freq,psd_x", [HERTZ, abs(RATIO) ** 2], abs(RATIO)),
    ],
    ids=range(7),
)
def test_a_frequency_response_in_text(tmp_path, heading, columns, expected):
    np.savetxt(tmp_path / "in.csv", np.transpose(columns), "%.9g", ",", header=heading, comments="")
    response = read_file(tmp_path / "in.csv")
    np.testing.assert_allclose(response.frequencies_hz, HERTZ)
    np.testing.assert_allclose(response.values, expected[:, None], rtol=1e-6)


def test_a_frequency_response_in_uff(tmp_path):
    dataset = pyuff.prepare_58(
        func_type=4, rsp_node=1, rsp_dir=3, ref_node=1, ref_dir=3, data=RATIO, x=HERTZ,
        abscissa_spacing=1, abscissa_spec_data_type=18, ordinate_spec_data_type=12,
        orddenom_spec_data_type=13,
    )  # fmt: skip
    pyuff.UFF(str(tmp_path / "in.uff")).write_sets([dataset], "overwrite")
    np.testing.assert_allclose(read_file(tmp_path / "in.uff").values[:, 0], RATIO, rtol=1e-5)


@settings(
    max_examples=150, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
@given(
    st.sampled_from(
        ["time_s,az\n" + lines("{t},{a}"), "time,temp,f1,f2\n2027-01-31,20,4.07,25.5\n"]
    ),
    st.integers(0, 60),
    st.text('0123456789.,;:-e% \t\n"(f', max_size=6),
)
def test_damaged_text_is_read_or_refused_but_never_crashes(read_text, text, place, junk):
    try:
        assert read_text(text[:place] + junk + text[place + 1 :])
    except InputError as error:
        assert "in.csv" in str(error)
