import click

from modeshift.adapters.state.baselines import BaselineStore
from modeshift.cli.confirmation import confirm_replacement, yes_option
from modeshift.cli.options import beam_option, config_option, echo_json, json_option
from modeshift.config import Config
from modeshift.errors import BaselineError


@click.command("baselines")
@config_option
@beam_option
@click.option("--restore", type=int, metavar="N", help="Put a copy of baseline N in force.")
@yes_option
@json_option
def command(
    config: Config, beam_name: str | None, restore: int | None, yes: bool, as_json: bool
) -> None:
    """List a beam's baselines. The last is in force, and none is ever deleted."""
    beam = config.beam(beam_name)
    store = BaselineStore(config.state_dir, beam)
    if restore is not None:
        restored = store.load(restore)
        confirm_replacement(config, beam, yes)
        store.add(restored)
    numbers = store.numbers()
    if not numbers and not as_json:
        click.echo(f"{beam.name} has no baseline yet: run modeshift calibrate")
    for number in numbers:
        fields, line = _summary(store, number)
        in_force = number == numbers[-1]
        if as_json:
            echo_json({"beam": beam.name, "baseline": number, "in_force": in_force, **fields})
        else:
            click.echo(f"{'*' if in_force else ' '}{number:3}  {line}")


def _summary(store: BaselineStore, number: int) -> tuple[dict[str, object], str]:
    try:
        baseline = store.read(number)
    except BaselineError as error:
        return {"error": str(error)}, "damaged"
    span = (baseline.thermal.low_c, baseline.thermal.high_c) if baseline.thermal else None
    fields: dict[str, object] = {
        "time": baseline.time,
        "readings": baseline.readings,
        "temperature_range_c": span,
        "note": baseline.note,
    }
    warmth = "{:.1f} to {:.1f} C".format(*span) if span else "no temperature"
    note = repr(baseline.note) if baseline.note else ""
    return (
        fields,
        f"{baseline.time:%Y-%m-%d %H:%M}Z  {baseline.readings} readings  {warmth}  {note}",
    )
