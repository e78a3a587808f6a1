"""`modeshift-train shipped`"""

from pathlib import Path
from typing import get_args

import click

from modeshift.adapters.bundles.beam_models import SHIPPED
from modeshift.errors import needs_extra
from modeshift.physics.member import Supports
from modeshift_trainer.cli import options
from modeshift_trainer.family import any_uniform_beam


@click.command()
@click.option(
    "--out",
    type=options.folder,
    default=SHIPPED,
    help="Folder of the four bundles.  [default: the package's own]",
)
@options.seed_option
@options.effort_option
def command(out: Path, seed: int, effort: float) -> None:
    """Rebuild the bundle that ships for each kind of supports."""
    with needs_extra("train"):
        from modeshift_trainer.export import check_destination
        from modeshift_trainer.pipeline import export_models, train_models

    log = options.progress()
    for supports in get_args(Supports):
        check_destination(out / supports)
        log(f"Bundle for {supports} beams")
        family = any_uniform_beam(supports)
        export_models(train_models(family, seed, effort, log), family, out / supports, seed, log)
