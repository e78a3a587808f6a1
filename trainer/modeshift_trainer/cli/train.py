"""`modeshift-train train`, which is also what `modeshift-train` alone runs."""

from functools import partial
from pathlib import Path
from typing import get_args

import click

from modeshift.adapters.bundles.beam_models import trained_folder
from modeshift.adapters.state.baselines import BaselineStore
from modeshift.cli.options import beam_option, existing_file
from modeshift.errors import needs_extra
from modeshift.physics.member import Supports
from modeshift_trainer.cases import draw_cases
from modeshift_trainer.cli import options
from modeshift_trainer.learned.table import read_runs
from modeshift_trainer.members import Family, any_member
from modeshift_trainer.user_table import read_labelled


@click.command()
@options.config_option
@beam_option
@click.option(
    "--table",
    type=existing_file,
    help="With --config: readings labelled by position_mm and depth_mm. A learned structure is "
    "trained on these alone.",
)
@click.option(
    "--supports",
    type=click.Choice(get_args(Supports)),
    help="Without --config: train on members held this way.  [default: every way]",
)
@click.option(
    "--out",
    type=options.folder,
    help="Where to write.  [default: where the daemon looks for it; without --config, ./bundle]",
)
@options.seed_option
@options.effort_option
def command(
    config_path: Path | None,
    beam_name: str | None,
    table: Path | None,
    supports: Supports | None,
    out: Path | None,
    seed: int,
    effort: float,
) -> None:
    """Train, quantise, verify and write a bundle of models."""
    with needs_extra("train"):
        from modeshift_trainer.export import check_destination
        from modeshift_trainer.learned.pipeline import learn_structure
        from modeshift_trainer.pipeline import build_bundle

    measured = runs = None
    family: Family = partial(any_member, supports=supports)
    if configured := options.configured_beam(config_path, beam_name):
        beam, state_dir = configured
        if supports:
            raise click.UsageError("--supports cannot go with --config, which names the supports")
        family, out = lambda _: beam.member, out or trained_folder(beam, state_dir)
        if beam.member.model == "learned":
            if not table:
                raise click.UsageError(
                    f"{beam.name} is a learned structure: give its runs with --table"
                )
            runs = read_runs(table, beam)
        elif table:
            baseline = BaselineStore(state_dir, beam).current()
            measured = read_labelled(table, beam, baseline)
        is_found = out.resolve() == Path(beam.bundle or trained_folder(beam, state_dir)).resolve()
    elif table:
        raise click.UsageError("--table needs --config, which describes the beam")
    else:
        out, is_found = out or Path("bundle"), False

    check_destination(out)
    log = options.progress()
    if runs:
        learn_structure(beam, runs, out, seed, effort, log)
    else:
        build_bundle(partial(draw_cases, family), out, seed, effort, log, measured)
    if is_found:
        click.echo(f"The bundle is in {out}. A running daemon uses it after a restart.")
    else:
        click.echo(
            f"The bundle is in {out.absolute()}. To use it, set a beam's `bundle` key to it."
        )
