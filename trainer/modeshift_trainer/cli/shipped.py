"""`modeshift-train shipped`"""

from functools import partial
from pathlib import Path

import click

from modeshift.adapters.bundles.beam_models import KIND, SHIPPED
from modeshift.errors import needs_extra
from modeshift_trainer.cases import draw_cases
from modeshift_trainer.cli import options
from modeshift_trainer.members import any_member


@click.command()
@click.option(
    "--out",
    type=options.folder,
    default=SHIPPED,
    help=f"Folder in which to put the bundle `{KIND}`.  [default: the package's own]",
)
@options.seed_option
@options.effort_option
def command(out: Path, seed: int, effort: float) -> None:
    """Rebuild the bundle that ships with modeshift, and serves every member."""
    with needs_extra("train"):
        from modeshift_trainer.export import check_destination
        from modeshift_trainer.pipeline import build_bundle

    check_destination(out / KIND)
    build_bundle(partial(draw_cases, any_member), out / KIND, seed, effort, options.progress())
