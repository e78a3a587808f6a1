"""A node in a folder: its configuration, calibrated beams, simulated sensors and daemon."""

import json
import resource
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime

import numpy as np

from modeshift.adapters.state.baselines import BaselineStore
from modeshift.config import load_config
from modeshift.diagnosis.calibration import calibrate
from modeshift.diagnosis.patience import AGREEING_READINGS
from modeshift.node.status_query import read_status
from modeshift.node.status_socket import ask_daemon
from modeshift.physics.shifts import both_planes_hz
from modeshift_bridge.simulator import SimulatedSensor
from tests.support.cases import PAPER_BEAM
from tests.support.diagnosing import noisy
from tests.support.waiting import wait_for

MODESHIFT = [sys.executable, "-c", "from modeshift.cli import main; main()"]
HEALTHY_PLANES_HZ = both_planes_hz(PAPER_BEAM)
CRACK_MM = 310.0
CRACKED_PLANES_HZ = both_planes_hz(PAPER_BEAM, [(CRACK_MM, 1.5)])
HEALTHY_HZ, CRACKED_HZ = HEALTHY_PLANES_HZ[0], CRACKED_PLANES_HZ[0]

_RNG = np.random.default_rng(0)


def numbered_line(number, hertz=HEALTHY_PLANES_HZ):
    """A reading that `number_of` can recognise in its report."""
    planes = np.atleast_2d(hertz * _RNG.normal(1, 1e-5, hertz.shape)).tolist()
    fields = dict(zip(("f", "side"), planes, strict=False))
    return json.dumps({**fields, "temperature_c": number / 100}).encode() + b"\n"


def healthy_lines(count=1):
    return b"".join(numbered_line(2000 + k) for k in range(count))


def cracked_lines(count=AGREEING_READINGS):
    """By default just as many as raise the alarm, since both planes rule out a bird."""
    return b"".join(numbered_line(2000 + k, CRACKED_PLANES_HZ) for k in range(count))


def number_of(report):
    return round(report["temperature_c"] * 100)


class Node:
    """`beam`, `mqtt` and `top` are further configuration keys."""

    def __init__(self, folder, port, names=("arm",), beam=None, mqtt=None, top=None):
        def table(heading, keys):
            pairs = (f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
            return f"{heading}\n{''.join(pairs)}"

        shape = {"length_mm": 1000, "width_mm": 50, "thickness_mm": 5, "material": "steel"}
        self.path, self.log = folder / "modeshift.toml", folder / "daemon.log"
        self.path.write_text(
            table("", top or {})
            + table("[mqtt]", {"port": port, "gateway": "pi", **(mqtt or {})})
            + "".join(
                table("[[beam]]", {"name": n, "port": f"{folder}/tty-{n}", **shape, **(beam or {})})
                for n in names
            )
        )
        self.config = load_config(self.path)
        self.state_dir = self.config.state_dir
        self.program = MODESHIFT
        self._exit = ExitStack()
        self.sensors = {
            name: self._exit.enter_context(SimulatedSensor(folder / f"tty-{name}"))
            for name in names
        }
        self.sensor = self.sensors[names[0]]

    def calibrate(self, *names, hertz=HEALTHY_PLANES_HZ, readings=None, noise=2e-5):
        rng = np.random.default_rng(0)
        readings = readings or [noisy(hertz, noise, rng) for _ in range(30)]
        for name in names or self.sensors:
            beam = self.config.beam(name)
            baseline = calibrate(readings, beam, datetime.now(UTC)).baseline
            BaselineStore(self.config.state_dir, beam).add(baseline)
        return self

    def cli(self, *arguments, **options):
        command = [*MODESHIFT, *arguments, "--config", self.path]
        return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)

    def spawn(self, *arguments, **options):
        """`modeshift run` as a process, which may not be ready yet."""
        with self.log.open("ab") as log:
            options = {"stdout": subprocess.DEVNULL, "stderr": log, **options}
            command = [*self.program, "run", *arguments, "--config", self.path]
            process = self._exit.enter_context(subprocess.Popen(command, **options))
        self._exit.callback(process.kill)
        return process

    @contextmanager
    def running(self, *arguments, **options):
        """`modeshift run` with its ports open, ended by SIGTERM."""
        process = self.spawn(*arguments, **options)
        self.wait_until_ready(process)
        yield process
        process.terminate()
        process.wait(60)

    def wait_until_ready(self, process):
        wait_for(lambda: ask_daemon(self.state_dir) or process.poll() is not None, "the daemon")
        assert process.poll() is None, self.log.read_text()

    def status(self, condition=lambda _: True, name=None):
        """A beam's status on the node, once it meets `condition`."""
        beams = self.config.selection(name)[:1]
        return wait_for(
            lambda: next(filter(condition, read_status(self.config, beams)[1]), None), "a status"
        )

    def gateway(self, condition=lambda _: True):
        """The gateway's status on the node, once it meets `condition`."""
        return wait_for(
            lambda: next(filter(condition, read_status(self.config, [])[:1]), None), "the gateway"
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._exit.close()


@contextmanager
def refusing_writes(process):
    """As on a disk that has failed: `process` can write no byte to any file."""
    usual = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, usual[1]))
    yield
    if process.poll() is None:
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, usual)
