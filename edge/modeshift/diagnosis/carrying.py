"""A new baseline of a beam that may still be cracked, which must not make the crack vanish."""

import numpy as np
from msgspec.structs import replace

from modeshift.arrays import MODES, Floats
from modeshift.beam import Beam
from modeshift.diagnosis.baseline import Baseline, KnownDamage, ModeBaseline
from modeshift.diagnosis.diagnose import Diagnoser
from modeshift.diagnosis.evidence import rfs_of
from modeshift.diagnosis.matching import matched_mountings
from modeshift.diagnosis.patience import alone
from modeshift.diagnosis.report import Crack
from modeshift.diagnosis.sizing import described
from modeshift.errors import InputError
from modeshift.measurements import Reading
from modeshift.physics.compliance import compliance_of, crack_spring
from modeshift.physics.learned import Learned
from modeshift.physics.member import Member
from modeshift.physics.shifts import Cut, both_planes_hz

_APART_HOURS = 1e4  # Two baselines are compared as if the beam had had time to wander.


def with_known_damage(beam: Beam, new: Baseline, before: Baseline) -> Baseline:
    """`new`, with the cracks that it shows against the baseline `before` carried over.

    Where the two cannot be compared, or the change is not understood, what `before` carried stays.
    """
    cracks = before.carried.cracks if before.carried else []
    if not before.differences(beam.member):
        shown = _cracks_shown(beam, new, before)
        cracks = cracks if shown is None else shown
    cracks = [crack for crack in cracks if crack.position_mm <= beam.member.length_mm]
    if not cracks:
        return new
    hertz, errors = new.per_mode("frequency_hz"), new.per_mode("error")
    for _ in range(2):  # The mounting is fitted to the frequencies without the cracks.
        drops = _drops(beam.member, new, cracks)
        intact_hz = hertz / (1 - rfs_of(drops))
        new = replace(new, mountings=matched_mountings(beam.member, intact_hz, errors))
    modes: list[ModeBaseline | None] = [
        replace(mode, frequency_hz=hz) if mode else None
        for mode, hz in zip(new.modes + (new.side_modes or []), intact_hz.tolist(), strict=True)
    ]
    carried = KnownDamage(cracks, drops.tolist())
    return replace(new, modes=modes[:MODES], side_modes=modes[MODES:] or None, carried=carried)


def _cracks_shown(beam: Beam, new: Baseline, before: Baseline) -> list[Crack] | None:
    """None if the new frequencies leave that open."""
    hertz = new.per_mode("frequency_hz")
    sigmas = new.per_mode("error") * hertz
    reading = Reading(
        hertz[:MODES],
        sigma_hz=sigmas[:MODES],
        side_hz=hertz[MODES:] if new.side_modes else None,
        side_sigma_hz=sigmas[MODES:] if new.side_modes else None,
        rate_sigma=new.rate_sigma,
        temperature_c=new.thermal.reference_c if new.thermal else None,
    )
    diagnoser = Diagnoser(beam, before, None)
    try:
        shifts = replace(diagnoser.reference.shifts(reading, new.time), hours=_APART_HOURS)
    except InputError:
        return None
    circumstances = replace(alone(reading.temperature_c, False), outlasted=frozenset({"mass"}))
    verdict = diagnoser.judge_evidence(diagnoser.reference.evidence(shifts), circumstances)
    if verdict.state in ("crack", "healthy", "uniform_shift"):
        return [described(crack, beam.member) for crack in verdict.cracks]
    return None


def _drops(member: Member, baseline: Baseline, cracks: list[Crack]) -> Floats:
    if isinstance(member, Learned):
        places_mm, severities = np.transpose([(c.position_mm, c.severity) for c in cracks])
        return member.runs.drops(places_mm / member.length_mm, compliance_of(severities)).sum(0)
    cuts = []
    for crack in cracks:
        spring = crack_spring(member, crack.position_mm / member.length_mm)
        size_mm = float(spring.size_mm(compliance_of(crack.severity)))
        cuts.append(Cut(crack.position_mm, size_mm, crack.angle_deg or 0.0))
    mountings = baseline.both_mountings
    ratios = both_planes_hz(member, cuts, mountings) / both_planes_hz(member, [], mountings)
    return np.ravel((1 - ratios**2) / 2)[: MODES * len(baseline.mountings)]
