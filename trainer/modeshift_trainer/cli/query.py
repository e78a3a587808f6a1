"""`modeshift-train query`"""

from pathlib import Path

import click
from msgspec.structs import astuple

from modeshift.adapters.bundles.beam_models import (
    KIND,
    SHIPPED,
    bundle_for,
    models_in,
    read_beam_bundle,
)
from modeshift.cli.options import FiniteRange, beam_option, echo_json, json_option
from modeshift.errors import BundleError, needs_extra
from modeshift.physics.grid import check_is_beam
from modeshift_trainer.cli import options
from modeshift_trainer.members import PAPER_BEAM
from modeshift_trainer.statement import GRAMMAR, parse_statement
from modeshift_trainer.tables import markdown_table


@click.command(epilog=f"STATEMENT: {GRAMMAR}")
@click.argument("statement")
@options.config_option
@beam_option
@click.option("--bundle", "folder", type=options.folder, help="[default: the one the beam uses]")
@click.option(
    "--noise",
    type=FiniteRange(1e-9, 0.01),
    default=1e-5,
    show_default=True,
    help="Standard deviation of each simulated shift.",
)
@click.option("--model-error", is_flag=True, help="Let the shifts stray as those of a solid do.")
@options.seed_option
@json_option
def command(
    statement: str,
    config_path: Path | None,
    beam_name: str | None,
    folder: Path | None,
    noise: float,
    model_error: bool,
    seed: int,
    as_json: bool,
) -> None:
    """Test a statement on simulated cracks, and show the worst counter-examples.

    For example: "every crack between 100 and 300 mm deeper than 20 % is placed within 5 mm".
    Without --config the beam is a steel cantilever of 1000 x 50 x 5 mm.
    """
    configured = options.configured_beam(config_path, beam_name)
    beam = configured[0].member if configured else PAPER_BEAM
    check_is_beam(beam)
    claim = parse_statement(statement, beam)
    if configured and not folder:
        bundle = bundle_for(*configured)
    else:
        bundle = read_beam_bundle(folder or SHIPPED / KIND)
    if reason := bundle.manifest.details.mismatch(beam):
        raise BundleError(
            f"the bundle does not fit the beam: {reason}; name its beam with --config"
        )
    with needs_extra("train"):
        from modeshift_trainer.query import ask

    header = ["at mm", "depth mm", "severity %", "found at mm", "found severity %"]
    for answer in ask(claim, beam, models_in(bundle, beam), noise, model_error, seed):
        if as_json:
            echo_json(answer)
            continue
        click.echo(
            f"{answer.model}: truth {answer.truth:.3f}; {answer.failures} of {answer.cases} "
            f"simulated cracks at noise {noise:g} are counter-examples"
        )
        rows = [
            (at_mm, depth_mm, 100 * severity, found_mm, 100 * found, error)
            for at_mm, depth_mm, severity, found_mm, found, error in map(
                astuple, answer.counter_examples
            )
        ]
        if rows:
            click.echo(markdown_table([*header, f"error {claim.unit}"], rows) + "\n")
