import sys
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

import click
from msgspec.structs import replace

from modeshift.adapters.mqtt.subscription import Subscription
from modeshift.adapters.mqtt.topics import Topics
from modeshift.cli.options import echo_json, json_option
from modeshift.cli.status_table import status_lines
from modeshift.cli.terminal import printable
from modeshift.config import MqttConfig, load_config
from modeshift.node.fleet import Fleet
from modeshift.node.status import BeamStatus

REFRESH_S = 1.0
_USUAL_CONFIG = Path("modeshift.toml")


@click.command("watch")
@click.option(
    "--config",
    "path",
    type=click.Path(path_type=Path),
    envvar="MODESHIFT_CONFIG",
    show_envvar=True,
    metavar="FILE",
    help="Configuration whose broker and login to use; modeshift.toml if there is one.",
)
@click.option("--host", help="A broker that needs no login, in place of a configuration.")
@click.option("--port", type=click.IntRange(1, 65535), help="In place of the configured port.")
@click.option("--prefix", help="In place of the configured first level of the topics.")
@click.option("--once", is_flag=True, help="Print every beam once and exit.")
@json_option
def command(
    path: Path | None,
    host: str | None,
    port: int | None,
    prefix: str | None,
    once: bool,
    as_json: bool,
) -> None:
    """Show a live table of every beam on a broker, worst first.

    Into a pipe, or with --json, it prints every beam and from then on those that change.
    """
    if host:  # a configured password is never sent to some other broker
        mqtt = MqttConfig(host=host)
    elif path or _USUAL_CONFIG.exists():
        mqtt = load_config(path or _USUAL_CONFIG).mqtt
    else:
        mqtt = MqttConfig()
    try:
        mqtt = replace(mqtt, port=port or mqtt.port, prefix=prefix or mqtt.prefix)
    except ValueError as error:
        raise click.UsageError(str(error)) from error
    fleet = Fleet(Topics(mqtt.prefix))
    with (
        closing(Subscription(mqtt, fleet.subscriptions, fleet.hear)) as subscription,
        suppress(KeyboardInterrupt),
    ):
        if once:
            subscription.catch_up(REFRESH_S)
            _print(fleet.worst_first(time.monotonic()), as_json)
        elif as_json or not sys.stdout.isatty():
            for changed in _changes(follow(fleet, subscription)):
                _print(changed, as_json)
        else:
            _show_live(fleet, subscription)


def follow(fleet: Fleet, subscription: Subscription) -> Iterator[list[BeamStatus]]:
    """The fleet, worst first, time and again."""
    while True:
        subscription.listen(REFRESH_S)
        statuses = fleet.worst_first(time.monotonic())
        if subscription.problem:
            statuses = [status.silenced("the broker cannot be heard") for status in statuses]
        yield statuses


def _print(statuses: list[BeamStatus], as_json: bool) -> None:
    if as_json:
        for status in statuses:
            echo_json(status)
    else:
        click.echo("\n".join(status_lines(statuses)))


def _changes(views: Iterator[list[BeamStatus]]) -> Iterator[list[BeamStatus]]:
    shown: set[object] = set()
    for statuses in views:
        gists = [
            (s.beam, s.gateway, s.node, s.state, s.alarm, s.sensor, s.problem, s.last_reading_time)
            for s in statuses
        ]
        if changed := [s for s, gist in zip(statuses, gists, strict=True) if gist not in shown]:
            yield changed
        shown = set(gists)


def _show_live(fleet: Fleet, subscription: Subscription) -> None:
    from rich.live import Live
    from rich.text import Text

    with Live(screen=True, auto_refresh=False) as live:
        for statuses in follow(fleet, subscription):
            summary = (
                f"{len(statuses)} beams on {len({s.gateway for s in statuses})} gateways: "
                f"{sum(s.alarm for s in statuses)} in alarm, "
                f"{sum(s.silent for s in statuses)} silent."
            )
            if unreadable := fleet.unreadable:
                summary += f" {unreadable} unreadable messages."
            fitting = statuses[: max(1, live.console.height - 3)]
            heading, *lines = status_lines(fitting)
            problem = printable(subscription.problem or "")
            page = Text(f"{summary}\n{problem}\n", no_wrap=True, overflow="ellipsis")
            page.append(heading, "bold")
            for status, line in zip(fitting, lines, strict=True):
                page.append(f"\n{line}", "bold red" if status.alarm else "yellow" * status.silent)
            live.update(page, refresh=True)
