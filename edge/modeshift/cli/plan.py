import click
import msgspec

from modeshift.arrays import MODES
from modeshift.cli.options import FiniteRange, beam_option, config_option, echo_json, json_option
from modeshift.config import Config
from modeshift.diagnosis.evidence import MODES_TO_PLACE
from modeshift.diagnosis.explanation import size_in_words
from modeshift.diagnosis.planning import WIND_DAMPING, WIND_S, plan
from modeshift.diagnosis.report import Size
from modeshift.physics.compliance import crack_spring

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
    result = plan(beam, noise or beam.sensor.rfs_noise, modes)
    if as_json:
        echo_json({"beam": beam.name, **msgspec.to_builtins(result)})
        return
    main, side = (
        ", ".join(f"{hz:.4g}" for hz in plane)
        for plane in (result.frequencies_hz, result.side_frequencies_hz)
    )
    has_arcs = any(crack.arc_mm for crack in result.smallest_cracks)
    click.echo(
        f"{beam.name}: expect {main} Hz\nand in the side plane {side} Hz, less for a soft clamp.\n"
        f"Sample at {result.sample_rate_hz} Hz or more.\n"
        f"Put the sensor at {result.sensor_position_mm:g} mm, clear of every node.\n\n"
        f"Smallest crack that one reading reveals at RFS noise {result.rfs_noise:g}, with no "
        f"thermometer:\nposition_mm  severity  {'  arc_mm' if has_arcs else 'depth_mm'}"
    )
    for crack in result.smallest_cracks:
        line = f"{crack.position_mm:11g}  "
        line += "   blind" if crack.severity is None else f"{crack.severity:8.5f}"
        if size_mm := crack.arc_mm or crack.depth_mm:
            whole_mm = crack_spring(
                beam.member, crack.position_mm / beam.member.length_mm
            ).full_size_mm
            line += f"{size_mm:10.2f}  " + "#" * round(_BAR * size_mm / whole_mm)
        click.echo(line)
    if beam.member.clamps:
        click.echo(f"\nAt the root, a thermometer reveals {_crack(result.root_with_thermometer)}.")
    if wind := result.wind:
        text = (
            f"At the root, wind alone reveals {_crack(wind.one_window)} in one window of "
            f"{WIND_S / 60:g} minutes, and {_crack(wind.one_day)} in a day of hourly ones. That "
            f"assumes {WIND_DAMPING:.1%} damping, and needs no thermometer."
        )
        click.echo(click.wrap_text(text))


def _crack(size: Size | None) -> str:
    return f"a crack {size_in_words(size)}" if size else "no crack"
