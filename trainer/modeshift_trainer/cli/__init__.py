"""The `modeshift-train` command. Subcommand `x` is `command` in the module `x` beside this one.

A module imports TensorFlow and scikit-learn inside `needs_extra("train")`, in the command's body.
"""

import click

from modeshift.cli.group import LazyGroup


class _TrainsByDefault(LazyGroup):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args or (args[0].startswith("-") and args[0] not in ("-h", "--help", "--version")):
            args = ["train", *args]
        return super().parse_args(ctx, args)


main = _TrainsByDefault(
    "modeshift-train",
    package=__name__,
    help="""Train, quantise, verify and write bundles of models.

    Without a command it trains, as in: modeshift-train [--config FILE] [--out DIR]
    """,
    summaries={
        "train": "Build a bundle for one configured beam, or for any.",
        "shipped": "Rebuild the bundle that ships with modeshift.",
        "query": "Test a statement about a bundle, and show counter-examples.",
        "study": "Repeat the papers' studies, with tables and plots.",
        "plate": "Regress a plate's crack length on its stress intensity.",
        "echo": "Train on labelled impact-echo or radar traces.",
        "thermal": "Train on simulated pulsed thermography.",
    },
)
