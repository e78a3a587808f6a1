"""Member statuses as lines of text, for `status` and `watch`."""

from modeshift.adapters.mqtt.payloads import BeamStatus

_HEADINGS = ("BEAM", "GATEWAY", "STATE", "ALARM", "CRACK", "LAST READING", "SENSOR", "PROBLEM")
_UNITS = ((86_400, "d"), (3600, "h"), (60, "min"))


def status_lines(statuses: list[BeamStatus]) -> list[str]:
    """A heading, then one line for each beam."""
    rows = [_HEADINGS, *(tuple(map(_printable, _cells(status))) for status in statuses)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _cells(status: BeamStatus) -> tuple[str, ...]:
    state: str = status.state
    if status.silent:
        state = f"SILENT (was {status.last_state})" if status.last_state else "SILENT"
    crack = "-" if status.position_mm is None else f"at {status.position_mm:.0f} mm"
    if status.depth_mm is not None:
        crack = f"{status.depth_mm:.2f} mm deep {crack}"
    alarm = "ALARM" if status.alarm else "-"
    return (
        status.beam,
        status.gateway,
        state,
        alarm,
        crack,
        _age(status),
        status.sensor,
        status.problem or "",
    )


def _age(status: BeamStatus) -> str:
    if (seconds := status.last_reading_age_s) is None:
        return "unknown" if status.last_reading_time else "never"
    size, unit = next((pair for pair in _UNITS if seconds >= 2 * pair[0]), (1, "s"))
    return f"{seconds / size:.0f} {unit} ago"


def _printable(text: str) -> str:
    """Text from a broker must not drive the terminal."""
    return text if text.isprintable() else repr(text)[1:-1]
