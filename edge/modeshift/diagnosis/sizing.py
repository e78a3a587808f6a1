"""A crack's compliance as a size in the section where it lies, and the least size that shows."""

import math

import numpy as np

from modeshift.arrays import MODES, Flags, Floats
from modeshift.diagnosis.bounds import FittedCrack
from modeshift.diagnosis.choice import DETECTION
from modeshift.diagnosis.evidence import Evidence, Reference, Shifts
from modeshift.diagnosis.growth import Sighting
from modeshift.diagnosis.report import Crack, DamageClass, Size
from modeshift.diagnosis.signatures import STATIONS
from modeshift.diagnosis.tolerances import SIDE_FACTOR
from modeshift.physics.compliance import (
    crack_spring,
    diameters_from_base,
    severity_of,
    sizing_spring,
)
from modeshift.physics.member import Member

_COMPLIANCE_ERROR, _ARC_COMPLIANCE_ERROR = 0.08, 0.3
"""95 % bounds on the formulas: a crack front is only mostly in plane strain, and a thin wall
bulges by an amount that they give roughly."""
_UNKNOWN_ANGLE = 6.0  # Seen in one plane, a crack in a tube may be this much softer than it looks.
_POWER_SIGMAS = 1.645  # Clears the threshold in 95 % of readings.
_MOST_OF_THE_LENGTH = 0.8


def described(fitted: FittedCrack, member: Member) -> Crack:
    spring, compliance = sizing_spring(member, fitted.position), fitted.compliance
    doubt = (_ARC_COMPLIANCE_ERROR if spring.is_arc else _COMPLIANCE_ERROR) * compliance
    low, high = (math.hypot(end - compliance, doubt) for end in fitted.compliance_interval)
    least, most = max(compliance - low, 0.0), compliance + high
    if spring.is_arc and fitted.angle_deg is None:
        most *= _UNKNOWN_ANGLE
    sizes_mm = spring.size_mm([compliance, least, most])
    nearest, farthest = fitted.interval
    if diameters_from_base(member, nearest) < 1:
        # There a tube is a shell and no beam, and the weld is the likely place.
        nearest = 0.0
        toe = spring.section.height / 20 / member.length_mm
        sizes_mm[1] = crack_spring(member, max(fitted.position, toe)).size_mm(least)
        sizes_mm[2] = max(sizes_mm[2], crack_spring(member, 0.0).size_mm(most))
    size_mm, *bounds_mm = sizes_mm.round(1 if spring.is_arc else 3).tolist()
    interval_mm = (min(bounds_mm[0], size_mm), bounds_mm[1])
    has_depth = not spring.is_arc and 0 < size_mm <= spring.known_to_mm
    lost = float(np.interp(size_mm, spring.sizes_mm, spring.lost_areas))

    def mm(position: float) -> float:
        return round(float(position) * member.length_mm, 2)

    return Crack(
        position_mm=mm(fitted.position),
        position_interval_mm=(mm(nearest), mm(farthest)),
        other_positions_mm=[mm(position) for position in fitted.others],
        severity=round(float(severity_of(compliance)), 7),
        depth_mm=size_mm if has_depth else None,
        depth_interval_mm=interval_mm if has_depth else None,
        arc_mm=size_mm if spring.is_arc else None,
        arc_interval_mm=interval_mm if spring.is_arc else None,
        angle_deg=None if fitted.angle_deg is None else round(fitted.angle_deg, 1),
        section_loss=None if math.isnan(lost) else round(lost, 3),
    )


def damage_class(crack: Crack, member: Member) -> DamageClass | None:
    """By how far through the section it is, or by how much of the section is lost, if known."""
    if (share := crack.section_loss) is None:
        return None
    if crack.depth_mm is not None:
        share = crack.depth_mm / member.section_at(crack.position_mm / member.length_mm).height
    return "DS1" if share < 0.25 else "DS2" if share <= 0.45 else "DS3"


def sighting(
    crack: Crack, fitted: FittedCrack, newest: Shifts, evidence: Evidence, member: Member
) -> Sighting:
    gains, pooled = fitted.gains * newest.seen, evidence.shifts
    compliance = max(fitted.compliance + float(gains @ (newest.drops - pooled.drops)), 0.0)
    sigma = math.sqrt(gains @ newest.noise @ gains)
    bounds = [compliance, max(compliance - sigma, 0.0), compliance + sigma]
    size_mm, low_mm, high_mm = sizing_spring(member, fitted.position).size_mm(bounds).tolist()
    slow = math.sqrt(max(float(gains @ (evidence.covariance - pooled.noise) @ gains), 0.0))
    sigma_mm = (high_mm - low_mm) / 2
    return Sighting(crack, size_mm, sigma_mm, sigma_mm * slow / max(sigma, 1e-12))


def least_compliances(reference: Reference, covariance: Floats, seen: Flags) -> Floats:
    """(STATIONS,) of the cracks that nearly always show against this covariance.

    In a round member that is at the worst angle, if both planes are seen.
    """
    patterns, precision = reference.signatures.cracks * seen, np.linalg.inv(covariance)
    is_main = np.arange(len(seen)) < MODES
    shares = [np.where(is_main, 1.0, SIDE_FACTOR)]
    if reference.member.is_round:
        both = seen[:MODES].any() and seen[MODES:].any()
        shares = [
            np.where(is_main, share, 1 - share)
            for share in ((0, 0.5, 1) if both else (seen[:MODES].any(),))
        ]
    turned = np.array(shares)[:, None] * patterns
    gains = (turned @ precision * turned).sum(axis=2).min(axis=0)
    return (math.sqrt(DETECTION) + _POWER_SIGMAS) / np.sqrt(np.maximum(gains, 1e-12))


def size_of(compliance: float, position: float, member: Member) -> Size | None:
    """None if no crack is that soft."""
    spring = crack_spring(member, position)
    if compliance >= spring.softest:
        return None
    size_mm = float(spring.size_mm(compliance))
    has_depth = not spring.is_arc and size_mm <= spring.known_to_mm
    return Size(
        round(float(severity_of(compliance)), 6),
        round(size_mm, 2) if has_depth else None,
        round(size_mm, 1) if spring.is_arc else None,
    )


def smallest_visible(reference: Reference, covariance: Floats, seen: Flags) -> Size | None:
    """The least crack that shows over four fifths of the length."""
    compliances = least_compliances(reference, covariance, seen)
    station = int(compliances.argsort()[round(_MOST_OF_THE_LENGTH * (len(STATIONS) - 1))])
    return size_of(float(compliances[station]), float(STATIONS[station]), reference.member)
