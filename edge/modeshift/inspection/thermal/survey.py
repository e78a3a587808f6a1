"""From a sequence to a score for each pixel and a list of defects."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from msgspec import Struct
from scipy import ndimage

from modeshift.adapters.bundles.interpreter import Model
from modeshift.adapters.bundles.manifest import read_bundle
from modeshift.arrays import Floats
from modeshift.inspection.maps import THRESHOLD
from modeshift.inspection.thermal.contrast import contrast_of
from modeshift.inspection.thermal.curves import cooling_curves
from modeshift.inspection.thermal.sequence import Sequence

KIND = "thermal"
MODEL = "pixels"
SHIPPED = Path(__file__).parents[2] / "models" / KIND

_NOISY = 0.05
_COOL_SIGMAS, _COOL_SHARE = 5.0, 0.05
_CROWDED = 0.35


class ThermalDetails(Struct, frozen=True):
    classifier: str
    features: Literal[1]
    """Version of `contrast.Contrast.features`."""


@dataclass(frozen=True)
class Defect:
    pixels: int
    rows: tuple[int, int]
    columns: tuple[int, int]
    """First and last, counted from zero."""
    clearest_after_frames: float
    """When the defect stands out most, since the heating began. Deeper ones show later."""
    clearest_after_s: float | None


@dataclass(frozen=True)
class Survey:
    scores: Floats
    """(rows, columns) from 0, sound, to 1, defective; NaN where not judged."""
    defects: list[Defect]
    """Largest first."""
    warnings: list[str]


def load_classifier(folder: Path = SHIPPED) -> Model:
    return read_bundle(folder, KIND, ThermalDetails).model(MODEL)


def survey(sequence: Sequence, classifier: Model, min_pixels: int) -> Survey:
    """Flagged patches of fewer than `min_pixels` keep their scores but are not listed."""
    curves = cooling_curves(sequence.frames)
    contrast = contrast_of(curves)
    scores = np.full(curves.judged.shape, np.nan)
    scores[curves.judged] = classifier(contrast.features)[:, -1].clip(0, 1)

    patches, count = ndimage.label(scores > THRESHOLD)
    owners = patches[curves.judged]
    sizes = np.bincount(owners, minlength=count + 1)
    totals = [np.bincount(owners, window, count + 1) for window in contrast.sigmas.T]
    ages = curves.ages[1:][np.abs(totals).argmax(axis=0)].tolist()
    defects = [
        Defect(
            int(sizes[patch]),
            (rows.start, rows.stop - 1),
            (columns.start, columns.stop - 1),
            ages[patch],
            float(f"{ages[patch] / sequence.rate_hz:.3g}") if sequence.rate_hz else None,
        )
        for patch, (rows, columns) in enumerate(ndimage.find_objects(patches), 1)
        if sizes[patch] >= min_pixels
    ]

    lowest, highest = contrast.sigmas.min(axis=1), contrast.sigmas.max(axis=1)
    cool = np.mean(-lowest > np.maximum(highest, _COOL_SIGMAS))
    cautions = {
        "No frame precedes the heating, so marks on the surface can pass for defects.": (
            not curves.cold_frames
        ),
        f"Sound pixels scatter by {contrast.scatter:.0%} of the rise: faint defects are missed.": (
            contrast.scatter > _NOISY
        ),
        "Much of the frame differs from the rest. The map assumes that most of it is sound and "
        "of one thickness; if not, it may be reversed.": (
            cool > _COOL_SHARE or np.mean(owners > 0) > _CROWDED
        ),
    }
    defects.sort(key=lambda defect: -defect.pixels)
    return Survey(scores, defects, [text for text, applies in cautions.items() if applies])
