"""A beam's reports, boiled down in one pass to what the page shows."""

import math
from array import array
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from itertools import chain, pairwise

import numpy as np

from modeshift.arrays import Floats
from modeshift.beam import Beam
from modeshift.diagnosis.growth import distance_to
from modeshift.diagnosis.patience import AGREEING_READINGS
from modeshift.diagnosis.pool import MOST_READINGS
from modeshift.diagnosis.report import ALARMING, Crack, Report, State
from modeshift.errors import InputError

_LONGEST_PERCH = timedelta(days=1)  # A crack that raised no alarm may be a bird until then.


class History:
    """Reports before `since` may be the finding, and are in no chart.

    `judged_from` is when the judging of files began. A reading stamped since then had no time.
    """

    def __init__(
        self,
        beam: Beam,
        reports: Iterable[Report],
        since: datetime | None = None,
        judged_from: datetime | None = None,
    ) -> None:
        self.beam, self.is_from_files, self.is_timed = beam, judged_from is not None, True
        self.damage: Report | None = None
        """The last that showed damage; one under an alarm goes before any that was not."""
        self.known: Report | None = None
        """The last that showed a confirmed crack, unless the beam has read well since."""
        self._known_ago = 0
        self.first_alarm: Report | None = None
        self._denials: Counter[State] = Counter()
        """The states of the readings since the last that showed damage."""
        self.verdicts: dict[str, array[int]] = {}
        """For each state, or each harmless cause, the indices of its readings."""
        self._seconds, self._trends, self._cracks = array("d"), array("d"), array("d")

        latest = None
        for latest, following in pairwise(chain(reports, [None])):
            assert latest is not None
            self._weigh(latest)
            if judged_from and judged_from <= latest.time <= datetime.now(UTC):
                self.is_timed = False
            if since is None or latest.time >= since:
                # A reading that agrees with neither neighbour would flatten the charts' scales.
                resumed = following.readings_pooled if following else 0
                self._chart(latest, is_odd=latest.readings_pooled == 1 and resumed > 2)
        if latest is None:
            raise InputError(f"there are no reports of {beam.name} to show")
        self.latest = latest

    def __len__(self) -> int:
        return len(self._seconds)

    @property
    def moments(self) -> Floats:
        """Of each reading: Unix seconds or, where any had no time, its number."""
        return np.array(self._seconds) if self.is_timed else np.arange(1.0, len(self) + 1)

    @property
    def trends(self) -> Floats:
        """Three rows: moments, the mean shift in percent, and the temperature or NaN."""
        indices, percents, celsius = np.reshape(self._trends, (-1, 3)).T
        return np.array([self.moments[indices.astype(int)], percents, celsius])

    def finding(self, is_alarm_open: bool) -> Report:
        """The report that heads the page. Damage is not hidden by what merely came after it."""
        if self.latest.state in ALARMING:
            # A crack at a weld often reads as a loose clamp, which has no size and no forecast.
            is_recent = self._known_ago < MOST_READINGS and self.latest.state == "root"
            return self.known if self.known and is_recent else self.latest
        denials = self._denials.total() - self._denials["insufficient_data"]
        is_unsettled = self.is_from_files and denials < AGREEING_READINGS
        if self.damage and (is_alarm_open or is_unsettled):
            return self.damage
        return self.known or self.latest

    def sizes_of(self, crack: Crack, others: list[Crack]) -> Floats:
        """Two rows: the moments at which `crack` was seen, and its sizes then."""
        indices, places_mm, sizes_mm = np.reshape(self._cracks, (-1, 3)).T
        places_mm, which = np.unique(places_mm.round(), return_inverse=True)

        def distances(one: Crack) -> Floats:
            found = (distance_to(one, place_mm, self.beam) for place_mm in places_mm.tolist())
            return np.array([math.inf if distance is None else distance for distance in found])

        own = distances(crack)
        is_own = np.isfinite(own)
        for other in others:
            is_own &= own <= distances(other)
        return np.array([self.moments[indices.astype(int)], sizes_mm])[:, is_own[which]]

    def _weigh(self, report: Report) -> None:
        if report.state in ALARMING:
            self._denials.clear()
            if report.alarm or not (self.damage and self.damage.alarm):
                self.damage = report
        else:
            self._denials[report.state] += 1
        self._known_ago += 1
        since = report.growth.since if report.growth and report.cracks else None
        if since and (report.alarm or report.time - since > _LONGEST_PERCH):
            self.known, self._known_ago = report, 0
        elif self._denials["healthy"] + self._denials["uniform_shift"] >= AGREEING_READINGS:
            self.known = None
        if report.alarm:
            self.first_alarm = self.first_alarm or report

    def _chart(self, report: Report, is_odd: bool) -> None:
        index = len(self)
        self._seconds.append(report.time.timestamp())
        self.verdicts.setdefault(report.cause or report.state, array("q")).append(index)
        seen = [rfs for rfs in (*report.rfs, *report.side_rfs) if rfs is not None]
        if is_odd or not seen:
            return
        celsius = math.nan if report.temperature_c is None else report.temperature_c
        self._trends.extend((index, 100 * sum(seen) / len(seen), celsius))
        for crack in report.cracks:
            if size_mm := crack.arc_mm or crack.depth_mm:
                self._cracks.extend((index, crack.position_mm, size_mm))
