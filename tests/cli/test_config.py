import re
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from modeshift.cli import main
from modeshift.config import load_config
from tests.support.commands import CONFIG, Commands


@pytest.mark.parametrize(
    ("config", "named"),
    [
        (CONFIG + "lenght_mm = 3", "lenght_mm"),
        (CONFIG.replace("1000", "-1"), "length_mm"),
        (CONFIG.replace("1000", "nan"), "length_mm"),
        (CONFIG.replace("1000", '"1 m"'), "length_mm"),
        (CONFIG.replace("= 5\n", "= 500\n"), "thickness_mm"),
        (CONFIG.replace("width_mm = 50", ""), "width_mm"),
        (CONFIG.replace("steel", "wood"), "steel, aluminium, stainless - at `beam[0].material`"),
        (CONFIG.replace('"arm"', '"a/#"'), "name"),
        (CONFIG.replace('"arm"', '"arm 1"'), "letters, digits"),
        ("beam = [1]", "beam"),
        (CONFIG + 'supports = "glued"', "supports"),
        (CONFIG + "poisson = 0.7", "poisson"),
        (CONFIG + "sensor_position_mm = 1200", "sensor_position_mm"),
        (CONFIG + CONFIG, "name"),
        (CONFIG + CONFIG.replace("arm", "leg"), "--beam"),
        ("[mqtt]\nport = 0\n" + CONFIG, "port"),
        ("state_dir = 3\n" + CONFIG, "state_dir"),
        ("", "beam"),
        ("[[beam]\n", "line 1"),
        ("x = " + "[" * 100_000, "node.toml"),
        ("#" * 2_000_000, "at most"),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_a_bad_configuration_gives_one_line_that_names_the_cause(tmp_path, config, named):
    assert named in Commands(tmp_path, config).error("plan")


def test_paths_are_relative_to_the_file_and_a_bom_is_harmless(tmp_path):
    cli = Commands(tmp_path, '\ufeffstate_dir = "kept"\r\n' + CONFIG)
    assert load_config(cli.config).state_dir == tmp_path / "kept"


def test_a_choice_may_be_in_any_letter_case(tmp_path):
    cli = Commands(tmp_path, CONFIG.replace("steel", "Steel") + 'supports = "FREE-FREE"')
    beam = load_config(cli.config).beam(None)
    assert (beam.member.material, beam.member.supports) == ("steel", "free-free")


def test_init_writes_a_working_file_once(tmp_path):
    cli = Commands(tmp_path)
    assert "already exists" in cli.error("init")
    assert cli.config.read_text() == CONFIG
    cli.config.unlink()
    assert "modeshift init" in cli.error("plan")
    cli.text("init")
    assert cli.json("plan")[0]["beam"] == "arm-1"
    everything = re.sub(r"(?m)^# (\w+ = )", r"\1", cli.config.read_text())
    cli.config.write_text(everything.replace("tls = false", "tls = true"))
    assert load_config(cli.config).beam(None).member.sensor_mass_g == 5


@pytest.mark.parametrize("kind", ["strip", "pole", "pipe"])
def test_each_starter_can_be_planned(tmp_path, kind):
    cli = Commands(tmp_path)
    cli.config.unlink()
    cli.text("init", kind)
    assert cli.json("plan")[0]["beam"].startswith(kind)


def test_defaults_fill_what_a_beam_leaves_out(tmp_path):
    defaults = '[defaults]\nmaterial = "aluminium"\nbaud = 9600\n'
    (beam,) = load_config(Commands(tmp_path, defaults + CONFIG).config).beams
    assert (beam.member.material, beam.sensor.baud) == ("steel", 9600)


def test_the_example_configuration_loads():
    config = load_config(Path(__file__).parents[2] / "deploy/modeshift.example.toml")
    assert [beam.name for beam in config.beams] == ["arm-1", "brace-4"]


@pytest.mark.parametrize("name", main.summaries)
def test_every_listed_command_exists(name):
    assert f"modeshift {name}" in CliRunner().invoke(main, [name, "--help"]).stdout


def test_help_imports_no_numerical_library():
    code = "import sys, modeshift.cli as c; c.main(['--help'], standalone_mode=False)\n"
    subprocess.run([sys.executable, "-c", code + "assert 'numpy' not in sys.modules"], check=True)


@pytest.mark.parametrize("arguments", [("plan", "--noise"), ("probe", "--seconds")])
def test_nan_is_within_no_range(tmp_path, arguments):
    assert "not a finite number" in Commands(tmp_path).error(*arguments, "nan")
