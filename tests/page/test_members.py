"""The page for every kind of member, and from other people's measurements."""

import re

import numpy as np
import pytest

from modeshift.diagnosis.calibration import calibrate
from modeshift.diagnosis.diagnose import Diagnoser
from modeshift.diagnosis.monitor import Monitor
from modeshift.inspection.margin import Load
from modeshift.page.history import History
from modeshift.page.render import render
from tests.support.cases import member_cases
from tests.support.commands import Commands
from tests.support.diagnosing import NOW, noisy
from tests.support.shared import SHARED

DATA = SHARED / "data"
BAR = '[[beam]]\nname="beam"\nmaterial="{}"\nlength_mm={}\nwidth_mm={}\nthickness_mm={}\n'.format
RECORDED = {
    "plucks": (BAR("aluminium", 500, 50, 2), "50cm_[ab].npy", "50cm_c.npy"),
    "lab_plucks": (BAR("steel", 360, 25, 3), "steel_700Hz.lvm", "steel_700Hz.lvm"),
    "hammer": (BAR("steel", 350, 25, 5), "case1.mat", "case1.mat"),
    "magnets": (BAR("steel", 380, 25.4, 4.75) + "density = 9300", "*/*_0?.npz", "*/*_10.npz"),
}
measured = pytest.mark.skipif(not DATA.is_dir(), reason=f"no measurements in {DATA}")


def title(cli, *files):
    cli.text("report", *files, "--out", cli.folder / "page.html")
    html = (cli.folder / "page.html").read_text(encoding="utf-8")
    return re.search("<title>beam: (.*)</title>", html).group(1)


@pytest.mark.parametrize("group", ["tapered", "stepped", "i-beam", "two-span", "pipe", "pole-base"])
def test_a_real_members_crack_gets_its_growth_and_its_page(group):
    case, rng = member_cases(group)[-1], np.random.default_rng(0)
    intact = [noisy(case.healthy_hz, 3e-5, rng) for _ in range(30)]
    baseline = calibrate(intact, case.beam, NOW).baseline
    monitor = Monitor(Diagnoser(case.beam, baseline, None))
    reports = [monitor.observe(noisy(case.damaged_hz, 3e-5, rng), NOW, 86400) for _ in range(8)]
    assert reports[-1].growth.days_left[1] in (None, 0)
    html = render(History(case.beam, reports), NOW, baseline, monitor.alarm, load=Load(50, 80))
    assert "Crack found: alarm open" in html
    assert ("Margin to fracture" in html) == (group != "i-beam")


@measured
@pytest.mark.parametrize("name", RECORDED)
def test_recordings_of_intact_beams_show_no_damage(tmp_path, name):
    config, intact, later = RECORDED[name]
    cli = Commands(tmp_path, config)
    cli.text("calibrate", *sorted((DATA / name).glob(intact)))
    assert title(cli, *(DATA / name).glob(later)) == "No damage found"


@measured
def test_a_shakers_tones_are_too_little_to_judge(tmp_path):
    cli = Commands(tmp_path, BAR("steel", 759, 50.66, 5.14))
    cli.calibrate(np.array([6.6, 41.4, 117.9, 230]))
    assert title(cli, *(DATA / "shaker").glob("*.lvm")) == "Too little data to judge"
