"""Smooth the runs into drops for a crack of any size at any place, by penalised splines."""

import numpy as np
from scipy.interpolate import BSpline

from modeshift.arrays import MODES, Floats
from modeshift.physics.learned import Runs
from modeshift_trainer.learned.table import RunTable

_NODES = np.linspace(0.0, 1.0, 251)
_PIECES = 100
_KNOTS = np.arange(-3, _PIECES + 4) / _PIECES
_SMOOTHINGS = np.geomspace(1e-4, 1e2, 7)
_FOLDS = 5
_OVERHANG = 0.025
_BEYOND = 1.1  # Cracks this many times as deep as the deepest run still count as like the runs.


def fit_surface(table: RunTable) -> Runs:
    """As smooth as predicts best the runs at places that are left out in turn."""
    depths_mm, sizes = _size_law(table)
    own = np.interp(table.depths_mm, depths_mm, np.sqrt(sizes)) ** 2
    powers = min(len(np.unique(table.depths_mm)), 3)
    design = (
        own[:, None, None] ** np.arange(1, powers + 1)[:, None] * _basis(table.positions)[:, None]
    )
    # Every run counts alike, but for those so faint that rounding or scatter may rule them.
    largest = np.nanmax(np.abs(table.drops), axis=1)
    scales = np.hypot(largest, 0.1 * np.median(largest))[:, None]
    design, drops = design.reshape(len(own), -1) / scales, table.drops / scales

    misses = np.full((len(_SMOOTHINGS), *drops.shape), np.nan)
    for fold in range(_FOLDS):
        is_out = table.every(_FOLDS, fold)
        fitted = design[is_out] @ _solve(design[~is_out], drops[~is_out], _SMOOTHINGS)
        misses[:, is_out] = fitted - drops[is_out]
    best = int(np.nanmean(np.abs(misses), axis=(1, 2)).argmin())
    (weights,) = _solve(design, drops, _SMOOTHINGS[best : best + 1])
    terms = np.einsum("nb,pbm->npm", _basis(_NODES), weights.reshape(powers, -1, MODES))

    # A spline cannot be trusted past its data, so a crack there is one unlike any run.
    first, last = table.positions.min() - _OVERHANG, table.positions.max() + _OVERHANG
    terms[(first > _NODES) | (last < _NODES)] = 0.0

    unit = terms[:, 0].max() / 2  # To first order a severity is twice the compliance.
    return Runs(
        length_mm=table.length_mm,
        intact_hz=[hz if hz == hz else None for hz in table.intact_hz.tolist()],
        depths_mm=depths_mm.tolist(),
        sizes=(sizes * unit).tolist(),
        terms=(terms / unit).round(6).tolist(),
        error=float(np.nanquantile(np.abs(misses[best]), 0.95) / 2),
    )


def _basis(positions: Floats) -> Floats:
    return BSpline.design_matrix(positions, _KNOTS, 3).toarray()


def _roughness(order: int) -> Floats:
    differences = np.diff(np.eye(_PIECES + 3), order, axis=0)
    return differences.T @ differences


def _size_law(table: RunTable) -> tuple[Floats, Floats]:
    """Depths from zero, and how strongly each acts, up to 1, apart from where the crack is."""
    logs = np.log(table.depths_mm / table.depths_mm.max())
    exponents = np.arange(1, min(len(np.unique(logs)), 4))
    design = np.c_[logs[:, None] ** exponents, _basis(table.positions)]
    strengths = np.sqrt(np.nanmean(table.drops**2, axis=1))
    normal = design.T @ design
    normal[len(exponents) :, len(exponents) :] += 0.1 * _roughness(2)
    wanted = design.T @ np.log(np.maximum(strengths, 1e-3 * np.median(strengths)))
    law = np.linalg.lstsq(normal, wanted, rcond=None)[0][: len(exponents)]

    shares = np.linspace(0.0, _BEYOND, 111)[1:]
    within = np.maximum(np.log(shares), logs.min())
    # Below the shallowest run it goes as the depth squared, as every shallow crack does.
    sizes = np.exp(within[:, None] ** exponents @ law + 2 * (np.log(shares) - within))
    sizes = np.maximum.accumulate(sizes)
    return np.r_[0.0, shares] * table.depths_mm.max(), np.r_[0.0, sizes / sizes[-1]]


def _solve(design: Floats, drops: Floats, smoothings: Floats) -> Floats:
    """(smoothings, columns, MODES) weights; zero for a mode that no run gives."""
    powers = design.shape[1] // (_PIECES + 3)
    penalty = np.kron(np.eye(powers), _roughness(4) + 1e-6 * _roughness(1))
    # Where the runs cannot tell the powers apart, the first takes it all.
    ridge = np.diag(np.repeat([1e-12, 1e-6, 1e-6][:powers], _PIECES + 3))
    scale = np.median((design**2).sum(axis=0)[: _PIECES + 3]) + (design**2).mean()
    weights = np.zeros((len(smoothings), design.shape[1], MODES))
    for mode, column in enumerate(drops.T):
        rows = design[np.isfinite(column)]
        normals = rows.T @ rows + scale * (smoothings[:, None, None] * penalty + ridge)
        weights[..., mode] = np.linalg.solve(normals, rows.T @ column[np.isfinite(column)])
    return weights
