"""Strips as a workshop makes and holds them, by beam elements: nothing in them is ideal.

The vice turns, or else padded jaws yield over a length. The thickness waves along the strip. The
sensor has bulk, and is neither quite as heavy nor quite where the configuration says.
"""

import numpy as np
from scipy.linalg import eigh

import modeshift
from tests.support.elements import ELEMENTS, PATTERNS, edge_crack_compliance


def strip_in_jaws(rng, is_padded):
    """The beam as configured, the crack's position in mm, and the intact and cracked hertz."""
    length_mm, thickness_mm = rng.uniform(500, 1200), rng.uniform(3, 6)
    width_mm, sensor_node = thickness_mm * rng.uniform(2.5, 5), ELEMENTS - rng.integers(1, 6)
    own_g = 7.85e-3 * length_mm * width_mm * thickness_mm
    sensor_g = own_g * rng.uniform(0.005, 0.03)
    beam = modeshift.Beam(
        length_mm=length_mm,
        width_mm=width_mm,
        thickness_mm=thickness_mm,
        material="steel",
        sensor_mass_g=sensor_g * rng.normal(1, 0.05),
        sensor_position_mm=sensor_node / ELEMENTS * length_mm + rng.normal(0, 1),
    )
    gripped = 6 * is_padded  # Elements inside the jaws.
    waves = rng.normal(0, 10 ** rng.uniform(-4.5, -2.5), 8)
    places = (np.arange(ELEMENTS + gripped) - gripped + 0.5) / ELEMENTS
    heights = 1 + np.cos(np.pi * np.outer(places, np.arange(1, 9))) @ waves
    give = rng.uniform(0.005, 0.04)
    crack_node, depth = rng.integers(4, 42), rng.uniform(0.2, 0.45)

    def hertz(compliance):
        step, size = 1 / ELEMENTS, 2 * len(places) + 3
        scale = np.outer(*[[1, step, 1, step]] * 2)
        bending, mass = scale * PATTERNS["bending"] / step**3, scale * PATTERNS["mass"] * step / 420
        stiffness, inertia = np.zeros((2, size, size))
        for k, height in enumerate(heights):
            freedoms = list(range(2 * k, 2 * k + 4))
            if k == crack_node + gripped:
                hinge = np.ix_(*[[freedoms[1], size - 1]] * 2)
                stiffness[hinge] += np.array([[1, -1], [-1, 1]]) / compliance
                freedoms[1] = size - 1
            block = np.ix_(freedoms, freedoms)
            stiffness[block] += bending * height**3 + mass * 4 / give**4 * (k < gripped)
            inertia[block] += mass * height
        if not is_padded:
            stiffness[[0, 1], [0, 1]] += 1e10, 1 / give
        at = 2 * (sensor_node + gripped)
        inertia[[at, at + 1], [at, at + 1]] += (
            sensor_g / own_g * np.array([1, (6 / length_mm) ** 2])
        )
        unit_hz = 1e3 * thickness_mm / length_mm**2 * (200e9 / 7850 / 12) ** 0.5 / (2 * np.pi)
        return unit_hz * eigh(inertia, stiffness, eigvals_only=True)[:-9:-1] ** -0.5

    cracked_hz = hertz(edge_crack_compliance(depth, thickness_mm / length_mm))
    return beam, crack_node / ELEMENTS * length_mm, hertz(1e-7), cracked_hz


def error_and_interval(rng, noise, is_padded=False):
    """Over the length: the position's error, its interval's width, and whether that holds it."""
    beam, true_mm, intact_hz, cracked_hz = strip_in_jaws(rng, is_padded)
    baseline = modeshift.calibrate(beam, intact_hz * rng.normal(1, noise, (30, 8)))
    report = modeshift.locate(baseline, cracked_hz * rng.normal(1, noise, 8))
    if not report.cracks:
        return np.nan, np.nan, False
    crack, length_mm = report.cracks[0], beam.member.length_mm
    low, high = crack.position_interval_mm
    error, width = np.array([abs(crack.position_mm - true_mm), high - low]) / length_mm
    return error, width, low <= true_mm <= high
