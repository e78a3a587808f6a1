"""A node installed as users do it: a new environment, outside the checkout, with no extras."""

import json
import subprocess
import sys
import venv
from pathlib import Path

import numpy as np
import pytest

from modeshift_bridge.simulator import frequency_line
from tests.support.commands import Commands
from tests.support.node import CRACK_MM, CRACKED_HZ, HEALTHY_HZ

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module", params=["wheel", "git"])
def programs(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    pip = [sys.executable, "-m", "pip", "--quiet"]
    if request.param == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", folder, ROOT], check=True)
        (source,) = folder.glob("*.whl")
    elif (ROOT / ".git").exists():
        source = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("this is no git checkout")
    venv.create(folder / "venv", symlinks=True)
    subprocess.run(
        [*pip, "--python", folder / "venv", "install", "--no-compile", source], check=True
    )
    return folder / "venv/bin"


def test_the_main_job_runs_without_the_training_libraries(
    programs, make_node, subscriber, tmp_path
):
    node, tables = make_node(), Commands(tmp_path)

    def run(program, *arguments):
        command = [programs / program, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)

    for library in ("tensorflow", "keras", "sklearn"):
        assert "ModuleNotFoundError" in run("python", "-c", f"import {library}").stderr
    refusal = run("modeshift-train")
    assert refusal.returncode == 2
    assert "modeshift[train]" in refusal.stderr

    intact = HEALTHY_HZ * np.random.default_rng(0).normal(1, 1e-5, (20, 8))
    assert run("modeshift", "calibrate", tables.table("intact.csv", intact)).returncode == 0
    located = run("modeshift", "locate", "--json", tables.table("day.csv", [CRACKED_HZ]))
    assert len(located.stderr.splitlines()) == 1  # How the file was read, and no library's chatter.
    with subprocess.Popen([programs / "modeshift", "run"], cwd=tmp_path) as daemon:
        try:
            node.wait_until_ready(daemon)
            node.sensor.send(frequency_line(CRACKED_HZ))
            (published,) = subscriber.reports(1)
        finally:
            daemon.terminate()
    for report in (json.loads(located.stdout), published):
        for answer in report["models"].values():
            assert answer["position_mm"] == pytest.approx(CRACK_MM, abs=6)
    assert run("modeshift", "report", "--out", "page.html").returncode == 0
    assert run("modeshift", "init", "--config", "new.toml").returncode == 0
