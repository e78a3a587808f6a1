import json
import shutil

import pytest

from modeshift.adapters.bundles.beam_models import SHIPPED
from tests.support.commands import CONFIG, Commands
from tests.support.node import CRACK_MM, CRACKED_HZ, HEALTHY_HZ


@pytest.fixture
def bundle(tmp_path):
    return shutil.copytree(SHIPPED / "clamped-free", tmp_path / "own")


@pytest.fixture
def cli(tmp_path, bundle):
    commands = Commands(tmp_path, CONFIG + 'bundle = "own"\n')
    commands.calibrate(HEALTHY_HZ)
    return commands


def flip_a_bit(bundle):
    (path,) = bundle.glob("lcnr-*.tflite")
    content = bytearray(path.read_bytes())
    content[-100] ^= 1
    path.write_bytes(content)


def edited(**fields):
    def edit(bundle):
        path = bundle / "manifest.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | fields))

    return edit


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (flip_a_bit, "does not match its hash"),
        (lambda bundle: next(bundle.glob("voters-*")).unlink(), "cannot read the bundle"),
        (lambda bundle: (bundle / "manifest.json").write_text('{"format": 1'), "damaged"),
        (edited(format=2), "upgrade modeshift"),
        (edited(kind="thermal"), "of kind 'thermal'"),
        (edited(models={}), "no model named lcnr"),
        (edited(models={"lcnr": {"file": "../lcnr.tflite", "sha256": ""}}), "damaged"),
        (lambda b: shutil.copytree(SHIPPED / "free-free", b, dirs_exist_ok=True), "free-free beam"),
    ],
)
def test_an_unusable_bundle_is_refused_in_one_line(cli, bundle, damage, cause):
    day = cli.table("day.csv", [CRACKED_HZ])
    assert cli.json("locate", day)[0]["models"]["lcnr"]
    damage(bundle)
    assert cause in cli.error("locate", day)


def test_a_beam_that_no_bundle_covers_is_judged_by_physics_alone(tmp_path):
    cli = Commands(tmp_path, CONFIG + "sensor_mass_g = 30\nsensor_position_mm = 1\n")
    cli.calibrate(HEALTHY_HZ)
    (report,) = cli.json("locate", cli.table("day.csv", [CRACKED_HZ]))
    assert report["cracks"][0]["position_mm"] == pytest.approx(CRACK_MM, abs=1)
    assert (report["models"]["lcnr"], report["models"]["ensemble"]) == (None, None)
