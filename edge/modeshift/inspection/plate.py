"""The length of an edge crack in a plate, from its stress intensity."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from msgspec import Struct

from modeshift.errors import BundleError, InputError
from modeshift.physics.plate import FACTORS, LONGEST, crack_length_mm, stress_intensity

KIND = "plate"
CLASSES_MM = (5.0, 10.0, 15.0, 20.0)
"""The lengths that the plate paper tells apart."""

_Z_95 = 1.959964
_ROUNDING = 1e-5
"""A K copied from a table may exceed the limit by this share."""


class PlateDetails(Struct, frozen=True):
    """A bundle has a model for each mode, from K over stress to the length on this width."""

    width_mm: float


@dataclass(frozen=True)
class PlateCrack:
    crack_mm: float
    class_mm: float
    interval_mm: tuple[float, float | None]
    """95 %. The upper end is None where it lies past the formulas' range."""


def noise_share(snr_db: float) -> float:
    """Standard deviation of K over its true value."""
    return 10 ** (-snr_db / 20)


def measure_crack(
    mode: str, k_mpa_sqrt_mm: float, stress_mpa: float, width_mm: float, noise: float
) -> PlateCrack:
    """`noise` is the standard deviation of K over its true value."""
    factor, longest_mm = FACTORS[mode], LONGEST * width_mm
    with np.errstate(over="ignore"):
        greatest = stress_intensity(factor, longest_mm, width_mm, stress_mpa).item()
    if not k_mpa_sqrt_mm <= greatest * (1 + _ROUNDING) < math.inf:
        raise InputError(
            f"K = {k_mpa_sqrt_mm:g} MPa sqrt(mm) is outside the range of the Mode {mode} formula, "
            f"which ends at {greatest:.6g}: a crack of {longest_mm:g} mm, {LONGEST} of the width"
        )
    # The true values from which the measured one lies within the noise.
    least = k_mpa_sqrt_mm / (1 + _Z_95 * noise)
    most = k_mpa_sqrt_mm / (1 - _Z_95 * noise) if _Z_95 * noise < 1 else math.inf
    crack_mm, low_mm, high_mm = (
        round(length_mm, 4)
        for length_mm in crack_length_mm(
            factor, [k_mpa_sqrt_mm, least, most], width_mm, stress_mpa
        ).tolist()
    )
    nearest_mm = min(CLASSES_MM, key=lambda class_mm: abs(class_mm - crack_mm))
    return PlateCrack(crack_mm, nearest_mm, (low_mm, high_mm if most <= greatest else None))


def regressed_crack_mm(
    folder: Path, mode: str, k_mpa_sqrt_mm: float, stress_mpa: float, width_mm: float
) -> float:
    """What the paper's regressor, which knows only `CLASSES_MM`, makes of the same K."""
    from modeshift.adapters.bundles.manifest import read_bundle

    bundle = read_bundle(folder, KIND, PlateDetails)
    trained_mm = bundle.manifest.details.width_mm
    if width_mm != trained_mm:
        raise BundleError(
            f"{folder}: the bundle is for a width of {trained_mm:g} mm, not {width_mm:g}"
        )
    return round(bundle.model(mode)([[k_mpa_sqrt_mm / stress_mpa]]).item(), 2)
