import click
import msgspec

from modeshift.arrays import MODES
from modeshift.cli.options import FiniteRange, beam_option, config_option, echo_json, json_option
from modeshift.config import Config
from modeshift.diagnosis.evidence import MODES_TO_PLACE
from modeshift.diagnosis.planning import plan

_BAR = 40


@click.command("plan")
@config_option
@beam_option
@click.option(
    "--noise",
    type=FiniteRange(1e-7, 0.1),
    help="Scatter of one reading's RFS.  [default: the beam's rfs_noise]",
)
@click.option(
    "--modes",
    type=click.IntRange(MODES_TO_PLACE, MODES),
    default=MODES,
    show_default=True,
    help="Modes that the sensor will reach.",
)
@json_option
def command(
    config: Config, beam_name: str | None, noise: float | None, modes: int, as_json: bool
) -> None:
    """Show a beam's frequencies, the sensor it needs, and the smallest crack it can reveal."""
    beam = config.beam(beam_name)
    result = plan(beam.member, noise or beam.sensor.rfs_noise, modes)
    if as_json:
        echo_json({"beam": beam.name, **msgspec.to_builtins(result)})
        return
    click.echo(
        f"{beam.name}: expect {', '.join(f'{hz:.4g}' for hz in result.frequencies_hz)} Hz\n"
        f"Sample at {result.sample_rate_hz} Hz or more.\n"
        f"Put the sensor at {result.sensor_position_mm:g} mm, clear of every node.\n\n"
        f"Smallest crack that one reading reveals at RFS noise {result.rfs_noise:g}:\n"
        "position_mm  severity  depth_mm"
    )
    for crack in result.smallest_cracks:
        line = f"{crack.position_mm:11g}  "
        line += "   blind" if crack.severity is None else f"{crack.severity:8.5f}"
        if crack.depth_mm is not None:
            line += f"{crack.depth_mm:10.2f}  " + "#" * round(
                _BAR * crack.depth_mm / beam.member.height_mm
            )
        click.echo(line)
