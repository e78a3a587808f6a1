"""A uniform beam as the user describes it."""

import math
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct

Supports = Literal["clamped-free", "clamped-clamped", "pinned-pinned", "free-free"]
MaterialName = Literal["steel", "aluminium", "stainless"]
Millimetres = Annotated[float, Meta(ge=0.01, le=1e6)]
Grams = Annotated[float, Meta(ge=0, le=1e9)]

STUBBIEST = 0.15
"""Largest height over length; beyond it beam theory no longer describes eight modes."""


class Material(NamedTuple):
    e_gpa: float
    density: float
    poisson: float
    drop_per_k: float
    """Fraction by which every frequency falls for each kelvin of warming."""


MATERIALS = {
    "steel": Material(200.0, 7850.0, 0.30, 140e-6),
    "aluminium": Material(69.0, 2700.0, 0.33, 245e-6),
    "stainless": Material(193.0, 7950.0, 0.29, 190e-6),
}


class Member(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A bar (`width_mm`, `thickness_mm`), a rod (`diameter_mm`) or a tube (also `wall_mm`).

    It bends across its thickness. Positions run from the clamp, or from either end if symmetric.
    """

    length_mm: Millimetres
    material: MaterialName
    supports: Supports = "clamped-free"
    width_mm: Millimetres | None = None
    thickness_mm: Millimetres | None = None
    diameter_mm: Millimetres | None = None
    wall_mm: Millimetres | None = None
    e_gpa: Annotated[float, Meta(ge=0.1, le=1500)] | None = None
    density: Annotated[float, Meta(ge=100, le=25000)] | None = None
    poisson: Annotated[float, Meta(ge=0, lt=0.5)] | None = None
    tip_mass_g: Grams = 0.0
    sensor_mass_g: Grams = 0.0
    sensor_position_mm: Annotated[float, Meta(ge=0)] | None = None

    def __post_init__(self) -> None:
        if self.diameter_mm is None:
            for key in ("width_mm", "thickness_mm"):
                if getattr(self, key) is None:
                    raise ValueError(f"`{key}` is missing (a rod or tube takes `diameter_mm`)")
            if self.wall_mm is not None:
                raise ValueError("`wall_mm` needs `diameter_mm`")
        elif self.width_mm is not None or self.thickness_mm is not None:
            raise ValueError("`diameter_mm` cannot go with `width_mm` or `thickness_mm`")
        elif self.wall_mm is not None and 2 * self.wall_mm >= self.diameter_mm:
            raise ValueError("`wall_mm` must be less than half of `diameter_mm`")
        if self.height_mm > STUBBIEST * self.length_mm:
            key = "diameter_mm" if self.diameter_mm else "thickness_mm"
            raise ValueError(f"`{key}` must be at most {STUBBIEST:.0%} of `length_mm`")
        if self.sensor_position_mm is None:
            if self.sensor_mass_g:
                raise ValueError("`sensor_mass_g` needs `sensor_position_mm`")
        elif self.sensor_position_mm > self.length_mm:
            raise ValueError("`sensor_position_mm` lies beyond `length_mm`")
        if self.tip_mass_g and not self.supports.endswith("free"):
            raise ValueError("`tip_mass_g` needs a free end")

    @property
    def properties(self) -> Material:
        """The named material, with any constants the user gave in place of its own."""
        named = MATERIALS[self.material]
        poisson = named.poisson if self.poisson is None else self.poisson
        return Material(
            self.e_gpa or named.e_gpa, self.density or named.density, poisson, named.drop_per_k
        )

    @property
    def height_mm(self) -> float:
        """Size of the section in the direction of bending and of crack growth."""
        return self.diameter_mm or self.thickness_mm or 0.0

    @property
    def bore_ratio(self) -> float:
        """Inner over outer diameter; zero for a solid section."""
        return 1 - 2 * self.wall_mm / self.height_mm if self.wall_mm else 0.0

    @property
    def area_mm2(self) -> float:
        if self.width_mm:
            return self.width_mm * self.height_mm
        return math.pi / 4 * self.height_mm**2 * (1 - self.bore_ratio**2)

    @property
    def slenderness(self) -> float:
        """Radius of gyration over length: the one number that sets a bare beam's mode shapes."""
        shape = 1 / 12 if self.width_mm else (1 + self.bore_ratio**2) / 16
        return math.sqrt(shape) * self.height_mm / self.length_mm

    @property
    def shear_coefficient(self) -> float:
        """Timoshenko's shear coefficient, by Cowper's formulas."""
        poisson = self.properties.poisson
        if self.width_mm:
            return 10 * (1 + poisson) / (12 + 11 * poisson)
        bore = self.bore_ratio**2
        ring = (1 + bore) ** 2
        return 6 * (1 + poisson) * ring / ((7 + 6 * poisson) * ring + (20 + 12 * poisson) * bore)

    @property
    def mass_g(self) -> float:
        return self.properties.density * self.area_mm2 * self.length_mm * 1e-6

    @property
    def point_masses(self) -> list[tuple[float, float]]:
        """Position over length, and mass over the beam's own, of each attached mass."""
        attached = [
            (self.length_mm, self.tip_mass_g),
            (self.sensor_position_mm or 0.0, self.sensor_mass_g),
        ]
        return [(at / self.length_mm, grams / self.mass_g) for at, grams in attached if grams]

    @property
    def is_clamped(self) -> bool:
        return self.supports.startswith("clamped")
