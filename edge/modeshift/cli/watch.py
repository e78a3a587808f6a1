import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

import click
from msgspec.structs import replace

from modeshift.adapters.mqtt.link import BrokerError
from modeshift.adapters.mqtt.payloads import BeamStatus
from modeshift.adapters.mqtt.watcher import Watcher
from modeshift.cli.options import echo_json, json_option
from modeshift.cli.status_table import status_lines
from modeshift.config import MqttConfig, load_config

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
@click.option("--once", is_flag=True, help="Print every beam once and exit.")
@json_option
def command(
    path: Path | None, host: str | None, port: int | None, once: bool, as_json: bool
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
    with (
        closing(Watcher(replace(mqtt, port=port or mqtt.port))) as watcher,
        suppress(KeyboardInterrupt),
    ):
        if once:
            statuses = watcher.catch_up(REFRESH_S)
            if watcher.problem:
                raise BrokerError(watcher.problem)
            _print(statuses, as_json)
        elif as_json or not sys.stdout.isatty():
            for changed in _changes(watcher):
                _print(changed, as_json)
        else:
            _show_live(watcher)


def _print(statuses: list[BeamStatus], as_json: bool) -> None:
    if as_json:
        for status in statuses:
            echo_json(status)
    else:
        click.echo("\n".join(status_lines(statuses)))


def _changes(watcher: Watcher) -> Iterator[list[BeamStatus]]:
    shown: dict[str, object] = {}
    while True:
        statuses = watcher.listen(REFRESH_S)
        gist = {
            s.beam: (s.state, s.alarm, s.sensor, s.problem, s.last_reading_time) for s in statuses
        }
        if changed := [s for s in statuses if gist[s.beam] != shown.get(s.beam)]:
            yield changed
        shown = dict(gist)


def _show_live(watcher: Watcher) -> None:
    from rich.live import Live
    from rich.text import Text

    with Live(screen=True, auto_refresh=False) as live:
        while True:
            statuses = watcher.listen(REFRESH_S)
            summary = (
                f"{len(statuses)} beams on {len({s.gateway for s in statuses})} gateways: "
                f"{sum(s.alarm for s in statuses)} in alarm, "
                f"{sum(s.silent for s in statuses)} silent."
            )
            if unreadable := watcher.fleet.unreadable:
                summary += f" {unreadable} unreadable messages."
            fitting = statuses[: max(1, live.console.height - 3)]
            heading, *lines = status_lines(fitting)
            page = Text(f"{summary}\n{watcher.problem or ''}\n", no_wrap=True, overflow="ellipsis")
            page.append(heading, "bold")
            for status, line in zip(fitting, lines, strict=True):
                page.append(f"\n{line}", "bold red" if status.alarm else "yellow" * status.silent)
            live.update(page, refresh=True)
