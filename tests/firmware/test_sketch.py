"""The real sketch: compiled for an Uno, and run on the host into the Python decoder."""

import shutil
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from modeshift_bridge.stream import SampleDecoder

SKETCH = Path(__file__).parents[2] / "firmware_bridge/firmware/modeshift_node"
HOST = Path(__file__).parent / "host"
ARDUINO = Path("/usr/share/arduino/hardware/arduino/avr")
BLANK = 0xFFFFFFFF
# The true rate, which is not the nominal one, and the g that one step of the simulated ramp makes.
CHIPS = {355: (4021.0, 1 / 64000), 357: (3990.0, 1 / 51200), 345: (3086.0, 1 / 256)}


def build(folder, board):
    if not shutil.which("g++"):
        pytest.skip("g++ is not installed")
    flags = ["-std=c++17", "-O1", "-Wall", "-Werror", f"-D{board}", f"-I{HOST}", f"-I{SKETCH}"]
    subprocess.run(["g++", *flags, HOST / "board.cpp", "-o", folder / "board"], check=True)

    def run(chip, stall_at_s=99, eeprom=BLANK):
        arguments = map(str, [chip, CHIPS.get(chip, [1000])[0], 6, stall_at_s, eeprom])
        return subprocess.run([folder / "board", *arguments], capture_output=True, check=True)

    return run


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    run = build(tmp_path_factory.mktemp("firmware"), "__AVR__")
    return lambda *arguments, **options: run(*arguments, **options).stdout


def decode(data):
    faults = Counter()
    return SampleDecoder(faults).feed(data), faults


def assert_unbroken_ramp(samples, step_g):
    x, y, _ = np.round(samples.values / step_g).T
    assert set(np.diff(x) % 4000) == {1}
    assert np.array_equal(y, -x)


@pytest.mark.parametrize("chip", CHIPS)
def test_every_sample_arrives_and_the_true_rate_shows_across_a_clock_wrap(board, chip):
    rate_hz, step_g = CHIPS[chip]
    (samples,), faults = decode(board(chip, eeprom=0x1234ABCD))
    assert not faults
    assert len(samples.slots) > 4.9 * rate_hz
    assert_unbroken_ramp(samples, step_g)
    assert np.polyfit(samples.stamps, samples.slots, 1)[0] == pytest.approx(rate_hz, rel=2e-5)
    assert samples.sensor_id == 0x1234ABCD
    assert samples.temperature_c == (None if chip == 345 else 5.0)
    assert set(samples.values[:, 2]) == {1.0}


@pytest.mark.parametrize("chip", CHIPS)
def test_an_overrun_is_flagged_and_the_axes_fall_back_into_step(board, chip):
    runs, faults = decode(board(chip, stall_at_s=3))
    assert set(faults) == {"overflows"}
    assert len(runs) == 2
    for samples in runs:
        assert_unbroken_ramp(samples, CHIPS[chip][1])


def test_a_new_board_draws_an_id_from_its_samples(board):
    ids = {decode(board(chip))[0][0].sensor_id for chip in CHIPS}
    assert len(ids - {BLANK}) == len(CHIPS)


@pytest.mark.parametrize(("name", "blank"), [("ESP32", 0), ("ARDUINO_ARCH_RP2040", BLANK)])
def test_a_board_with_its_eeprom_in_flash_keeps_its_id(tmp_path, name, blank):
    run = build(tmp_path, name)
    first = run(355, eeprom=blank)
    second = run(345, eeprom=int(first.stderr))  # other samples would give another id
    ids = {decode(boot.stdout)[0][0].sensor_id for boot in (first, second)}
    assert ids == {int(first.stderr)} != {blank}


def test_a_missing_chip_is_named(board):
    assert b"check power and the SPI wiring" in board(0)


def test_it_builds_for_an_uno_and_leaves_room_for_the_stack(tmp_path):
    if not (shutil.which("avr-g++") and ARDUINO.exists()):
        pytest.skip("Debian's gcc-avr, avr-libc and arduino-core-avr are not installed")
    core, spi = ARDUINO / "cores/arduino", ARDUINO / "libraries/SPI/src"
    folders = [core, spi, ARDUINO / "variants/standard", ARDUINO / "libraries/EEPROM/src"]
    sources = ["main.cpp", "HardwareSerial.cpp", "HardwareSerial0.cpp", "Print.cpp", "abi.cpp"]
    sources += ["wiring.c", "wiring_digital.c", "hooks.c"]
    program = tmp_path / "node.elf"
    subprocess.run(
        [
            *("avr-gcc", "-mmcu=atmega328p", "-DF_CPU=16000000L", "-DARDUINO=10819", "-Os"),
            *("-std=gnu++11", "-fno-threadsafe-statics", "-ffunction-sections"),
            *("-Wl,--gc-sections", *(f"-I{folder}" for folder in folders)),
            *(core / name for name in sources),
            *(spi / "SPI.cpp", "-x", "c++", SKETCH / "modeshift_node.ino", "-o", program),
        ],
        check=True,
    )
    sizes = subprocess.check_output(["avr-size", program], text=True).splitlines()[1]
    text, data, bss = map(int, sizes.split()[:3])
    assert text + data < 32_256
    assert data + bss < 1024
