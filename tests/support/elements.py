"""Euler-Bernoulli beam elements: a second model of a member, with no code from the product's."""

import numpy as np
from scipy.linalg import eigh

ELEMENTS = 50
PATTERNS = {
    "bending": [[12, 6, -12, 6], [6, 4, -6, 2], [-12, -6, 12, -6], [6, 2, -6, 4]],
    "mass": [[156, 22, 54, -13], [22, 4, 13, -3], [54, 13, 156, -22], [-13, -3, -22, 4]],
    "tension": [[36, 3, -36, 3], [3, 4, -3, -1], [-36, -3, 36, -3], [3, -1, -3, 4]],
}


def element_hz(member, plane=0, give=0.03, tension_n=None, hinge=None, bird=None, ice_kg_m=0.0):
    """Eight frequencies. `hinge` is a node and a compliance over L/EI, `bird` a node and kg."""
    material, length = member.properties, member.length_mm / 1000
    step, size = length / ELEMENTS, 2 * ELEMENTS + 3
    scale = np.outer(*[[1, step, 1, step]] * 2)
    stiffness, inertia = np.zeros((2, size, size))

    def rigidity(position):
        return material.e_gpa * 1e-3 * member.section_at(position).inertia(plane)

    for k in range(ELEMENTS):
        middle, freedoms = (k + 0.5) / ELEMENTS, list(range(2 * k, 2 * k + 4))
        if hinge and hinge[0] == k:
            freedoms[1] = size - 1
        per_length = material.density * member.section_at(middle).area * 1e-6 + ice_kg_m
        pull = member.tension_n if tension_n is None else tension_n
        block = np.ix_(freedoms, freedoms)
        stiffness[block] += scale * PATTERNS["bending"] * rigidity(middle) / step**3
        stiffness[block] += scale * PATTERNS["tension"] * pull / (30 * step)
        inertia[block] += scale * PATTERNS["mass"] * per_length * step / 420
    masses = [
        (m.position_mm / member.length_mm * ELEMENTS, m.mass_g / 1e3) for m in member.attached
    ]
    for node, kg in masses + [bird] * bool(bird):
        inertia[2 * round(node), 2 * round(node)] += kg
    fixed = [] if hinge else [size - 1]
    if hinge:
        pair = np.ix_(*[[2 * hinge[0] + 1, size - 1]] * 2)
        stiffness[pair] += (
            np.array([[1, -1], [-1, 1]]) * rigidity(hinge[0] / ELEMENTS) / (hinge[1] * length)
        )
    for position, is_clamp in member.held_at:
        node = round(position * ELEMENTS)
        fixed.append(2 * node)
        if is_clamp:  # The far clamp is the stiffer one.
            stiffness[2 * node + 1, 2 * node + 1] += (
                rigidity(position) / (give * length) * (1 + position)
            )
    free = np.ix_(*[np.setdiff1d(range(size), fixed)] * 2)
    flexibilities = eigh(inertia[free], stiffness[free], eigvals_only=True)
    return flexibilities[:-9:-1] ** -0.5 / (2 * np.pi)


def edge_crack_compliance(depth_ratio, height_over_length):
    """Over L/EI, by the polynomial of Chondros, Dimarogonas and Yao (1998)."""
    terms = [0.6272, -1.04533, 4.5948, -9.9736, 20.2948, -33.0351, 47.1063, -40.7556, 19.6]
    return (
        6
        * np.pi
        * 0.91
        * height_over_length
        * depth_ratio**2
        * np.polyval(terms[::-1], depth_ratio)
    )
