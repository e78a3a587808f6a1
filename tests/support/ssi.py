"""pyOMA2's covariance-driven subspace identification, stripped to its three kernels."""

import logging
import os
import time
from timeit import repeat

import numpy as np

from modeshift.errors import needs_extra


def ssi_frequencies_hz(samples, rate_hz, block_rows, order):
    """The poles of (n, channels) samples, at half their rate."""
    os.environ.setdefault("TQDM_DISABLE", "1")
    with needs_extra("bench"):
        from pyoma2.functions import ssi
    from scipy.signal import decimate

    logging.getLogger("pyoma2").setLevel(logging.ERROR)
    signal = decimate(samples.T, 2)
    hankel, _ = ssi.build_hank(signal, signal, block_rows, "cov")
    observability, states, outputs, _ = ssi.SSI_fast(hankel, block_rows, order)
    return ssi.SSI_poles(observability, states, outputs, order, 2 / rate_hz)[0][:, -1]


def nearest_errors_hz(poles_hz, true_hz):
    """SSI is spared the choice of poles and planes: the nearest to the truth is taken for it."""
    return np.nanmin(np.abs(poles_hz[:, None] - true_hz), axis=0)


def timed(method, repeats):
    """What the method returns, and its least processor time, which other load hardly enters."""
    return method(), min(repeat(method, timer=time.process_time, repeat=repeats, number=1))
