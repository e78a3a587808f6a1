"""Errors of each shipped TFLite model on its own, and what the models could add to the fit."""

import msgspec
import numpy as np

import modeshift
from modeshift.adapters.bundles.beam_models import KIND, SHIPPED, models_in, read_beam_bundle
from modeshift.diagnosis.features import MISFIT, PLACES, SLIDE
from modeshift.physics.shifts import both_planes_hz
from modeshift_trainer.cases import draw_cases
from modeshift_trainer.members import any_member, any_mounting
from modeshift_trainer.variability import FIELD
from tests.benchmarks.accuracy import spread
from tests.support.cases import PAPER_BEAM, member_cases, solid_cases
from tests.support.proposals import ANY_TWO, member_errors, paper_cases, proposal_errors

MODELS = ("LCNR", "ensemble")
MEMBERS, READINGS, NOISE, NEAR = 50, 24, 1e-4, 0.02


def run(scale):
    figures = {}
    for label, cases, lacking in (
        ("paper and depths", paper_cases(at_tip=False), [()]),
        ("the rows at 946 mm", paper_cases(at_tip=True), [()]),
        ("any two modes missing", solid_cases("paper", "depths"), ANY_TWO),
        ("other beams", solid_cases("other-beams"), [()]),
        ("other supports", solid_cases("other-supports"), [()]),
    ):
        positions, severities = proposal_errors(cases, lacking)
        for model, own, sizes in zip(MODELS, positions.T, severities.T, strict=True):
            figures[f"{model}, {label}"] = (
                f"{spread(own, 'mm')}; severity within {np.median(sizes):.1f} % at the median"
            )
    for group in ("vice", "tapered", "stepped"):
        for model, own in zip(MODELS, member_errors(member_cases(group)).T, strict=True):
            figures[f"{model}, {group}"] = (
                f"median {np.median(own):.2f} %, worst {own.max():.2f} % of the length"
            )
    return figures | beyond_the_features(scale) | with_and_without(scale)


def beyond_the_features(scale):
    """What training adds to simply taking the place with the least misfit in the models' inputs."""
    cases = draw_cases(any_member, FIELD, 5000 * scale, np.random.default_rng(1))
    models = models_in(read_beam_bundle(SHIPPED / KIND), PAPER_BEAM)
    found = np.array([models.answer(cases.places(k), 1.0)[:2] for k in range(len(cases))])[..., 0]
    answers = dict(zip(MODELS, found.T, strict=True))
    for name, places in (
        ("least misfit", cases.rows[..., MISFIT].argmin(axis=1)),
        ("least misfit, one mode set aside at a price", cases.candidates[:, 0]),
    ):
        plain = (places + cases.rows[np.arange(len(cases)), places, SLIDE]) / (PLACES - 1)
        answers[name] = np.where(cases.is_symmetric, np.minimum(plain, 1 - plain), plain)
    misses = {name: np.abs(positions - cases.positions) for name, positions in answers.items()}
    return {
        f"fresh training cases, {name}": f"median {np.median(own):.2%}, "
        f"{np.mean(own > NEAR):.1%} missed by over {NEAR:.0%}"
        for name, own in misses.items()
    }


def clean(hertz, rng):
    return hertz * rng.normal(1, NOISE, 8)


def in_weather(hertz, rng):
    """Up to 20 K that no thermometer shows, unevenly, and two modes missing."""
    hertz = clean(hertz, rng) * (1 + rng.uniform(-3e-3, 3e-3) * rng.normal(1, 0.05, 8))
    hertz[rng.choice(8, 2, replace=False)] = np.nan
    return hertz


def with_a_wild_mode(hertz, rng):
    return clean(hertz, rng) * (1 + np.eye(8)[rng.integers(8)] * rng.normal(0, 0.005))


def rounded(hertz, rng):
    """To three figures, against a baseline that was not."""
    return np.array([float(f"{value:.3g}") for value in clean(hertz, rng)])


def with_and_without(scale):
    """Reports of a crack on simulated members, a quarter of whose readings are intact."""
    rng, kinds = np.random.default_rng(1), (clean, in_weather, with_a_wild_mode, rounded)
    rows = {kind: [] for kind in kinds}
    for _ in range(MEMBERS * scale):
        member = any_member(rng)
        held = [any_mounting(member, rng).mounting, None]
        intact_hz = both_planes_hz(member, [], held)[0]
        beam = modeshift.Beam(**msgspec.to_builtins(member))
        baseline = modeshift.calibrate(beam, [clean(intact_hz, rng) for _ in range(30)])
        for reading in range(READINGS):
            position = rng.uniform(0.03, 0.95) if reading % 4 else np.nan
            cuts = []
            if reading % 4:
                size_mm = rng.uniform(0.15, 0.6) * member.section_at(position).height
                cuts = [(position * member.length_mm, size_mm)]
            hertz = both_planes_hz(member, cuts, held)[0]
            for kind in kinds:
                if (report := modeshift.locate(baseline, kind(hertz, rng))).cracks:
                    rows[kind].append(outcome(report, member, position))
    return {kind.__name__.replace("_", " "): summary(*np.transpose(rows[kind])) for kind in kinds}


def outcome(report, member, position):
    """Whether it was intact, who is right, whether the report offers the truth, and the dissent."""
    near, far = member.supports.split("-")
    truths = np.array([position, 1 - position][: 1 + (near == far)])

    def is_right(position_mm):
        return bool((np.abs(position_mm / member.length_mm - truths) <= NEAR).any())

    models, crack = report.models, report.cracks[0]
    rights = [is_right(each.position_mm) for each in (models.physics, models.lcnr, models.ensemble)]
    is_offered = any(map(is_right, [crack.position_mm, *crack.other_positions_mm]))
    is_offered |= any(
        crack.position_interval_mm[0] <= truth * member.length_mm <= crack.position_interval_mm[1]
        for truth in truths
    )
    agreement = report.checks.models_agree
    dissents = agreement is not None and agreement < 0.5
    return bool(np.isnan(position)), *rights, is_offered, dissents, len(report.cracks) > 1


def summary(intact, fit, lcnr, ensemble, offered, dissents, paired):
    cracked = ~intact
    return (
        f"{cracked.sum()} cracks; missed by over {NEAR:.0%}: fit {(cracked & ~fit).sum()}, "
        f"LCNR {(cracked & ~lcnr).sum()}, ensemble {(cracked & ~ensemble).sum()}; "
        f"truth not offered {(cracked & ~offered).sum()}; "
        f"dissent on {(dissents & fit).sum()} right and {(dissents & ~fit).sum()} wrong fits; "
        f"{intact.sum()} false cracks, dissent on {(intact & dissents).sum()}; "
        f"{paired.sum()} false pairs"
    )
