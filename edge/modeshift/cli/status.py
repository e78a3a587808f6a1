import click
import msgspec

from modeshift.cli.options import beam_option, config_option, echo_json, json_option
from modeshift.cli.status_table import size_in_words, status_lines
from modeshift.cli.terminal import printable
from modeshift.config import Config
from modeshift.node.status_query import read_status


@click.command("status")
@config_option
@beam_option
@json_option
def command(config: Config, beam_name: str | None, as_json: bool) -> None:
    """Show each beam's state on this node, whether or not the daemon is running."""
    gateway, beams, _ = read_status(config, config.selection(beam_name))
    if as_json:
        for beam in beams:
            echo_json({**msgspec.structs.asdict(beam), "daemon": gateway})
        return
    broker = "connected to" if gateway.connected else "NOT connected to"
    daemon = f"running and {broker} the broker" if gateway.running else "NOT running"
    click.echo(f"The daemon is {daemon}; {gateway.backlog} reports wait to be sent.")
    for problem in gateway.problems:
        click.echo(f"Problem: {printable(problem)}")
    click.echo("\n" + "\n".join(status_lines(beams)) + "\n")
    for beam in beams:
        if size := beam.smallest_visible:
            words = size_in_words(size.depth_mm, size.arc_mm) or f"of severity {size.severity:.2g}"
            click.echo(f"{beam.beam}: the smallest crack now visible is {words}")
    for name, counters in [*((b.beam, b.counters) for b in beams), ("history", gateway.counters)]:
        if counts := [f"{key} {count}" for key, count in counters.items() if count]:
            click.echo(f"{name}: {', '.join(counts)}")
