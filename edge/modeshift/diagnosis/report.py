"""The report, as published on MQTT and printed by `--json`."""

from datetime import datetime
from typing import Literal, get_args

from msgspec import Struct, field

from modeshift.arrays import MODES

State = Literal[
    "healthy", "uniform_shift", "crack", "root", "unexplained", "insufficient_data", "disturbed"
]
Cause = Literal["mass", "coating", "frost", "tension", "temperature", "sensor", "support"]
DamageClass = Literal["DS0", "DS1", "DS2", "DS3", "DS4"]

STATE_CODES: dict[State, int] = {state: code for code, state in enumerate(get_args(State))}
ALARMING: frozenset[State] = frozenset({"crack", "root", "unexplained"})


class Growth(Struct, frozen=True):
    """How a crack has grown since it was first confirmed. A tube's has an arc, and no depth."""

    since: datetime
    first_depth_mm: float | None
    depth_change_mm: float | None
    depth_mm_per_day: float | None
    """The rate now; zero if no growth can be shown, and null until a day has told."""
    days_left: tuple[float, float | None] | None = None
    """95 % interval to the critical size; no upper end where growth cannot be shown.
    Both ends are zero past that size."""
    critical_depth_mm: float | None = None
    first_arc_mm: float | None = None
    arc_change_mm: float | None = None
    arc_mm_per_day: float | None = None
    critical_arc_mm: float | None = None


class Crack(Struct, frozen=True):
    """Positions are from the clamp and intervals are 95 %. Depth is null where no formula holds."""

    position_mm: float
    position_interval_mm: tuple[float, float]
    other_positions_mm: list[float]
    severity: float
    depth_mm: float | None
    depth_interval_mm: tuple[float, float] | None
    arc_mm: float | None = None
    """In a tube: its length round the wall."""
    arc_interval_mm: tuple[float, float] | None = None
    angle_deg: float | None = None
    """In a tube: of its centre from the main plane, 0 to 90. Null unless both planes were read."""
    section_loss: float | None = None
    """Share of the section's area that is cracked."""
    growth: Growth | None = None


class AddedMass(Struct, frozen=True):
    position_mm: float
    mass_g: float


class Size(Struct, frozen=True):
    """Of a crack: a depth, or in a tube an arc."""

    severity: float
    depth_mm: float | None
    arc_mm: float | None


class Answer(Struct, frozen=True):
    """One model's own estimate of a single crack."""

    position_mm: float
    severity: float


class Answers(Struct, frozen=True):
    """Null where there is no crack to place or, for the learned models, no bundle for the beam."""

    lcnr: Answer | None = None
    ensemble: Answer | None = None
    physics: Answer | None = None


class Checks(Struct, frozen=True):
    """Real Logic truth values from 0 to 1; null where there was nothing to check."""

    explains_shifts: float | None = None
    models_agree: float | None = None


def _no_modes() -> list[float | None]:
    return [None] * MODES


class Report(Struct, frozen=True, kw_only=True):
    """The verdict on one reading of one beam. Per-mode lists hold null for a mode not seen."""

    schema: Literal[1] = 1
    id: str
    beam: str
    time: datetime
    state: State
    state_code: int
    alarm: bool
    cracks: list[Crack]
    root_severity: float
    uniform_shift: float
    damage_class: DamageClass | None
    frequencies_hz: list[float | None]
    rfs: list[float | None]
    fitted_rfs: list[float | None]
    temperature_c: float | None
    readings_pooled: int
    growth: Growth | None = None
    models: Answers
    checks: Checks
    explanation: str
    cause: Cause | None = None
    masses: list[AddedMass] = []
    other_causes: list[Cause] = []
    side_frequencies_hz: list[float | None] = field(default_factory=_no_modes)
    side_rfs: list[float | None] = field(default_factory=_no_modes)
    smallest_visible: Size | None = None
    """The least crack that would now show over most of the length; null if none would."""
    problems: list[str] = []
    """Faults of the instruments, in words."""
