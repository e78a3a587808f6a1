"""The cross-section of a member at one place, and what beam theory needs to know of it."""

import math
from typing import Literal, NamedTuple

Shape = Literal["bar", "rod", "tube", "box", "I"]

MAIN, SIDE = 0, 1
"""The planes of bending: across the section's height, and across its width."""


class Section(NamedTuple):
    """Sizes in mm. The formulas also work on arrays of sizes, for many places at once."""

    shape: Shape
    width: float
    height: float
    wall: float = 0.0
    """Of a tube or a box, or the flange of an I."""
    web: float = 0.0
    """Of an I, or both upright walls of a box together."""

    @property
    def is_round(self) -> bool:
        return self.shape in ("rod", "tube")

    @property
    def area(self) -> float:
        void_width, void_height = self._void
        area = self.width * self.height - void_width * void_height
        return area * math.pi / 4 if self.is_round else area

    @property
    def perimeter(self) -> float:
        """The outline on which ice or rain can lie."""
        if self.is_round:
            return math.pi * self.height
        return 2 * (self.width + self.height + self._void[0] * (self.shape == "I"))

    def inertia(self, plane: int) -> float:
        """Second moment of area."""
        void_width, void_height = self._void
        if self.is_round:
            return math.pi / 64 * (self.height**4 - void_height**4)
        if plane == MAIN:
            return (self.width * self.height**3 - void_width * void_height**3) / 12
        if self.shape == "I":
            return (2 * self.wall * self.width**3 + void_height * self.web**3) / 12
        return (self.height * self.width**3 - void_height * void_width**3) / 12

    def shear_area(self, plane: int, poisson: float) -> float:
        """By Cowper's coefficients; in a box or an I, the walls that lie along the load."""
        solid = 10 * (1 + poisson) / (12 + 11 * poisson)
        if self.shape == "bar":
            return solid * self.area
        if not self.is_round:
            return self.height * self.web if plane == MAIN else solid * 2 * self.wall * self.width
        bore = (self._void[1] / self.height) ** 2
        ring = (1 + bore) ** 2
        divisor = (7 + 6 * poisson) * ring + (20 + 12 * poisson) * bore
        return 6 * (1 + poisson) * ring / divisor * self.area

    @property
    def _void(self) -> tuple[float, float]:
        """Width and height of what is missing from the solid outline."""
        if self.shape in ("bar", "rod"):
            return 0.0, 0.0
        height = self.height - 2 * self.wall
        return height if self.is_round else self.width - self.web, height
