"""A member as its drawing describes it: sections, supports, masses and axial load."""

import math
from itertools import accumulate, pairwise
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta, Struct
from msgspec.structs import fields

from modeshift.physics.section import MAIN, Section

Supports = Literal[
    "clamped-free", "clamped-clamped", "clamped-pinned", "pinned-pinned", "free-free"
]
MaterialName = Literal["steel", "aluminium", "stainless"]
Model = Literal["beam", "learned"]
Millimetres = Annotated[float, Meta(ge=0.01, le=1e6)]
Position = Annotated[float, Meta(ge=0, le=1e6)]
Grams = Annotated[float, Meta(ge=0, le=1e9)]
Size = float | tuple[float, float] | None
"""One size, or those at the two ends of a linear taper. Its range is checked in `Sizes`, since
msgspec misreads constraints in a union of a number and an array."""

STUBBIEST = 0.15
"""Largest height over length; beyond it beam theory no longer describes eight modes."""

_OF_LEARNED = ("model", "length_mm", "material", "width_mm", "thickness_mm")


class Material(NamedTuple):
    e_gpa: float
    density: float
    poisson: float
    drop_per_k: float
    """Fraction by which every frequency falls for each kelvin of warming."""
    expansion_per_k: float


MATERIALS = {
    "steel": Material(200.0, 7850.0, 0.30, 140e-6, 12e-6),
    "aluminium": Material(69.0, 2700.0, 0.33, 245e-6, 23e-6),
    "stainless": Material(193.0, 7950.0, 0.29, 190e-6, 17e-6),
}


class Support(NamedTuple):
    position: float
    """Over the length."""
    is_clamp: bool


class Sizes(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A stretch of one shape: a bar, a box, an I, a rod or a tube."""

    length_mm: Millimetres
    width_mm: Size = None
    thickness_mm: Size = None
    diameter_mm: Size = None
    wall_mm: Size = None
    flange_mm: Size = None
    web_mm: Size = None

    def section(self, share: float) -> Section:
        """The section `share` of the way along this stretch."""

        def at(size: Size) -> float:
            near, far = size if isinstance(size, tuple) else (size or 0.0,) * 2
            return near + (far - near) * share

        wall = at(self.wall_mm)
        if self.diameter_mm:
            diameter = at(self.diameter_mm)
            return Section("tube" if self.wall_mm else "rod", diameter, diameter, wall)
        outline = at(self.width_mm), at(self.thickness_mm)
        if self.flange_mm:
            return Section("I", *outline, at(self.flange_mm), at(self.web_mm))
        return Section("box" if self.wall_mm else "bar", *outline, wall, 2 * wall)

    def _check_section(self) -> None:
        for key in Sizes.__struct_fields__:
            size = getattr(self, key)
            ends = size if isinstance(size, tuple) else (size,)
            if size is not None and not all(0.01 <= end <= 1e6 for end in ends):
                raise ValueError(f"`{key}` must be from 0.01 to 1,000,000")
        if self.diameter_mm:
            for key in ("width_mm", "thickness_mm", "flange_mm", "web_mm"):
                if getattr(self, key):
                    raise ValueError(f"`diameter_mm` cannot go with `{key}`")
        else:
            for key in ("width_mm", "thickness_mm"):
                if getattr(self, key) is None:
                    raise ValueError(f"`{key}` is missing (a rod or tube takes `diameter_mm`)")
        if bool(self.flange_mm) != bool(self.web_mm) or (self.flange_mm and self.wall_mm):
            raise ValueError("an I takes both `flange_mm` and `web_mm`, and no `wall_mm`")
        for section in (self.section(0.0), self.section(1.0)):
            if 2 * section.wall >= section.height or section.web >= section.width:
                keys = "`flange_mm` and `web_mm`" if self.flange_mm else "`wall_mm`"
                raise ValueError(f"{keys} must be less than would fill the section")


class Segment(Sizes, frozen=True):
    def __post_init__(self) -> None:
        self._check_section()


class Mass(Struct, frozen=True, forbid_unknown_fields=True):
    position_mm: Position
    mass_g: Grams


class Member(Sizes, frozen=True, kw_only=True):
    """Positions run from the root: the first end that `supports` names."""

    material: MaterialName
    model: Model = "beam"
    supports: Supports = "clamped-free"
    segment: Annotated[tuple[Segment, ...], Meta(max_length=32)] = ()
    pinned_at_mm: Annotated[tuple[Millimetres, ...], Meta(max_length=8)] = ()
    e_gpa: Annotated[float, Meta(ge=0.1, le=1500)] | None = None
    density: Annotated[float, Meta(ge=100, le=25000)] | None = None
    poisson: Annotated[float, Meta(ge=0, lt=0.5)] | None = None
    mass: Annotated[tuple[Mass, ...], Meta(max_length=32)] = ()
    tip_mass_g: Grams = 0.0
    sensor_mass_g: Grams = 0.0
    sensor_position_mm: Position | None = None
    tension_n: Annotated[float, Meta(ge=-1e10, le=1e10)] = 0.0
    upright: bool = False
    cut_width_mm: Annotated[float, Meta(ge=0, le=100)] = 0.0

    def __post_init__(self) -> None:
        if self.model == "learned":
            self._check_learned()
            return
        self._check_stretches()
        if self.sensor_mass_g and self.sensor_position_mm is None:
            raise ValueError("`sensor_mass_g` needs `sensor_position_mm`")
        if (self.sensor_position_mm or 0.0) > self.length_mm:
            raise ValueError("`sensor_position_mm` lies beyond `length_mm`")
        if any(mass.position_mm > self.length_mm for mass in self.mass):
            raise ValueError("the `position_mm` of a mass lies beyond `length_mm`")
        if self.tip_mass_g and not self.supports.endswith("free"):
            raise ValueError("`tip_mass_g` needs a free end")
        places = [support.position for support in self.held_at]
        if max(places, default=0) > 1 or any(far - near < 0.01 for near, far in pairwise(places)):
            raise ValueError(
                "`pinned_at_mm` must lie within `length_mm`, at least 1 % of it from other supports"
            )
        if self.rigid_motions and (self.tension_n or self.upright):
            raise ValueError("`tension_n` and `upright` need supports that hold the member")

    def _check_learned(self) -> None:
        for field in fields(Member):
            if field.name not in _OF_LEARNED and getattr(self, field.name) != field.default:
                raise ValueError(
                    f'`{field.name}` cannot go with model = "learned": the runs describe it'
                )
        if isinstance(self.thickness_mm, tuple) or not 0.01 <= (self.thickness_mm or 1) <= 1e6:
            raise ValueError("`thickness_mm` must be one number from 0.01 to 1,000,000")

    def _check_stretches(self) -> None:
        if not self.segment:
            self._check_section()
        elif any(getattr(self, key) for key in Sizes.__struct_fields__ if key != "length_mm"):
            raise ValueError("with `segment` tables, the sizes of the section go in those tables")
        total_mm = sum(sizes.length_mm for sizes in self.segment or [self])
        if abs(total_mm / self.length_mm - 1) > 1e-3:
            raise ValueError(f"the segments add up to {total_mm:g} mm, not to `length_mm`")
        for sizes in self.segment or [self]:
            if max(sizes.section(end).height for end in (0, 1)) > STUBBIEST * self.length_mm:
                key = "diameter_mm" if sizes.diameter_mm else "thickness_mm"
                raise ValueError(f"`{key}` must be at most {STUBBIEST:.0%} of `length_mm`")

    def as_keys(self) -> dict[str, Any]:
        """Those of the configuration, without what a subclass adds."""
        return {key: getattr(self, key) for key in Member.__struct_fields__}

    @property
    def properties(self) -> Material:
        """The named material, with any constants the user gave in place of its own."""
        named = MATERIALS[self.material]
        return named._replace(
            e_gpa=self.e_gpa or named.e_gpa,
            density=self.density or named.density,
            poisson=named.poisson if self.poisson is None else self.poisson,
        )

    @property
    def stretches(self) -> list[tuple[float, float, Sizes]]:
        """The start and end of each, over the length, and its sizes."""
        parts: tuple[Sizes, ...] = self.segment or (self,)
        ends = [0.0, *accumulate(part.length_mm for part in parts)]
        return [(ends[k] / ends[-1], ends[k + 1] / ends[-1], part) for k, part in enumerate(parts)]

    def section_at(self, position: float, steps: int = 10**9) -> Section:
        """`position` is over the length. A taper is followed in this many `steps`."""
        start, end, sizes = next(part for part in self.stretches if min(position, 1) <= part[1])
        return sizes.section(round((position - start) / (end - start) * steps) / steps)

    @property
    def is_round(self) -> bool:
        return all(sizes.diameter_mm for sizes in self.segment or [self])

    @property
    def held_at(self) -> list[Support]:
        """Every support, from the root on. Those of a learned structure are not known."""
        if self.model == "learned":
            return []
        ends = zip((0.0, 1.0), self.supports.split("-"), strict=True)
        supports = [Support(at, kind == "clamped") for at, kind in ends if kind != "free"]
        return sorted(supports + [Support(mm / self.length_mm, False) for mm in self.pinned_at_mm])

    @property
    def clamps(self) -> list[float]:
        return [support.position for support in self.held_at if support.is_clamp]

    @property
    def rigid_motions(self) -> int:
        """Ways in which the supports let it move in one plane without bending."""
        return max(2 - len(self.held_at) - len(self.clamps), 0)

    @property
    def can_hold_tension(self) -> bool:
        """Whether it may carry an axial load that nobody has measured."""
        return bool(self.tension_n) or len(self.held_at) > 1

    @property
    def attached(self) -> list[Mass]:
        """Every point mass, the sensor last."""
        named = [
            Mass(self.length_mm, self.tip_mass_g),
            Mass(self.sensor_position_mm or 0.0, self.sensor_mass_g),
        ]
        return [mass for mass in (*self.mass, *named) if mass.mass_g]

    @property
    def mass_g(self) -> float:
        """Its own. Simpson's rule is exact for a linear taper."""
        area_mm2 = sum(
            (end - start) * weight / 6 * sizes.section(share).area
            for start, end, sizes in self.stretches
            for share, weight in ((0.0, 1), (0.5, 4), (1.0, 1))
        )
        return self.properties.density * area_mm2 * self.length_mm * 1e-6

    @property
    def slenderness(self) -> float:
        """The root's radius of gyration over the length."""
        root = self.section_at(0.0)
        return math.sqrt(root.inertia(MAIN) / root.area) / self.length_mm
