"""Whole commands, each in a new process: start-up, and time against the number of rows."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from modeshift.adapters.history.outbox import Outbox
from tests.support.commands import Commands
from tests.support.node import CRACKED_HZ, HEALTHY_HZ
from tests.support.reports import report
from tests.support.taps import RATE_HZ, draw
from tests.support.year import YEAR_HOURS, Outdoors

MODESHIFT = Path(sys.executable).with_name("modeshift")


def cpu_s(*command):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def wait_s(command, environment):
    began_s = time.perf_counter()
    subprocess.run(
        command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=environment
    )
    return time.perf_counter() - began_s


def against(command, reference_code, **variables):
    """Run in turns, so that both meet the same load."""
    environment = {k: v for k, v in os.environ.items() if k != "OPENBLAS_NUM_THREADS"} | variables
    both = command, [sys.executable, "-c", reference_code]
    ours, reference = np.median([[wait_s(c, environment) for c in both] for _ in range(31)], axis=0)
    return f"{ours / reference:.2f} times ({ours * 1e3:.0f} ms against {reference * 1e3:.0f} ms)"


def write_table(path, readings):
    with path.open("w") as file:
        print("time,temperature_c", *(f"f{mode}" for mode in range(1, 9)), sep=",", file=file)
        for reading in readings:
            cells = ("" if np.isnan(hz) else f"{hz:.6f}" for hz in reading.frequencies_hz)
            print(
                reading.time.isoformat(), f"{reading.temperature_c:.2f}", *cells, sep=",", file=file
            )
    return path


def run(scale):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cli = Commands(folder)
        config = ("--config", cli.config)
        cli.calibrate(HEALTHY_HZ)
        row = cli.table("row.csv", [CRACKED_HZ])
        locate = [MODESHIFT, "locate", row, *config], "import numpy, ai_edge_litert.interpreter"
        figures = {
            "--help, against Python and click": against([MODESHIFT, "--help"], "import click"),
            "locate on one cracked row, against importing NumPy and LiteRT": against(*locate),
            "the same, with NumPy spared its threads": against(*locate, OPENBLAS_NUM_THREADS="1"),
        }

        truth = draw(np.random.default_rng())
        samples = truth.tap(np.random.default_rng(), seconds=10.0 * scale)
        tap = np.c_[np.arange(len(samples)) / RATE_HZ, samples]
        np.savetxt(folder / "tap.csv", tap, "%.7f", ",", header="time_s,accel_g", comments="")
        np.save(folder / "tap.npy", tap)
        for name in ("tap.csv", "tap.npy"):
            one, more = (cpu_s(MODESHIFT, "modes", *[folder / name] * n, *config) for n in (1, 51))
            figures[f"modes, each further {name}"] = f"{(more - one) / 50 * 1e3:.1f} ms"

        rows = YEAR_HOURS * scale
        seed, seconds = 40 * int(np.random.default_rng().integers(10**6)), {}
        for weather in ("calm", "rough"):
            site = Outdoors(seed, calm=weather == "calm")
            intact = write_table(folder / "intact.csv", site.baseline_readings())
            cli.json("calibrate", intact, "--repaired")
            year = write_table(folder / "year.csv", site.readings(YEAR_HOURS))
            seconds[weather] = cpu_s(MODESHIFT, "replay", *[year] * scale, *config)
        figures[f"replay, {rows:,} rows"] = (
            "calm {calm:.1f} s, rough {rough:.1f} s".format(**seconds)
            + f", {seconds['rough'] / seconds['calm']:.1f} times as long"
        )
        with closing(Outbox(folder / "state", rows)) as store:
            store.add([report(number, alarm=number > rows / 2) for number in range(rows)])
        for command in (["history"], ["report", "--out", folder / "page.html"]):
            seconds = cpu_s(MODESHIFT, *command, *config)
            figures[f"{command[0]}, {rows:,} rows"] = (
                f"{seconds:.2f} s, {seconds / rows * 1e6:.0f} microseconds a row"
            )
        return figures
