"""Each crack's own history, kept small, and what it says of the crack's growth."""

import math
from datetime import datetime
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from modeshift.beam import Beam
from modeshift.diagnosis.course import Course, course_at
from modeshift.diagnosis.paris import Forecast, Point, forecast
from modeshift.diagnosis.patience import AGREEING_READINGS, SUN_HOURS
from modeshift.diagnosis.report import Crack, Growth

_SAME_CRACK = 0.05  # Distance over the length within which a crack is the one seen before.
_MOST_TRACKS, _MOST_POINTS, _MOST_DOUBTED = 4, 20, 4
_FORGOTTEN_READINGS, _FORGOTTEN_DAYS = 24, 30.0
"""A track ends once it is missed for as many readings and days as it was seen, or for these."""
_NEWS_SIGMAS, _ODD_SIGMAS, _ODD_SHARE = 3.0, 4.0, 0.01
_GUST = 4.0  # A crack may grow this many times as fast as it did, and not be doubted.
_STALE_SHARE, _STALE_DAYS = 0.1, 7.0
"""A forecast stands for this share of the history or of the days left, and at most this long."""
_LEAST_SPAN_DAYS = 1e-3
_FIRST_SIGMA = 0.1  # Of a size from a stored alarm, which another model may have fitted.


class Sighting(Struct, frozen=True):
    """A crack as the pooled readings show it, and its size by the newest reading alone."""

    crack: Crack
    size_mm: float
    """The depth, or in a tube the arc."""
    sigma_mm: float
    """The error of that size which is independent from one reading to the next."""
    slow_mm: float = 0.0
    """The error that readings close in time share."""


class Track(Struct, frozen=True):
    position_mm: float
    since: datetime
    first_size_mm: float
    gauge_mm: float
    """The place at which the history's sizes are reckoned. Beside a weld or on a taper, the same
    shifts mean another size wherever the fit puts the crack, which must not pass for growth."""
    points: list[Point]
    """The history, in which old sightings are merged more than new ones."""
    doubted: list[Point] = []
    """Sightings in a row that do not fit the history, as when a bird sits beside the crack."""
    seen: int = 0
    missed: int = 0
    """Readings in a row that did not show it."""
    outlook: Forecast | None = None


def follow(
    tracks: list[Track], sightings: list[Sighting], day: float, time: datetime, beam: Beam
) -> tuple[list[Track], list[Crack]]:
    """The tracks brought up to date, and each sighted crack with its growth, once it is confirmed.

    `day` counts elapsed days by a clock that cannot jump, while `time` is the wall clock's.
    """
    cracks, waiting, kept = [s.crack for s in sightings], dict(enumerate(sightings)), []
    # The longest known track chooses first, so that a spurious one cannot take its crack.
    for track in sorted(tracks, key=lambda track: -track.seen):
        track = track if track.points else _dated(track, day, time)
        size_mm = track.points[-1].size_mm
        unlike = {
            index: distance + abs(sighting.size_mm - size_mm) / (sighting.size_mm + size_mm + 1e-9)
            for index, sighting in waiting.items()
            if (distance := distance_to(sighting.crack, track.position_mm, beam)) is not None
        }
        if unlike:
            index = min(unlike, key=unlike.__getitem__)
            track, cracks[index] = _followed(track, waiting.pop(index), day, time, beam)
            kept.append(track)
        elif not _is_forgotten(track, day):
            kept.append(replace(track, missed=track.missed + 1))

    new = [_begun(sighting, day, time) for sighting in waiting.values()]
    kept.sort(key=lambda track: (track.missed > 0, -track.seen))
    return kept[: _MOST_TRACKS - len(new)] + new, cracks


def most_urgent(cracks: list[Crack]) -> Crack | None:
    """Of those with a growth: the one that is surely critical first, else that which may be."""

    def days(crack: Crack) -> tuple[float, float]:
        least, most = (crack.growth and crack.growth.days_left) or (math.inf, None)
        return math.inf if most is None else most, least

    return min((crack for crack in cracks if crack.growth), key=days, default=None)


def distance_to(crack: Crack, position_mm: float, beam: Beam) -> float | None:
    """Over the length, from the nearest place that fits `crack`; None if it is another crack."""
    low, high = crack.position_interval_mm
    distances_mm = [abs(place_mm - position_mm) for place_mm in crack.other_positions_mm]
    distance_mm = min([max(low - position_mm, position_mm - high, 0.0), *distances_mm])
    distance = distance_mm / beam.member.length_mm
    return distance if distance <= _SAME_CRACK else None


def _begun(sighting: Sighting, day: float, time: datetime) -> Track:
    place_mm, size_mm = sighting.crack.position_mm, _size_mm(sighting.crack, sighting.size_mm)
    return Track(place_mm, time, size_mm, place_mm, [_point(sighting, day)], seen=1)


def _followed(
    track: Track, sighting: Sighting, day: float, time: datetime, beam: Beam
) -> tuple[Track, Crack]:
    crack = sighting.crack
    here, gauge = course_at(beam, crack.position_mm), course_at(beam, track.gauge_mm)
    scale = here.scale_to(gauge, sighting.size_mm)
    sizes_mm = sighting.size_mm, sighting.sigma_mm, sighting.slow_mm
    gauged = Sighting(crack, *(scale * size_mm for size_mm in sizes_mm))
    track = _sighted(track, gauged, day, time, replace(gauge, critical_mm=scale * here.critical_mm))
    if track.seen < AGREEING_READINGS:
        return track, crack
    return track, replace(crack, growth=_growth(track, crack, day, here.critical_mm, scale))


def seeded(position_mm: float, time: datetime, depth_mm: float) -> Track:
    """The track of a crack that is known only from a stored alarm."""
    return Track(position_mm, time, depth_mm, position_mm, [], seen=AGREEING_READINGS)


def _dated(track: Track, day: float, time: datetime) -> Track:
    """Put a seeded track's first sighting on the elapsed clock, by the wall clock."""
    first_day = day - max((time - track.since).total_seconds(), 0) / 86400
    first = Point(first_day, track.first_size_mm, _FIRST_SIGMA * track.first_size_mm + 1e-6)
    return replace(track, points=[first])


def _is_forgotten(track: Track, day: float) -> bool:
    first_day, last_day = track.points[0].day, track.points[-1].day
    is_long = day - last_day >= min(last_day - first_day, _FORGOTTEN_DAYS)
    return is_long and track.missed >= min(track.seen + 1, _FORGOTTEN_READINGS)


def _point(sighting: Sighting, day: float) -> Point:
    sigma_mm = max(sighting.sigma_mm, 1e-3 * sighting.size_mm, 1e-5)
    return Point(round(day, 6), round(sighting.size_mm, 5), round(sigma_mm, 6))


def _sighted(track: Track, sighting: Sighting, day: float, time: datetime, course: Course) -> Track:
    point, outlook, crack = _point(sighting, day), track.outlook, sighting.crack
    known = outlook or track.points[-1]
    grown_mm = outlook.mm_per_day * (day - outlook.day) if outlook else 0.0
    error_mm = math.hypot(point.sigma_mm, known.sigma_mm, sighting.slow_mm)
    slack_mm = _ODD_SIGMAS * error_mm + _ODD_SHARE * known.size_mm
    change_mm, points = point.size_mm - known.size_mm, [*track.points, point]

    if not -slack_mm <= change_mm <= slack_mm + _GUST * grown_mm:
        doubted = _thinned([*track.doubted, point], _MOST_DOUBTED)
        if not _has_lasted(doubted, slack_mm):
            return replace(track, doubted=doubted, seen=track.seen + 1, missed=0)
        # A crack does not heal, so whatever stood above its size now was something else.
        most_mm = max(later.size_mm for later in doubted[-2:]) + slack_mm
        points = [past for past in [*track.points, *doubted] if past.size_mm <= most_mm]
        if points[0] is not track.points[0]:
            track = replace(track, since=time, first_size_mm=_size_mm(crack, point.size_mm))
        outlook = None

    points = _thinned(points, _MOST_POINTS)
    span = day - points[0].day
    is_news = abs(change_mm - grown_mm) > _NEWS_SIGMAS * error_mm
    if span >= _LEAST_SPAN_DAYS and (is_news or _is_stale(outlook, day, span, course)):
        outlook = forecast(points, sighting.slow_mm, _size_bounds(crack), course)
    places_mm = (crack.position_mm, *crack.other_positions_mm)
    place_mm = min(places_mm, key=lambda place_mm: abs(place_mm - track.position_mm))
    # Until it is confirmed, each reading adds to what is known of its first size.
    is_new = track.seen < AGREEING_READINGS
    first_mm = _size_mm(crack, point.size_mm) if is_new else track.first_size_mm
    return Track(
        place_mm,
        track.since,
        first_mm,
        track.gauge_mm,
        points,
        seen=track.seen + 1,
        outlook=outlook,
    )


def _has_lasted(doubted: list[Point], slack_mm: float) -> bool:
    """Whether odd sightings have outlasted a bird and the sun, or grow as neither does."""
    if len(doubted) < AGREEING_READINGS:
        return False
    steps_mm = [later.size_mm - earlier.size_mm for earlier, later in pairwise(doubted)]
    return doubted[-1].day - doubted[0].day > SUN_HOURS / 24 or min(steps_mm) > slack_mm / 2


def _is_stale(outlook: Forecast | None, day: float, span: float, course: Course) -> bool:
    if outlook is None or not math.isclose(outlook.critical_mm, course.critical_mm, rel_tol=0.02):
        return True
    life_days = outlook.size_mm / outlook.mm_per_day / 2 if outlook.mm_per_day else span
    days = min(span, life_days, outlook.most_days or span)
    return day - outlook.day >= min(_STALE_SHARE * days, _STALE_DAYS)


def _thinned(points: list[Point], most: int) -> list[Point]:
    """Merge the neighbours that lie closest for their distance from either end of the history."""
    while len(points) > most:
        first, last = points[0].day, points[-1].day
        crowding = [
            (later.day - earlier.day) ** 2
            / (1e-9 + (last - earlier.day) * (later.day - first + (last - first) / 4))
            for earlier, later in pairwise(points[:-1])
        ]
        at = crowding.index(min(crowding))
        one, other = points[at : at + 2]
        share = one.sigma_mm**2 / (one.sigma_mm**2 + other.sigma_mm**2)
        mean = Point(
            round(one.day + share * (other.day - one.day), 6),
            round(one.size_mm + share * (other.size_mm - one.size_mm), 5),
            max(round(other.sigma_mm * math.sqrt(share), 6), 1e-6),
        )
        points = [*points[:at], mean, *points[at + 2 :]]
    return points


def _size_mm(crack: Crack, otherwise_mm: float) -> float:
    return crack.arc_mm or crack.depth_mm or otherwise_mm


def _size_bounds(crack: Crack) -> tuple[float, float]:
    """Of the true size over the reported one. Where none is reported, the size is a rough one."""
    size_mm = _size_mm(crack, 1.0)
    low_mm, high_mm = crack.arc_interval_mm or crack.depth_interval_mm or (0.7, 1.4)
    return max(low_mm / size_mm, 0.1), max(high_mm / size_mm, 1.0)


def _growth(track: Track, crack: Crack, day: float, critical_mm: float, scale: float) -> Growth:
    outlook, rate = track.outlook, None
    days_left: tuple[float, float | None] | None = None
    if outlook and (outlook.is_growing or day - track.points[0].day >= 1):
        rate = _rounded(outlook.is_growing * outlook.mm_per_day / scale)
        days_left = _counted_down(outlook, day)
    size_mm = _size_mm(crack, track.points[-1].size_mm / scale)
    if max(size_mm, outlook.size_mm / scale if outlook else 0.0) >= critical_mm:
        days_left = 0.0, 0.0

    first_mm, change_mm = track.first_size_mm, round(size_mm - track.first_size_mm, 3)
    if crack.depth_mm is not None:
        return Growth(track.since, first_mm, change_mm, rate, days_left, critical_mm)
    growth = Growth(track.since, None, None, None, days_left)
    if crack.arc_mm is None:
        return growth
    return replace(
        growth,
        first_arc_mm=first_mm,
        arc_change_mm=change_mm,
        arc_mm_per_day=rate,
        critical_arc_mm=critical_mm,
    )


def _counted_down(outlook: Forecast, day: float) -> tuple[float, float | None]:
    """Both ends shrink alike, since the sightings since the forecast have borne it out."""
    least, most, passed = outlook.least_days, outlook.most_days, max(day - outlook.day, 0.0)
    if most is None:
        return _rounded(max(least - passed, 0.0)), None
    share = max(1 - 2 * passed / (least + most), 0.1)
    return _rounded(share * least), _rounded(share * most)


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")
