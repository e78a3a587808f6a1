from contextlib import closing

import pytest
import serial

from modeshift_bridge import port as port_module
from modeshift_bridge.port import Port, PortBusyError, PortError, socket_name
from modeshift_bridge.simulator import SimulatedSensor


@pytest.fixture
def sensor(tmp_path):
    with SimulatedSensor(tmp_path / "tty") as simulated:
        yield simulated


@pytest.fixture
def port(sensor):
    with closing(Port(str(sensor.path), 115200)) as opened:
        yield opened


def test_every_byte_value_arrives_unchanged(sensor, port):
    assert port.read(0.01) == b""
    sent, received = bytes(range(256)) * 24, b""
    sensor.send(sent)
    while len(received) < len(sent):
        received += port.read(30)
    assert received == sent


def test_unplugging_is_a_port_error(sensor, port):
    sensor.unplug()
    with pytest.raises(PortError, match="unplugged"):
        port.read(30)


def test_a_name_that_passes_to_another_device_is_noticed(sensor, port, tmp_path):
    with SimulatedSensor(tmp_path / "other") as other:
        sensor.path.unlink()
        sensor.path.symlink_to(other.path.resolve())
        with pytest.raises(PortError, match="unplugged"):
            port.read(0.01)


def test_a_port_has_one_reader(sensor, port):
    with pytest.raises(PortBusyError):
        Port(str(sensor.path), 115200)


def test_what_is_no_port_is_named(tmp_path):
    with pytest.raises(PortError, match="no such port"):
        Port(str(tmp_path / "file"), 115200)
    (tmp_path / "file").touch()
    with pytest.raises(PortError, match="not a usable port"):
        Port(str(tmp_path / "file"), 115200)


@pytest.mark.parametrize(
    ("cause", "message"),
    [
        ("PermissionError(13, 'Access is denied.'", "another program"),
        ("FileNotFoundError(2", "no such port"),
    ],
)
def test_the_refusals_of_windows_are_understood(monkeypatch, cause, message):
    def refuse(path, *_, **__):
        raise serial.SerialException(f"could not open port {path!r}: {cause}, None, 5)")

    monkeypatch.setattr(serial, "Serial", refuse)
    with pytest.raises(PortError, match=message):
        Port("COM3", 115200)


def test_a_kernel_name_has_a_socket_name_and_a_link_has_none(sensor, monkeypatch):
    monkeypatch.setattr(port_module, "BY_SOCKET", sensor.path.parent)
    assert socket_name(str(sensor.path.resolve())) == str(sensor.path)
    assert socket_name(str(sensor.path)) is None
