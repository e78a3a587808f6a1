import json
import shutil

import pytest
from msgspec.structs import replace

from modeshift.adapters.bundles.beam_models import SHIPPED
from modeshift.physics.shifts import cracked_frequencies_hz
from tests.support.cases import DATA, PAPER_BEAM
from tests.support.commands import CONFIG, Commands
from tests.support.node import CRACKED_HZ, HEALTHY_HZ

FORMAT_1 = DATA / "bundle-format-1"
"""Written by release 0.1.0, with few trees, for the beam of CONFIG with 100 g at its tip."""


@pytest.fixture
def bundle(tmp_path):
    return shutil.copytree(SHIPPED / "beam", tmp_path / "own")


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
        (lambda bundle: next(bundle.glob("ensemble-*")).unlink(), "cannot read the bundle"),
        (lambda bundle: (bundle / "manifest.json").write_text('{"format": 1'), "damaged"),
        (edited(format=3), "upgrade modeshift"),
        (edited(kind="thermal"), "of kind 'thermal'"),
        (edited(models={}), "no model named lcnr"),
        (edited(models={"lcnr": {"file": "../lcnr.tflite", "sha256": ""}}), "damaged"),
        (lambda b: shutil.copytree(FORMAT_1, b, dirs_exist_ok=True), "other attached masses"),
    ],
)
def test_an_unusable_bundle_is_refused_in_one_line(cli, bundle, damage, cause):
    day = cli.table("day.csv", [CRACKED_HZ])
    assert cli.json("locate", day)[0]["models"]["lcnr"]
    damage(bundle)
    assert cause in cli.error("locate", day)


def answers(folder, tip_mass_g):
    beam = replace(PAPER_BEAM, tip_mass_g=tip_mass_g)
    cli = Commands(folder, CONFIG + f"tip_mass_g = {tip_mass_g}\n")
    cli.calibrate(cracked_frequencies_hz(beam, []))
    day = cli.table("day.csv", [cracked_frequencies_hz(beam, [(330, 1.75)])])
    return cli.json("locate", day)[0]["models"]


@pytest.mark.parametrize(("tip_mass_g", "fits"), [(100, True), (300, False)])
def test_a_beams_own_bundle_of_format_1_answers_while_it_fits(tmp_path, tip_mass_g, fits):
    shipped = answers(tmp_path, tip_mass_g)
    shutil.copytree(FORMAT_1, tmp_path / "state/bundles/arm")
    own = answers(tmp_path, tip_mass_g)
    assert (own["lcnr"] != shipped["lcnr"]) == fits
    for answer in own.values():
        assert answer["position_mm"] == pytest.approx(330, abs=10)
        assert answer["severity"] == pytest.approx(own["physics"]["severity"], rel=0.15)
