"""A small bundle, through the same command that builds a full one."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

from modeshift.adapters.bundles.beam_models import KIND, SHIPPED, read_beam_bundle
from modeshift.physics.member import Member
from modeshift.physics.modes import Modes
from modeshift.physics.shifts import cracked_frequencies_hz
from modeshift_bridge.simulator import frequency_line
from modeshift_trainer import pipeline
from modeshift_trainer.cli import main
from modeshift_trainer.lcnr.network import along_the_member, for_one_reading
from modeshift_trainer.lcnr.quantise import quantise
from tests.support.commands import CONFIG, Commands

BEAM = Member(length_mm=1000, width_mm=50, thickness_mm=5, material="steel", tip_mass_g=100)
CRACKS = [(200, 1.0), (450, 2.0), (700, 1.5)]
HEADER = ",".join(f"f{mode}" for mode in range(1, 9))
INTACT = ",".join(map(str, Modes(BEAM).frequencies_hz))


def train(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def labelled_table(folder, header=HEADER + ",position_mm,depth_mm", last=INTACT + ",,"):
    rows = [[*cracked_frequencies_hz(BEAM, [crack]), *crack] for crack in CRACKS]
    path = folder / "labelled.csv"
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows), last, ""]))
    return path


@pytest.fixture
def cli(tmp_path):
    commands = Commands(tmp_path, CONFIG + "tip_mass_g = 100\n")
    commands.calibrate(Modes(BEAM).frequencies_hz)
    return commands


def test_a_beams_own_bundle_is_trained_verified_and_used_by_the_daemon(
    make_node, subscriber, tmp_path
):
    node = make_node(beam={"tip_mass_g": 100})
    intact = Modes(BEAM).frequencies_hz * np.random.default_rng(0).normal(1, 2e-6, (20, 8))
    np.savetxt(tmp_path / "intact.csv", intact, delimiter=",", header=HEADER, comments="")
    node.cli("calibrate", tmp_path / "intact.csv")
    table = labelled_table(tmp_path)
    result = train("--config", node.path, "--table", table, "--effort", 0.1, "--seed", 3)
    assert result.exit_code == 0, result.stderr
    assert result.stderr.count("satisfiability") == result.stderr.count("RMSE") == 20

    manifest = json.loads((tmp_path / "state/bundles/arm/manifest.json").read_text())
    assert manifest["seed"] == 3
    assert {"tensorflow", "scikit-learn"} <= manifest["versions"].keys()
    first, *_, last = manifest["scores"]["lcnr"]["epochs"]
    assert last["test_satisfiability"] > first["test_satisfiability"] + 0.1
    assert manifest["scores"]["gate"]["+wild mode"]["lcnr"]["placed"] >= 0.85

    with node.running():
        node.sensor.send(frequency_line(cracked_frequencies_hz(BEAM, [(330, 1.75)])))
        (report,) = subscriber.reports(1)
    assert report["damage_class"] == "DS2"
    for answer in report["models"].values():
        assert answer["position_mm"] == pytest.approx(330, abs=10)


def test_the_gate_keeps_an_untrained_network_from_being_written(cli, monkeypatch):
    files = {
        "lcnr": quantise(for_one_reading(along_the_member()), "float32"),
        "ensemble": read_beam_bundle(SHIPPED / KIND).model("ensemble").content,
    }
    monkeypatch.setattr(pipeline, "train_models", lambda *_: pipeline.Trained(files, {}))
    result = train("--config", cli.config)
    assert result.exit_code == 2
    assert "no bundle was written" in result.stderr.splitlines()[-1]
    assert not (cli.folder / "state/bundles").exists()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"header": HEADER + ",position_mm,size"}, "one column depth_mm"),
        ({"last": INTACT + ",1200,1"}, "from 0 to 1000"),
        ({"last": INTACT + ",200,6"}, "depth_mm"),
        ({"last": "4.1,25.6,,,,,,,200,1"}, "3 modes or more"),
    ],
)
def test_a_bad_labelled_table_is_refused_before_training(cli, fault, cause):
    result = train("--config", cli.config, "--table", labelled_table(cli.folder, **fault))
    assert result.exit_code == 2
    (line,) = result.stderr.splitlines()
    assert cause in line
