"""Each crack's own history, and how it grows."""

from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from modeshift.beam import Beam
from modeshift.diagnosis.report import Crack, Growth

_SAME_CRACK = 0.05  # Distance over the length within which a crack is the one seen before.


class Sighting(Struct, frozen=True):
    """A crack as the pooled readings show it, and its size by the newest reading alone."""

    crack: Crack
    size_mm: float
    """The depth, or in a tube the arc."""
    sigma_mm: float
    """The error of that size which is independent from one reading to the next."""


class Track(Struct, frozen=True):
    position_mm: float
    since: datetime
    first_day: float
    first_size_mm: float


def follow(
    tracks: list[Track], sightings: list[Sighting], day: float, time: datetime, beam: Beam
) -> tuple[list[Track], list[Crack]]:
    """The tracks brought up to date, and each sighted crack with its growth.

    `day` counts elapsed days by a clock that cannot jump, while `time` is the wall clock's.
    """
    tracks, cracks = list(tracks), []
    reach_mm = _SAME_CRACK * beam.member.length_mm
    for sighting in sightings:
        crack = sighting.crack
        low, high = crack.position_interval_mm
        track = next(
            (t for t in tracks if low - reach_mm <= t.position_mm <= high + reach_mm), None
        )
        if track is None:
            track = Track(crack.position_mm, time, day, crack.depth_mm or sighting.size_mm)
            tracks.append(track)
        if crack.depth_mm is not None:
            change_mm, days = crack.depth_mm - track.first_size_mm, day - track.first_day
            rate = round(change_mm / days, 5) if days >= 1 else None
            crack = replace(
                crack, growth=Growth(track.since, track.first_size_mm, round(change_mm, 3), rate)
            )
        cracks.append(crack)
    return tracks, cracks


def most_urgent(cracks: list[Crack]) -> Growth | None:
    return next((crack.growth for crack in cracks if crack.growth), None)
