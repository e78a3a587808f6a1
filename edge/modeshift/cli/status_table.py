"""Beam statuses as lines of text, for `status` and `watch`."""

from datetime import UTC

from modeshift.cli.terminal import printable
from modeshift.node.status import BeamStatus

_HEADINGS = (
    *("BEAM", "GATEWAY", "STATE", "ALARM", "CRACK", "GROWTH", "DAYS LEFT"),
    *("LAST READING", "SENSOR", "PROBLEM"),
)
_ONLY_IF_KNOWN = ("GROWTH", "DAYS LEFT")
_UNITS = ((86_400, "d"), (3600, "h"), (60, "min"))


def status_lines(statuses: list[BeamStatus]) -> list[str]:
    """A heading, then one line for each beam."""
    rows = [_HEADINGS, *(tuple(map(printable, _cells(status))) for status in statuses)]
    columns = [
        column
        for column in zip(*rows, strict=True)
        if column[0] not in _ONLY_IF_KNOWN or set(column[1:]) - {"-"}
    ]
    widths = [max(map(len, column)) for column in columns]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in zip(*columns, strict=True)]


def size_in_words(depth_mm: float | None, arc_mm: float | None) -> str | None:
    if arc_mm is not None:
        return f"{arc_mm:.0f} mm long"
    return None if depth_mm is None else f"{depth_mm:.2f} mm deep"


def _cells(status: BeamStatus) -> tuple[str, ...]:
    state: str = status.state
    if status.silent:
        state = f"SILENT (was {status.last_state})" if status.last_state else "SILENT"
    elif status.cause:
        state += f" ({status.cause})"
    rate = status.depth_mm_per_day if status.arc_mm_per_day is None else status.arc_mm_per_day
    return (
        status.beam,
        status.gateway,
        state,
        _alarm(status),
        _crack(status),
        "-" if rate is None else f"{rate:.3f} mm/day",
        _days_left(status),
        _age(status),
        status.sensor,
        status.problem or "",
    )


def _alarm(status: BeamStatus) -> str:
    if not (status.alarm and status.alarm_time):
        return "ALARM" if status.alarm else "-"
    raised = status.alarm_time.astimezone(UTC) if 1970 < status.alarm_time.year < 9999 else None
    return f"ALARM {status.alarm_cause}" + (f" since {raised:%Y-%m-%d %H:%M}Z" if raised else "")


def _crack(status: BeamStatus) -> str:
    if status.position_mm is None:
        return "-"
    size = size_in_words(status.depth_mm, status.arc_mm)
    side = "" if status.angle_deg is None else f", {status.angle_deg:.0f} degrees round"
    return f"{size or ''} at {status.position_mm:.0f} mm{side}".lstrip()


def _days_left(status: BeamStatus) -> str:
    if status.days_left is None:
        return "-"
    low, high = status.days_left
    if high == 0:
        return "PAST CRITICAL"
    return f"at least {low // 1:.0f}" if high is None else f"{low // 1:.0f} to {high:.0f}"


def _age(status: BeamStatus) -> str:
    if (seconds := status.last_reading_age_s) is None:
        return "unknown" if status.last_reading_time else "never"
    size, unit = next((pair for pair in _UNITS if seconds >= 2 * pair[0]), (1, "s"))
    return f"{seconds / size:.0f} {unit} ago"
