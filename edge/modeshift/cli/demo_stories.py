"""What happens to the member in each demo."""

from typing import Any, NamedTuple

from modeshift.diagnosis.patience import AGREEING_READINGS


class Scene(NamedTuple):
    """Cracks and masses are as `modeshift.simulate` takes them."""

    text: str
    cracks: tuple[tuple[float, ...], ...] = ()
    masses: tuple[tuple[float, float], ...] = ()
    warmer_k: float = 0.0
    readings: int = 1
    """At most: an alarm ends the scene."""


class Story(NamedTuple):
    text: str
    keys: dict[str, Any]
    """Of the beam. Without ambient windows it is tapped, and with them it stands in the wind."""
    rate_hz: int
    turned_deg: float
    celsius: float | None
    """None for a sensor without a thermometer."""
    scenes: list[Scene]


_UNTIL_ALARM = 10

STORIES = {
    "strip": Story(
        "A simulated steel cantilever, 1000 x 50 x 5 mm, tapped across its corner.",
        {"length_mm": 1000, "width_mm": 50, "thickness_mm": 5, "ambient_every_s": 0},
        rate_hz=3200,
        turned_deg=0.0,
        celsius=15.0,
        scenes=[
            Scene("A tap on the intact beam."),
            Scene(
                "A hot afternoon, 20 K warmer. All modes drop 0.3 %, as the thermometer predicts.",
                warmer_k=20.0,
            ),
            Scene(
                "Now a crack 1.2 mm deep at 310 mm. It lowers the main plane more than the side "
                f"plane, which no added mass does. One reading is reported at once; "
                f"{AGREEING_READINGS} that agree raise the alarm.",
                cracks=((310.0, 1.2),),
                readings=_UNTIL_ALARM,
            ),
        ],
    ),
    "pole": Story(
        "A simulated lighting pole of 8 m with a lamp of 15 kg. Its sensor has no thermometer, and "
        "is turned 25 degrees off the pole's planes.",
        {
            "length_mm": 8000,
            "diameter_mm": [170, 90],
            "wall_mm": 4,
            "upright": True,
            "tip_mass_g": 15_000,
            "ambient_every_s": 600,
        },
        rate_hz=500,
        turned_deg=25.0,
        celsius=None,
        scenes=[
            Scene(
                "Nobody taps it from here on. Each reading is ten minutes of gusty wind.",
                readings=2,
            ),
            Scene(
                "A gull of 1 kg settles on the lamp. It lowers both planes alike, so it raises "
                "nothing, unless it outstays any bird.",
                masses=((8000.0, 1000.0),),
                readings=AGREEING_READINGS + 1,
            ),
            Scene("The gull has left."),
            Scene(
                "Now a crack 120 mm long in the weld at the base. It lowers mainly the plane that "
                "it lies in, which neither a bird nor the weather does.",
                cracks=((15.0, 120.0),),
                readings=_UNTIL_ALARM,
            ),
        ],
    ),
}
