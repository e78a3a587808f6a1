"""From a table of runs to a verified bundle."""

from functools import partial
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from modeshift.adapters.bundles.beam_models import Conditioned, MemberModels
from modeshift.adapters.bundles.interpreter import Model
from modeshift.beam import Beam
from modeshift.diagnosis.learned import RunPatterns
from modeshift.diagnosis.signatures import signatures_of
from modeshift.physics.learned import Learned
from modeshift.physics.mounting import unknown_mounting
from modeshift_trainer.cases import Cases, Example, as_read, gathered
from modeshift_trainer.learned.surface import fit_surface
from modeshift_trainer.learned.table import RunTable
from modeshift_trainer.learned.trial import calibrated, check, try_out
from modeshift_trainer.pipeline import Log, save, train_models
from modeshift_trainer.variability import Variability

_HELD_BACK = 5  # One place in so many.
_AT_A_TIME = 100
_MISMATCHES = (1e-4, 0.02)  # How far the real part's frequencies may lie from the runs', unevenly.


def learn_structure(
    beam: Beam, table: RunTable, folder: Path, seed: int, effort: float, log: Log
) -> None:
    is_held = table.every(_HELD_BACK, _HELD_BACK // 2)
    kept, held = table[~is_held], table[is_held]
    log(f"Learning from {len(kept.positions)} runs, and holding back {len(held.positions)}")
    runs = fit_surface(kept)
    member = Learned.of(beam.member, lambda: runs)
    trained = train_models(partial(_draw, member, kept), seed, effort, log)

    log("Calibrating the intervals on the runs held back")
    models = MemberModels(Model(trained.files["lcnr"]), Model(trained.files["ensemble"]))
    tried = calibrated(beam, runs, models, held)
    trial = try_out(beam, tried, models, held, beam.sensor.rfs_noise)
    check(trial, table.length_mm)
    scores = trained.scores["held_back"] = trial.scores()
    log(
        f"At a noise of {beam.sensor.rfs_noise:g}, {scores['seen']:.0%} of them show, with a "
        f"median error of {scores['position_error'] * table.length_mm:.1f} mm. The intervals "
        f"hold {scores['position_held']:.0%} of positions and {scores['depth_held']:.0%} of depths."
    )
    # The models read the surface afresh with each reading, so the runs held back can join it now.
    whole = replace(
        fit_surface(table), position_stretch=tried.position_stretch, size_stretch=tried.size_stretch
    )
    save(trained, Conditioned(whole), folder, seed, log)


def _draw(
    member: Learned, table: RunTable, variability: Variability, count: int, rng: np.random.Generator
) -> Cases:
    """Half are the runs themselves, and half lie on the surface between them."""
    runs, fitted = member.runs, unknown_mounting(member)
    signatures, roots = signatures_of(member, (fitted,)), np.sqrt(runs.sizes)
    mismatches = np.geomspace(*_MISMATCHES, 8).tolist()
    patterns = [RunPatterns(member, (replace(fitted, misfit=each),)) for each in mismatches]

    def batch() -> list[Example]:
        chosen = table[rng.integers(len(table.positions), size=_AT_A_TIME)]
        is_between = rng.random(_AT_A_TIME) < 0.5
        positions = np.where(is_between, rng.random(_AT_A_TIME), chosen.positions)
        sizes = np.interp(chosen.depths_mm, runs.depths_mm, roots) ** 2
        drops = np.where(is_between[:, None], runs.drops(positions, sizes), chosen.drops)
        drops[np.isnan(chosen.drops)] = np.nan
        own = patterns[rng.integers(len(patterns))]
        sights, is_detectable = as_read(drops, own, signatures, variability, rng)
        return list(map(Example, sights, positions, sizes, is_detectable))

    return gathered(batch, count, rng)
