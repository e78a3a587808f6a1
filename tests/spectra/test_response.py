"""Modes from frequency response functions."""

import numpy as np
import pytest

from modeshift.errors import InputError
from modeshift.measurements import Expected, Response
from modeshift.spectra.estimate import estimate_modes
from tests.support.taps import MODEL_HZ

DRAWN = Expected(1.05 * MODEL_HZ, 10 * MODEL_HZ, is_measured=False)
LINES_HZ = np.arange(3201) / 4


def accelerance(lines_hz, rng):
    hz = lines_hz[:, None]
    modes = (-1) ** np.arange(8) * hz**2 / (MODEL_HZ**2 - hz**2 + 0.02j * MODEL_HZ * hz)
    return modes.sum(axis=1) + 0.02 * rng.standard_normal(2 * lines_hz.size).view(complex)


@pytest.mark.parametrize(
    "export",
    [np.asarray, np.conj, np.abs, lambda values: values / (LINES_HZ + 1e-3)],
    ids=["complex", "other sign of phase", "magnitudes", "mobility"],
)
def test_every_form_of_export_gives_the_undamped_modes(rng, export):
    values = export(accelerance(LINES_HZ, rng))
    estimate = estimate_modes(Response(LINES_HZ, values[:, None]), DRAWN)
    np.testing.assert_allclose(estimate.frequencies_hz, MODEL_HZ, rtol=2e-3)
    assert (np.abs(estimate.frequencies_hz - MODEL_HZ) < 4 * estimate.sigma_hz).all()
    # The damped frequencies lie 50 ppm lower.
    np.testing.assert_allclose(estimate.frequencies_hz[3:6], MODEL_HZ[3:6], rtol=2e-5)
    assert estimate.excitation == "response"
    assert estimate.reading().time is None


def test_a_zoomed_band_gives_the_modes_within_it(rng):
    lines_hz = np.arange(50, 260, 0.1)
    estimate = estimate_modes(Response(lines_hz, accelerance(lines_hz, rng)[:, None]), DRAWN)
    within_hz = np.where((MODEL_HZ > 50) & (MODEL_HZ < 260), MODEL_HZ, np.nan)
    np.testing.assert_allclose(estimate.frequencies_hz, within_hz, rtol=3e-4)


@pytest.mark.parametrize(("count", "cause"), [(20, "of 32 needed"), (900, "flat")])
def test_an_unusable_response_names_its_cause(count, cause):
    with pytest.raises(InputError, match=cause):
        estimate_modes(Response(LINES_HZ[:count], np.ones((count, 1))), DRAWN)
