"""Score traces with a bundle trained on labelled ones."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct

from modeshift.adapters.bundles.manifest import Bundle, read_bundle
from modeshift.arrays import Floats
from modeshift.errors import InputError
from modeshift.inspection.echo.features import (
    GAIN_FREE,
    FeatureSet,
    features_of,
    typical_level,
    usable,
)
from modeshift.inspection.echo.traces import Traces
from modeshift.inspection.variables import RATE_TOLERANCE

KIND = "echo"
MODEL = "traces"

_BATCH = 32
"""Traces at a time, since a tensor takes 0.8 MB."""
_LEVEL_TRACES = 1000
_OTHER_GAIN = 4.0
_TRUSTED = 0.9


class EchoDetails(Struct, frozen=True):
    feature_set: FeatureSet
    features: Literal[1]
    """Version of `features.features_of`."""
    samples: int
    rate_hz: float | None
    band: Annotated[float, Meta(gt=0, le=0.5)]
    level: Annotated[float, Meta(gt=0)]
    unseen_balanced_accuracy: float | None
    """With each deck left out in turn; None if there was only one."""


@dataclass(frozen=True)
class Scored:
    scores: Floats
    """(traces,) share of trees that vote defective; NaN for a dead or incomplete trace."""
    warnings: list[str]


def load_bundle(folder: Path) -> Bundle[EchoDetails]:
    return read_bundle(folder, KIND, EchoDetails)


def score_traces(traces: Traces, bundle: Bundle[EchoDetails]) -> Scored:
    details = bundle.manifest.details
    own_hz, trained_hz = traces.rate_hz, details.rate_hz
    if own_hz and trained_hz and not math.isclose(own_hz, trained_hz, rel_tol=RATE_TOLERANCE):
        raise InputError(
            f"wrong rate: the traces are sampled at {own_hz:g} Hz "
            f"and the bundle is trained at {trained_hz:g} Hz"
        )
    live = np.flatnonzero(usable(traces.values))
    if not len(live):
        raise InputError("every trace is constant or has missing samples")
    scores = np.full(len(traces.values), np.nan)
    for start in range(0, len(live), _BATCH):
        batch = live[start : start + _BATCH]
        features = features_of(traces.values[batch], details.feature_set, details.band)
        scores[batch] = bundle.model(MODEL)(features)[:, -1].clip(0, 1)
    level = typical_level(traces.values[live[:: len(live) // _LEVEL_TRACES + 1]])
    return Scored(scores, _warnings(traces, details, level))


def _warnings(traces: Traces, details: EchoDetails, level: float) -> list[str]:
    warnings = []
    if (accuracy := details.unseen_balanced_accuracy) is None:
        warnings.append("The bundle has never been tested on a deck it was not trained on.")
    elif accuracy < _TRUSTED:
        warnings.append(
            f"On decks it had not seen, the bundle's balanced accuracy is {accuracy:.0%}, where "
            "chance is 50%. Confirm both sound and defective areas by another method."
        )
    gain = level / details.level
    if details.feature_set not in GAIN_FREE and not 1 / _OTHER_GAIN < gain < _OTHER_GAIN:
        warnings.append(
            f"The traces are {gain:.3g} times as strong as those in training. Use the same unit "
            "and gain, or train with --features shape."
        )
    if traces.rate_hz and not details.rate_hz:
        warnings.append("The bundle was trained without --rate-hz, so the rate is not checked.")
    return warnings
