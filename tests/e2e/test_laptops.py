"""Every command but `run`, with what only POSIX or Linux has hidden. No other system was run."""

import json
import subprocess
import sys
import time

import pytest
from click.testing import CliRunner

from modeshift.adapters.state.latch import Latch
from modeshift.cli import main
from modeshift.diagnosis.memory import Alarm
from tests.support.diagnosing import NOW
from tests.support.node import healthy_lines
from tests.support.reports import report, store_reports

# The libraries that have a back end for each system load theirs first.
LAPTOP = """
import asyncio, filelock, os, select, serial.tools.list_ports, signal, socket, sys, time

for name in "fcntl grp pty pwd resource syslog termios tty".split():
    sys.modules[name] = None
pair, family = socket.socketpair, socket.AF_UNIX
socket.socketpair = lambda: pair(family)
hidden = {
    os: "chown eventfd fchmod fdatasync fork getegid geteuid getgid getuid mkfifo openpty "
    "posix_fallocate statvfs ttyname O_DIRECTORY O_PATH",
    select: "poll",
    signal: "SIGALRM SIGHUP SIGKILL SIGPIPE",
    socket: "AF_UNIX",
    time: "clock_gettime CLOCK_BOOTTIME",
}
for module, names in hidden.items():
    for name in names.split():
        delattr(module, name)

def open_no_folder(path, *arguments, real=os.open, **options):
    if sys._getframe(1).f_globals["__name__"].startswith("modeshift") and os.path.isdir(path):
        raise PermissionError(13, "Permission denied")
    return real(path, *arguments, **options)

os.open = open_no_folder
"""
COMMAND = [sys.executable, "-c", LAPTOP + "from modeshift.cli import main; main()"]


def on_laptop(node, *arguments):
    result = subprocess.run(
        [*COMMAND, *arguments, "--config", node.path], capture_output=True, text=True, timeout=200
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_every_module_of_the_commands_and_the_api_loads():
    modules = ", ".join(f"modeshift.cli.{name}" for name in main.summaries)
    script = f"{LAPTOP}import {modules}\nfrom modeshift import *"
    subprocess.run([sys.executable, "-c", script], check=True, timeout=200)


@pytest.mark.parametrize(
    ("arguments", "key", "value"),
    [
        (["probe", "--seconds", "1"], "format", "frequencies"),
        (["calibrate", "--count", "8"], "baseline", 1),
    ],
)
def test_a_live_sensor_is_probed_and_calibrated(make_node, arguments, key, value):
    node = make_node()
    command = [*COMMAND, *arguments, "--json", "--config", node.path]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        while process.poll() is None:
            node.sensor.offer(healthy_lines())
            time.sleep(0.1)
        assert json.loads(process.stdout.read())[key] == value


def test_a_copied_state_folder_is_read_and_acknowledged(node, tmp_path):
    store_reports(node.state_dir, [report(0, alarm=True)])
    Latch(node.state_dir, "arm").set(Alarm(raised=NOW, state="crack"))
    assert "ALARM" in on_laptop(node, "status")
    assert "crack" in on_laptop(node, "history")
    assert "Wrote" in on_laptop(node, "report", "-o", tmp_path / "page.html")
    assert "is acknowledged" in on_laptop(node, "ack")
    assert "BEAM" in on_laptop(node, "watch", "--once")


def test_the_demo_needs_no_pseudo_terminal(node):
    assert "ALARM" in on_laptop(node, "demo")


def test_run_says_that_it_needs_linux(monkeypatch):
    main.get_command(None, "run")
    monkeypatch.setattr(sys, "platform", "darwin")
    result = CliRunner().invoke(main, ["run"])
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1)
    assert "needs Linux" in result.stderr
