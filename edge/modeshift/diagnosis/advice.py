"""What a baseline leaves the diagnosis unable to see."""

from modeshift.diagnosis.baseline import Baseline
from modeshift.diagnosis.causes import WEATHER_K
from modeshift.diagnosis.evidence import MODES_TO_PLACE
from modeshift.diagnosis.screening import ENOUGH_READINGS

_USEFUL_RANGE_K = 5.0


def blind_spots(baseline: Baseline) -> list[str]:
    advice = []
    if baseline.thermal is None and not (baseline.side_modes and baseline.beam.is_round):
        weather = WEATHER_K * baseline.beam.properties.drop_per_k
        advice.append(
            "No temperature came with these readings. Cracks along the span will be found, but "
            "without a thermometer a loose clamp or a crack at the root looks like warm weather, "
            f"and may raise no alarm until every mode has fallen by {weather:.1%}."
        )
    elif baseline.thermal and baseline.thermal.high_c - baseline.thermal.low_c < _USEFUL_RANGE_K:
        advice.append(
            "The temperature hardly varied, so a crack must be larger to show at other "
            "temperatures. The daemon learns each mode's law within days."
        )
    if baseline.is_from_frost:
        advice.append(
            "These readings were taken in a frost. Any ice that lay on the beam will hide small "
            "cracks and a loose clamp, so calibrate again after the thaw."
        )
    if not baseline.side_modes:
        advice.append(
            "Only one plane was seen. An added mass, such as a bird, can then look like a crack, "
            "and the alarm waits half a day for it to go."
            + " A crack that faces the other plane hardly shows."
            * baseline.beam.is_round
        )
    if baseline.modes_held < MODES_TO_PLACE:
        advice.append(
            "Fewer than three modes were seen. A change can be reported but never placed, and a "
            "crack in the outer part of the span may go unseen."
        )
    if baseline.readings < ENOUGH_READINGS:
        advice.append(
            f"Fewer than {ENOUGH_READINGS} readings cannot measure scatter, so at least the "
            "configured rfs_noise is assumed. Twenty or more are better."
        )
    return advice
