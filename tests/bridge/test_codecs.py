import tracemalloc
from binascii import crc_hqx
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from modeshift_bridge.frames import Frame, FrameDecoder, encode_frame, pack_counts, unpack_counts
from modeshift_bridge.frequencies import FrequencyDecoder
from modeshift_bridge.simulator import sample_frames, sample_lines
from modeshift_bridge.stream import SampleDecoder

quick = settings(
    max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
XYZ = np.random.default_rng(0).uniform(-2, 2, (640, 3)).round(4)
TIMES_S = 4294.9 + np.arange(len(XYZ)) / 3200
FRAMES = sample_frames(XYZ, TIMES_S, 3200, first_sequence=65530, node_id=7, temperature_c=-3.25)
LINES = sample_lines(XYZ[:320], TIMES_S[:320]).splitlines(keepends=True)
noise = st.one_of(
    st.binary(max_size=40),
    st.text("0123456789.,-e \t\r\n:x{}", max_size=30).map(str.encode),
    st.sampled_from([FRAMES[0][:30], b"\xf5", b"\xf5\xa5", b" " * 1100, b"nan,1,2,3\n"]),
)
cuts = st.lists(st.floats(0, 1), max_size=20)


def pieces(data, fractions):
    edges = [0, *sorted(round(f * len(data)) for f in fractions), len(data)]
    return [data[start:end] for start, end in pairwise(edges)]


def decode(chunks):
    """One (slot, stamp, values) for each sample, and the faults."""
    faults = Counter()
    decoder = SampleDecoder(faults)
    rows = []
    for part in (part for chunk in chunks for part in decoder.feed(chunk)):
        stamps = [None] * len(part.slots) if part.stamps is None else part.stamps.tolist()
        rows += zip(part.slots.tolist(), stamps, part.values.tolist(), strict=True)
    return rows, +faults


def values(rows):
    return np.array([row[2] for row in rows])


@pytest.mark.parametrize(
    ("form", "axes", "timed"),
    [
        ("{x},{y},{z}\n", 3, False),
        ("{x}\t{y}\t{z}\r\n", 3, False),
        ("  {x} {y}   {z} \r", 3, False),
        ("{x}; {y}; {z};\n", 3, False),
        ("ax:{x}\tay:{y}\taz:{z}\r\n", 3, False),
        ("X: {x}  Y: {y}  Z: {z}  m/s^2 \r\n", 3, False),
        ("Acceleration X: {x}, Y: {y}, Z: {z} m/s^2\n", 3, False),
        ("{t},{x},{y},{z}\n", 3, True),
        ('{{"accX":{x},"accY":{y},"accZ":{z}}}\n', 3, False),
        ('{{"t": {t}, "accX": {x:e}, "accY": {y}, "accZ": {z}, "gyrX": 5, "temp": 2}}\n', 3, True),
        ("{t} x={x}g y={y}g z={z}g\n", 3, True),
        ("{x},{y},{z},0.5,-1,7\n", 3, False),
        ("{x},{y},{z},-2400,0.5,-1,7\n", 3, False),
        ("{t},{x},{y},{z},0.5,-1,7\n", 3, True),
        ("a/g:\t{x}\t{y}\t{z}\t5\t-1\t7\r\n", 3, False),
        ("Gyro: 5, -1, 7 Accel: {x}, {y}, {z}\n", 3, False),
        ("AcX = {x} | AcY = {y} | AcZ = {z} | Tmp = nan | GyX = 5 | GyY = 1 | GyZ = 7\n", 3, False),
        ("10:15:30.033 -> {t},{x},{y},{z}\n", 3, True),
        ("{k},{x},{y},{z}\n", 3, False),
        ("{k},{t},{x}\n", 1, True),
        ("{x}\n", 1, False),
        ("{t},{x:.5e}\n", 1, True),
        ("time_us:{t},accel_g:{x}\n", 1, True),
    ],
)
def test_every_form_of_text_gives_the_same_samples(form, axes, timed):
    text = "".join(form.format(k=k, t=312 * k, x=x, y=y, z=z) for k, (x, y, z) in enumerate(XYZ))
    rows, faults = decode([b"ets Jun 8 2016\xff\xfe\nrst:0x1 (POWERON)\n42\nok\n", text.encode()])
    np.testing.assert_allclose(values(rows), XYZ[:, :axes], atol=1e-6)
    assert rows[-1][1] == (312 * 639 if timed else None)
    assert faults == {"bad_lines": 4}


@pytest.mark.parametrize("bad", [b"nan,1,2", b"1,ovf,2", b"1,2", b"1,2,3,4", b"1e99,0,0", b"1,,2"])
def test_a_bad_line_is_one_missing_sample(bad):
    rows, faults = decode([b"1,2,3\n" * 300 + bad + b"\n" + b"1,2,3\n" * 20])
    assert [row[0] for row in rows] == [*range(300), *range(301, 321)]
    assert faults == {"bad_lines": 1}


def test_a_message_is_no_missing_sample_and_a_counter_shows_those_that_are():
    rows, _ = decode([b"1,2,3\n" * 300 + b"battery low\n1,2,3\n"])
    assert rows[-1][0] == 300
    rows, _ = decode([b"%d,1,2,3\n" % count for count in [*range(300), 305]])
    assert rows[-1][0] == 305


def test_a_slow_swing_is_no_clock():
    swing = np.sin(np.arange(400) / 1000)
    rows, _ = decode([b"%.5f,0.1,0.2\n" % x for x in swing])
    assert (rows[0][1], values(rows).shape) == (None, (400, 3))


def test_labels_give_their_units():
    text = "".join(f"t:{40 * k}ms az:0.5 temp:70.7F\n" for k in range(300))
    (part,) = SampleDecoder(Counter()).feed(text.encode())
    assert (part.stamp_unit.scale, part.temperature_c) == (1e-3, 21.5)


def test_a_new_sketch_with_another_layout_is_followed():
    decoder = SampleDecoder(Counter())
    decoder.feed(b"1,2,3\n" * 300)
    first, *_ = decoder.feed(b"".join(b"%d,0.25\n" % (5 * k) for k in range(300)))
    assert first.restart
    assert (first.values.shape[1], decoder.format) == (1, "text with times")


def test_the_documented_frame_is_what_the_encoder_writes():
    payload = pack_counts(np.array([[1, -2, 256], [3, -4, 255]]), 2)
    data = encode_frame(Frame(0x12345678, 7, 1_000_000, 3200, 256, 3, 2, payload, 21.5))
    manual = (Path(__file__).parents[2] / "docs" / "protocol.md").read_text()
    assert data.hex(" ") in " ".join(manual.split())
    assert crc_hqx(b"123456789", 0xFFFF) == 0x29B1


@pytest.mark.parametrize("width", [2, 3])
def test_counts_keep_their_sign_at_the_ends_of_the_range(width):
    counts = np.array([[-(2 ** (8 * width - 1)), -1, 2 ** (8 * width - 1) - 1]])
    assert (unpack_counts(pack_counts(counts, width), 3, width) == counts).all()


def test_frames_keep_their_place_across_wraps_and_losses():
    rows, faults = decode([b"booting\r\n", *FRAMES[:5], *FRAMES[7:]])
    kept = np.r_[:160, 224:640]
    assert [row[0] for row in rows] == kept.tolist()
    np.testing.assert_allclose(values(rows), XYZ[kept], atol=1e-5)
    np.testing.assert_allclose([row[1] for row in rows], (kept - 31) / 3200, atol=2e-6)
    assert faults == {"lost_frames": 2, "bad_lines": 1}


@pytest.mark.parametrize("change", [{"overflow": True}, {"node_id": 8}, {"timestamp_us": 10**9}])
def test_a_frame_that_does_not_carry_on_starts_a_new_run(change):
    frames = FrameDecoder(Counter()).feed(b"".join(FRAMES))
    frames[10] = frames[10]._replace(**change)
    parts = SampleDecoder(Counter()).feed(b"".join(map(encode_frame, frames)))
    assert (len(parts[0].slots), len(parts[-1].slots), parts[-1].restart) == (320, 288, True)
    assert (parts[0].sensor_id, parts[0].temperature_c) == (7, -3.25)


@quick
@given(st.sampled_from([FRAMES, LINES]), st.lists(st.tuples(st.integers(0, 19), noise)), cuts)
def test_samples_are_the_same_however_the_bytes_are_split(units, insertions, fractions):
    units = list(units)
    for place, junk in insertions:
        units.insert(place, junk)
    data = b"".join(units)
    assert decode(pieces(data, fractions)) == decode([data])


@pytest.mark.parametrize("units", [FRAMES, LINES])
def test_one_byte_at_a_time(units):
    data = b"".join(units)
    assert decode(bytes([byte]) for byte in data) == decode([data])


@quick
@given(st.sampled_from([FRAMES, LINES]), st.integers(0, 400), st.integers(0, 400), noise)
def test_sync_is_regained_after_any_corruption(units, start, removed, junk):
    head, tail = b"".join(units[:-10]), b"".join(units[-10:])
    rows, _ = decode([head[:start] + junk + head[start + removed :] + tail])
    clean = values(decode([head + tail])[0])
    count = 9 * len(clean) // len(units)
    np.testing.assert_array_equal(values(rows[-count:]), clean[-count:])


def test_no_flipped_bit_passes_for_a_frame():
    for bit in range(8 * len(FRAMES[0])):
        damaged = bytearray(FRAMES[0])
        damaged[bit // 8] ^= 1 << bit % 8
        found = FrameDecoder(Counter()).feed(bytes(damaged) + FRAMES[1] + FRAMES[2])
        assert [f.sequence for f in found if isinstance(f, Frame)] == [65531, 65532]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (b"4.09,25.63,71.76", [4.09, 25.63, 71.76]),
        (b" 4.09 , ,71.76\r", [4.09, None, 71.76]),
        (b"1,2,3,4,5,6,7,8,", [1, 2, 3, 4, 5, 6, 7, 8]),
        (b'{"f": [4.09, null], "temperature_c": 21.5, "other": 1}', [4.09, None]),
    ],
)
def test_frequency_lines(line, expected):
    (reading,) = FrequencyDecoder(Counter(), mode_count=3).feed(line + b"\n")
    assert reading.hz == expected


def test_the_baseline_shows_a_cut_first_line_that_came_late():
    decoder = FrequencyDecoder(Counter())
    decoder.first_mode_hz = 16.3
    assert [len(decoder.feed(b"6.308,102.2\n")) for _ in range(2)] == [0, 1]


def test_a_json_line_carries_the_side_plane_and_its_rounding():
    line = b'{"f": [4.082, 25.57, 71.59, 140.3, 346], "side": [40.71, null, 702]}\n'
    (reading,) = FrequencyDecoder(Counter()).feed(line)
    assert reading.side_hz == [40.71, None, 702]
    assert np.multiply(reading.sigma_hz, 12**0.5) == pytest.approx([1e-3, 0.01, 0.01, 0.1, 0.1])
    assert reading.side_sigma_hz == pytest.approx([0.01 / 12**0.5, None, 0.1 / 12**0.5])


@pytest.mark.parametrize(
    ("member", "celsius"),
    [
        *((f'"temperature_c": {value}', value) for value in (-127, 85, -999, 3276.7)),
        *((f'"temperature_c":{value}', None) for value in ("nan", "ovf", "", "null", '"n/a"')),
        ('"temperature_f": 70.7', 21.5),
    ],
)
def test_no_thermometer_costs_a_reading(member, celsius):
    (reading,) = FrequencyDecoder(Counter()).feed(b'{"f": [4.09], %b}\n' % member.encode())
    assert (reading.hz, reading.temperature_c) == ([4.09], celsius)


@pytest.mark.parametrize(
    ("opening", "count"),
    [(b"6.308,102.2\n", 0), (b"6.3", 0), (b"\n16.308,102.2\n", 1), (b'{"f": [16.308]}\n', 1)],
)
def test_a_line_under_way_when_the_port_opened_is_discarded(opening, count):
    decoder = FrequencyDecoder(Counter())
    readings = decoder.feed(opening, was_under_way=True)
    readings += decoder.feed(b"08,102.2\n" * (opening == b"6.3") + b"16.308,102.2\n")
    assert [reading.hz[0] for reading in readings] == [16.308] * (count + 1)


@pytest.mark.parametrize(
    "line",
    [
        *(b"\xff\xfe\x00boot", b"4.09,25.6", b"1,2,3,4,5,6,7,8,9", b"4,nan,71", b"4,25,inf"),
        *(b"-4,25,71", b"0,25,71", b"25,4,71", b"4,4,71", b",,", b'{"f": [4.0', b'{"f": []}'),
        *(
            b'{"f": [NaN]}',
            b'{"f": ["4"]}',
            b'{"f": [true]}',
            b'{"\xff": 1}',
            b'{"a":' + b"[" * 999,
        ),
    ],
)
def test_a_bad_frequency_line_is_counted_and_skipped(line):
    faults = Counter()
    readings = FrequencyDecoder(faults, mode_count=3).feed(line + b"\n1,2,3\n")
    assert ([reading.hz for reading in readings], faults) == ([[1, 2, 3]], {"bad_lines": 1})


@quick
@given(st.lists(st.one_of(noise, st.just(b"\r\n4.1,25.6\r\n"))), cuts)
def test_frequencies_are_the_same_however_the_bytes_are_split(units, fractions):
    def read(chunks):
        faults = Counter()
        decoder = FrequencyDecoder(faults)
        return [reading.hz for chunk in chunks for reading in decoder.feed(chunk)], faults

    data = b"".join(units)
    assert read(pieces(data, fractions)) == read([data])
    assert read([data])[0].count([4.1, 25.6]) == units.count(b"\r\n4.1,25.6\r\n")


@pytest.mark.parametrize("kind", [FrequencyDecoder, SampleDecoder])
def test_an_endless_line_is_not_kept(kind):
    faults = Counter()
    decoder = kind(faults)
    tracemalloc.start()
    assert not any(decoder.feed(b"7" * 4096) for _ in range(1000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100_000
    assert decoder.feed(b"\n" + b"1,2,3\n" * 300)
    assert faults == {"bad_lines": 1}


def test_a_short_line_and_a_long_one_do_not_make_two_good_ones():
    faults = Counter()
    parts = SampleDecoder(faults).feed(b"1,2,3\n" * 300 + b"7,7\n7,7,7,7\n" + b"1,2,3\n" * 20)
    assert np.concatenate([part.values for part in parts]).tolist() == [[1, 2, 3]] * 320
    assert faults["bad_lines"] == 2
