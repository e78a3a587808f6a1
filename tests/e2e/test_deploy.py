import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import msgspec
import pytest

from tests.support.reports import report

DEPLOY = Path(__file__).parents[2] / "deploy"


def test_systemd_has_nothing_to_say_about_the_unit():
    if not shutil.which("systemd-analyze"):
        pytest.skip("systemd is not installed")
    command = ["systemd-analyze", "verify", DEPLOY / "modeshift.service"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def test_the_installer_names_an_empty_wheel_folder(tmp_path):
    command = [DEPLOY / "install.sh", "--wheels", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 2
    assert "exactly one modeshift wheel" in result.stderr


def test_the_installers_trial_import_exists():
    (statement,) = re.findall(r"-c '(import modeshift.*)'", (DEPLOY / "install.sh").read_text())
    subprocess.run([sys.executable, "-c", statement], check=True)


@pytest.mark.parametrize(
    ("kernel", "is_32_bit"),
    [("aarch64", True), ("armv8l", True), ("aarch64", False)],
)
def test_a_32_bit_os_on_a_64_bit_kernel_gets_32_bit_wheels(tmp_path, kernel, is_32_bit):
    """The kernel and the Python's word size are feigned; pip is the real one."""
    scripts = {
        "uname": f"echo {kernel}",
        "linux32": 'echo as 32-bit; exec "$@"',
        "python": f'[ "$1" = -c ] && echo {is_32_bit} || exec {sys.executable} "$@"',
    }
    for name, script in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    command = [DEPLOY / "pip.sh", tmp_path / "python", "debug", "--verbose"]
    environment = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    shown = subprocess.check_output(command, env=environment, text=True)
    assert ("as 32-bit" in shown) == ("-linux_armv7l" in shown) == is_32_bit


def test_telegraf_is_told_of_real_fields():
    (consumer,) = tomllib.loads((DEPLOY / "telegraf.conf").read_text())["inputs"]["mqtt_consumer"]
    named = {*consumer["tag_keys"], consumer["json_time_key"], *consumer["json_string_fields"]}
    assert named <= set(msgspec.to_builtins(report(0)))
