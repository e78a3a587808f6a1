"""A meter that is in the middle of a line when its port is opened."""

from contextlib import closing

from modeshift.beam import Beam
from modeshift.node import sensor as sensor_module
from modeshift_bridge.port import Port
from modeshift_bridge.simulator import SimulatedSensor


def test_only_a_line_that_follows_silence_or_a_line_end_is_believed(tmp_path, monkeypatch):
    keys = {"length_mm": 500, "width_mm": 50, "thickness_mm": 5, "material": "steel"}
    beam = Beam(port=str(tmp_path / "tty"), **keys)

    def first_reading():
        with closing(sensor_module.Sensor(beam)) as sensor:
            meter.send(b'{"f": [16.309, 102.2], "side": [163.1]}\n')
            return next(reading for _ in range(40) for reading in sensor.poll())

    def open_mid_line(*arguments):
        port = Port(*arguments)
        meter.send(b"6.308,102.2\n")
        return port

    with SimulatedSensor(tmp_path / "tty") as meter:
        monkeypatch.setattr(sensor_module, "Port", open_mid_line)
        reading = first_reading()
    assert (reading.frequencies_hz[0], reading.side_hz[0]) == (16.309, 163.1)
    assert reading.side_sigma_hz[0] > reading.sigma_hz[0] > 0
