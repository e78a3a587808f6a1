"""Whether intact frequencies can be those of the configured member, and what they say of it."""

import math

import numpy as np
from msgspec.structs import replace

from modeshift.arrays import MODES, Floats
from modeshift.errors import InputError
from modeshift.physics.grid import cells_of
from modeshift.physics.learned import Learned
from modeshift.physics.member import Member
from modeshift.physics.modes import Modes, Mounting
from modeshift.physics.mounting import FittedMounting, fit_mounting, unknown_mounting
from modeshift.physics.section import MAIN

_MOST_SCALE, _MOST_MISS = 0.22, 0.1
"""How far the fitted member may lie from its drawing, and one mode from the fitted member."""
_POOR_MISFIT = 0.005
_LOW_SCALE = 0.97  # Rolling tolerances seldom lower the frequencies further.


def matched_mountings(member: Member, hertz: Floats, errors: Floats) -> tuple[FittedMounting, ...]:
    """One for each plane of `hertz`. Raises InputError if no mounting can explain them."""
    if isinstance(member, Learned):
        return (_matched_to_runs(member, hertz),)
    mountings = []
    planes = zip(hertz.reshape(-1, MODES), errors.reshape(-1, MODES), strict=True)
    for plane, (own_hz, own_errors) in enumerate(planes):
        if np.isnan(own_hz).all():
            mountings.append(unknown_mounting(member))
            continue
        fitted = fit_mounting(member, plane, own_hz, own_errors)
        modes = Modes(member, plane, fitted.mounting)
        misses = np.log(own_hz / modes.frequencies_hz)
        softened = math.log(modes.frequencies_hz[0] / _rigid_hz(modes)[0])
        is_far = abs(math.log(fitted.mounting.scale)) > _MOST_SCALE
        is_far |= math.log(fitted.mounting.scale) + softened < -2 * _MOST_SCALE
        if is_far or (np.abs(misses) > _MOST_MISS + modes.stoutness).any():
            raise InputError(_mismatch(member, plane, own_hz))
        mountings.append(fitted)
    return tuple(mountings)


def findings(member: Member, mountings: tuple[FittedMounting, ...]) -> list[str]:
    """What the fit found in the main plane, in words."""
    fitted = mountings[MAIN]
    if member.model == "learned":
        return [
            f"The frequencies are {fitted.mounting.scale:.3f} times the intact run's, "
            f"give or take {fitted.misfit:.2%} from mode to mode."
        ]
    mounting, modes = fitted.mounting, Modes(member, MAIN, fitted.mounting)
    found = []
    if member.clamps:
        doubts = [modes.remounted(fitted.shifted(doubt, 0.3)) for doubt in fitted.doubts]
        lowered = [1 - each.frequencies_hz[0] / _rigid_hz(each)[0] for each in [modes, *doubts]]
        doubt = math.hypot(*((value - lowered[0]) / 0.3 for value in lowered[1:]))
        clamps = "clamp lowers" if len(member.clamps) == 1 else "clamps lower"
        found.append(f"The {clamps} mode 1 by {lowered[0]:.1%}, give or take {doubt:.1%}.")
    if member.can_hold_tension:
        unit_n = cells_of(member).unit_n * mounting.scale**2
        doubt_n = math.hypot(*(doubt.tension for doubt in fitted.doubts)) * unit_n
        found.append(
            f"The tension is {mounting.tension * unit_n:,.0f} N, give or take {doubt_n:,.0f} N."
        )
    places_mm = modes.mass_places * member.length_mm
    for mass, factor, at_mm in zip(member.attached, mounting.masses, places_mm, strict=True):
        if abs(factor - 1) > 0.1 or abs(at_mm - mass.position_mm) > 0.005 * member.length_mm:
            found.append(
                f"The mass at {mass.position_mm:g} mm acts as {mass.mass_g * factor:,.1f} g "
                f"at {at_mm:.0f} mm."
            )
    side = "above" if mounting.scale > 1 else "below"
    found.append(
        f"Apart from that, the frequencies lie {abs(mounting.scale - 1):.1%} {side} the drawing's, "
        f"and {fitted.misfit:.2%} is left unexplained."
    )
    if member.clamps and mounting.scale < _LOW_SCALE:
        longer_mm = member.length_mm * (mounting.scale**-0.5 - 1)
        found.append(
            f"So would those of a member {longer_mm:.0f} mm longer, or one in padded jaws. Unless "
            "it is thinner than stated, a crack will read up to that much too far from the clamp."
        )
    if fitted.misfit > _POOR_MISFIT:
        found.append("That widens every interval: describe any mass or step that is missing.")
    return found


def _matched_to_runs(member: Learned, hertz: Floats) -> FittedMounting:
    """All that can be fitted to the intact run is one factor on its frequencies."""
    if len(hertz) > MODES:
        raise InputError("a learned structure has no side plane: list its modes as its runs do")
    run_hz = member.runs.frequencies_hz
    logs = np.log(hertz / run_hz)
    if np.isnan(logs).all():
        raise InputError("the readings hold none of the modes that the runs have")
    scale = float(np.nanmedian(logs))
    if abs(scale) > _MOST_SCALE or np.nanmax(np.abs(logs - scale)) > _MOST_MISS:
        mode = int(np.nanargmax(np.abs(logs)))
        raise InputError(
            f"the readings do not match the intact run: mode {mode + 1} is at {hertz[mode]:.4g} Hz "
            f"and should be near {run_hz[mode]:.4g} Hz; check that no mode is skipped"
        )
    return FittedMounting(Mounting((), (), 0.0, (), math.exp(scale)), (), float(np.nanstd(logs)))


def _rigid_hz(modes: Modes) -> Floats:
    mounting = modes.mounting
    return modes.remounted(replace(mounting, gives=(0.0,) * len(mounting.gives))).frequencies_hz


def _mismatch(member: Member, plane: int, hertz: Floats) -> str:
    drawn_hz = Modes(member, plane).frequencies_hz
    ratios = hertz / drawn_hz
    mode = int(np.nanargmax(np.abs(np.log(ratios))))
    return (
        f"the readings do not match the configured beam: {'side ' * plane}mode {mode + 1} is at "
        f"{hertz[mode]:.4g} Hz and should be near {drawn_hz[mode]:.4g} Hz; "
        + _likely_reason(member, plane, hertz, drawn_hz)
    )


def _likely_reason(member: Member, plane: int, hertz: Floats, drawn_hz: Floats) -> str:
    def distance(other_hz: Floats) -> float:
        misses = np.abs(np.log(hertz / other_hz))
        return float(np.nanmax(misses)) if np.isfinite(misses).sum() > 1 else math.inf

    rivals = {
        "a mode seems to be skipped, so leave its column empty": np.r_[drawn_hz[1:], np.nan],
        "they look like the other plane's: `thickness_mm` lies in the direction of bending": (
            Modes(member, 1 - plane).frequencies_hz
        ),
    }
    bare = replace(member, tip_mass_g=0.0, tension_n=0.0, upright=False)
    for supports in (
        "clamped-free",
        "clamped-clamped",
        "clamped-pinned",
        "pinned-pinned",
        "free-free",
    ):
        rivals[f'they would suit supports = "{supports}"'] = Modes(
            replace(bare, supports=supports, pinned_at_mm=()), plane
        ).frequencies_hz
    reason = min(rivals, key=lambda reason: distance(rivals[reason]))
    if distance(rivals[reason]) < _MOST_MISS:
        return reason
    scale = float(np.nanmedian(hertz / drawn_hz))
    if distance(drawn_hz * scale) < _MOST_MISS:
        return (
            f"all are {scale:.2f} times the drawing's, as for a length of "
            f"{member.length_mm / math.sqrt(scale):.0f} mm: check the sizes, the material "
            "and the sample rate"
        )
    return "check the sizes, masses and supports, and that no mode is skipped"
