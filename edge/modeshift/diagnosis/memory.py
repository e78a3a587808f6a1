"""What a monitor keeps across restarts: its alarm, and all that it has gathered."""

from datetime import datetime
from typing import Literal

from msgspec import Struct, field

from modeshift.diagnosis import growth
from modeshift.diagnosis.instruments import Meter, Thermometer
from modeshift.diagnosis.known import Known
from modeshift.diagnosis.lessons import Lessons
from modeshift.diagnosis.patience import Patience
from modeshift.diagnosis.pool import StoredPool
from modeshift.diagnosis.recent import Recent
from modeshift.diagnosis.report import State


class FirstSighting(Struct, frozen=True):
    time: datetime
    position_mm: float
    depth_mm: float


class Alarm(Struct, frozen=True, kw_only=True):
    format: Literal[1] = 1
    raised: datetime
    state: State
    first: FirstSighting | None = None
    """The crack that raised it."""

    def __str__(self) -> str:
        return f"the {self.state} alarm of {self.raised:%Y-%m-%d %H:%M} UTC"


class Memory(Struct):
    """What a monitor has gathered, apart from its alarm, in a form that JSON can hold."""

    format: Literal[1] = 1
    baseline: datetime | None = None
    """The time of the baseline to which all else here belongs."""
    hours: float = 0.0
    """Elapsed over all its readings."""
    began_hours: float = 0.0
    """The same when this baseline was taken up."""
    last_time: datetime | None = None
    lessons: Lessons | None = None
    block: list[list[float | None]] = []
    block_is_frosty: bool = False
    pools: list[StoredPool] = []
    patience: Patience = field(default_factory=Patience)
    thermometer: Thermometer = field(default_factory=Thermometer)
    meter: Meter = field(default_factory=Meter)
    tracks: list[growth.Track] = []
    known: Known = field(default_factory=Known)
    recent: Recent | None = None
    unevenness: float = 1.0
    """The least `Reference.unevenness` that thawed days have shown."""
